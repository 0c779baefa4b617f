/* A level over time, in a fixed number of steps that widen as time goes on. */
#ifndef USP_ANALYSES_MEMORY_HISTORY_H
#define USP_ANALYSES_MEMORY_HISTORY_H

#include "base/compiler.h"

#define USP_HISTORY_STEPS 64

/* Step `i` starts at `i << shift` nanoseconds. A zeroed one is empty. */
typedef struct usp_history {
    unsigned shift;
    size_t count;
    struct usp_level_step {
        uint64_t peak, last;
    } steps[USP_HISTORY_STEPS];
} usp_history;

/* Adds steps, in which the level stays at `level`, until one holds `time`. */
void usp_history_extend(usp_history *history, uint64_t time, uint64_t level);

/* The level goes from `before` to `after`. A time that steps back counts in the last step. */
USP_INLINE void usp_history_change(usp_history *history, uint64_t time, uint64_t before,
                                   uint64_t after)
{
    if (USP_UNLIKELY(time >> history->shift >= history->count))
        usp_history_extend(history, time, before);
    struct usp_level_step *step = &history->steps[history->count - 1];
    step->peak = USP_MAX(step->peak, after);
    step->last = after;
}

#endif
