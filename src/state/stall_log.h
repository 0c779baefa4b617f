/* The part that logs each time that a thread was off the CPU, and what ended it. An entry leads to
 * the thread's entry before it and to its waker's, which is all that a critical path needs. The log
 * ignores the pass's filter, and takes bounded memory. */
#ifndef USP_STATE_STALL_LOG_H
#define USP_STATE_STALL_LOG_H

#include "state/wakers.h"

typedef struct usp_stall_log usp_stall_log;

/* Leads to all that a thread did up to some time. It stays valid as long as the pass. */
typedef struct usp_past {
    usp_thread *thread; /* or NULL */
    /* Twice the number of its latest stall, which is 0 if there is none; plus 1 if it is known to
     * have run ever since. */
    uint64_t place;
} usp_past;

/* Where a thread was when it left the CPU. Each may be NULL, and lasts as long as the pass. */
typedef struct usp_site {
    const char *syscall, *file, *function;
} usp_site;

/* Why a cause is unknown. */
typedef enum usp_doubt {
    USP_DOUBT_SWITCH, /* a switch of the thread is not in the trace */
    USP_DOUBT_WAKEUP,
    USP_DOUBT_GAP,
    USP_DOUBT_COUNT
} usp_doubt;

/* From a switch out to the next switch in. The time before a thread was made is a stall too, which
 * begins at INT64_MIN and which its parent ends. */
typedef struct usp_stall {
    uint64_t before;           /* the place of the thread's past at `begin` */
    int64_t begin, woken, end; /* it slept from the first to the second, and then was runnable */
    /* Up to `handed_over` the sleep is owed to this thread, if there is one, and after that to
     * `cause`. */
    usp_past waker;
    int64_t handed_over;
    const char *interrupt; /* that ended the sleep, or NULL */
    usp_site site;
    usp_cpu *cpu;             /* that it then ran on, or NULL */
    const usp_thread *holder; /* who had that CPU for longest while it was runnable, or NULL */
    uint32_t source;          /* the index of the one that holds the switch in */
    uint8_t cause;            /* a usp_cause */
    uint8_t doubt;            /* a usp_doubt, if the cause is unknown */
    uint8_t left_as;          /* a usp_thread_state; unknown for a thread that had yet to run */
} usp_stall;

/* What the log knows of a thread as a whole. */
typedef struct usp_life {
    int64_t birth;       /* or UNSPOOL_NO_TIME if it was made before the trace began */
    int64_t last_switch; /* or UNSPOOL_NO_TIME */
    bool sleeps;         /* since then, and has not been woken */
    usp_site site;       /* of that sleep */
} usp_life;

/* How much of a site is wanted. Each takes in those before it. */
typedef enum usp_site_detail {
    USP_SITE_SYSCALL,
    USP_SITE_FUNCTION /* and the file */
} usp_site_detail;

/* For start(). Gives NULL if that failed, and has failed the pass. */
usp_stall_log *usp_follow_stalls(usp_pass *pass, usp_site_detail detail);

/* Up to `time`, which is that of the event being handled, or else that of the thread's last switch.
 * Takes NULL. */
usp_past usp_past_of(const usp_stall_log *log, usp_thread *thread, int64_t time);
usp_life usp_life_of(const usp_stall_log *log, const usp_thread *thread);

USP_INLINE bool usp_has_stall(usp_past past)
{
    return past.place >> 1;
}

USP_INLINE bool usp_ran_since_stall(usp_past past)
{
    return past.place & 1;
}

/* Reads the latest stall of a past that has one. A failure fills the pass's error. */
unspool_status usp_read_stall(usp_stall_log *log, usp_past past, usp_stall *stall);

#endif
