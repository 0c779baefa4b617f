/* The waits that are open, and who ends them. futex.c and lock_events.c report to it. */
#ifndef USP_ANALYSES_LOCKS_WAITS_H
#define USP_ANALYSES_LOCKS_WAITS_H

#include "analyses/locks/inversions.h"
#include "state/stacks.h"

typedef enum usp_wait_kind {
    USP_WAIT_MUTEX,
    USP_WAIT_PI_MUTEX,
    USP_WAIT_SEMAPHORE,
    USP_WAIT_FUTEX /* one that is not known to be a lock */
} usp_wait_kind;

/* Why a wait is no contention, if it is none. */
typedef enum usp_wait_verdict {
    USP_CONTENDED,
    USP_OTHER_FUTEX,
    USP_GAVE_UP,
    USP_GIVEN_BY_INTERRUPT,
    USP_UNFINISHED
} usp_wait_verdict;

/* The address of a wait for any of several futexes. */
#define USP_UNKNOWN_LOCK 0

typedef struct usp_lock_name {
    usp_host *host;
    usp_process *process; /* or NULL */
    uint64_t address;
} usp_lock_name;

typedef struct usp_release {
    usp_thread *thread; /* or NULL */
    int64_t time;
    uint64_t number; /* among all the releases of the pass, from 1 */
    bool by_interrupt;
} usp_release;

/* What is known of a lock for as long as it has users. */
typedef struct usp_lock_queue {
    usp_lock_name name;
    size_t users; /* its waits, and one more while `is_taken` */
    usp_release last;
    uint64_t last_by_other; /* the number of the latest release that another than last's made */
    usp_thread *taker;      /* the last one, where the events tell; or NULL */
    bool is_taken;
    int64_t taken_at;
    uint64_t key;
    struct usp_lock_queue *next;
} usp_lock_queue;

typedef struct usp_lock_wait {
    usp_lock_queue *queue; /* NULL if the thread is in no wait */
    usp_thread *thread;
    const usp_origin *origin;
    usp_wait_kind kind;
    int64_t begin;
    uint64_t cycles; /* of `begin` */
    uint64_t releases_before;
    usp_release release;  /* that ended it; its number is 0 while that is unknown */
    uint64_t caller;      /* where the lock function will return to, or 0 */
    const char *function; /* the open one, or NULL */
    bool is_futex_call, is_shared, matched;
    bool awaits_process; /* the trace may yet tell whose lock it is */
    bool slept;
    usp_watch watch;
    struct usp_lock_wait *next, *previous;
} usp_lock_wait;

/* A thread's slot. */
typedef struct usp_lock_user {
    usp_lock_wait wait;
    /* The call of a lock function that it is in, if `is_asking`. */
    bool is_asking;
    uint64_t asked_for, caller;
} usp_lock_user;

typedef struct usp_lock_waits {
    usp_pass *pass;
    usp_slot slot;
    usp_scheduling_listener listener;
    usp_inversions *inversions; /* or NULL */
    const usp_stacks *stacks;   /* or NULL */
    /* For whoever required the part to set. It gets each wait that counts, and those that would
     * if they did not end before the time range. */
    void (*on_wait)(void *context, const usp_lock_wait *wait, usp_wait_verdict verdict,
                    int64_t end);
    void *context;
    usp_lock_wait *open;
    usp_map queues;
    usp_lock_queue *spare_queues;
    uint64_t releases;
    usp_map futex_hosts; /* by index: those whose futex calls are recorded */
} usp_lock_waits;

/* Its state is a usp_lock_waits. */
extern const usp_part usp_lock_waits_part;

/* Whether a stored trace has a class like that. A live one may get any. */
bool usp_may_have_class(const usp_pass *pass, bool (*fits)(const unspool_class *event_class));

/* The thread's open wait, or NULL. Takes NULL. */
USP_INLINE usp_lock_wait *usp_wait_of(const usp_lock_waits *waits, const usp_thread *thread)
{
    usp_lock_user *user = thread ? thread->slots[waits->slot.index] : NULL;
    return user && user->wait.queue ? &user->wait : NULL;
}

/* These give NULL when out of memory. A wait that is still open is dropped. */
usp_lock_wait *usp_begin_wait(usp_lock_waits *waits, usp_thread *thread, usp_lock_name name,
                              usp_wait_kind kind, const unspool_event *event);
/* Gives the lock one more user. */
usp_lock_queue *usp_join_queue(usp_lock_waits *waits, usp_lock_name name);
void usp_leave_queue(usp_lock_waits *waits, usp_lock_queue *queue);
/* NULL if the lock has no users. */
usp_lock_queue *usp_find_queue(const usp_lock_waits *waits, usp_lock_name name);

void usp_note_release(usp_lock_waits *waits, usp_lock_queue *queue, usp_thread *thread,
                      int64_t time, bool by_interrupt);
USP_INLINE bool usp_was_released(const usp_lock_wait *wait)
{
    return wait->queue->last.number > wait->releases_before;
}

/* This release is the one that ends the wait. */
void usp_settle_wait(usp_lock_waits *waits, usp_lock_wait *wait, usp_release release);
/* The thread has the lock, or has given up. A wait that never slept does not count. */
void usp_end_wait(usp_lock_waits *waits, usp_lock_wait *wait, bool succeeded,
                  const unspool_event *event);
/* For fill(): gives on_wait() those for a lock that are still open. */
void usp_tell_unfinished_waits(usp_lock_waits *waits);

#endif
