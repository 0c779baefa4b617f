/* Perfetto builds its CPU tracks and thread states from ftrace's sched_switch and sched_waking
 * alone, and leaves a slice open for ever if a switch does not follow from the one before. So the
 * switches are made from the runs that the analysis found sound, with the idle thread in between.
 */
#include "export/viewer/protobuf.h"
#include "export/viewer/view.h"
#include "state/departures.h"

#define MAX_CPUS 1024 /* Perfetto refuses a trace with more */
#define CPUS_OF_A_HOST 100
#define BUNDLE_BYTES 16384
#define NORMAL_PRIORITY 120

/* As Perfetto reads prev_state if it is told no kernel version. It has no unknown state, so "No
 * Load", which Linux never reports alone, stands for that. */
static const uint16_t task_states[] = {
    [USP_STATE_UNKNOWN] = 0x400, [USP_STATE_RUNNING] = 0, [USP_STATE_RUNNABLE] = 0,
    [USP_STATE_ASLEEP] = 1,      [USP_STATE_BLOCKED] = 2, [USP_STATE_DEAD] = 0x10,
};

typedef struct run {
    usp_thread *thread; /* held; NULL for none */
    int64_t begin, end;
    int64_t priority;
    usp_thread_state left_in;
} run;

typedef struct usp_view_cpu {
    uint32_t number; /* in the output; MAX_CPUS if there was none left */
    run begun;       /* the last whose beginning is written */
    run ended;       /* the one after it, while the switch that ends it may still be told */
    usp_buffer events;
} view_cpu;

static const run idle = {.priority = NORMAL_PRIORITY, .left_in = USP_STATE_RUNNABLE};

void usp_view_bind_scheduler(const unspool_class *event_class, usp_view_class *kind)
{
    usp_meaning meaning = usp_meaning_of(event_class);
    if (meaning.kind != USP_MEANS_WAKEUP) {
        kind->priority = usp_role_field(&meaning, USP_AS_PREV_PRIORITY);
        kind->priority_base = meaning.dialect->priority_base;
        return;
    }
    /* The wait begins as in `unspool sched`, but only sched_waking runs on the waker's CPU. */
    kind->woken = usp_bind_subject(&meaning);
    kind->names_waker = meaning.variant == USP_WAKING;
    kind->starts_wait = meaning.variant != USP_WAKING ||
                        !usp_source_tells_variant(event_class, USP_MEANS_WAKEUP, USP_WAKEUP);
}

/* The first host's CPUs keep their numbers, the second's begin at 100, and so on. */
static uint32_t choose_number(usp_view *view, const usp_cpu *cpu)
{
    usp_pass *pass = view->pass;
    uint64_t next = view->cpu_bases.count * CPUS_OF_A_HOST;
    uint64_t *base = usp_map_get(&view->cpu_bases, cpu->host->index);
    if (!base && (base = usp_add_entry(pass, &view->cpu_bases, cpu->host->index, sizeof *base)))
        *base = next;
    if (!base || view->cpu_numbers.count == MAX_CPUS) {
        view->too_many_cpus = true;
        return MAX_CPUS;
    }
    uint64_t number = *base + (uint64_t)cpu->number;
    for (uint64_t spare = MAX_CPUS; number >= MAX_CPUS || usp_map_get(&view->cpu_numbers, number);)
        number = --spare;
    pass->out_of_memory |= !usp_map_put(&view->cpu_numbers, number, view);
    return (uint32_t)number;
}

static view_cpu *cpu_of(usp_view *view, usp_cpu *cpu)
{
    usp_view_owner *owner = cpu ? usp_view_cpu(view, cpu) : NULL;
    if (owner && !owner->cpu && (owner->cpu = usp_pass_alloc(view->pass, sizeof(view_cpu))))
        owner->cpu->number = choose_number(view, cpu);
    return owner && owner->cpu && owner->cpu->number < MAX_CPUS ? owner->cpu : NULL;
}

static void write_bundle(usp_view *view, view_cpu *cpu)
{
    view->pass->out_of_memory |= cpu->events.failed;
    char *at = usp_buffer_reserve(&view->out, 4 * PB_FIELD_ROOM + cpu->events.size);
    if (!at || !cpu->events.size)
        return;
    char *packet = pb_put_open(at, PB_TRACE_PACKET);
    at = pb_put_number(packet, PB_PACKET_SEQUENCE_ID, PB_SEQUENCE);
    char *bundle = pb_put_open(at, PB_PACKET_FTRACE_EVENTS);
    at = pb_put_number(bundle, PB_BUNDLE_CPU, cpu->number);
    at = mempcpy(at, cpu->events.data, cpu->events.size);
    usp_buffer_commit(&view->out, pb_put_close(packet, pb_put_close(bundle, at)));
    cpu->events.size = 0;
}

/* A thread as ftrace's events name it. */
typedef struct task {
    uint64_t id;
    usp_text name;
} task;

static task task_at(usp_view *view, usp_thread *thread, int64_t time)
{
    usp_view_owner *owner = thread && !thread->idle ? usp_view_thread(view, thread) : NULL;
    if (!owner)
        return (task){0, {"swapper", strlen("swapper")}};
    usp_view_touch(owner, time);
    const usp_view_name *name = thread->name ? usp_view_name_of(view, thread->name) : NULL;
    return (task){(uint64_t)owner->id, name ? name->text : (usp_text){"", 0}};
}

typedef struct ftrace_event {
    char *start, *body;
} ftrace_event;

/* Gives the start of the body, or NULL when out of memory. */
static char *open_event(view_cpu *cpu, ftrace_event *made, size_t text_size, int64_t time,
                        uint64_t current, enum pb_field kind)
{
    char *at = usp_buffer_reserve(&cpu->events, 12 * PB_FIELD_ROOM + text_size);
    if (!at)
        return NULL;
    made->start = pb_put_open(at, PB_BUNDLE_EVENT);
    at = pb_put_number(made->start, PB_FTRACE_TIMESTAMP, (uint64_t)time);
    return made->body = pb_put_open(pb_put_number(at, PB_FTRACE_PID, current), kind);
}

static void close_event(usp_view *view, view_cpu *cpu, const ftrace_event *made, char *at)
{
    usp_buffer_commit(&cpu->events, pb_put_close(made->start, pb_put_close(made->body, at)));
    if (cpu->events.size >= BUNDLE_BYTES)
        write_bundle(view, cpu);
}

static void write_switch(usp_view *view, view_cpu *cpu, int64_t trace_time, const run *from,
                         const run *to)
{
    int64_t time = usp_view_time(view, trace_time);
    task prev = task_at(view, from->thread, time), next = task_at(view, to->thread, time);
    ftrace_event made;
    char *at = prev.id || next.id ? open_event(cpu, &made, prev.name.size + next.name.size, time,
                                               prev.id, PB_FTRACE_SCHED_SWITCH)
                                  : NULL;
    if (!at)
        return;
    at = pb_put_text(at, PB_SWITCH_PREV_COMM, prev.name);
    at = pb_put_number(at, PB_SWITCH_PREV_PID, prev.id);
    at = pb_put_number(at, PB_SWITCH_PREV_PRIO, (uint64_t)(int32_t)from->priority);
    at = pb_put_number(at, PB_SWITCH_PREV_STATE, prev.id ? task_states[from->left_in] : 0);
    at = pb_put_text(at, PB_SWITCH_NEXT_COMM, next.name);
    at = pb_put_number(at, PB_SWITCH_NEXT_PID, next.id);
    at = pb_put_number(at, PB_SWITCH_NEXT_PRIO, (uint64_t)(int32_t)to->priority);
    close_event(view, cpu, &made, at);
}

static void begin_run(usp_view *view, view_cpu *cpu, const run *next)
{
    const run *prev = &cpu->begun;
    bool follows = prev->thread && prev->end >= next->begin;
    if (prev->thread && !follows)
        write_switch(view, cpu, prev->end, prev, &idle);
    /* Where time went back, sorting would tear the chain of switches. */
    int64_t begin = follows ? prev->end : next->begin;
    write_switch(view, cpu, begin, follows ? prev : &idle, next);
    usp_drop_thread(view->pass, prev->thread);
    cpu->begun = *next;
    cpu->begun.end = USP_MAX(next->end, begin);
}

static void settle(usp_view *view, view_cpu *cpu)
{
    if (cpu->ended.thread)
        begin_run(view, cpu, &cpu->ended);
    cpu->ended.thread = NULL;
}

void usp_view_run(usp_view *view, const usp_interval *interval)
{
    view_cpu *cpu = cpu_of(view, interval->cpu);
    if (!cpu)
        return;
    settle(view, cpu);
    cpu->ended = (run){usp_hold_thread(interval->thread), interval->begin, interval->end,
                       NORMAL_PRIORITY, USP_STATE_UNKNOWN};
    view->has_runs = true;
}

void usp_view_switch(usp_view *view, const usp_view_event *at)
{
    view_cpu *cpu = view->has_runs ? cpu_of(view, at->cpu) : NULL;
    if (!cpu || !cpu->ended.thread || cpu->ended.end != at->time)
        return;
    const usp_view_class *kind = at->kind;
    cpu->ended.left_in = cpu->ended.thread->state;
    if (kind->priority)
        cpu->ended.priority =
            (int64_t)(int32_t)usp_read_integer(at->event, kind->priority) + kind->priority_base;
    settle(view, cpu);
}

void usp_view_wakeup(usp_view *view, const usp_view_event *at)
{
    if (view->pass->filtered && !view->has_runs)
        return;
    usp_thread *thread = usp_read_subject(view->pass, &at->kind->woken, at->event);
    usp_view_owner *woken =
        thread && usp_selects_thread(view->pass, thread) ? usp_view_thread(view, thread) : NULL;
    view_cpu *cpu = cpu_of(view, at->cpu);
    if (!woken || !cpu)
        return;
    if (at->kind->names_waker || !woken->waking) {
        usp_thread *former = woken->waker;
        woken->waker = usp_hold_thread(at->owner->thread);
        usp_drop_thread(view->pass, former);
    }
    woken->waking = !at->kind->starts_wait;
    if (woken->waking)
        return;
    int64_t time = usp_view_time(view, at->time);
    task waker = task_at(view, woken->waker, time);
    task subject = task_at(view, thread, time);
    usp_drop_thread(view->pass, woken->waker);
    woken->waker = NULL;
    ftrace_event made;
    char *body = open_event(cpu, &made, subject.name.size, time, waker.id, PB_FTRACE_SCHED_WAKING);
    if (!body)
        return;
    body = pb_put_text(body, PB_WAKING_COMM, subject.name);
    close_event(view, cpu, &made, pb_put_number(body, PB_WAKING_PID, subject.id));
}

void usp_view_close_cpus(usp_view *view)
{
    usp_pass *pass = view->pass;
    for (size_t i = 0; i < pass->tracker.cpus.count; i++) {
        usp_cpu *tracked = pass->tracker.cpus.items[i];
        /* The last thread's run has no end, and Perfetto draws it so. If the thread has run
         * elsewhere since, this CPU's events end early, and its state is unknown from there. */
        bool has_last = tracked->current && !pass->filtered && tracked->since != UNSPOOL_NO_TIME &&
                        tracked->since >= pass->begin && tracked->since <= pass->end &&
                        usp_selects_thread(pass, tracked->current);
        bool goes_on = has_last && tracked->current->cpu == tracked;
        view_cpu *cpu = has_last || tracked->slots[view->slots[USP_OF_CPU].index]
                            ? cpu_of(view, tracked)
                            : NULL;
        if (!cpu)
            continue;
        settle(view, cpu);
        if (has_last)
            begin_run(view, cpu,
                      &(run){usp_hold_thread(tracked->current), tracked->since, tracked->since,
                             NORMAL_PRIORITY, USP_STATE_UNKNOWN});
        if (!goes_on && cpu->begun.thread)
            write_switch(view, cpu, cpu->begun.end, &cpu->begun, &idle);
        write_bundle(view, cpu);
    }
}

void usp_view_free_cpu(view_cpu *cpu)
{
    if (cpu)
        usp_buffer_free(&cpu->events);
}
