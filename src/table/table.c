#include "table/table.h"

#include <assert.h>
#include <math.h>
#include <stdlib.h>

#include "base/text.h"
#include "table/distribution.h"

unspool_results *usp_results_create(const unspool_analysis_info *info)
{
    unspool_results *results = calloc(1, sizeof *results);
    unspool_table *tables = calloc(info->table_count, sizeof *tables);
    if (!results || !tables) {
        free(results);
        free(tables);
        return NULL;
    }
    results->info = info;
    results->tables = tables;
    for (size_t i = 0; i < info->table_count; i++)
        tables[i] = (unspool_table){
            .info = info->tables[i], .results = results, .wanted = !info->tables[i]->streamed};
    return results;
}

void unspool_results_free(unspool_results *results)
{
    if (!results)
        return;
    for (size_t i = 0; i < results->info->table_count; i++)
        free(results->tables[i].cells.items);
    free(results->tables);
    usp_name_map_free(&results->texts);
    free(results);
}

const unspool_analysis_info *unspool_results_describe(const unspool_results *results)
{
    return results->info;
}

const unspool_table *unspool_results_table(const unspool_results *results, const char *name)
{
    for (size_t i = 0; i < results->info->table_count; i++)
        if (!name || strcmp(results->tables[i].info->name, name) == 0)
            return &results->tables[i];
    return NULL;
}

const unspool_table_info *unspool_table_describe(const unspool_table *table)
{
    return table->info;
}

size_t unspool_table_row_count(const unspool_table *table)
{
    return table->cells.count / table->info->column_count;
}

const unspool_cell *unspool_table_row(const unspool_table *table, size_t index)
{
    if (index >= unspool_table_row_count(table))
        return NULL;
    return table->cells.items + index * table->info->column_count;
}

size_t usp_column_index(const unspool_table_info *info, const char *name)
{
    size_t index = 0;
    while (index < info->column_count && strcmp(info->columns[index].name, name) != 0)
        index++;
    return index;
}

unspool_cell usp_percent_cell(uint64_t part, uint64_t whole)
{
    if (!whole)
        return usp_null_cell();
    return (unspool_cell){UNSPOOL_CELL_FLOAT,
                          {.f = round(1e4 * (double)part / (double)whole) / 100}};
}

static bool is_ascii(const char *text, size_t size)
{
    char bits = 0;
    for (size_t i = 0; i < size; i++)
        bits |= text[i];
    return !(bits & 0x80);
}

/* NULL when out of memory. */
static char *copy_as_utf8(usp_arena *arena, const char *text, size_t size)
{
    if (is_ascii(text, size))
        return usp_arena_text(arena, text, size);
    usp_buffer valid = {0};
    usp_append_utf8(&valid, text, size);
    char *copy = valid.failed ? NULL : usp_arena_text(arena, valid.data, valid.size);
    usp_buffer_free(&valid);
    return copy;
}

static char *shared_text(usp_name_map *texts, const char *text, size_t size)
{
    char *kept = usp_name_map_get(texts, text, size);
    if (kept)
        return kept;
    kept = copy_as_utf8(&texts->arena, text, size);
    return kept && usp_name_map_put(texts, text, size, kept) ? kept : NULL;
}

static const char *keep_text(unspool_table *table, const char *text)
{
    size_t size = strlen(text);
    const char *kept = table->passing_texts ? copy_as_utf8(table->passing_texts, text, size)
                                            : shared_text(&table->results->texts, text, size);
    table->results->failed |= !kept;
    return kept ? kept : "";
}

void usp_table_add(unspool_table *table, const unspool_cell *cells, size_t count)
{
    assert(count == table->info->column_count);
    table->rows_added++;
    if (!table->wanted)
        return;
    if (table->tap)
        table->tap->take(table->tap, cells);
    if (!table->info->order && table->row_limit && table->rows_added > table->row_limit)
        return;
    size_t start = table->cells.count;
    if (!USP_RESIZE(&table->cells, start + count)) {
        table->results->failed = true;
        return;
    }
    unspool_cell *row = table->cells.items + start;
    for (size_t i = 0; i < count; i++) {
        const unspool_column *column = &table->info->columns[i];
        row[i] = cells[i];
        if (row[i].kind == USP_CELL_VALUES)
            row[i] = usp_statistic_cell(usp_values_of(&cells[i]), column);
        else
            assert(row[i].kind == UNSPOOL_CELL_NULL || usp_combining_rule(column) < USP_MEAN);
        assert(row[i].kind == UNSPOOL_CELL_NULL || row[i].kind == column->kind);
        if (row[i].kind == UNSPOOL_CELL_TEXT)
            row[i].as.text = keep_text(table, row[i].as.text);
    }
    if (table->row_limit && start / count / 2 >= table->row_limit)
        usp_table_sort(table);
}

void usp_table_clear(unspool_table *table)
{
    table->cells.count = 0;
    if (table->passing_texts)
        usp_arena_free(table->passing_texts);
}

typedef struct ordering {
    size_t column, column_count;
    int direction;
    size_t then_by; /* or `column_count` */
} ordering;

int usp_compare_cells(const unspool_cell *a, const unspool_cell *b, int direction)
{
    if (a->kind != b->kind)
        return a->kind == UNSPOOL_CELL_NULL ? 1 : -1;
    switch (a->kind) {
    case UNSPOOL_CELL_INTEGER:
        return direction * USP_COMPARE(a->as.i, b->as.i);
    case UNSPOOL_CELL_UNSIGNED:
        return direction * USP_COMPARE(a->as.u, b->as.u);
    case UNSPOOL_CELL_FLOAT:
        return direction * USP_COMPARE(a->as.f, b->as.f);
    case UNSPOOL_CELL_TEXT:
        return direction > 0 ? strcmp(a->as.text, b->as.text) : strcmp(b->as.text, a->as.text);
    default:
        return 0;
    }
}

static int compare_rows(const void *left, const void *right, void *context)
{
    const ordering *by = context;
    const unspool_cell *a = left, *b = right;
    int order = usp_compare_cells(&a[by->column], &b[by->column], by->direction);
    if (!order && by->then_by < by->column_count)
        order = usp_compare_cells(&a[by->then_by], &b[by->then_by], -1);
    for (size_t i = 0; !order && i < by->column_count; i++)
        order = usp_compare_cells(&a[i], &b[i], 1);
    return order;
}

void usp_table_sort(unspool_table *table)
{
    const char *column = table->info->order;
    if (!column || !table->cells.count)
        return;
    bool descending = column[0] == '-';
    ordering by = {usp_column_index(table->info, column + descending), table->info->column_count,
                   descending ? -1 : 1,
                   usp_column_index(table->info, table->then_by ? table->then_by : "")};
    assert(by.column < by.column_count);
    size_t rows = unspool_table_row_count(table);
    qsort_r(table->cells.items, rows, by.column_count * sizeof(unspool_cell), compare_rows, &by);
    if (table->row_limit && rows > table->row_limit)
        table->cells.count = table->row_limit * by.column_count;
}

bool usp_is_tree(const unspool_table_info *info)
{
    return !info->streamed && usp_column_index(info, "depth") < info->column_count &&
           usp_column_index(info, "total_ns") < info->column_count;
}
