/* The longest waits for a CPU: who woke each thread, and who held its CPU. */
#ifndef USP_ANALYSES_SCHED_LONG_WAITS_H
#define USP_ANALYSES_SCHED_LONG_WAITS_H

#include "state/recent_runs.h"
#include "state/scheduling.h"
#include "state/wakers.h"
#include "table/distribution.h"
#include "table/worst.h"

/* Any of the pointers but `thread` and `cpu` may be NULL. */
typedef struct usp_long_wait {
    const usp_thread *thread;
    int64_t begin;
    const char *after; /* "asleep", "blocked", "preempted" or "woken" */
    const usp_thread *waker;
    const char *interrupt; /* in place of a waker */
    const usp_cpu *cpu;
    const usp_thread *holder; /* who ran longest on `cpu` during the wait */
} usp_long_wait;

typedef struct usp_long_waits {
    usp_pass *pass;
    usp_scheduling_listener listener;
    const usp_wakers *wakers;
    const usp_recent_runs *runs;
    usp_slot slot;
    usp_worst *longest; /* of usp_long_wait; for whoever required the part to set */
} usp_long_waits;

/* Its state is a usp_long_waits. */
extern const usp_part usp_long_waits_part;

/* Whether a wait for a CPU belongs to the time range. */
static inline bool usp_wait_counts(const usp_pass *pass, int64_t begin, int64_t end)
{
    return end >= pass->begin && begin <= pass->end;
}

#endif
