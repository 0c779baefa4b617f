/* The tables of any analysis, cut to what a page can hold. */
#include <stdlib.h>

#include "export/report/commands.h"
#include "export/report/json.h"
#include "table/cell.h"

#define MAX_BYTES 80000
#define MAX_TREE_ROWS 8000
#define BYTES_A_BRANCH 88
#define MAX_TREE_DEPTH 200

static const char *const unit_names[] = {
    [UNSPOOL_UNIT_NONE] = "none",         [UNSPOOL_UNIT_COUNT] = "count",
    [UNSPOOL_UNIT_DURATION] = "duration", [UNSPOOL_UNIT_TIME] = "time",
    [UNSPOOL_UNIT_BYTES] = "bytes",       [UNSPOOL_UNIT_PERCENT] = "percent",
    [UNSPOOL_UNIT_ADDRESS] = "address",
};

const char *usp_unit_name(const unspool_column *column)
{
    return column->kind == UNSPOOL_CELL_TEXT ? "text" : unit_names[column->unit];
}

bool usp_is_searched(const unspool_column *column)
{
    return column->kind == UNSPOOL_CELL_TEXT || column->unit == UNSPOOL_UNIT_ADDRESS ||
           (column->kind == UNSPOOL_CELL_INTEGER && column->unit == UNSPOOL_UNIT_NONE);
}

void usp_json_column(usp_json *json, const char *key, const unspool_column *column)
{
    usp_json_open(json, key, '{');
    usp_json_text(json, "name", column->name);
    usp_json_text(json, "unit", usp_unit_name(column));
    usp_json_unsigned(json, "show", column->show & USP_PUBLIC_FLAGS);
    usp_json_boolean(json, "isFloat", column->kind == UNSPOOL_CELL_FLOAT);
    usp_json_boolean(json, "isUnsigned", column->kind == UNSPOOL_CELL_UNSIGNED);
    usp_json_boolean(json, "searched", usp_is_searched(column));
    usp_json_close(json, '}');
}

void usp_json_page_cell(usp_json *json, const unspool_cell *cell)
{
    if (cell->kind == UNSPOOL_CELL_TEXT)
        usp_json_cut_text(json, NULL, cell->as.text, USP_MAX_CELL_BYTES);
    else if (cell->kind == UNSPOOL_CELL_INTEGER)
        usp_json_safe_integer(json, NULL, cell->as.i);
    else if (cell->kind == UNSPOOL_CELL_UNSIGNED)
        usp_json_digits(json, NULL, cell->as.u, false);
    else
        usp_json_cell(json, NULL, cell);
}

void usp_json_cells(usp_json *json, const unspool_cell *cells, size_t count)
{
    usp_json_open(json, NULL, '[');
    for (size_t i = 0; i < count; i++)
        usp_json_page_cell(json, &cells[i]);
    usp_json_close(json, ']');
}

static void put_row(usp_json *json, const unspool_table *table, size_t index)
{
    usp_json_cells(json, unspool_table_row(table, index), table->info->column_count);
}

static void put_first_rows(usp_json *json, const unspool_table *table)
{
    size_t start = json->out->size,
           count = USP_MIN(unspool_table_row_count(table), USP_REPORT_ROWS);
    for (size_t i = 0; i < count && json->out->size - start < MAX_BYTES; i++)
        put_row(json, table, i);
}

/* The first measure that the tree's costliest branch has. */
static size_t weight_column(const unspool_table *table)
{
    static const char *const weights[] = {"total_ns", "instructions", "samples"};
    const unspool_cell *first = unspool_table_row(table, 0);
    for (size_t i = 0; first && i < USP_COUNT(weights); i++) {
        size_t column = usp_column_index(table->info, weights[i]);
        if (column < table->info->column_count && first[column].kind != UNSPOOL_CELL_NULL &&
            first[column].as.u)
            return column;
    }
    return usp_column_index(table->info, weights[0]);
}

/* Leaves out the branches that took less than `least`. Gives false if the rest is too much. */
static bool put_branches(usp_json *json, const unspool_table *table, uint64_t least,
                         size_t row_limit)
{
    size_t depth_column = usp_column_index(table->info, "depth");
    size_t total_column = weight_column(table);
    size_t start = json->out->size, kept = 0;
    const usp_json before = *json;
    int64_t cut_depth = MAX_TREE_DEPTH;
    const unspool_cell *row;
    for (size_t i = 0; (row = unspool_table_row(table, i)); i++) {
        int64_t depth = row[depth_column].as.i;
        if (depth > cut_depth)
            continue;
        bool small = row[total_column].as.u < least;
        cut_depth = small ? depth : MAX_TREE_DEPTH;
        if (small)
            continue;
        put_row(json, table, i);
        if (++kept > row_limit || json->out->size - start > row_limit * BYTES_A_BRANCH) {
            json->out->size = start;
            *json = before;
            return false;
        }
    }
    return true;
}

void usp_json_tree(usp_json *json, const unspool_table *table, size_t row_limit)
{
    uint64_t least = 0;
    usp_json_open(json, "rows", '[');
    while (!put_branches(json, table, least, row_limit))
        least = least ? usp_multiply_saturating(least, 2) : 1;
    usp_json_close(json, ']');
    usp_json_unsigned(json, "least", least);
}

void usp_json_table_info(usp_json *json, const unspool_table_info *info)
{
    usp_json_text(json, "name", info->name);
    usp_json_text(json, "title", info->title);
    usp_json_text(json, "order", info->order);
    usp_json_text(json, "parameter", info->parameter);
    usp_json_boolean(json, "streamed", info->streamed);
    usp_json_boolean(json, "worstCases", info->worst_cases);
    usp_json_boolean(json, "tree", usp_is_tree(info));
    usp_json_open(json, "columns", '[');
    for (size_t i = 0; i < info->column_count; i++)
        usp_json_column(json, NULL, &info->columns[i]);
    usp_json_close(json, ']');
}

static void put_table(usp_json *json, const usp_overview *overview, const unspool_table *table)
{
    const unspool_analysis_info *analysis = table->results->info;
    usp_json_open(json, NULL, '{');
    usp_json_text(json, "analysis", analysis->name);
    usp_json_table_info(json, table->info);
    usp_json_unsigned(json, "rowCount", table->rows_added);
    usp_buffer line = {0};
    if (table->results == overview->facts.results)
        usp_append_string(&line, "unspool info");
    else
        usp_append_table_command(&line, analysis, table->info->name, &overview->drawn.options);
    usp_append_range(&line, &overview->selection);
    usp_append_inputs(&line, overview);
    usp_json_line(json, "command", &line);
    if (usp_is_tree(table->info)) {
        usp_json_tree(json, table, MAX_TREE_ROWS);
    } else {
        usp_json_open(json, "rows", '[');
        put_first_rows(json, table);
        usp_json_close(json, ']');
        usp_json_unsigned(json, "least", 0);
    }
    usp_json_close(json, '}');
    usp_append_char(json->out, '\n');
}

static void put_results(usp_json *json, const usp_overview *overview,
                        const unspool_results *results)
{
    for (size_t i = 0; i < results->info->table_count; i++)
        if (unspool_table_row_count(&results->tables[i]))
            put_table(json, overview, &results->tables[i]);
}

void usp_json_tables(usp_json *json, const char *key, const usp_overview *overview)
{
    usp_json_open(json, key, '[');
    for (size_t i = 0; i < overview->results.count; i++)
        put_results(json, overview, overview->results.items[i]);
    put_results(json, overview, overview->facts.results);
    usp_json_close(json, ']');
}
