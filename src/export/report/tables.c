/* The tables of any analysis, cut to what a page can hold. */
#include <inttypes.h>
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

static void put_columns(usp_buffer *json, const unspool_table_info *info)
{
    for (size_t i = 0; i < info->column_count; i++) {
        const unspool_column *column = &info->columns[i];
        usp_report_separate(json);
        usp_append_format(json, "{\"name\":\"%s\",\"unit\":\"%s\",\"show\":%u}", column->name,
                          column->kind == UNSPOOL_CELL_TEXT ? "text" : unit_names[column->unit],
                          column->show);
    }
}

static void put_row(usp_buffer *json, const unspool_table *table, size_t index)
{
    const unspool_cell *cells = unspool_table_row(table, index);
    usp_report_separate(json);
    usp_append_char(json, '[');
    for (size_t i = 0; i < table->info->column_count; i++) {
        const unspool_cell *cell = &cells[i];
        usp_report_separate(json);
        if (cell->kind == UNSPOOL_CELL_TEXT)
            usp_report_text(json, cell->as.text, MAX_CELL_BYTES);
        else if (cell->kind == UNSPOOL_CELL_INTEGER)
            usp_report_integer(json, cell->as.i);
        else if (cell->kind == UNSPOOL_CELL_UNSIGNED)
            usp_append_format(json, "\"%" PRIu64 "\"", cell->as.u);
        else
            usp_append_json_cell(json, cell);
    }
    usp_append_char(json, ']');
}

static void put_first_rows(usp_buffer *json, const unspool_table *table)
{
    size_t start = json->size, count = USP_MIN(unspool_table_row_count(table), MAX_ROWS);
    for (size_t i = 0; i < count && json->size - start < MAX_BYTES; i++)
        put_row(json, table, i);
}

/* Leaves out the branches that took less than `least`. Gives false if the rest is too much. */
static bool put_branches(usp_buffer *json, const unspool_table *table, uint64_t least)
{
    size_t depth_column = usp_column_index(table->info, "depth");
    size_t total_column = usp_column_index(table->info, "total_ns");
    size_t start = json->size, kept = 0;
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
        if (++kept > MAX_TREE_ROWS || json->size - start > MAX_TREE_BYTES) {
            json->size = start;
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

static void put_table(usp_buffer *json, const char *analysis, const unspool_table *table)
{
    usp_report_separate(json);
    usp_append_format(json, "{\"analysis\":\"%s\",\"name\":\"%s\",\"title\":", analysis,
                      table->info->name);
    usp_report_text(json, table->info->title, MAX_CELL_BYTES);
    usp_append_format(json, ",\"rowCount\":%zu,\"columns\":[", unspool_table_row_count(table));
    put_columns(json, table->info);
    usp_append_string(json, "],\"rows\":[");
    if (is_tree(table->info)) {
        uint64_t least = 0;
        while (!put_branches(json, table, least))
            least = USP_MAX(2 * least, 1);
    } else {
        put_first_rows(json, table);
    }
    usp_append_string(json, "]}\n");
}

void usp_report_tables(usp_buffer *json, const unspool_results *results)
{
    for (size_t i = 0; i < results->info->table_count; i++)
        if (unspool_table_row_count(&results->tables[i]))
            put_table(json, results->info->name, &results->tables[i]);
}
