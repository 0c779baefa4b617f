#include "export/arrow/stream.h"

#include <errno.h>

#define DEFAULT_BATCH_ROWS 65536
#define BATCH_BYTES (16u << 20)

static int get_schema(struct ArrowArrayStream *self, struct ArrowSchema *out)
{
    usp_arrow_stream *stream = self->private_data;
    if (usp_shape_export(&stream->row, out))
        return 0;
    stream->status = usp_fail_memory(&stream->error);
    return ENOMEM;
}

static int error_number(const usp_arrow_stream *stream)
{
    switch (stream->status) {
    case UNSPOOL_CANCELLED:
        return ECANCELED;
    case UNSPOOL_ERROR_MEMORY:
        return ENOMEM;
    case UNSPOOL_ERROR_USAGE:
        return EINVAL;
    default:
        return stream->error.system_error ? stream->error.system_error : EIO;
    }
}

/* The rows before a failure are delivered first. */
static int get_next(struct ArrowArrayStream *self, struct ArrowArray *out)
{
    usp_arrow_stream *stream = self->private_data;
    usp_array *batch = &stream->batch;
    size_t rows = stream->options.batch_rows ? stream->options.batch_rows : DEFAULT_BATCH_ROWS;
    while (stream->status == UNSPOOL_OK && batch->length < rows &&
           usp_array_bytes(batch) < BATCH_BYTES)
        stream->status = stream->add_rows(stream, batch, &stream->error);
    out->release = NULL;
    if (batch->length) {
        unspool_status status = usp_array_export(batch, out, &stream->error);
        if (status == UNSPOOL_OK)
            return 0;
        stream->status = status;
        usp_array_clear(batch);
    }
    return stream->status == UNSPOOL_END ? 0 : error_number(stream);
}

static const char *get_last_error(struct ArrowArrayStream *self)
{
    usp_arrow_stream *stream = self->private_data;
    if (stream->status < 0)
        return unspool_error_text(&stream->error, stream->message, sizeof stream->message);
    return stream->status == UNSPOOL_CANCELLED ? "cancelled" : NULL;
}

static void destroy(usp_arrow_stream *stream)
{
    usp_array_free(&stream->batch);
    stream->destroy(stream);
}

static void release(struct ArrowArrayStream *self)
{
    destroy(self->private_data);
    self->release = NULL;
}

unspool_status usp_arrow_stream_export(usp_arrow_stream *stream, unspool_status status,
                                       struct ArrowArrayStream *out, unspool_error *error)
{
    stream->row.name = "";
    stream->row.kind = USP_SHAPE_STRUCT;
    if (status >= 0 && !usp_array_init(&stream->batch, &stream->row))
        status = usp_fail_memory(error);
    if (status < 0) {
        destroy(stream);
        return status;
    }
    *out = (struct ArrowArrayStream){get_schema, get_next, get_last_error, release, stream};
    return UNSPOOL_OK;
}
