/* An analysis table as an Arrow stream. */
#include <stdlib.h>

#include "base/nearest.h"
#include "export/arrow/stream.h"

typedef struct table_stream {
    usp_arrow_stream base;
    unspool_rows *rows;         /* or NULL */
    const unspool_table *table; /* all the rows, or else the latest of `rows` or NULL */
    size_t *columns;            /* beside base.row.children */
    size_t next_row;
} table_stream;

static unspool_status add_row(usp_arrow_stream *base, usp_array *batch, unspool_error *error)
{
    table_stream *stream = USP_CONTAINER(base, table_stream, base);
    if (!stream->table || stream->next_row == unspool_table_row_count(stream->table)) {
        unspool_status status =
            stream->rows ? unspool_rows_next(stream->rows, &stream->table, error) : UNSPOOL_END;
        if (status != UNSPOOL_OK)
            return status;
        stream->next_row = 0;
    }
    const unspool_cell *row = unspool_table_row(stream->table, stream->next_row++);
    for (size_t i = 0; i < base->row.child_count; i++) {
        const unspool_cell *cell = &row[stream->columns[i]];
        usp_array *array = &batch->children[i];
        if (cell->kind == UNSPOOL_CELL_NULL)
            usp_array_add_null(array);
        else if (cell->kind == UNSPOOL_CELL_TEXT)
            usp_array_add_text(array, cell->as.text, strlen(cell->as.text));
        else if (cell->kind == UNSPOOL_CELL_FLOAT)
            usp_array_add_float(array, cell->as.f);
        else
            usp_array_add_integer(array, cell->as.u, false);
    }
    batch->length++;
    return UNSPOOL_OK;
}

static void destroy(usp_arrow_stream *base)
{
    table_stream *stream = USP_CONTAINER(base, table_stream, base);
    unspool_rows_close(stream->rows);
    free(stream->columns);
    free(base->row.children);
    free(stream);
}

static unspool_status find_column(const unspool_table_info *info, const char *name, size_t *index,
                                  unspool_error *error)
{
    usp_nearest nearest = {.wanted = name};
    for (*index = 0; *index < info->column_count; ++*index) {
        if (strcmp(info->columns[*index].name, name) == 0)
            return UNSPOOL_OK;
        usp_nearest_offer(&nearest, info->columns[*index].name);
    }
    return usp_nearest_fail(&nearest, "column", error);
}

static unspool_status prepare(table_stream *stream, const unspool_arrow_options *given,
                              unspool_error *error)
{
    static const usp_shape_kind kinds[] = {[UNSPOOL_CELL_NULL] = USP_SHAPE_TEXT,
                                           [UNSPOOL_CELL_INTEGER] = USP_SHAPE_SIGNED,
                                           [UNSPOOL_CELL_UNSIGNED] = USP_SHAPE_UNSIGNED,
                                           [UNSPOOL_CELL_FLOAT] = USP_SHAPE_FLOAT,
                                           [UNSPOOL_CELL_TEXT] = USP_SHAPE_TEXT};
    unspool_arrow_options *options = &stream->base.options;
    USP_TRY(usp_copy_options(options, sizeof *options, given, error));
    const unspool_table_info *info =
        stream->rows ? unspool_rows_describe(stream->rows) : unspool_table_describe(stream->table);
    usp_shape *row = &stream->base.row;
    row->child_count = options->column_count ? options->column_count : info->column_count;
    row->children = calloc(row->child_count, sizeof *row->children);
    stream->columns = calloc(row->child_count, sizeof *stream->columns);
    if (!row->children || !stream->columns)
        return usp_fail_memory(error);
    for (size_t i = 0; i < row->child_count; i++) {
        stream->columns[i] = i;
        if (options->column_count)
            USP_TRY(find_column(info, options->columns[i], &stream->columns[i], error));
        const unspool_column *column = &info->columns[stream->columns[i]];
        usp_shape_kind kind = kinds[column->kind];
        row->children[i] =
            (usp_shape){column->name, kind, kind == USP_SHAPE_TEXT ? 0 : 8, .nullable = true};
    }
    return UNSPOOL_OK;
}

static unspool_status export_rows(const unspool_table *table, unspool_rows *rows,
                                  const unspool_arrow_options *options,
                                  struct ArrowArrayStream *out, unspool_error *error)
{
    table_stream *stream = calloc(1, sizeof *stream);
    if (!stream) {
        unspool_rows_close(rows);
        return usp_fail_memory(error);
    }
    *stream = (table_stream){
        .base = {.add_rows = add_row, .destroy = destroy}, .rows = rows, .table = table};
    return usp_arrow_stream_export(&stream->base, prepare(stream, options, error), out, error);
}

unspool_status unspool_arrow_table(const unspool_table *table, const unspool_arrow_options *options,
                                   struct ArrowArrayStream *stream, unspool_error *error)
{
    return export_rows(table, NULL, options, stream, error);
}

unspool_status unspool_arrow_rows(unspool_rows *rows, const unspool_arrow_options *options,
                                  struct ArrowArrayStream *stream, unspool_error *error)
{
    return export_rows(NULL, rows, options, stream, error);
}
