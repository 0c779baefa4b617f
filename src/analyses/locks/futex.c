#include "analyses/locks/futex.h"

#include <stdlib.h>

#include "analyses/locks/waits.h"
#include "state/keeper.h"
#include "state/open_syscalls.h"

/* The kernel's numbers, which are the same on every architecture. */
enum {
    WAIT,
    WAKE,
    REQUEUE = 3,
    CMP_REQUEUE,
    WAKE_OP,
    LOCK_PI,
    UNLOCK_PI,
    WAIT_BITSET = 9,
    WAKE_BITSET,
    WAIT_REQUEUE_PI,
    CMP_REQUEUE_PI,
    LOCK_PI2,
    OPERATION_BITS = 127,
    PRIVATE = 128
};

/* What glibc keeps in a lock that is taken and has waiters. */
#define CONTENDED_VALUE 2
#define VALUE_CHANGED (-11) /* EAGAIN: the call did not wait */

typedef struct futex_fields {
    const unspool_field *address, *operation, *value;
    bool is_bound, tells_process;
} futex_fields;

/* A thread's latest call that wakes others. */
typedef struct waking_call {
    int64_t begin;
    uint64_t address;
    bool is_shared;
} waking_call;

typedef struct futexes {
    usp_pass *pass;
    usp_lock_waits *waits;
    usp_syscall_listener call_listener;
    usp_scheduling_listener wakeup_listener;
    const usp_open_syscalls *calls;
    usp_slot slot;                    /* of waking_call */
    USP_VECTOR(futex_fields) classes; /* by index */
} futexes;

/* The newer calls each do one thing, and no lock of glibc uses them. */
typedef enum futex_call {
    NO_FUTEX_CALL,
    CALL_BY_OPERATION,
    CALL_TO_WAIT,
    CALL_TO_WAIT_FOR_ANY /* its addresses lie behind a pointer */
} futex_call;

static futex_call futex_call_named(usp_text name)
{
    static const struct {
        const char *name;
        futex_call call;
    } calls[] = {{"futex", CALL_BY_OPERATION},
                 {"futex_time64", CALL_BY_OPERATION},
                 {"futex_wait", CALL_TO_WAIT},
                 {"futex_waitv", CALL_TO_WAIT_FOR_ANY}};
    for (size_t i = 0; i < USP_COUNT(calls); i++)
        if (name.size == strlen(calls[i].name) && memcmp(name.bytes, calls[i].name, name.size) == 0)
            return calls[i].call;
    return NO_FUTEX_CALL;
}

static futex_call futex_call_of(const usp_open_syscall *open)
{
    const char *name = open->meant->name;
    return name[0] == 'f' && name[1] == 'u' ? futex_call_named((usp_text){name, strlen(name)})
                                            : NO_FUTEX_CALL;
}

static void note_waking(futexes *all, usp_thread *thread, usp_lock_name name, bool is_shared,
                        int64_t time)
{
    waking_call *call = usp_slot_in(all->pass, thread->slots, all->slot);
    if (call)
        *call = (waking_call){time, name.address, is_shared};
    usp_lock_queue *queue = usp_find_queue(all->waits, name);
    if (queue)
        usp_note_release(all->waits, queue, thread, time, false);
}

static void on_enter(usp_syscall_listener *listener, usp_thread *thread,
                     const usp_open_syscall *open, const unspool_event *event)
{
    futexes *all = USP_CONTAINER(listener, futexes, call_listener);
    if (event->class_index >= all->classes.count)
        return;
    const futex_fields *fields = &all->classes.items[event->class_index];
    futex_call call = fields->is_bound ? futex_call_of(open) : NO_FUTEX_CALL;
    if (!call)
        return;
    uint64_t operation =
        call == CALL_BY_OPERATION ? usp_read_integer(event, fields->operation) : WAIT_BITSET;
    usp_lock_name name = {thread->host, fields->tells_process ? thread->process : NULL,
                          call == CALL_TO_WAIT_FOR_ANY ? USP_UNKNOWN_LOCK
                                                       : usp_read_integer(event, fields->address)};
    usp_wait_kind kind = USP_WAIT_FUTEX;
    switch (operation & OPERATION_BITS) {
    case WAIT:
        if ((uint32_t)usp_read_integer(event, fields->value) == CONTENDED_VALUE)
            kind = USP_WAIT_MUTEX;
        break;
    case LOCK_PI:
    case LOCK_PI2:
        kind = USP_WAIT_PI_MUTEX;
        break;
    case WAIT_BITSET:
    case WAIT_REQUEUE_PI:
        break;
    case WAKE:
    case WAKE_BITSET:
    case WAKE_OP:
    case UNLOCK_PI:
    case REQUEUE:
    case CMP_REQUEUE:
    case CMP_REQUEUE_PI:
        note_waking(all, thread, name, !(operation & PRIVATE), open->begin);
        return;
    default:
        return;
    }
    usp_lock_wait *wait = usp_begin_wait(all->waits, thread, name, kind, event);
    if (wait) {
        wait->is_futex_call = true;
        wait->awaits_process = fields->tells_process && !name.process;
        wait->is_shared = !(operation & PRIVATE);
    }
}

static void on_leave(usp_syscall_listener *listener, usp_thread *thread,
                     const usp_open_syscall *open, const unspool_event *event)
{
    futexes *all = USP_CONTAINER(listener, futexes, call_listener);
    usp_lock_wait *wait = usp_wait_of(all->waits, thread);
    if (!wait || !wait->is_futex_call)
        return;
    if (!thread->host->has_switches)
        wait->slept = wait->kind == USP_WAIT_PI_MUTEX ? usp_was_released(wait)
                                                      : open->result != VALUE_CHANGED;
    /* The call's own exit is missing if this is another's. */
    wait->slept &= open->begin == wait->begin;
    usp_end_wait(all->waits, wait, open->result == 0, event);
}

/* The waker must be releasing this very lock, since an interrupt may wake a thread on top of any
 * other. Two processes may have a shared lock at different addresses. */
static void on_woken(usp_scheduling_listener *listener, const usp_wakeup *wakeup)
{
    futexes *all = USP_CONTAINER(listener, futexes, wakeup_listener);
    usp_lock_wait *wait = usp_wait_of(all->waits, wakeup->thread);
    usp_thread *waker = wakeup->waker;
    if (!wait || !wait->is_futex_call || !waker || wakeup->in_interrupt || all->pass->looking_ahead)
        return;
    const waking_call *call = waker->slots[all->slot.index];
    const usp_open_syscall *open = usp_open_syscall_of(all->calls, waker);
    if (call && open && open->begin == call->begin &&
        (call->address == wait->queue->name.address || (call->is_shared && wait->is_shared)))
        usp_settle_wait(all->waits, wait,
                        (usp_release){waker, wakeup->event->time, ++all->waits->releases, false});
}

static futex_fields bind_fields(const unspool_class *event_class)
{
    usp_meaning meaning = usp_meaning_of(event_class);
    if (meaning.kind != USP_MEANS_SYSCALL_ENTRY)
        return (futex_fields){0};
    const usp_dialect *dialect = meaning.dialect;
    bool is_numbered = !meaning.name.size && dialect->syscall_numbering &&
                       dialect->syscall_numbering(event_class) != USP_NUMBERS_UNKNOWN;
    futex_call call = is_numbered ? CALL_BY_OPERATION : futex_call_named(meaning.name);
    if (!call)
        return (futex_fields){0};
    /* Where only an exec tells a process, its other threads would seem to have other locks. */
    futex_fields fields = {
        usp_role_field(&meaning, USP_AS_LOCK), usp_role_field(&meaning, USP_AS_FUTEX_OPERATION),
        usp_role_field(&meaning, USP_AS_FUTEX_VALUE), true,
        dialect->fields[USP_AS_CHILD_PID] || usp_context_field(event_class, USP_AS_CONTEXT_PID)};
    bool is_whole =
        call == CALL_TO_WAIT_FOR_ANY ||
        (fields.address && (call == CALL_TO_WAIT || (fields.operation && fields.value)));
    return is_whole ? fields : (futex_fields){0};
}

bool usp_may_enter_futex(const unspool_class *event_class)
{
    return bind_fields(event_class).is_bound;
}

static void bind_class(void *state, const unspool_class *event_class)
{
    futexes *all = state;
    futex_fields fields = bind_fields(event_class);
    size_t index = event_class->info.index;
    usp_host *host = all->pass->origin->host;
    if (!fields.is_bound)
        return;
    if ((index < all->classes.count || USP_RESIZE(&all->classes, index + 1)) &&
        usp_map_put(&all->waits->futex_hosts, host->index, host))
        all->classes.items[index] = fields;
    else
        all->pass->out_of_memory = true;
}

static unspool_status start(void *state, usp_pass *pass)
{
    futexes *all = state;
    all->pass = pass;
    all->waits = usp_require(pass, &usp_lock_waits_part);
    all->slot = usp_add_slot(pass, USP_OF_THREAD, (usp_slot_kind){.size = sizeof(waking_call)});
    all->call_listener = (usp_syscall_listener){.enter = on_enter, .leave = on_leave};
    all->calls = usp_follow_syscalls(pass, &all->call_listener);
    all->wakeup_listener.woken = on_woken;
    usp_follow_scheduling(pass, USP_FOLLOW_STATES, &all->wakeup_listener);
    return UNSPOOL_OK;
}

static void destroy(void *state)
{
    free(((futexes *)state)->classes.items);
}

static USP_KEEPER(keep_call, waking_call, USP_KEPT(begin), USP_KEPT(address), USP_KEPT(is_shared));
static USP_KEEPER(keep, futexes, USP_SETUP(pass), USP_SETUP(waits), USP_SETUP(call_listener),
                  USP_SETUP(wakeup_listener), USP_SETUP(calls), USP_KEPT_SLOT(slot, keep_call),
                  USP_SETUP(classes));

const usp_part usp_futex_part = {
    .state_size = sizeof(futexes),
    .lets_threads_go = true,
    .start = start,
    .bind = bind_class,
    .destroy = destroy,
    .keep = keep,
};
