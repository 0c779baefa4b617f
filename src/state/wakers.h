/* The part that knows who or what last woke each thread. */
#ifndef USP_STATE_WAKERS_H
#define USP_STATE_WAKERS_H

#include "state/pass.h"

typedef struct usp_wakers usp_wakers;

/* Its state is a usp_wakers. */
extern const usp_part usp_wakers_part;

/* Both pointers are NULL if the trace does not tell. */
typedef struct usp_waker {
    usp_thread *thread;
    const char *interrupt; /* in place of a thread, as in "[timer]" */
    int64_t time;
} usp_waker;

/* Of the thread's last wake-up in or before the time range, or NULL. It is up to date for the
 * scheduling listeners of the parts that require this one. */
const usp_waker *usp_last_waker(const usp_wakers *wakers, const usp_thread *thread);

#endif
