/* The part that finds who kept a lock's holder off the CPU. The holder is known only when a wait
 * ends, so it logs the runs and delays of all threads for as long as a real-time thread waits. */
#ifndef USP_ANALYSES_LOCKS_INVERSIONS_H
#define USP_ANALYSES_LOCKS_INVERSIONS_H

#include "state/scheduling.h"

typedef struct usp_inversions usp_inversions;

/* Its state is a usp_inversions. It needs a pass that fills tables, which frees no threads. */
extern const usp_part usp_inversions_part;

/* Of one wait. A zeroed one is off. */
typedef struct usp_watch {
    bool is_on;
    int priority;
    int64_t begin;
} usp_watch;

/* As the thread leaves its CPU to wait. The watch stays off unless the thread is real-time. */
void usp_start_watch(usp_inversions *all, usp_watch *watch, const usp_thread *thread);
void usp_stop_watch(usp_inversions *all, usp_watch *watch);

typedef struct usp_inversion {
    const usp_thread *runner;
    const usp_cpu *cpu; /* where it began */
    int64_t begin;
    uint64_t duration;
} usp_inversion;

typedef struct usp_inversions_found {
    const usp_inversion *items; /* one for each runner; valid until the next search */
    size_t count;
    bool is_partial; /* the log no longer reaches back to the watch's beginning */
    bool in_doubt;   /* a runner's or the holder's priority is not known */
} usp_inversions_found;

/* For a watch that is on, up to the time of the release. */
usp_inversions_found usp_find_inversions(usp_inversions *all, const usp_watch *watch,
                                         const usp_thread *holder, int64_t released);

#endif
