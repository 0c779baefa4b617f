#include "compare/comparison.h"

#include <math.h>

#include "engine/arguments.h"
#include "engine/list.h"

bool unspool_column_is_measure(const unspool_column *column)
{
    return usp_is_measure(column);
}

bool unspool_table_can_compare(const unspool_table_info *table)
{
    bool has_name = false, has_measure = false;
    for (size_t i = 0; i < table->column_count; i++) {
        has_name |= usp_name_place(&table->columns[i]) != 0;
        has_measure |= usp_is_measure(&table->columns[i]);
    }
    return has_name && has_measure && !table->streamed && !table->worst_cases;
}

static void append_choice(usp_buffer *choices, const char *name)
{
    usp_append_format(choices, "%s%s", choices->size ? ", " : "", name);
}

/* The table that one of the arguments is for, or NULL. */
static const char *implied_table(const unspool_analysis_info *analysis,
                                 const unspool_analysis_options *arguments)
{
    for (size_t i = 0; i < analysis->table_count; i++) {
        const unspool_table_info *table = analysis->tables[i];
        if (table->parameter && usp_has_argument(arguments, table->parameter))
            return table->name;
    }
    return NULL;
}

static unspool_status choose_table(usp_comparison *comparison, unspool_error *error)
{
    const unspool_analysis_info *analysis = comparison->analysis;
    const char *wanted = comparison->options.table;
    for (size_t i = 0; i < analysis->table_count; i++) {
        comparison->table = analysis->tables[i];
        if (unspool_table_can_compare(comparison->table) &&
            (!wanted || strcmp(comparison->table->name, wanted) == 0))
            return UNSPOOL_OK;
    }
    usp_buffer choices = {0};
    for (size_t i = 0; i < analysis->table_count; i++)
        if (unspool_table_can_compare(analysis->tables[i]))
            append_choice(&choices, analysis->tables[i]->name);
    if (wanted && choices.size)
        usp_fail(error, UNSPOOL_ERROR_USAGE, USP_NOWHERE,
                 "%s has no table '%s' whose rows can be matched by name; it has %s",
                 analysis->name, wanted, usp_buffer_string(&choices));
    else
        usp_fail(error, UNSPOOL_ERROR_USAGE, USP_NOWHERE,
                 "%s has no table whose rows can be matched by name", analysis->name);
    usp_buffer_free(&choices);
    return UNSPOOL_ERROR_USAGE;
}

/* Gives false if the column is no measure. One that is there already keeps its place. */
static bool add_measure(usp_comparison *comparison, size_t column)
{
    const unspool_table_info *table = comparison->table;
    if (column >= table->column_count || !usp_is_measure(&table->columns[column]))
        return false;
    size_t at = 0;
    while (at < comparison->measure_count && comparison->measures[at] != column)
        at++;
    if (at == comparison->measure_count && at < USP_MAX_MEASURES)
        comparison->measures[comparison->measure_count++] = column;
    return true;
}

static unspool_status refuse_measure(const usp_comparison *comparison, const char *name,
                                     unspool_error *error)
{
    const unspool_table_info *table = comparison->table;
    usp_buffer choices = {0};
    for (size_t i = 0; i < table->column_count; i++)
        if (usp_is_measure(&table->columns[i]))
            append_choice(&choices, table->columns[i].name);
    usp_fail(error, UNSPOOL_ERROR_USAGE, USP_NOWHERE,
             "the table '%s' of %s has no measure '%s'; it has %s", table->name,
             comparison->analysis->name, name, usp_buffer_string(&choices));
    usp_buffer_free(&choices);
    return UNSPOOL_ERROR_USAGE;
}

static unspool_status choose_measures(usp_comparison *comparison, unspool_error *error)
{
    const unspool_compare_options *options = &comparison->options;
    const unspool_table_info *table = comparison->table;
    for (size_t i = 0; i < options->measure_count; i++) {
        const char *name = options->measures[i] ? options->measures[i] : "";
        if (!add_measure(comparison, usp_column_index(table, name)))
            return refuse_measure(comparison, name, error);
    }
    if (options->measure_count)
        return UNSPOOL_OK;
    if (table->order)
        add_measure(comparison, usp_column_index(table, table->order + (table->order[0] == '-')));
    for (size_t i = 0; i < table->column_count; i++)
        add_measure(comparison, i);
    return UNSPOOL_OK;
}

unspool_status usp_plan_comparison(const char *name, const unspool_analysis_options *arguments,
                                   const unspool_compare_options *options,
                                   usp_comparison *comparison, unspool_error *error)
{
    const usp_analysis *analysis = usp_analysis_named(name, error);
    if (!analysis)
        return UNSPOOL_ERROR_USAGE;
    *comparison = (usp_comparison){.analysis = &analysis->info};
    unspool_compare_options *own = &comparison->options;
    USP_TRY(usp_copy_options(own, sizeof *own, options, error));
    if (own->has_fail_over && !(isfinite(own->fail_over) && own->fail_over >= 0))
        return usp_fail(error, UNSPOOL_ERROR_USAGE, USP_NOWHERE,
                        "--fail-over takes a percentage of 0 or more");
    if (own->ignore_under && !own->has_fail_over)
        return usp_fail(error, UNSPOOL_ERROR_USAGE, USP_NOWHERE,
                        "--ignore-under needs --fail-over PERCENT");
    unspool_analysis_options given;
    USP_TRY(usp_copy_options(&given, sizeof given, arguments, error));
    own->table = own->table ? own->table : implied_table(&analysis->info, &given);
    USP_TRY(choose_table(comparison, error));
    return choose_measures(comparison, error);
}
