#include "analyses/locks/lock_events.h"

#include <inttypes.h>

#include "analyses/locks/waits.h"
#include "state/departures.h"
#include "state/interrupts.h"
#include "state/keeper.h"

/* A free mutex is taken sooner than this, even with a tracepoint on either side. */
#define SHORTEST_SLEEP_NS 10000

typedef struct lock_events {
    usp_pass *pass;
    usp_lock_waits *waits;
    usp_scheduling_listener listener;
    const usp_interrupts *interrupts; /* or NULL */
    uint64_t ownerless;               /* waits whose thread is not known */
} lock_events;

typedef struct lock_fields {
    usp_lock_kind kind;
    usp_thread_fields thread;
    const unspool_field *lock, *failure, *caller;
} lock_fields;

static usp_thread *thread_of(usp_pass *pass, const lock_fields *fields, const unspool_event *event)
{
    return fields->thread.tid || !usp_lacks_cpu(pass, event)
               ? usp_event_thread(pass, &fields->thread, event)
               : NULL;
}

static usp_lock_name name_of(const usp_pass *pass, const usp_thread *thread,
                             const lock_fields *fields, const unspool_event *event)
{
    return (usp_lock_name){thread ? thread->host : pass->lane->origin->host,
                           thread ? thread->process : NULL, usp_read_integer(event, fields->lock)};
}

static usp_lock_wait *wait_for(const lock_events *all, const usp_thread *thread, usp_lock_name name)
{
    usp_lock_wait *wait = usp_wait_of(all->waits, thread);
    return wait && !wait->is_futex_call && wait->queue->name.address == name.address ? wait : NULL;
}

/* ---- A kernel's own locks ---- */

static void on_blocking(void *state, void *binding, const unspool_event *event)
{
    lock_events *all = state;
    const lock_fields *fields = binding;
    usp_thread *thread = thread_of(all->pass, fields, event);
    all->ownerless += !thread;
    usp_wait_kind kind = fields->kind == USP_LOCK_SEMAPHORE ? USP_WAIT_SEMAPHORE : USP_WAIT_MUTEX;
    usp_lock_wait *wait =
        thread ? usp_begin_wait(all->waits, thread, name_of(all->pass, thread, fields, event), kind,
                                event)
               : NULL;
    if (wait)
        wait->slept = true;
}

static void on_release(void *state, void *binding, const unspool_event *event)
{
    lock_events *all = state;
    const lock_fields *fields = binding;
    usp_pass *pass = all->pass;
    usp_thread *thread = thread_of(pass, fields, event);
    usp_lock_queue *queue = usp_find_queue(all->waits, name_of(pass, thread, fields, event));
    if (!queue)
        return;
    const usp_cpu *cpu = usp_event_cpu(pass, event);
    bool by_interrupt = fields->kind == USP_LOCK_SEMAPHORE &&
                        ((thread && thread->idle) ||
                         (all->interrupts && cpu && usp_current_serving(all->interrupts, cpu)));
    usp_note_release(all->waits, queue, by_interrupt ? NULL : thread, event->time, by_interrupt);
}

/* A release makes its waiter ready before anything else can release the lock. */
static void on_woken(usp_scheduling_listener *listener, const usp_wakeup *wakeup)
{
    lock_events *all = USP_CONTAINER(listener, lock_events, listener);
    usp_lock_wait *wait = usp_wait_of(all->waits, wakeup->thread);
    if (wait && !wait->is_futex_call && !wait->release.number && usp_was_released(wait) &&
        !all->pass->looking_ahead)
        usp_settle_wait(all->waits, wait, wait->queue->last);
}

static void on_outcome(void *state, void *binding, const unspool_event *event)
{
    lock_events *all = state;
    const lock_fields *fields = binding;
    usp_thread *thread = thread_of(all->pass, fields, event);
    usp_lock_wait *wait = wait_for(all, thread, name_of(all->pass, thread, fields, event));
    if (!wait)
        return;
    /* A mutex is handed to its waiter, so no other thread can release it after that. */
    if (wait->kind == USP_WAIT_MUTEX && !wait->release.number && usp_was_released(wait))
        usp_settle_wait(all->waits, wait, wait->queue->last);
    usp_end_wait(all->waits, wait, !usp_optional_integer(event, fields->failure), event);
}

/* ---- Wrapped mutexes ---- */

/* Those calls tell better who slept, so the wrapper's events then only add to them. */
static bool has_futex_calls(const lock_events *all)
{
    return usp_map_get(&all->waits->futex_hosts, all->pass->lane->origin->host->index);
}

static void on_request(void *state, void *binding, const unspool_event *event)
{
    lock_events *all = state;
    const lock_fields *fields = binding;
    usp_pass *pass = all->pass;
    usp_thread *thread = thread_of(pass, fields, event);
    all->ownerless += !thread && !has_futex_calls(all);
    usp_lock_user *user = thread ? usp_slot_in(pass, thread->slots, all->waits->slot) : NULL;
    if (!user)
        return;
    usp_lock_name name = name_of(pass, thread, fields, event);
    user->is_asking = true;
    user->asked_for = name.address;
    user->caller = (uint64_t)usp_optional_integer(event, fields->caller);
    if (!has_futex_calls(all))
        usp_begin_wait(all->waits, thread, name, USP_WAIT_MUTEX, event);
}

/* A mutex that seems taken may be free: a wait on a condition variable releases it with no event.
 * Or its holder may have yet to tell of the release. Only the time taken tells those apart. */
static void judge_request(lock_events *all, usp_lock_wait *wait, int64_t time)
{
    const usp_lock_queue *queue = wait->queue;
    usp_thread *taker = queue->taker;
    if (taker == wait->thread || usp_origin_lost_since(wait->origin, queue->taken_at))
        taker = NULL;
    bool seems_slept = false;
    if (taker && queue->is_taken) {
        seems_slept = usp_elapsed(wait->begin, time) >= SHORTEST_SLEEP_NS;
        usp_settle_wait(all->waits, wait,
                        (usp_release){taker, time, ++all->waits->releases, false});
    } else if (usp_was_released(wait)) {
        usp_release release = queue->last;
        release.thread = taker ? taker : release.thread;
        seems_slept = true;
        usp_settle_wait(all->waits, wait, release);
    }
    /* The thread's switches tell better, if there are any. */
    if (!wait->thread->cpu)
        wait->slept = seems_slept;
}

static void on_wrapped_outcome(void *state, void *binding, const unspool_event *event)
{
    lock_events *all = state;
    const lock_fields *fields = binding;
    usp_pass *pass = all->pass;
    usp_thread *thread = thread_of(pass, fields, event);
    usp_lock_user *user = thread ? thread->slots[all->waits->slot.index] : NULL;
    if (user)
        user->is_asking = false;
    if (!thread || has_futex_calls(all))
        return;
    usp_lock_name name = name_of(pass, thread, fields, event);
    bool succeeded = !usp_optional_integer(event, fields->failure);
    usp_lock_queue *queue = succeeded ? usp_join_queue(all->waits, name) : NULL;
    usp_lock_wait *wait = wait_for(all, thread, name);
    if (wait) {
        judge_request(all, wait, event->time);
        usp_end_wait(all->waits, wait, succeeded, event);
    }
    if (!queue)
        return;
    queue->users -= queue->is_taken;
    queue->is_taken = true;
    queue->taken_at = event->time;
    usp_hold_thread(thread);
    usp_drop_thread(pass, queue->taker);
    queue->taker = thread;
}

static void on_wrapped_release(void *state, void *binding, const unspool_event *event)
{
    lock_events *all = state;
    const lock_fields *fields = binding;
    usp_pass *pass = all->pass;
    usp_thread *thread = has_futex_calls(all) ? NULL : thread_of(pass, fields, event);
    usp_lock_queue *queue =
        thread ? usp_find_queue(all->waits, name_of(pass, thread, fields, event)) : NULL;
    if (!queue || usp_optional_integer(event, fields->failure))
        return;
    usp_note_release(all->waits, queue, thread, event->time, false);
    if (queue->is_taken && queue->taker == thread) {
        queue->is_taken = false;
        usp_leave_queue(all->waits, queue);
    }
}

/* ---- The part ---- */

bool usp_asks_for_lock(const unspool_class *event_class)
{
    return usp_means(event_class, USP_MEANS_LOCK_BLOCKING) ||
           (usp_means(event_class, USP_MEANS_LOCK_REQUEST) && usp_tells_thread(event_class));
}

static usp_handler *handler_of(const usp_meaning *meaning)
{
    bool is_wrapped = meaning->variant == USP_LOCK_WRAPPED_MUTEX;
    switch (meaning->kind) {
    case USP_MEANS_LOCK_REQUEST:
        return on_request;
    case USP_MEANS_LOCK_BLOCKING:
        return on_blocking;
    case USP_MEANS_LOCK_OUTCOME:
        return is_wrapped ? on_wrapped_outcome : on_outcome;
    case USP_MEANS_LOCK_RELEASE:
        return is_wrapped ? on_wrapped_release : on_release;
    default:
        return NULL;
    }
}

static void bind_class(void *state, const unspool_class *event_class)
{
    usp_meaning meaning = usp_meaning_of(event_class);
    usp_handler *handler = handler_of(&meaning);
    lock_fields *fields =
        handler ? usp_hook(((lock_events *)state)->pass, handler, state, sizeof *fields) : NULL;
    if (fields)
        *fields = (lock_fields){meaning.variant, usp_bind_thread(event_class),
                                usp_role_field(&meaning, USP_AS_LOCK),
                                usp_role_field(&meaning, USP_AS_FAILURE),
                                usp_context_field(event_class, USP_AS_CONTEXT_IP)};
}

static bool gives_semaphore(const unspool_class *event_class)
{
    return usp_means(event_class, USP_MEANS_LOCK_RELEASE) &&
           usp_meaning_of(event_class).variant == USP_LOCK_SEMAPHORE;
}

static unspool_status start(void *state, usp_pass *pass)
{
    lock_events *all = state;
    all->pass = pass;
    all->waits = usp_require(pass, &usp_lock_waits_part);
    if (usp_may_have_class(pass, gives_semaphore))
        all->interrupts = usp_follow_interrupts(pass, NULL);
    all->listener.woken = on_woken;
    usp_follow_scheduling(pass, USP_FOLLOW_STATES, &all->listener);
    return UNSPOOL_OK;
}

static unspool_status finish(void *state)
{
    const lock_events *all = state;
    if (all->ownerless)
        usp_warn(all->pass, "calls for a lock whose thread the trace does not tell: %" PRIu64,
                 all->ownerless);
    return UNSPOOL_OK;
}

static USP_KEEPER(keep, lock_events, USP_SETUP(pass), USP_SETUP(waits), USP_SETUP(listener),
                  USP_SETUP(interrupts), USP_KEPT(ownerless));

const usp_part usp_lock_events_part = {
    .state_size = sizeof(lock_events),
    .lets_threads_go = true,
    .start = start,
    .bind = bind_class,
    .finish = finish,
    .keep = keep,
};
