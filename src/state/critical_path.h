/* The critical path of a thread over a range of time, from the log of stalls.
 *
 * To explain an interval of its own, an analysis calls usp_follow_stalls() in start(), and takes
 * usp_past_of() the interval's thread at the event that ends it. It may walk that at any later
 * time. */
#ifndef USP_STATE_CRITICAL_PATH_H
#define USP_STATE_CRITICAL_PATH_H

#include "state/stall_log.h"

/* A time in which one thread was in one state. Any of the pointers may be NULL. */
typedef struct usp_critical_step {
    int64_t begin, end;
    usp_thread *thread;
    usp_cause cause;
    usp_doubt doubt;          /* if the cause is unknown */
    usp_cpu *cpu;             /* that it ran on or waited for */
    const usp_thread *holder; /* who had that CPU while it waited */
    const char *interrupt;    /* that ended the sleep */
    usp_site site;            /* of a thread that is not running */
    /* The thread that waited for this one meanwhile, or that it was yet to make. */
    const usp_thread *waiter;
    usp_site waiter_site;
} usp_critical_step;

/* Any status but UNSPOOL_OK ends the walk. */
typedef unspool_status usp_step_fn(void *context, const usp_critical_step *step);

/* A zeroed one with `pass` and `log` is ready, and serves any number of walks. */
typedef struct usp_path_walker {
    usp_pass *pass;
    usp_stall_log *log;
    USP_VECTOR(struct usp_path_frame) frames;
} usp_path_walker;

/* Gives the steps from `end` back to `begin`. They cover that time exactly, and none is empty.
 * `past` was taken at or after `end`. A failure fills the pass's error. */
unspool_status usp_walk_path(usp_path_walker *walker, usp_past past, int64_t begin, int64_t end,
                             usp_step_fn *take, void *context);
void usp_path_walker_free(usp_path_walker *walker);

/* As the column `state` has it. */
const char *usp_cause_name(usp_cause cause);

#endif
