#include "state/scheduling.h"

#include "state/fields.h"
#include "state/half_switches.h"
#include "state/keeper.h"
#include "state/name_field.h"
#include "state/switching.h"
#include "state/task_state.h"

/* Linux calls a thread dead a little before its last switch, so it may yet sleep and run again. Its
 * ID names a new thread only if the trace may lack a fork. */
USP_INLINE bool is_gone(const usp_thread *thread)
{
    return thread->state == USP_STATE_DEAD &&
           (!thread->origin->tells_forks || usp_origin_lost_since(thread->origin, thread->since));
}

USP_INLINE usp_thread *living_thread(usp_pass *pass, usp_host *host, int64_t tid)
{
    usp_thread *thread = usp_map_get(&host->threads, (uint64_t)tid);
    if (USP_LIKELY(thread && !is_gone(thread)))
        return thread;
    return usp_new_thread(pass, host, tid);
}

/* ---- One event for each switch ---- */

typedef struct switch_fields {
    const unspool_field *prev_tid, *prev_state, *prev_pid, *next_tid;
    usp_name_field prev_name, next_name;
    const unspool_field *preempted;                     /* in place of `prev_state` */
    const unspool_field *prev_priority, *next_priority; /* NULL unless they are followed */
    int priority_base;
    usp_state_decoder states;
    bool may_follow_tasks;
} switch_fields;

/* Two channels that both record the switches of a CPU tell each of them twice. So do two instances
 * of ftrace, whose streams are all of one class. */
static bool is_echo(const usp_cpu *cpu, const usp_lane *lane)
{
    return cpu->lane && cpu->lane->origin == lane->origin &&
           (cpu->lane->stream->info.class_id != lane->stream->info.class_id ||
            lane->origin->source->kernel_names);
}

USP_INLINE usp_thread_state state_left(switch_fields *fields, const usp_thread *prev,
                                       const unspool_event *event)
{
    if (USP_LIKELY(fields->prev_state))
        return usp_decode_state(&fields->states, prev, usp_read_integer(event, fields->prev_state));
    if (!fields->preempted)
        return USP_STATE_UNKNOWN;
    return usp_read_integer(event, fields->preempted) ? USP_STATE_RUNNABLE : USP_STATE_ASLEEP;
}

static void on_switch(void *state, void *binding, const unspool_event *event)
{
    usp_scheduling *sched = state;
    switch_fields *fields = binding;
    usp_pass *pass = sched->pass;
    usp_cpu *cpu = usp_event_cpu(pass, event);
    if (!cpu || (USP_UNLIKELY(cpu->lane != pass->lane) && is_echo(cpu, pass->lane)))
        return;
    int64_t prev_tid = (int64_t)usp_read_integer(event, fields->prev_tid);
    int64_t next_tid = (int64_t)usp_read_integer(event, fields->next_tid);
    bool in_range = !sched->pass->looking_ahead;
    bool matches = !in_range || usp_matches(pass, event);
    bool counted = usp_counts_switch(sched, event);

    usp_thread *prev = cpu->current;
    /* perf no longer knows the ID of a thread that leaves its CPU for the last time. */
    bool has_ended = USP_UNLIKELY(prev_tid < 0) && fields->preempted;
    if (has_ended)
        prev_tid = prev ? prev->tid : 0;
    bool sound = prev && prev->tid == prev_tid;
    if (fields->may_follow_tasks) {
        sched->switches++;
        sched->sound_switches += sound;
        sched->stray_switches += prev && !sound;
        sched->idle_switches += !prev_tid;
    }
    if (USP_UNLIKELY(!sound)) {
        usp_forget_current(cpu);
        prev = prev_tid ? living_thread(pass, cpu->host, prev_tid) : cpu->idle;
        if (!prev)
            return;
    }
    if (in_range && fields->prev_name.field && !has_ended && (!prev->idle || !prev->name))
        usp_read_name(pass, prev, &fields->prev_name, event);
    if (fields->prev_pid && !prev->process && !has_ended)
        usp_learn_pid(pass, prev, (int64_t)usp_read_integer(event, fields->prev_pid));
    if (fields->prev_priority)
        usp_read_priority(prev, event, fields->prev_priority, fields->priority_base);
    if (sound && matches)
        usp_tell_run(sched, cpu, event->time);
    usp_thread_state left = has_ended ? USP_STATE_DEAD : state_left(fields, prev, event);
    bool ran = sound && prev->cpu == cpu && prev->state == USP_STATE_RUNNING;
    prev->cpu = cpu;
    usp_enter_state(sched, prev, prev->idle ? USP_STATE_UNKNOWN : left, event->time,
                    sound && matches && prev->state == USP_STATE_RUNNING);
    usp_tell_left(sched, prev, ran);
    prev->preempted = left == USP_STATE_RUNNABLE;
    prev->counted_out = counted;
    prev->involuntary += counted && prev->preempted;
    prev->voluntary += counted && !prev->preempted;
    prev->active |= counted;

    usp_thread *next = next_tid ? living_thread(pass, cpu->host, next_tid) : cpu->idle;
    if (!next)
        return;
    if (in_range && fields->next_name.field && (!next->idle || !next->name))
        usp_read_name(pass, next, &fields->next_name, event);
    if (fields->next_priority)
        usp_read_priority(next, event, fields->next_priority, fields->priority_base);
    usp_switch_in(sched, cpu, next, event->time, matches, counted);
}

static USP_KEEPER(keep_decoder, usp_state_decoder, USP_KEPT(encoding), USP_SETUP(preempted),
                  USP_SETUP(dead), USP_SETUP(may_shift), USP_SETUP(raw_or_one_bit));

static void keep_switch_fields(usp_keeper *keeper, void *fields)
{
    keep_decoder(keeper, &((switch_fields *)fields)->states);
}

static void bind_switch(usp_scheduling *sched, const usp_meaning *meaning)
{
    const unspool_class *event_class = meaning->event_class;
    switch_fields *fields = usp_hook_ahead(sched->pass, on_switch, sched, sizeof *fields);
    if (!fields)
        return;
    usp_keep_binding(sched->pass, keep_switch_fields);
    *fields = (switch_fields){
        .prev_tid = usp_role_field(meaning, USP_AS_PREV_TID),
        .prev_name = usp_bind_name(usp_role_field(meaning, USP_AS_PREV_NAME)),
        .prev_state = usp_role_field(meaning, USP_AS_PREV_STATE),
        .prev_pid = usp_context_field(event_class, USP_AS_CONTEXT_PID),
        .next_tid = usp_role_field(meaning, USP_AS_NEXT_TID),
        .next_name = usp_bind_name(usp_role_field(meaning, USP_AS_NEXT_NAME)),
        .preempted = usp_role_field(meaning, USP_AS_PREEMPTED),
        .states = usp_state_decoder_for(meaning),
        .may_follow_tasks = usp_tracer_of(event_class->info.source)->may_record_single_tasks,
    };
    sched->pass->origin->host->tells_preemption |= fields->prev_state || fields->preempted;
    if (sched->follows >= USP_FOLLOW_PRIORITIES) {
        fields->prev_priority = usp_role_field(meaning, USP_AS_PREV_PRIORITY);
        fields->next_priority = usp_role_field(meaning, USP_AS_NEXT_PRIORITY);
        fields->priority_base = meaning->dialect->priority_base;
    }
}

typedef struct wakeup_fields {
    usp_subject subject;
    usp_wakeup_kind kind;
    bool starts_wait; /* a USP_WAKING does in a trace with no USP_WAKEUP */
    usp_thread_fields waker;
    const unspool_field *flags;
    int64_t interrupt_flags;
} wakeup_fields;

static void tell_wakeup(const usp_scheduling *sched, const wakeup_fields *fields,
                        usp_thread *thread, const unspool_event *event)
{
    usp_thread *waker = fields->waker.tid || !usp_lacks_cpu(sched->pass, event)
                            ? usp_event_thread(sched->pass, &fields->waker, event)
                            : NULL;
    usp_wakeup wakeup = {thread, waker, fields->kind,
                         usp_optional_integer(event, fields->flags) & fields->interrupt_flags,
                         event};
    for (usp_scheduling_listener *each = sched->hear_wakeups; each; each = each->next_woken)
        each->woken(each, &wakeup);
}

static void on_wakeup(void *state, void *binding, const unspool_event *event)
{
    usp_scheduling *sched = state;
    const wakeup_fields *fields = binding;
    usp_pass *pass = sched->pass;
    usp_origin *origin = pass->lane->origin;
    usp_thread *thread = usp_read_subject(pass, &fields->subject, event);
    if (thread && (is_gone(thread) || (fields->kind == USP_WAKEUP_NEW &&
                                       (thread->exiting || thread->state == USP_STATE_DEAD))))
        thread = usp_new_thread(pass, thread->host, thread->tid);
    if (!thread)
        return;
    if (USP_UNLIKELY(thread->cpu && thread->cpu->has_half_switches))
        usp_reveal_sleep(sched, thread);
    if (sched->hear_wakeups && !(fields->kind == USP_WAKEUP && thread->waking))
        tell_wakeup(sched, fields, thread, event);
    if (fields->kind == USP_WAKING) {
        thread->waking = true;
        thread->waking_at = event->time;
        if (!fields->starts_wait || !usp_is_sleeping(thread))
            return;
    }
    origin->has_wakeups |= fields->kind == USP_WAKEUP;
    bool waits_already = thread->state == USP_STATE_RUNNABLE &&
                         !usp_origin_lost_since(thread->origin, thread->since);
    if (thread->state == USP_STATE_RUNNING || waits_already)
        return;
    usp_enter_state(sched, thread, USP_STATE_RUNNABLE, event->time,
                    sched->pass->looking_ahead || usp_matches(pass, event));
    thread->preempted = false;
}

static void bind_wakeup(usp_scheduling *sched, const usp_meaning *meaning)
{
    const unspool_class *event_class = meaning->event_class;
    wakeup_fields *fields = usp_hook_ahead(sched->pass, on_wakeup, sched, sizeof *fields);
    if (fields)
        *fields = (wakeup_fields){
            .subject = usp_bind_subject(meaning),
            .kind = meaning->variant,
            .starts_wait = !sched->pass->trace->live &&
                           !usp_source_tells_variant(event_class, USP_MEANS_WAKEUP, USP_WAKEUP),
            .waker = usp_bind_thread(event_class),
            .flags = usp_context_field(event_class, USP_AS_CONTEXT_FLAGS),
            .interrupt_flags = meaning->dialect->interrupt_flags,
        };
}

void usp_hand_over(usp_scheduling *sched, usp_cpu *cpu, usp_thread *to, int64_t time)
{
    usp_thread *from = cpu->current;
    usp_tell_run(sched, cpu, time);
    usp_enter_state(sched, from, USP_STATE_DEAD, time, from->state == USP_STATE_RUNNING);
    usp_tell_left(sched, from, true);
    usp_tell_came(sched, cpu, to, time);
    usp_enter_state(sched, to, USP_STATE_RUNNING, time, false);
    to->cpu = cpu;
    cpu->current = to;
    cpu->since = time;
}

/* ---- The part ---- */

static void bind_class(void *state, const unspool_class *event_class)
{
    usp_scheduling *sched = state;
    usp_pass *pass = sched->pass;
    if (sched->follows == USP_FOLLOW_NOTHING)
        return;
    usp_meaning meaning = usp_meaning_of(event_class);
    if (meaning.kind == USP_MEANS_SWITCH) {
        sched->pass->origin->is_kernel = true;
        bind_switch(sched, &meaning);
    } else if (meaning.kind == USP_MEANS_SWITCH_IN || meaning.kind == USP_MEANS_SWITCH_OUT ||
               meaning.kind == USP_MEANS_IDLE) {
        sched->pass->origin->is_kernel |= meaning.kind == USP_MEANS_SWITCH_IN;
        usp_bind_half_switch(sched, &meaning);
    } else if (meaning.kind == USP_MEANS_WAKEUP && sched->follows >= USP_FOLLOW_STATES) {
        bind_wakeup(sched, &meaning);
    } else {
        return;
    }
    usp_mark_drawn(pass);
}

static void on_gap(void *state, usp_lane *lane)
{
    const usp_tracker *tracker = &((usp_scheduling *)state)->pass->tracker;
    for (size_t i = 0; i < tracker->cpus.count; i++) {
        usp_cpu *cpu = tracker->cpus.items[i];
        if (cpu->lane != lane)
            continue;
        usp_confirm_switch_out(state, cpu);
        usp_forget_current(cpu);
    }
}

bool usp_scheduling_settled(usp_scheduling *sched)
{
    const usp_pass *pass = sched->pass;
    for (size_t i = 0; i < pass->tracker.cpus.count; i++) {
        const usp_cpu *cpu = pass->tracker.cpus.items[i];
        if (cpu->current && cpu->since <= pass->end)
            return false;
    }
    const usp_thread *thread =
        sched->last_settled ? sched->last_settled->next : pass->tracker.first_thread;
    for (; thread; sched->last_settled = thread, thread = thread->next) {
        bool waits = thread->state == USP_STATE_RUNNABLE
                         ? thread->since <= pass->end && !thread->replaced
                         : thread->waking && thread->waking_at <= pass->end &&
                               usp_is_sleeping(thread) && !thread->origin->has_wakeups;
        if (waits && (thread->exiting || sched->hear_states))
            return false;
    }
    return true;
}

/* A recording of chosen tasks has the switches that take those off a CPU, and no others. */
static void warn_of_missing_switches(const usp_scheduling *sched)
{
    if (sched->hear_runs && sched->switches && !sched->idle_switches &&
        (!sched->sound_switches || sched->stray_switches * 4 >= sched->switches))
        usp_warn(sched->pass,
                 "the trace lacks the switches that put its threads on a CPU, so their times are "
                 "too low%s",
                 usp_advice(sched->pass->trace, USP_RECORD_ALL_TASKS));
}

static unspool_status finish(void *state)
{
    usp_scheduling *sched = state;
    usp_pass *pass = sched->pass;
    usp_end_last_runs(sched);
    warn_of_missing_switches(sched);
    for (usp_thread *thread = pass->tracker.first_thread; thread; thread = thread->next) {
        /* Some kernels give the last switch of an exiting thread the state of a running one. */
        if (thread->exiting && thread->preempted && thread->counted_out) {
            thread->involuntary--;
            thread->voluntary++;
        }
        if (usp_is_sleeping(thread) && !thread->replaced && !pass->filtered &&
            thread->since < thread->host->last_time)
            usp_enter_state(sched, thread, thread->state, thread->host->last_time, true);
    }
    return UNSPOOL_OK;
}

static unspool_status start(void *state, usp_pass *pass)
{
    ((usp_scheduling *)state)->pass = pass;
    return UNSPOOL_OK;
}

static USP_KEEPER(keep, usp_scheduling, USP_SETUP(pass), USP_KEPT(follows), USP_SETUP(hear_runs),
                  USP_SETUP(hear_states), USP_SETUP(hear_wakeups), USP_SETUP(hear_leaving),
                  USP_SETUP(hear_coming), USP_FIGURE(last_settled), USP_KEPT(switches),
                  USP_KEPT(sound_switches), USP_KEPT(stray_switches), USP_KEPT(idle_switches));

const usp_part usp_scheduling_part = {
    .state_size = sizeof(usp_scheduling),
    .lets_threads_go = true,
    .start = start,
    .bind = bind_class,
    .gap = on_gap,
    .finish = finish,
    .keep = keep,
};

#define APPEND(first, link, listener)                                                              \
    do {                                                                                           \
        usp_scheduling_listener **last = &(first);                                                 \
        while (*last)                                                                              \
            last = &(*last)->link;                                                                 \
        *last = (listener);                                                                        \
    } while (0)

void usp_follow_scheduling(usp_pass *pass, usp_following level, usp_scheduling_listener *listener)
{
    usp_scheduling *sched = usp_require(pass, &usp_scheduling_part);
    if (!sched)
        return;
    sched->follows = USP_MAX(sched->follows, level);
    if (listener && listener->ran)
        APPEND(sched->hear_runs, next_ran, listener);
    if (listener && listener->was)
        APPEND(sched->hear_states, next_was, listener);
    if (listener && listener->woken)
        APPEND(sched->hear_wakeups, next_woken, listener);
    if (listener && listener->left)
        APPEND(sched->hear_leaving, next_left, listener);
    if (listener && listener->came)
        APPEND(sched->hear_coming, next_came, listener);
}

bool usp_follows_cpus(const usp_scheduling *sched)
{
    return sched->follows != USP_FOLLOW_NOTHING;
}
