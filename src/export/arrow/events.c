/* An event table as an Arrow stream. Each worker fills the columns for one batch of events. */
#include <stdlib.h>

#include "export/arrow/fill.h"
#include "export/arrow/stream.h"
#include "reader/transform.h"

#define RESULT_ROWS 4096

typedef struct event_stream {
    usp_arrow_stream base;
    usp_table_layout layout;
    const usp_event_column **columns; /* beside base.row.children */
    unspool_cursor *cursor;
    usp_transform_ops ops;
    usp_transform *transform;
} event_stream;

static bool fill_result(void *context, void *result, const unspool_batch *batch)
{
    const event_stream *stream = context;
    usp_array *rows = result;
    if (!rows->shape && !usp_array_init(rows, &stream->base.row)) {
        usp_array_free(rows);
        return false;
    }
    usp_array_clear(rows);
    for (size_t i = 0; i < stream->base.row.child_count; i++)
        usp_fill_column(&rows->children[i], &stream->layout, stream->columns[i], batch);
    rows->length = batch->count;
    return true;
}

static void free_result(void *context, void *result)
{
    (void)context;
    usp_array_free(result);
}

static unspool_status add_rows(usp_arrow_stream *base, usp_array *batch, unspool_error *error)
{
    event_stream *stream = USP_CONTAINER(base, event_stream, base);
    if (!stream->transform)
        USP_TRY(
            usp_transform_open(stream->cursor, &stream->ops, stream, &stream->transform, error));
    void *result;
    unspool_status status = usp_transform_next(stream->transform, -1, &result, error);
    if (status == UNSPOOL_OK)
        usp_array_join(batch, result);
    return status;
}

static void destroy(usp_arrow_stream *base)
{
    event_stream *stream = USP_CONTAINER(base, event_stream, base);
    if (stream->transform)
        usp_transform_close(stream->transform);
    if (stream->cursor)
        unspool_cursor_close(stream->cursor);
    usp_table_layout_free(&stream->layout);
    free(stream);
}

static unspool_status choose_columns(event_stream *stream, unspool_error *error)
{
    const unspool_arrow_options *options = &stream->base.options;
    usp_table_layout *layout = &stream->layout;
    usp_shape *row = &stream->base.row;
    size_t count = options->column_count ? options->column_count : layout->columns.count;
    stream->columns = USP_NEW_ARRAY(&layout->arena, const usp_event_column *, count);
    row->children = USP_NEW_ARRAY(&layout->arena, usp_shape, count);
    if (layout->arena.failed)
        return usp_fail_memory(error);
    for (size_t i = 0; i < count; i++) {
        const usp_event_column *column;
        if (options->column_count)
            USP_TRY(usp_table_layout_find(layout, options->columns[i], &column, error));
        else if ((column = layout->columns.items[i])->hidden)
            continue;
        stream->columns[row->child_count] = column;
        if (!usp_shape_of_column(&row->children[row->child_count++], layout, column,
                                 &layout->arena))
            return usp_fail_memory(error);
    }
    return UNSPOOL_OK;
}

static bool takes(void *layout, const unspool_class *event_class)
{
    return usp_table_layout_has_class(layout, event_class);
}

static unspool_status prepare(event_stream *stream, unspool_trace *trace, const char *name,
                              const unspool_selection *selection,
                              const unspool_arrow_options *options, unspool_error *error)
{
    USP_TRY(usp_copy_options(&stream->base.options, sizeof *options, options, error));
    USP_TRY(usp_table_layout_init(&stream->layout, trace, name, error));
    USP_TRY(choose_columns(stream, error));
    size_t rows = stream->base.options.batch_rows;
    stream->ops = (usp_transform_ops){.result_size = sizeof(usp_array),
                                      .batch_size = rows ? USP_MIN(rows, RESULT_ROWS) : RESULT_ROWS,
                                      .work = fill_result,
                                      .destroy = free_result};
    unspool_selection stateless;
    USP_TRY(usp_copy_options(&stateless, sizeof stateless, selection, error));
    stateless.state_event_count = 0;
    usp_cursor_extras extras = {.takes = takes, .context = &stream->layout};
    for (size_t i = 0; i < stream->base.row.child_count; i++)
        extras.threads |= stream->columns[i]->role == USP_COLUMN_THREAD;
    return usp_cursor_open(trace, &stateless, &extras, &stream->cursor, error);
}

unspool_status unspool_arrow_events(unspool_trace *trace, const char *name,
                                    const unspool_selection *selection,
                                    const unspool_arrow_options *options,
                                    struct ArrowArrayStream *stream, unspool_error *error)
{
    event_stream *events = calloc(1, sizeof *events);
    if (!events)
        return usp_fail_memory(error);
    events->base.add_rows = add_rows;
    events->base.destroy = destroy;
    unspool_status status = prepare(events, trace, name, selection, options, error);
    return usp_arrow_stream_export(&events->base, status, stream, error);
}
