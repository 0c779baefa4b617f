/* A look at a few events of one stream. A cursor would take time for every class of the trace,
 * which is too much to spend on each stream. */
#ifndef USP_READER_PEEK_H
#define USP_READER_PEEK_H

#include "model/chunk.h"

/* Gives false when it has seen enough. */
typedef bool usp_peek_fn(void *context, const unspool_event *event);

/* Shows `visit` the events of some parts of a stream that has parts; a count of 0 is all of them.
 * Damage is passed over without a notice. It ends early if the trace is cancelled. */
unspool_status usp_peek(const unspool_stream *stream, uint64_t first_part, uint64_t part_count,
                        usp_peek_fn *visit, void *context, unspool_error *error);

#endif
