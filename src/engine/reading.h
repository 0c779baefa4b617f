/* The first half of the engine's work: taking the trace's events through the pass. */
#ifndef USP_ENGINE_READING_H
#define USP_ENGINE_READING_H

#include "engine/answers.h"

/* Gives UNSPOOL_AGAIN after a batch, and in the end UNSPOOL_OK, UNSPOOL_CANCELLED or a failure. */
unspool_status usp_read_batch(usp_engine *engine);

/* Whether the selection takes every stream from its start to the end of the time range. */
static inline bool usp_reads_whole_streams(const unspool_selection *selection)
{
    return !selection->limit && !selection->part_count && !selection->stream_intersection;
}

#endif
