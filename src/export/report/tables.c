/* The tables of any analysis, cut to what a page can hold. */
#include <stdlib.h>

#include "export/report/json.h"
#include "table/cell.h"

#define MAX_ROWS 1000
#define MAX_BYTES 80000
#define MAX_TREE_ROWS 8000
#define MAX_TREE_BYTES 700000
#define MAX_TREE_DEPTH 200
#define MAX_CELL_BYTES 2000

static const char *const unit_names[] = {
    [UNSPOOL_UNIT_NONE] = "none",         [UNSPOOL_UNIT_COUNT] = "count",
    [UNSPOOL_UNIT_DURATION] = "duration", [UNSPOOL_UNIT_TIME] = "time",
    [UNSPOOL_UNIT_BYTES] = "bytes",       [UNSPOOL_UNIT_PERCENT] = "percent",
    [UNSPOOL_UNIT_ADDRESS] = "address",
};

static void put_columns(usp_json *json, const unspool_table_info *info)
{
    for (size_t i = 0; i < info->column_count; i++) {
        const unspool_column *column = &info->columns[i];
        usp_json_open(json, NULL, '{');
        usp_json_text(json, "name", column->name);
        usp_json_text(json, "unit",
                      column->kind == UNSPOOL_CELL_TEXT ? "text" : unit_names[column->unit]);
        usp_json_unsigned(json, "show", column->show & USP_PUBLIC_FLAGS);
        usp_json_close(json, '}');
    }
}

static void put_row(usp_json *json, const unspool_table *table, size_t index)
{
    const unspool_cell *cells = unspool_table_row(table, index);
    usp_json_open(json, NULL, '[');
    for (size_t i = 0; i < table->info->column_count; i++) {
        const unspool_cell *cell = &cells[i];
        if (cell->kind == UNSPOOL_CELL_TEXT)
            usp_json_cut_text(json, NULL, cell->as.text, MAX_CELL_BYTES);
        else if (cell->kind == UNSPOOL_CELL_INTEGER)
            usp_json_safe_integer(json, NULL, cell->as.i);
        else if (cell->kind == UNSPOOL_CELL_UNSIGNED)
            usp_json_digits(json, NULL, cell->as.u, false);
        else
            usp_json_cell(json, NULL, cell);
    }
    usp_json_close(json, ']');
}

static void put_first_rows(usp_json *json, const unspool_table *table)
{
    size_t start = json->out->size, count = USP_MIN(unspool_table_row_count(table), MAX_ROWS);
    for (size_t i = 0; i < count && json->out->size - start < MAX_BYTES; i++)
        put_row(json, table, i);
}

/* Leaves out the branches that took less than `least`. Gives false if the rest is too much. */
static bool put_branches(usp_json *json, const unspool_table *table, uint64_t least)
{
    size_t depth_column = usp_column_index(table->info, "depth");
    size_t total_column = usp_column_index(table->info, "total_ns");
    const unspool_cell *first = unspool_table_row(table, 0);
    size_t samples_column = usp_column_index(table->info, "samples");
    if (first[total_column].kind == UNSPOOL_CELL_NULL && samples_column < table->info->column_count)
        total_column = samples_column;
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
        if (++kept > MAX_TREE_ROWS || json->out->size - start > MAX_TREE_BYTES) {
            json->out->size = start;
            *json = before;
            return false;
        }
    }
    return true;
}

static bool is_tree(const unspool_table_info *info)
{
    return usp_column_index(info, "depth") < info->column_count &&
           usp_column_index(info, "total_ns") < info->column_count;
}

static void put_table(usp_json *json, const char *analysis, const unspool_table *table)
{
    usp_json_open(json, NULL, '{');
    usp_json_text(json, "analysis", analysis);
    usp_json_text(json, "name", table->info->name);
    usp_json_cut_text(json, "title", table->info->title, MAX_CELL_BYTES);
    usp_json_unsigned(json, "rowCount", unspool_table_row_count(table));
    usp_json_open(json, "columns", '[');
    put_columns(json, table->info);
    usp_json_close(json, ']');
    usp_json_open(json, "rows", '[');
    if (is_tree(table->info)) {
        uint64_t least = 0;
        while (!put_branches(json, table, least))
            least = USP_MAX(2 * least, 1);
    } else {
        put_first_rows(json, table);
    }
    usp_json_close(json, ']');
    usp_json_close(json, '}');
    usp_append_char(json->out, '\n');
}

void usp_report_tables(usp_json *json, const unspool_results *results)
{
    for (size_t i = 0; i < results->info->table_count; i++)
        if (unspool_table_row_count(&results->tables[i]))
            put_table(json, results->info->name, &results->tables[i]);
}
