/* The part that knows who or what woke each thread. */
#ifndef USP_STATE_WAKERS_H
#define USP_STATE_WAKERS_H

#include "state/interrupts.h"

typedef struct usp_wakers usp_wakers;

/* Its state is a usp_wakers. */
extern const usp_part usp_wakers_part;

/* What a thread's time is owed to. */
typedef enum usp_cause {
    USP_CAUSE_UNKNOWN,
    USP_CAUSE_RUNNING,
    USP_CAUSE_RUNNABLE,
    USP_CAUSE_TIMER,
    USP_CAUSE_DISK,
    USP_CAUSE_NETWORK,
    USP_CAUSE_INTERRUPT,
    /* Another thread, whose own causes stand for that time. So it is not counted among them. */
    USP_CAUSE_THREAD,
    USP_CAUSE_COUNT = USP_CAUSE_THREAD
} usp_cause;

/* Both pointers are NULL if the trace does not tell. */
typedef struct usp_waker {
    usp_thread *thread;
    const char *interrupt; /* in place of a thread, as in "[timer]" */
    int64_t time;
    usp_cause cause;
} usp_waker;

/* These are up to date for the scheduling listeners of the parts that require this one. The first
 * is of the thread's last wake-up in or before the time range, or NULL. The second is for woken(),
 * also while the pass looks ahead. */
const usp_waker *usp_last_waker(const usp_wakers *wakers, const usp_thread *thread);
const usp_waker *usp_current_waker(const usp_wakers *wakers);

/* For start(): has the causes of wake-ups told after the time range as well. */
void usp_tell_wakers_ahead(usp_wakers *wakers);

/* Whether the interrupt is the one in which Linux receives packets. */
bool usp_receives_packets(const usp_interrupt *interrupt);

#endif
