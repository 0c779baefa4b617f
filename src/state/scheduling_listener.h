/* What the part of state/scheduling.h tells those that follow it. */
#ifndef USP_STATE_SCHEDULING_LISTENER_H
#define USP_STATE_SCHEDULING_LISTENER_H

#include "state/dialects/meanings.h"
#include "state/pass.h"

typedef struct usp_scheduling usp_scheduling;

typedef enum usp_following {
    USP_FOLLOW_NOTHING,
    USP_FOLLOW_CPUS,      /* switches: each CPU's current thread */
    USP_FOLLOW_STATES,    /* wake-ups too: each thread's state */
    USP_FOLLOW_PRIORITIES /* and the priority that each switch gives it, before the listeners */
} usp_following;

typedef struct usp_wakeup {
    usp_thread *thread;
    usp_thread *waker; /* the thread of the event, which may be idle; or NULL */
    usp_wakeup_kind kind;
    bool in_interrupt; /* by the event's own flags, where the tracer records them */
    const unspool_event *event;
} usp_wakeup;

/* Embedded in the listener's state. Each function may be NULL. They are also called while the pass
 * looks ahead. A run or a state is told if the event that ends it passes the filter, and if no gap
 * or missing switch can have hidden an earlier end. */
typedef struct usp_scheduling_listener {
    /* cpu->current, which may be idle, ran from cpu->since to `end`. */
    void (*ran)(struct usp_scheduling_listener *listener, usp_cpu *cpu, int64_t end);
    /* The thread was in thread->state from thread->since to `end`. Idle threads have no states. */
    void (*was)(struct usp_scheduling_listener *listener, usp_thread *thread, int64_t end);
    /* The first event that tells of a wake-up, which is the one on the waker's CPU. It comes before
     * the sleep is told. */
    void (*woken)(struct usp_scheduling_listener *listener, const usp_wakeup *wakeup);
    /* Each switch of each thread, idle ones too, whatever the filter says. The thread has left
     * thread->cpu at thread->since, in thread->state. `ran` if it had run there from cpu->since. */
    void (*left)(struct usp_scheduling_listener *listener, usp_thread *thread, bool ran);
    /* Likewise. It is about to run, and still has the state in which it waited. */
    void (*came)(struct usp_scheduling_listener *listener, usp_cpu *cpu, usp_thread *thread,
                 int64_t time);
    struct usp_scheduling_listener *next_ran, *next_was, *next_woken, *next_left, *next_came;
} usp_scheduling_listener;

#endif
