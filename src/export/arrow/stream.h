/* What every Arrow stream shares: its schema, the size of its batches and its errors. */
#ifndef USP_EXPORT_ARROW_STREAM_H
#define USP_EXPORT_ARROW_STREAM_H

#include "export/arrow/array.h"

/* Embedded in a source of rows, which fills in the first four members. */
typedef struct usp_arrow_stream {
    /* Adds some rows to `batch`, or gives UNSPOOL_END. */
    unspool_status (*add_rows)(struct usp_arrow_stream *stream, usp_array *batch,
                               unspool_error *error);
    void (*destroy)(struct usp_arrow_stream *stream);
    usp_shape row; /* a structure of the columns */
    unspool_arrow_options options;

    usp_array batch;
    unspool_status status;
    unspool_error error;
    char message[sizeof(unspool_error)];
} usp_arrow_stream;

/* Hands the source over to `out`. If `status`, the result of making it, is a failure, this destroys
 * the source instead. */
unspool_status usp_arrow_stream_export(usp_arrow_stream *stream, unspool_status status,
                                       struct ArrowArrayStream *out, unspool_error *error);

#endif
