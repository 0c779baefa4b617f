/* The part that pairs each system call's entry with its exit. */
#ifndef USP_STATE_OPEN_SYSCALLS_H
#define USP_STATE_OPEN_SYSCALLS_H

#include "state/fields.h"

#define USP_MAX_ERRNO 4095

/* One for each name. */
typedef struct usp_syscall {
    const char *name; /* with no prefix */
    size_t index;     /* from 0, in order of appearance */
    bool execs;       /* it replaces the thread's program */
} usp_syscall;

typedef struct usp_open_syscall {
    const usp_syscall *call;  /* as the tracer names it; NULL if the thread is in none */
    const usp_syscall *meant; /* the same, but for an "unknown" whose number tells more */
    int64_t begin;
    const usp_lane *lane;
    bool matched;      /* its entry passed the filter */
    uint8_t task_bits; /* 32 or 64 once the thread's calls have shown it, and else 0 */
    /* For leave(). */
    int64_t result;
    bool counts;
} usp_open_syscall;

/* Embedded in the listener's state. A call that spans a gap is never left. */
typedef struct usp_syscall_listener {
    void (*enter)(struct usp_syscall_listener *listener, usp_thread *thread,
                  const usp_open_syscall *open, const unspool_event *event); /* may be NULL */
    void (*leave)(struct usp_syscall_listener *listener, usp_thread *thread,
                  const usp_open_syscall *open, const unspool_event *event);
    struct usp_syscall_listener *next;
} usp_syscall_listener;

typedef struct usp_open_syscalls usp_open_syscalls;

/* For start(). `listener` may be NULL. Gives NULL if that failed, and has failed the pass. */
const usp_open_syscalls *usp_follow_syscalls(usp_pass *pass, usp_syscall_listener *listener);
/* The call that the thread is in, or NULL. */
const usp_open_syscall *usp_open_syscall_of(const usp_open_syscalls *calls,
                                            const usp_thread *thread);
/* The name of the call that the thread is in, or NULL. */
const char *usp_current_syscall(const usp_open_syscalls *calls, const usp_thread *thread);

#endif
