#include "analyses/locks/waits.h"

#include "state/departures.h"

static void replace_thread(usp_pass *pass, usp_thread **held, usp_thread *thread)
{
    usp_hold_thread(thread);
    usp_drop_thread(pass, *held);
    *held = thread;
}

/* ---- Queues ---- */

static uint64_t key_of(usp_lock_name name)
{
    return name.address ^ usp_hash_number(name.process ? name.process->index : ~name.host->index);
}

usp_lock_queue *usp_find_queue(const usp_lock_waits *waits, usp_lock_name name)
{
    usp_lock_queue *queue = usp_map_get(&waits->queues, key_of(name));
    while (queue && (queue->name.address != name.address || queue->name.process != name.process ||
                     queue->name.host != name.host))
        queue = queue->next;
    return queue;
}

usp_lock_queue *usp_join_queue(usp_lock_waits *waits, usp_lock_name name)
{
    usp_lock_queue *queue = usp_find_queue(waits, name);
    if (queue) {
        queue->users++;
        return queue;
    }
    if ((queue = waits->spare_queues))
        waits->spare_queues = queue->next;
    else if (!(queue = usp_pass_alloc(waits->pass, sizeof *queue)))
        return NULL;
    uint64_t key = key_of(name);
    *queue = (usp_lock_queue){name, 1, .key = key, .next = usp_map_get(&waits->queues, key)};
    if (usp_map_put(&waits->queues, key, queue))
        return queue;
    waits->pass->out_of_memory = true;
    return NULL;
}

void usp_leave_queue(usp_lock_waits *waits, usp_lock_queue *queue)
{
    if (--queue->users)
        return;
    usp_map_entry *entry = usp_map_probe(&waits->queues, queue->key);
    usp_lock_queue *before = entry->value;
    if (before != queue) {
        while (before->next != queue)
            before = before->next;
        before->next = queue->next;
    } else if (queue->next) {
        entry->value = queue->next;
    } else {
        usp_map_remove(&waits->queues, queue->key);
    }
    usp_drop_thread(waits->pass, queue->last.thread);
    usp_drop_thread(waits->pass, queue->taker);
    queue->next = waits->spare_queues;
    waits->spare_queues = queue;
}

void usp_note_release(usp_lock_waits *waits, usp_lock_queue *queue, usp_thread *thread,
                      int64_t time, bool by_interrupt)
{
    if (queue->last.thread != thread || queue->last.by_interrupt != by_interrupt)
        queue->last_by_other = queue->last.number;
    replace_thread(waits->pass, &queue->last.thread, thread);
    queue->last = (usp_release){thread, time, ++waits->releases, by_interrupt};
}

/* ---- Waits ---- */

static void close_wait(usp_lock_waits *waits, usp_lock_wait *wait)
{
    if (!wait->queue)
        return;
    *(wait->previous ? &wait->previous->next : &waits->open) = wait->next;
    if (wait->next)
        wait->next->previous = wait->previous;
    if (wait->watch.is_on)
        usp_stop_watch(waits->inversions, &wait->watch);
    usp_drop_thread(waits->pass, wait->release.thread);
    usp_leave_queue(waits, wait->queue);
    wait->queue = NULL;
}

static const char *open_function(const usp_lock_waits *waits, const usp_thread *thread)
{
    const usp_stack *stack = waits->stacks ? thread->slots[waits->stacks->slot.index] : NULL;
    const usp_call_frame *frame = stack ? usp_innermost_frame(stack) : NULL;
    return frame && !usp_origin_lost_since(stack->lane->origin, stack->time)
               ? frame->callee->function->name
               : NULL;
}

usp_lock_wait *usp_begin_wait(usp_lock_waits *waits, usp_thread *thread, usp_lock_name name,
                              usp_wait_kind kind, const unspool_event *event)
{
    usp_pass *pass = waits->pass;
    usp_lock_user *user = usp_slot_in(pass, thread->slots, waits->slot);
    if (!user)
        return NULL;
    usp_lock_wait *wait = &user->wait;
    close_wait(waits, wait);
    usp_lock_queue *queue = usp_join_queue(waits, name);
    if (!queue)
        return NULL;
    bool asked = user->is_asking && user->asked_for == name.address;
    *wait = (usp_lock_wait){.queue = queue,
                            .thread = thread,
                            .origin = pass->lane->origin,
                            .kind = asked && kind == USP_WAIT_FUTEX ? USP_WAIT_MUTEX : kind,
                            .begin = event->time,
                            .cycles = event->cycles,
                            .releases_before = waits->releases,
                            .caller = asked ? user->caller : 0,
                            .function = open_function(waits, thread),
                            .matched = usp_matches(pass, event),
                            .next = waits->open};
    if (waits->open)
        waits->open->previous = wait;
    return waits->open = wait;
}

void usp_settle_wait(usp_lock_waits *waits, usp_lock_wait *wait, usp_release release)
{
    replace_thread(waits->pass, &wait->release.thread, release.thread);
    wait->release = release;
}

static usp_wait_verdict verdict_on(const usp_lock_wait *wait, bool succeeded)
{
    if (wait->kind == USP_WAIT_FUTEX)
        return USP_OTHER_FUTEX;
    if (!succeeded)
        return USP_GAVE_UP;
    return wait->release.by_interrupt ? USP_GIVEN_BY_INTERRUPT : USP_CONTENDED;
}

void usp_end_wait(usp_lock_waits *waits, usp_lock_wait *wait, bool succeeded,
                  const unspool_event *event)
{
    usp_pass *pass = waits->pass;
    /* With no wake-up to tell, the holder is known if no other can have been it. */
    if (!wait->release.number && usp_was_released(wait) &&
        wait->queue->last_by_other <= wait->releases_before)
        usp_settle_wait(waits, wait, wait->queue->last);
    if (wait->slept && (wait->matched || usp_matches(pass, event)) &&
        !usp_origin_lost_since(wait->origin, wait->begin) && usp_selects_thread(pass, wait->thread))
        waits->on_wait(waits->context, wait, verdict_on(wait, succeeded), event->time);
    close_wait(waits, wait);
}

/* ---- The part ---- */

static void on_left(usp_scheduling_listener *listener, usp_thread *thread, bool ran)
{
    (void)ran;
    usp_lock_waits *waits = USP_CONTAINER(listener, usp_lock_waits, listener);
    usp_lock_wait *wait = waits->pass->looking_ahead ? NULL : usp_wait_of(waits, thread);
    if (!wait)
        return;
    wait->slept |= thread->state != USP_STATE_RUNNABLE;
    if (waits->inversions && wait->slept && wait->kind != USP_WAIT_FUTEX && !wait->watch.is_on)
        usp_start_watch(waits->inversions, &wait->watch, thread);
}

static void on_gap_ended(void *state, const usp_gap *gap)
{
    usp_lock_waits *waits = state;
    for (usp_lock_wait *wait = waits->open, *next; wait; wait = next) {
        next = wait->next;
        if (wait->origin == gap->lane->origin && wait->begin < gap->end)
            close_wait(waits, wait);
    }
}

void usp_tell_unfinished_waits(usp_lock_waits *waits)
{
    usp_pass *pass = waits->pass;
    for (usp_lock_wait *wait = waits->open; wait; wait = wait->next) {
        const usp_thread *thread = wait->thread;
        int64_t end = thread->host->last_time;
        bool waited = wait->slept || !thread->host->has_switches;
        if (wait->kind != USP_WAIT_FUTEX && waited && wait->matched && end > wait->begin &&
            !thread->exiting && !thread->replaced &&
            !usp_origin_lost_since(wait->origin, wait->begin) &&
            usp_selects_thread(pass, wait->thread))
            waits->on_wait(waits->context, wait, USP_UNFINISHED, end);
    }
}

bool usp_may_have_class(const usp_pass *pass, bool (*fits)(const unspool_class *event_class))
{
    for (size_t i = 0; i < unspool_class_count(pass->trace); i++)
        if (fits(usp_trace_class(pass->trace, i)))
            return true;
    return pass->trace->live;
}

static bool enters_user_function(const unspool_class *event_class)
{
    return usp_means(event_class, USP_MEANS_FUNCTION_ENTRY);
}

static void release_user(void *state, void *user)
{
    close_wait(state, &((usp_lock_user *)user)->wait);
}

static unspool_status start(void *state, usp_pass *pass)
{
    usp_lock_waits *waits = state;
    waits->pass = pass;
    waits->slot = usp_add_slot(
        pass, USP_OF_THREAD, (usp_slot_kind){sizeof(usp_lock_user), release_user, .state = waits});
    if (usp_may_have_class(pass, enters_user_function))
        waits->stacks = usp_require(pass, &usp_stacks_part);
    waits->listener.left = on_left;
    usp_follow_scheduling(pass, USP_FOLLOW_STATES, &waits->listener);
    return UNSPOOL_OK;
}

static void destroy(void *state)
{
    usp_lock_waits *waits = state;
    usp_map_free(&waits->queues);
    usp_map_free(&waits->futex_hosts);
}

/* ---- Checkpoints ---- */

static USP_KEEPER(keep_name, usp_lock_name, USP_KEPT(host), USP_KEPT(process), USP_KEPT(address));
static USP_KEEPER(keep_release, usp_release, USP_KEPT(thread), USP_KEPT(time), USP_KEPT(number),
                  USP_KEPT(by_interrupt));
static USP_KEEPER(keep_watch, usp_watch, USP_KEPT(is_on), USP_KEPT(priority), USP_KEPT(begin));

static USP_KEEPER(keep_queue, usp_lock_queue, USP_INNER(name, keep_name), USP_KEPT(users),
                  USP_INNER(last, keep_release), USP_KEPT(last_by_other), USP_KEPT(taker),
                  USP_KEPT(is_taken), USP_KEPT(taken_at), USP_KEPT(key),
                  USP_OWNED(next, keep_queue));

static USP_KEEPER(keep_wait, usp_lock_wait, USP_KEPT(queue), USP_KEPT(thread), USP_KEPT(origin),
                  USP_KEPT(kind), USP_KEPT(begin), USP_KEPT(cycles), USP_KEPT(releases_before),
                  USP_INNER(release, keep_release), USP_KEPT(caller), USP_KEPT(function),
                  USP_KEPT(is_futex_call), USP_KEPT(is_shared), USP_KEPT(matched),
                  USP_KEPT(awaits_process), USP_KEPT(slept), USP_INNER(watch, keep_watch),
                  USP_SETUP(next), USP_SETUP(previous));

static USP_KEEPER(keep_user, usp_lock_user, USP_SETUP(wait), USP_KEPT(is_asking),
                  USP_KEPT(asked_for), USP_KEPT(caller));

/* Each lies in its thread's slot. One that is restored in part stays closed. */
static void keep_open_waits(usp_keeper *keeper, usp_lock_waits *waits)
{
    usp_lock_wait *previous = NULL, **link = &waits->open;
    for (; usp_keep_number(keeper, *link != NULL); previous = *link, link = &previous->next) {
        usp_lock_wait restored = {.previous = previous};
        keep_wait(keeper, *link ? *link : &restored);
        if (keeper->failed)
            return;
        if (keeper->restoring) {
            *link = &((usp_lock_user *)restored.thread->slots[waits->slot.index])->wait;
            **link = restored;
        }
    }
}

static void keep_waits(usp_keeper *keeper, usp_lock_waits *waits)
{
    usp_keep_map(keeper, &waits->queues, sizeof(usp_lock_queue), keep_queue);
    keep_open_waits(keeper, waits);
}

static USP_KEEPER(keep, usp_lock_waits, USP_SETUP(pass), USP_KEPT_SLOT(slot, keep_user),
                  USP_SETUP(listener), USP_SETUP(inversions), USP_SETUP(stacks), USP_SETUP(on_wait),
                  USP_SETUP(context), USP_KEPT_BY(open, keep_waits), USP_SETUP(queues),
                  USP_SETUP(spare_queues), USP_KEPT(releases), USP_SETUP(futex_hosts));

const usp_part usp_lock_waits_part = {
    .state_size = sizeof(usp_lock_waits),
    .lets_threads_go = true,
    .start = start,
    .gap_ended = on_gap_ended,
    .destroy = destroy,
    .keep = keep,
};
