/* Text to the caller's function. */
#ifndef USP_TABLE_SINK_H
#define USP_TABLE_SINK_H

#include <unspool/analysis.h>

#include "base/buffer.h"
#include "base/error.h"

/* Appends to the usp_buffer that is its context. */
unspool_write_fn usp_write_to_buffer;
/* Hands the buffer's content to `write`, and empties it. */
unspool_status usp_write_buffer(usp_buffer *buffer, unspool_write_fn *write, void *context,
                                unspool_error *error);

#endif
