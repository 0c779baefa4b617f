/* A count or a duration adds up unless it says otherwise, so a forgotten role is a wrong answer. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdlib.h>
#include <unspool/compare.h>

#include <cmocka.h>

#include "table/table.h"

static bool starts_with(const char *name, const char *start)
{
    return strncmp(name, start, strlen(start)) == 0;
}

static void check_role(const char *analysis, const char *table, const unspool_column *column)
{
    const char *name = column->name;
    unsigned rule = usp_combining_rule(column), expected = rule;
    if (starts_with(name, "max_") || starts_with(name, "peak_"))
        expected = USP_LARGEST;
    else if (starts_with(name, "min_"))
        expected = USP_LEAST;
    else if (starts_with(name, "mean_"))
        expected = USP_MEAN;
    else if (name[0] == 'p' && name[1] >= '0' && name[1] <= '9')
        expected = USP_RANKED;
    bool is_id = !strcmp(name, "tid") || !strcmp(name, "pid") || strstr(name, "_tid") ||
                 !strcmp(name, "address");
    if ((usp_is_measure(column) && rule != expected) ||
        (is_id && (usp_name_place(column) || usp_is_measure(column))))
        fail_msg("%s_%s.%s has the wrong role", analysis, table, name);
}

static void roles_agree_with_the_names_of_columns(void **state)
{
    (void)state;
    size_t checked = 0;
    const unspool_analysis_info *analysis;
    for (size_t a = 0; (analysis = unspool_analysis_at(a)); a++) {
        for (size_t t = 0; t < analysis->table_count; t++) {
            const unspool_table_info *table = analysis->tables[t];
            for (size_t c = 0; unspool_table_can_compare(table) && c < table->column_count; c++) {
                check_role(analysis->name, table->name, &table->columns[c]);
                checked++;
            }
        }
    }
    assert_true(checked > 100);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(roles_agree_with_the_names_of_columns)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
