/* Why threads did not run: who woke each one, who held its CPU, and the chain of wakers behind one
 * of them. */
#ifndef USP_ANALYSES_SCHED_STALLS_H
#define USP_ANALYSES_SCHED_STALLS_H

#include "state/open_syscalls.h"
#include "state/scheduling.h"
#include "state/wakers.h"
#include "table/distribution.h"

#define USP_MAX_CHAIN 16

/* From a switch out to the next switch in. Any of the pointers but `thread` may be NULL. */
typedef struct usp_stall {
    const usp_thread *thread;
    int64_t begin, woken, end; /* it slept from the first to the second, and then waited */
    const char *state;         /* "asleep", "blocked", "preempted" or "woken" */
    const char *syscall;
    const usp_thread *waker;
    const char *interrupt; /* in place of a waker */
    const usp_cpu *cpu;
    const usp_thread *holder; /* who ran longest on `cpu` during the wait */
} usp_stall;

/* Each stall but the first is the last one of the waker of the one before. */
typedef struct usp_chain {
    size_t count;
    usp_stall stalls[USP_MAX_CHAIN];
} usp_chain;

typedef struct usp_stalls {
    usp_pass *pass;
    usp_scheduling_listener listener;
    const usp_wakers *wakers;
    const usp_open_syscalls *syscalls;
    usp_slot of_thread, of_cpu;
    usp_worst *longest; /* of usp_stall, by the time of waiting; for whoever required it to set */
    int64_t chain_tid;  /* or 0 */
    int64_t at;         /* or UNSPOOL_NO_TIME */
    usp_chain chain;
} usp_stalls;

/* Its state is a usp_stalls. */
extern const usp_part usp_stalls_part;

/* Whether a wait for a CPU belongs to the time range. */
static inline bool usp_wait_counts(const usp_pass *pass, int64_t begin, int64_t end)
{
    return end >= pass->begin && begin <= pass->end;
}

#endif
