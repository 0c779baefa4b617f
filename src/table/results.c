/* The tables of an analysis in each format: which tables, columns and rows are written. */
#include "table/results.h"

#include <stdlib.h>

#include "base/text.h"
#include "table/cell.h"
#include "table/writer.h"

#define DEFAULT_TOP 10
#define MAX_COLUMNS 64
#define MAX_INDENT 40 /* levels */

unspool_status usp_output_flush(usp_output *out)
{
    return usp_write_buffer(&out->text, out->write, out->context, out->error);
}

/* The cells of one table share their texts. */
static bool same_cell(const unspool_cell *a, const unspool_cell *b)
{
    if (a->kind != b->kind || a->kind == UNSPOOL_CELL_NULL)
        return a->kind == b->kind;
    return a->kind == UNSPOOL_CELL_TEXT ? a->as.text == b->as.text : a->as.u == b->as.u;
}

static bool people_see(const unspool_table *table, size_t column, bool requested)
{
    unsigned show = table->info->columns[column].show;
    if (show & UNSPOOL_SHOW_ON_REQUEST && !requested)
        return false;
    size_t count = unspool_table_row_count(table);
    unspool_cell dull = usp_null_cell();
    if (count && show & UNSPOOL_SHOW_IF_VARIED)
        dull = table->info->columns[column].unit == UNSPOOL_UNIT_COUNT &&
                       unspool_table_row(table, 0)[column].kind != UNSPOOL_CELL_NULL
                   ? usp_amount_cell(0)
                   : unspool_table_row(table, 0)[column];
    for (size_t i = 0; i < count; i++)
        if (!same_cell(&unspool_table_row(table, i)[column], &dull))
            return true;
    return !count;
}

static void indent(unspool_cell *cell, const unspool_cell *depth, usp_buffer *storage)
{
    if (cell->kind != UNSPOOL_CELL_TEXT || depth->kind != UNSPOOL_CELL_INTEGER)
        return;
    storage->size = 0;
    usp_append_format(storage, "%*s%s", 2 * (int)USP_CLAMP(depth->as.i, 0, MAX_INDENT), "",
                      cell->as.text);
    cell->as.text = usp_buffer_string(storage);
}

static unspool_status write_rows(usp_output *out, const unspool_table *table, size_t row_count)
{
    const unspool_table_info *info = table->info;
    bool for_people = out->options.format == UNSPOOL_TABLE_TEXT;
    unspool_column columns[MAX_COLUMNS];
    size_t sources[MAX_COLUMNS], count = 0, depth = usp_column_index(info, "depth");
    for (size_t i = 0; i < info->column_count && count < MAX_COLUMNS; i++) {
        if (!for_people || people_see(table, i, out->options.table)) {
            columns[count] = info->columns[i];
            sources[count++] = i;
        }
    }

    USP_TRY(usp_output_flush(out));
    usp_row_writer *writer;
    USP_TRY(usp_row_writer_open(out->options.format, columns, count, out->write, out->context,
                                &writer, out->error));
    unspool_status status = UNSPOOL_OK;
    usp_buffer indented = {0};
    for (size_t r = 0; status == UNSPOOL_OK && r < row_count; r++) {
        const unspool_cell *row = unspool_table_row(table, r);
        unspool_cell cells[MAX_COLUMNS];
        for (size_t i = 0; i < count; i++) {
            cells[i] = row[sources[i]];
            if (for_people && columns[i].show & UNSPOOL_SHOW_INDENTED && depth < info->column_count)
                indent(&cells[i], &row[depth], &indented);
        }
        status = indented.failed ? usp_fail_memory(out->error)
                                 : usp_row_writer_add(writer, cells, out->error);
    }
    if (status == UNSPOOL_OK)
        status = usp_row_writer_finish(writer, out->error);
    usp_buffer_free(&indented);
    usp_row_writer_close(writer);
    return status;
}

size_t usp_rows_to_write(const usp_output *out, const unspool_table *table)
{
    size_t count = unspool_table_row_count(table), top = out->options.top;
    if (!out->options.table && table->info->show & UNSPOOL_SHOW_ALL_ROWS &&
        !(top && table == out->main_table))
        return count;
    if (!top && !out->options.table && !out->options.format_name &&
        out->options.format == UNSPOOL_TABLE_TEXT)
        top = DEFAULT_TOP;
    return top ? USP_MIN(top, count) : count;
}

static unspool_status write_text_table(usp_output *out, const unspool_table *table)
{
    size_t count = unspool_table_row_count(table), shown = usp_rows_to_write(out, table);
    if (table->info->show & UNSPOOL_SHOW_AS_PROSE) {
        for (size_t i = 0; i < shown; i++) {
            usp_append_cell(&out->text, unspool_table_row(table, i), UNSPOOL_UNIT_NONE);
            usp_append_char(&out->text, '\n');
        }
        return UNSPOOL_OK;
    }
    usp_append_format(&out->text, "%s [%s]", table->info->title, table->info->name);
    if (shown < count)
        usp_append_format(&out->text, ": the first %zu of %zu rows", shown, count);
    usp_append_string(&out->text, count ? "\n" : ": none\n");
    return count ? write_rows(out, table, shown) : UNSPOOL_OK;
}

static unspool_status write_all_text(usp_output *out, const unspool_results *results)
{
    bool written = false;
    size_t count = results->info->table_count;
    /* The first round takes the prose, and the second the rest. */
    for (size_t i = 0; i < 2 * count; i++) {
        const unspool_table *table = &results->tables[i % count];
        bool is_prose = table->info->show & UNSPOOL_SHOW_AS_PROSE;
        if (!table->cells.count || table->info->show & UNSPOOL_SHOW_ON_REQUEST ||
            is_prose != (i < count))
            continue;
        if (written)
            usp_append_char(&out->text, '\n');
        USP_TRY(write_text_table(out, table));
        written = true;
    }
    return written ? UNSPOOL_OK : write_text_table(out, &results->tables[0]);
}

static unspool_status write_all_json(usp_output *out, const unspool_results *results)
{
    usp_json json = {.out = &out->text};
    usp_json_open(&json, NULL, '{');
    for (size_t i = 0; i < results->info->table_count; i++) {
        const unspool_table *table = &results->tables[i];
        if (table->info->streamed)
            continue;
        usp_json_raw(&json, table->info->name);
        USP_TRY(write_rows(out, table, usp_rows_to_write(out, table)));
    }
    usp_json_close(&json, '}');
    usp_append_char(&out->text, '\n');
    return UNSPOOL_OK;
}

static unspool_status write_own_format(usp_output *out, const unspool_results *results,
                                       const char *name)
{
    const unspool_analysis_info *info = results->info;
    for (size_t i = 0; i < info->format_count; i++)
        if (strcmp(info->formats[i]->name, name) == 0)
            return USP_CONTAINER(info->formats[i], const usp_format, info)->write(out, results);
    return usp_fail(out->error, UNSPOOL_ERROR_USAGE, USP_NOWHERE, "%s has no format '%s'",
                    info->name, name);
}

static unspool_status write_results(usp_output *out, const unspool_results *results)
{
    const char *name = out->options.table;
    const unspool_table *table = unspool_results_table(results, name);
    if (!table)
        return usp_fail(out->error, UNSPOOL_ERROR_USAGE, USP_NOWHERE, "%s has no table '%s'",
                        results->info->name, name);
    if (out->options.format_name)
        return write_own_format(out, results, out->options.format_name);
    switch (out->options.format) {
    case UNSPOOL_TABLE_TEXT:
        if (results->write_text)
            return results->write_text(out, results);
        return name ? write_text_table(out, table) : write_all_text(out, results);
    case UNSPOOL_TABLE_FOLDED:
        return write_own_format(out, results, "folded");
    case UNSPOOL_TABLE_LCOV:
        return write_own_format(out, results, "lcov");
    default:
        if (!name && out->options.format == UNSPOOL_TABLE_JSON)
            return write_all_json(out, results);
        return write_rows(out, table, usp_rows_to_write(out, table));
    }
}

unspool_status unspool_results_write(const unspool_results *results,
                                     const unspool_table_options *options, unspool_write_fn *write,
                                     void *context, unspool_error *error)
{
    usp_output out = {
        .write = write, .context = context, .error = error, .main_table = results->tables};
    USP_TRY(usp_copy_options(&out.options, sizeof out.options, options, error));
    unspool_status status = write_results(&out, results);
    if (status == UNSPOOL_OK)
        status = usp_output_flush(&out);
    usp_buffer_free(&out.text);
    return status;
}
