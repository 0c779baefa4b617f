#include "analyses/locks/inversions.h"

#include <limits.h>
#include <stdlib.h>

#include "state/fields.h"
#include "state/keeper.h"

#define FIRST_ORDINARY_PRIORITY 100
#define NO_PRIORITY INT_MAX
#define MAX_STRETCHES ((size_t)1 << 18) /* in each log */

/* A time in which a thread ran on a CPU, or waited for it, at one priority. */
typedef struct stretch {
    int64_t begin, end;
    const usp_thread *thread;
    const usp_cpu *cpu;
    int priority;
} stretch;

/* In the order of their ends. */
typedef USP_VECTOR(stretch) stretch_log;

/* Where a thread's present stretch began. */
typedef struct thread_mark {
    int64_t time;
    int priority;
    bool has_presumed_delays; /* in the log, though the thread may turn out to have slept */
} thread_mark;

struct usp_inversions {
    usp_pass *pass;
    usp_scheduling_listener listener;
    usp_slot slot; /* of thread_mark */
    size_t watches;
    stretch_log runs, delays;
    int64_t dropped_up_to;
    USP_VECTOR(usp_inversion) found;
    usp_map found_at; /* by the runner's index: its place in `found`, from 1 */
};

static int priority_of(const usp_thread *thread)
{
    return thread->has_priority ? thread->priority : NO_PRIORITY;
}

/* A priority can change with no event, and the more urgent one is then the one that mattered. */
static stretch stretch_of(const usp_inversions *all, const usp_thread *thread, const usp_cpu *cpu,
                          int64_t begin, int64_t end)
{
    const thread_mark *mark = thread->slots[all->slot.index];
    if (!mark)
        return (stretch){begin, end, thread, cpu, priority_of(thread)};
    return (stretch){USP_MAX(begin, mark->time), end, thread, cpu,
                     USP_MIN(mark->priority, priority_of(thread))};
}

static void add_stretch(usp_inversions *all, stretch_log *log, stretch added)
{
    if (log->count == MAX_STRETCHES) {
        log->count /= 2;
        all->dropped_up_to = USP_MAX(all->dropped_up_to, log->items[log->count - 1].end);
        memcpy(log->items, log->items + log->count, log->count * sizeof *log->items);
    }
    all->pass->out_of_memory |= !USP_PUSH(log, added);
}

static size_t first_ending_after(const stretch_log *log, int64_t time)
{
    size_t low = 0, high = log->count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (log->items[middle].end <= time)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static void mark_thread(usp_inversions *all, usp_thread *thread, int64_t time)
{
    thread_mark *mark = usp_slot_in(all->pass, thread->slots, all->slot);
    if (mark)
        *mark = (thread_mark){time, priority_of(thread), thread->presumed && time > thread->since};
}

/* A preempted thread waits for the CPU that it left, and a woken one for the one that it gets. */
static void log_delay(usp_inversions *all, const usp_thread *thread, const usp_cpu *cpu,
                      int64_t end)
{
    const usp_origin *origin = all->pass->lane->origin;
    bool is_runnable = thread->state == USP_STATE_RUNNABLE;
    /* Where a wake-up has only its first event, the state changes at the switch. */
    if (!is_runnable && !(thread->waking && !origin->has_wakeups))
        return;
    int64_t begin = is_runnable ? thread->since : USP_MAX(thread->waking_at, thread->since);
    if (!usp_origin_lost_since(origin, begin))
        add_stretch(all, &all->delays,
                    stretch_of(all, thread, thread->preempted ? thread->cpu : cpu, begin, end));
}

static void on_left(usp_scheduling_listener *listener, usp_thread *thread, bool ran)
{
    usp_inversions *all = USP_CONTAINER(listener, usp_inversions, listener);
    if (thread->idle || all->pass->looking_ahead)
        return;
    if (all->watches && ran)
        add_stretch(all, &all->runs,
                    stretch_of(all, thread, thread->cpu, thread->cpu->since, thread->since));
    mark_thread(all, thread, thread->since);
}

static void on_came(usp_scheduling_listener *listener, usp_cpu *cpu, usp_thread *thread,
                    int64_t time)
{
    usp_inversions *all = USP_CONTAINER(listener, usp_inversions, listener);
    if (thread->idle || all->pass->looking_ahead)
        return;
    if (all->watches)
        log_delay(all, thread, cpu, time);
    mark_thread(all, thread, time);
}

static void on_woken(usp_scheduling_listener *listener, const usp_wakeup *wakeup)
{
    usp_inversions *all = USP_CONTAINER(listener, usp_inversions, listener);
    const usp_thread *thread = wakeup->thread;
    const thread_mark *mark = thread->slots[all->slot.index];
    if (!thread->presumed || !mark || !mark->has_presumed_delays)
        return;
    for (size_t i = first_ending_after(&all->delays, thread->since); i < all->delays.count; i++)
        if (all->delays.items[i].thread == thread)
            all->delays.items[i].thread = NULL;
}

typedef struct priority_fields {
    usp_subject subject;
    const unspool_field *priority;
    int base;
} priority_fields;

static void on_priority(void *state, void *binding, const unspool_event *event)
{
    usp_inversions *all = state;
    const priority_fields *fields = binding;
    usp_thread *thread = usp_read_subject(all->pass, &fields->subject, event);
    if (!thread || thread->idle)
        return;
    if (all->watches && thread->state == USP_STATE_RUNNING)
        add_stretch(all, &all->runs,
                    stretch_of(all, thread, thread->cpu, thread->since, event->time));
    else if (all->watches && thread->cpu)
        log_delay(all, thread, thread->cpu, event->time);
    usp_read_priority(thread, event, fields->priority, fields->base);
    mark_thread(all, thread, event->time);
}

void usp_start_watch(usp_inversions *all, usp_watch *watch, const usp_thread *thread)
{
    if (priority_of(thread) >= FIRST_ORDINARY_PRIORITY)
        return;
    *watch = (usp_watch){true, thread->priority, thread->since};
    all->watches++;
}

void usp_stop_watch(usp_inversions *all, usp_watch *watch)
{
    watch->is_on = false;
    if (!--all->watches)
        all->runs.count = all->delays.count = 0;
}

/* ---- Searching ---- */

static void blame(usp_inversions *all, const usp_watch *watch, const stretch *delay,
                  const stretch *run, usp_inversions_found *found)
{
    int64_t begin = USP_MAX(delay->begin, run->begin);
    uint64_t duration = usp_elapsed(begin, USP_MIN(delay->end, run->end));
    if (!duration || run->priority <= watch->priority)
        return;
    if (run->priority == NO_PRIORITY || delay->priority == NO_PRIORITY) {
        found->in_doubt = true;
        return;
    }
    if (run->priority >= delay->priority)
        return;
    uintptr_t place = (uintptr_t)usp_map_get(&all->found_at, run->thread->index);
    if (place)
        all->found.items[place - 1].duration += duration;
    else if (!USP_PUSH(&all->found, (usp_inversion){run->thread, run->cpu, begin, duration}) ||
             !usp_map_put(&all->found_at, run->thread->index, (void *)(uintptr_t)all->found.count))
        all->pass->out_of_memory = true;
}

static void blame_runs(usp_inversions *all, const usp_watch *watch, const stretch *delay,
                       usp_inversions_found *found)
{
    for (size_t i = first_ending_after(&all->runs, delay->begin); i < all->runs.count; i++) {
        const stretch *run = &all->runs.items[i];
        if (run->cpu != delay->cpu)
            continue;
        blame(all, watch, delay, run, found);
        if (run->end >= delay->end)
            return;
    }
    /* The holder has moved to another CPU, and the runner goes on. */
    const usp_cpu *cpu = delay->cpu;
    if (cpu->current && !cpu->current->idle) {
        stretch run = stretch_of(all, cpu->current, cpu, cpu->since, delay->end);
        blame(all, watch, delay, &run, found);
    }
}

usp_inversions_found usp_find_inversions(usp_inversions *all, const usp_watch *watch,
                                         const usp_thread *holder, int64_t released)
{
    usp_inversions_found found = {.is_partial = watch->begin < all->dropped_up_to};
    all->found.count = 0;
    for (size_t i = first_ending_after(&all->delays, watch->begin); i < all->delays.count; i++) {
        stretch delay = all->delays.items[i];
        if (delay.end > released)
            break;
        delay.begin = USP_MAX(delay.begin, watch->begin);
        if (delay.thread == holder)
            blame_runs(all, watch, &delay, &found);
    }
    usp_map_free(&all->found_at);
    found.items = all->found.items;
    found.count = all->found.count;
    return found;
}

/* ---- The part ---- */

static void bind_class(void *state, const unspool_class *event_class)
{
    usp_meaning meaning = usp_meaning_of(event_class);
    bool is_boost = meaning.kind == USP_MEANS_REPORT && meaning.variant == USP_REPORTED_BOOST;
    if (!is_boost && meaning.kind != USP_MEANS_PRIORITY)
        return;
    const unspool_field *priority =
        usp_role_field(&meaning, is_boost ? USP_AS_AFTER : USP_AS_PRIORITY);
    priority_fields *fields =
        priority ? usp_hook(((usp_inversions *)state)->pass, on_priority, state, sizeof *fields)
                 : NULL;
    if (fields)
        *fields =
            (priority_fields){usp_bind_subject(&meaning), priority, meaning.dialect->priority_base};
}

static unspool_status start(void *state, usp_pass *pass)
{
    usp_inversions *all = state;
    all->pass = pass;
    all->dropped_up_to = INT64_MIN;
    all->slot = usp_add_slot(pass, USP_OF_THREAD, (usp_slot_kind){.size = sizeof(thread_mark)});
    all->listener = (usp_scheduling_listener){.woken = on_woken, .left = on_left, .came = on_came};
    usp_follow_scheduling(pass, USP_FOLLOW_PRIORITIES, &all->listener);
    return UNSPOOL_OK;
}

static void destroy(void *state)
{
    usp_inversions *all = state;
    free(all->runs.items);
    free(all->delays.items);
    free(all->found.items);
}

static USP_KEEPER(keep_stretch, stretch, USP_KEPT(begin), USP_KEPT(end), USP_KEPT(thread),
                  USP_KEPT(cpu), USP_KEPT(priority));
static USP_KEEPER(keep_mark, thread_mark, USP_KEPT(time), USP_KEPT(priority),
                  USP_KEPT(has_presumed_delays));
static USP_KEEPER(keep, usp_inversions, USP_SETUP(pass), USP_SETUP(listener),
                  USP_KEPT_SLOT(slot, keep_mark), USP_KEPT(watches),
                  USP_KEPT_VECTOR(runs, keep_stretch), USP_KEPT_VECTOR(delays, keep_stretch),
                  USP_KEPT(dropped_up_to), USP_FIGURE(found), USP_FIGURE(found_at));

const usp_part usp_inversions_part = {
    .state_size = sizeof(usp_inversions),
    .start = start,
    .bind = bind_class,
    .destroy = destroy,
    .keep = keep,
};
