#include "serve/row_choice.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#define DEFAULT_ROWS 100
#define MAX_ROWS 2000
#define MAX_REACH 100000 /* of the offset and the limit together */

/* ---- Reading the request ---- */

static unspool_status find_column(usp_http_request *request, const unspool_table_info *info,
                                  const char *name, size_t *column)
{
    *column = name ? usp_column_index(info, name) : info->column_count;
    if (name && *column == info->column_count)
        return usp_refuse(request, "the table '%s' has no column '%s'", info->name, name);
    return UNSPOOL_OK;
}

static unspool_status add_equality(usp_row_choice *choice, usp_http_request *request,
                                   const char *text)
{
    const char *equals = strchr(text, '=');
    if (!equals)
        return usp_refuse(request, "is takes COLUMN=VALUE, not '%s'", text);
    const char *name = usp_arena_text(&request->arena, text, (size_t)(equals - text));
    if (!name)
        return usp_fail_memory(&request->error);
    usp_equality equality = {.value = usp_text_cell(equals + 1)};
    USP_TRY(find_column(request, choice->info, name, &equality.column));
    unspool_cell_kind kind = choice->info->columns[equality.column].kind;
    char *end = NULL;
    errno = 0;
    if (kind == UNSPOOL_CELL_INTEGER)
        equality.value = usp_integer_cell(strtoll(equals + 1, &end, 10));
    else if (kind == UNSPOOL_CELL_UNSIGNED)
        equality.value = usp_address_cell(strtoull(equals + 1, &end, 0));
    if (kind != UNSPOOL_CELL_TEXT && (!end || end == equals + 1 || *end || errno))
        return usp_refuse(request, "the column '%s' cannot be '%s'", name, equals + 1);
    return USP_PUSH(&choice->equalities, equality) ? UNSPOOL_OK : usp_fail_memory(&request->error);
}

unspool_status usp_start_choice(usp_row_choice *choice, usp_http_request *request,
                                const unspool_table_info *info)
{
    const char *sort = usp_parameter(request, "sort"), *text;
    bool descends = sort && *sort == '-';
    *choice =
        (usp_row_choice){info, usp_parameter(request, "filter"), .direction = descends ? -1 : 1};
    USP_TRY(find_column(request, info, descends ? sort + 1 : sort, &choice->sorted_by));
    USP_TRY(find_column(request, info, usp_parameter(request, "histogram"), &choice->counted));
    for (size_t i = 0; (text = usp_parameter_at(request, "is", i)); i++)
        USP_TRY(add_equality(choice, request, text));
    int64_t offset = 0, limit = DEFAULT_ROWS;
    USP_TRY(usp_number_parameter(request, "limit", 0, MAX_ROWS, &limit));
    USP_TRY(usp_number_parameter(request, "offset", 0, MAX_REACH - limit, &offset));
    choice->offset = (size_t)offset;
    choice->limit = (size_t)limit;
    return UNSPOOL_OK;
}

/* ---- Choosing ---- */

/* In any case of ASCII's letters, whatever the locale, as in SQLite. */
static bool contains(const char *text, const char *part)
{
    for (;; text++) {
        size_t i = 0;
        while (part[i] && (text[i] == part[i] ||
                           ((text[i] ^ part[i]) == ' ' && (unsigned)((part[i] | ' ') - 'a') < 26)))
            i++;
        if (!part[i] || !*text)
            return !part[i];
    }
}

static bool passes_filter(const usp_row_choice *choice, const unspool_cell *cells)
{
    for (size_t i = 0; i < choice->info->column_count; i++) {
        if (cells[i].kind == UNSPOOL_CELL_NULL || !usp_is_searched(&choice->info->columns[i]))
            continue;
        char digits[USP_DIGITS_ROOM];
        if (choice->info->columns[i].unit == UNSPOOL_UNIT_ADDRESS)
            snprintf(digits, sizeof digits, "0x%" PRIx64, cells[i].as.u);
        else if (cells[i].kind == UNSPOOL_CELL_INTEGER)
            *usp_put_signed(digits, cells[i].as.i) = '\0';
        if (contains(cells[i].kind == UNSPOOL_CELL_TEXT ? cells[i].as.text : digits,
                     choice->filter))
            return true;
    }
    return false;
}

bool usp_row_matches(const usp_row_choice *choice, const unspool_cell *cells)
{
    for (size_t i = 0; i < choice->equalities.count; i++) {
        const usp_equality *equality = &choice->equalities.items[i];
        if (usp_compare_cells(&cells[equality->column], &equality->value, 1))
            return false;
    }
    return !choice->filter || passes_filter(choice, cells);
}

static bool is_sorted(const usp_row_choice *choice)
{
    return choice->sorted_by < choice->info->column_count;
}

static int compare_rows(const void *a, const void *b, void *context)
{
    const usp_row_choice *choice = context;
    const usp_chosen_row *first = a, *second = b;
    int order = usp_compare_cells(&first->cells[choice->sorted_by],
                                  &second->cells[choice->sorted_by], choice->direction);
    return order ? order : USP_COMPARE(first->place, second->place);
}

static void sort_and_cut(usp_row_choice *choice)
{
    if (choice->rows.count)
        qsort_r(choice->rows.items, choice->rows.count, sizeof(usp_chosen_row), compare_rows,
                choice);
    size_t reach = choice->offset + choice->limit;
    choice->has_cut |= choice->rows.count > reach;
    while (choice->rows.count > reach)
        free(choice->rows.items[--choice->rows.count].cells);
}

static unspool_cell *copy_cells(const unspool_cell *cells, size_t count)
{
    size_t size = count * sizeof *cells;
    for (size_t i = 0; i < count; i++)
        size += cells[i].kind == UNSPOOL_CELL_TEXT ? strlen(cells[i].as.text) + 1 : 0;
    unspool_cell *copy = malloc(USP_MAX(size, 1));
    char *texts = copy ? (char *)(copy + count) : NULL;
    for (size_t i = 0; copy && i < count; i++) {
        copy[i] = cells[i];
        if (cells[i].kind == UNSPOOL_CELL_TEXT) {
            copy[i].as.text = texts;
            texts = stpcpy(texts, cells[i].as.text) + 1;
        }
    }
    return copy;
}

void usp_offer_row(usp_row_choice *choice, const unspool_cell *cells)
{
    choice->total++;
    if (!usp_row_matches(choice, cells))
        return;
    usp_chosen_row row = {choice->matching++, (unspool_cell *)cells};
    const unspool_cell *counted = &cells[choice->counted];
    if (choice->counted < choice->info->column_count && counted->kind == UNSPOOL_CELL_INTEGER)
        choice->histogram[counted->as.i > 0 ? 64 - __builtin_clzll(counted->as.u) : 0]++;
    size_t reach = choice->offset + choice->limit;
    if (!choice->limit ||
        (is_sorted(choice)
             ? choice->has_cut && compare_rows(&row, &choice->rows.items[reach - 1], choice) > 0
             : row.place < choice->offset || row.place >= reach))
        return;
    row.cells = copy_cells(cells, choice->info->column_count);
    if (!row.cells || !USP_PUSH(&choice->rows, row)) {
        free(row.cells);
        choice->failed = true;
    }
    if (is_sorted(choice) && choice->rows.count / 2 >= reach)
        sort_and_cut(choice);
}

void usp_end_choice(usp_row_choice *choice)
{
    if (!is_sorted(choice))
        return;
    sort_and_cut(choice);
    size_t skipped = USP_MIN(choice->offset, choice->rows.count);
    for (size_t i = 0; i < skipped; i++)
        free(choice->rows.items[i].cells);
    choice->rows.count -= skipped;
    for (size_t i = 0; i < choice->rows.count; i++)
        choice->rows.items[i] = choice->rows.items[i + skipped];
}

void usp_free_choice(usp_row_choice *choice)
{
    for (size_t i = 0; i < choice->rows.count; i++)
        free(choice->rows.items[i].cells);
    free(choice->rows.items);
    free(choice->equalities.items);
}

/* ---- The same in SQL ---- */

bool usp_is_plain_choice(const usp_row_choice *choice)
{
    return !choice->filter && !choice->equalities.count && !is_sorted(choice);
}

static void append_literal(usp_buffer *statement, const char *text)
{
    usp_append_char(statement, '\'');
    for (; *text; text++)
        usp_append(statement, (char[]){*text, *text}, *text == '\'' ? 2 : 1);
    usp_append_char(statement, '\'');
}

static void append_conditions(usp_buffer *statement, const usp_row_choice *choice)
{
    const unspool_table_info *info = choice->info;
    const char *joint = " WHERE ";
    for (size_t i = 0; i < choice->equalities.count; i++, joint = " AND ") {
        const usp_equality *equality = &choice->equalities.items[i];
        usp_append_format(statement, "%s\"%s\" = ", joint, info->columns[equality->column].name);
        if (equality->value.kind == UNSPOOL_CELL_TEXT)
            append_literal(statement, equality->value.as.text);
        else
            usp_append_format(statement, "%" PRId64, equality->value.as.i);
    }
    if (!choice->filter)
        return;
    usp_append_format(statement, "%s(0", joint);
    for (size_t i = 0; i < info->column_count; i++) {
        if (!usp_is_searched(&info->columns[i]))
            continue;
        const char *name = info->columns[i].name;
        if (info->columns[i].unit == UNSPOOL_UNIT_ADDRESS)
            usp_append_format(statement,
                              " OR \"%s\" NOTNULL AND instr(printf('0x%%x', \"%s\"), lower(", name,
                              name);
        else
            usp_append_format(statement, " OR instr(lower(\"%s\"), lower(", name);
        append_literal(statement, choice->filter);
        usp_append_string(statement, "))");
    }
    usp_append_char(statement, ')');
}

/* SQL's integers are signed, so the upper half of the addresses is negative there. */
static void append_columns(usp_buffer *statement, const unspool_table_info *info)
{
    bool has_unsigned = false;
    for (size_t i = 0; i < info->column_count; i++)
        has_unsigned |= info->columns[i].kind == UNSPOOL_CELL_UNSIGNED;
    usp_append_string(statement, has_unsigned ? "" : "*");
    for (size_t i = 0; has_unsigned && i < info->column_count; i++) {
        const char *name = info->columns[i].name;
        usp_append_string(statement, i ? ", " : "");
        if (info->columns[i].kind == UNSPOOL_CELL_UNSIGNED)
            usp_append_format(statement, "iif(\"%s\" < 0, printf('%%u', \"%s\"), \"%s\") AS ", name,
                              name, name);
        usp_append_format(statement, "\"%s\"", name);
    }
}

static void append_order(usp_buffer *statement, const usp_row_choice *choice)
{
    const unspool_column *column = &choice->info->columns[choice->sorted_by];
    const char *direction = choice->direction < 0 ? "DESC" : "NULLS LAST";
    usp_append_string(statement, " ORDER BY ");
    /* Within an expression, the name is the table's column and not the result's. */
    if (column->kind == UNSPOOL_CELL_UNSIGNED)
        usp_append_format(statement, "\"%s\" < 0 %s, 0 + ", column->name, direction);
    usp_append_format(statement, "\"%s\" %s", column->name, direction);
}

/* A report writes the same, in web/src/data/held-table.js. */
void usp_append_choice_as_sql(usp_buffer *statement, const usp_row_choice *choice,
                              const char *analysis)
{
    const unspool_table_info *info = choice->info;
    usp_append_string(statement, "SELECT ");
    append_columns(statement, info);
    /* SQL has all the cases, where the page has the worst. */
    if (info->worst_cases)
        usp_append_format(statement, " FROM (SELECT * FROM %s_%s ORDER BY rowid LIMIT %d)",
                          analysis, info->name, USP_DEFAULT_WORST);
    else
        usp_append_format(statement, " FROM %s_%s", analysis, info->name);
    append_conditions(statement, choice);
    if (is_sorted(choice))
        append_order(statement, choice);
}
