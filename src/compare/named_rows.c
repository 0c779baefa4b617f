#include "compare/named_rows.h"

#include <inttypes.h>
#include <stdlib.h>

#include "base/text.h"
#include "io/file.h"

const char *const usp_side_names[2] = {[USP_BEFORE] = "before", [USP_AFTER] = "after"};

static size_t digits_at(const char *text)
{
    return strspn(text, "0123456789");
}

static void append_path(usp_buffer *name, const char *path)
{
    static const char processes[] = "/proc/";
    size_t start = sizeof processes - 1;
    if (strncmp(path, processes, start) == 0 && digits_at(path + start)) {
        usp_append_format(name, "%s*", processes);
        path += start + digits_at(path + start);
    }
    const char *inode = *path == '/' ? NULL : strstr(path, ":[");
    if (inode && strcmp(inode + 2 + digits_at(inode + 2), "]") != 0)
        inode = NULL;
    usp_append_utf8(name, path, inode ? (size_t)(inode - path) : strlen(path));
}

static void append_part(usp_buffer *name, const unspool_cell *cell, const unspool_column *column)
{
    if (cell->kind == UNSPOOL_CELL_TEXT && column->show & USP_BASE_NAME)
        append_path(name, usp_file_name(cell->as.text));
    else if (cell->kind == UNSPOOL_CELL_TEXT && column->show & USP_PATH)
        append_path(name, cell->as.text);
    else if (cell->kind == UNSPOOL_CELL_TEXT)
        usp_append_utf8(name, cell->as.text, strlen(cell->as.text));
    else if (cell->kind == UNSPOOL_CELL_INTEGER)
        usp_append_format(name, "%" PRId64, cell->as.i);
    else if (cell->kind == UNSPOOL_CELL_UNSIGNED)
        usp_append_format(name, "0x%" PRIx64, cell->as.u);
    else
        usp_append_char(name, '?');
}

static void write_name(usp_buffer *name, const unspool_table_info *table, const unspool_cell *cells)
{
    const unspool_cell *parts[USP_NAME_PLACES + 1] = {0};
    for (size_t i = 0; i < table->column_count; i++) {
        const unspool_cell **part = &parts[usp_name_place(&table->columns[i])];
        if (!*part || (*part)->kind == UNSPOOL_CELL_NULL ||
            ((*part)->kind != UNSPOOL_CELL_TEXT && cells[i].kind == UNSPOOL_CELL_TEXT))
            *part = &cells[i];
    }
    name->size = 0;
    const char *joint = "";
    for (size_t place = 1; place <= USP_NAME_PLACES; place++) {
        if (!parts[place])
            continue;
        usp_append_string(name, joint);
        append_part(name, parts[place], &table->columns[parts[place] - cells]);
        joint = "/";
    }
}

/* The present side's figures for the name of a row; NULL when out of memory. */
static usp_figure *figures_for(usp_named_rows *self, const unspool_cell *cells)
{
    usp_arena *arena = &self->by_name.arena;
    write_name(&self->name, self->comparison->table, cells);
    const char *name = usp_buffer_string(&self->name);
    if (self->name.failed)
        return NULL;
    size_t size = self->name.size;
    usp_named_row *row = usp_name_map_get(&self->by_name, name, size);
    if (!row) {
        row = USP_NEW(arena, usp_named_row);
        if (!row || !(row->name = usp_arena_text(arena, name, size)) ||
            !usp_name_map_put(&self->by_name, name, size, row) || !USP_PUSH(&self->rows, row))
            return NULL;
    }
    usp_figure **figures = &row->figures[self->side];
    if (!*figures)
        *figures = USP_NEW_ARRAY(arena, usp_figure, self->comparison->measure_count);
    return *figures;
}

static int64_t combined(unsigned rule, int64_t a, int64_t b)
{
    int64_t sum;
    if (rule == USP_LEAST || rule == USP_LARGEST)
        return rule == USP_LEAST ? USP_MIN(a, b) : USP_MAX(a, b);
    return !__builtin_add_overflow(a, b, &sum) ? sum : b > 0 ? INT64_MAX : INT64_MIN;
}

/* Gives false when out of memory. */
static bool combine(usp_figure *figure, const unspool_column *column, unspool_cell cell)
{
    unsigned rule = usp_combining_rule(column);
    if (cell.kind == USP_CELL_VALUES && rule >= USP_MEAN) {
        if (!figure->values)
            figure->values = calloc(1, sizeof *figure->values);
        const usp_distribution *values = usp_values_of(&cell);
        if (!figure->values || rule != USP_MEAN)
            return figure->values && usp_distribution_merge(figure->values, values);
        /* A mean needs no buckets. */
        figure->values->count += values->count;
        figure->values->total = usp_add_saturating(figure->values->total, values->total);
        return true;
    }
    if (cell.kind == USP_CELL_VALUES)
        cell = usp_statistic_cell(usp_values_of(&cell), column);
    if (figure->cell.kind == UNSPOOL_CELL_NULL)
        figure->cell = cell;
    else if (cell.kind != UNSPOOL_CELL_NULL)
        figure->cell.as.i = combined(rule, figure->cell.as.i, cell.as.i);
    return true;
}

static void take_row(usp_row_tap *tap, const unspool_cell *cells)
{
    usp_named_rows *self = USP_CONTAINER(tap, usp_named_rows, tap);
    const usp_comparison *comparison = self->comparison;
    usp_figure *figures = figures_for(self, cells);
    self->failed |= !figures;
    for (size_t i = 0; figures && i < comparison->measure_count; i++)
        self->failed |=
            !combine(&figures[i], usp_measure_at(comparison, i), cells[comparison->measures[i]]);
}

void usp_named_rows_init(usp_named_rows *rows, const usp_comparison *comparison)
{
    *rows = (usp_named_rows){.tap = {take_row}, .comparison = comparison};
}

void usp_named_rows_settle(usp_named_rows *rows)
{
    for (size_t r = 0; r < rows->rows.count; r++) {
        usp_figure *figures = rows->rows.items[r]->figures[rows->side];
        for (size_t i = 0; figures && i < rows->comparison->measure_count; i++) {
            usp_distribution *values = figures[i].values;
            if (!values)
                continue;
            figures[i] =
                (usp_figure){usp_statistic_cell(values, usp_measure_at(rows->comparison, i))};
            usp_distribution_free(values);
            free(values);
        }
    }
}

void usp_named_rows_free(usp_named_rows *rows)
{
    usp_named_rows_settle(rows);
    free(rows->rows.items);
    usp_name_map_free(&rows->by_name);
    usp_buffer_free(&rows->name);
}
