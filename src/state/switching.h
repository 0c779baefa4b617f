/* The steps of a switch, which scheduling.c and half_switches.c share. No other file needs them. */
#ifndef USP_STATE_SWITCHING_H
#define USP_STATE_SWITCHING_H

#include "state/departures.h"
#include "state/scheduling_listener.h"

struct usp_scheduling {
    usp_pass *pass;
    usp_following follows;
    usp_scheduling_listener *hear_runs, *hear_states, *hear_wakeups, *hear_leaving, *hear_coming;
    const usp_thread *last_settled; /* up to which the tracker's threads have no wait open */
    /* Of a tracer that may record single tasks: its switches, those that take off the thread that
     * the one before put on, those that take off another, and those that leave idle. */
    uint64_t switches, sound_switches, stray_switches, idle_switches;
};

USP_INLINE bool usp_counts_switch(const usp_scheduling *sched, const unspool_event *event)
{
    return !sched->pass->looking_ahead && usp_counts(sched->pass, event);
}

/* Tells the state that ends, if it is `sound` and no gap can have hidden an earlier end. */
USP_INLINE void usp_enter_state(usp_scheduling *sched, usp_thread *thread, usp_thread_state state,
                                int64_t time, bool sound)
{
    usp_pass *pass = sched->pass;
    if (sched->hear_states && sound && !thread->idle && thread->state != USP_STATE_UNKNOWN &&
        thread->state != USP_STATE_DEAD &&
        (thread->state == USP_STATE_RUNNING ||
         !usp_origin_lost_since(thread->origin, thread->since)))
        for (usp_scheduling_listener *each = sched->hear_states; each; each = each->next_was)
            each->was(each, thread, time);
    thread->state = state;
    thread->presumed = false;
    thread->since = time;
    thread->origin = pass->lane->origin;
    if (USP_UNLIKELY(state == USP_STATE_DEAD))
        usp_note_departure(pass, thread);
}

USP_INLINE void usp_tell_run(const usp_scheduling *sched, usp_cpu *cpu, int64_t time)
{
    for (usp_scheduling_listener *each = sched->hear_runs; each; each = each->next_ran)
        each->ran(each, cpu, time);
}

USP_INLINE void usp_tell_left(const usp_scheduling *sched, usp_thread *thread, bool ran)
{
    for (usp_scheduling_listener *each = sched->hear_leaving; each; each = each->next_left)
        each->left(each, thread, ran);
}

USP_INLINE void usp_tell_came(const usp_scheduling *sched, usp_cpu *cpu, usp_thread *thread,
                              int64_t time)
{
    for (usp_scheduling_listener *each = sched->hear_coming; each; each = each->next_came)
        each->came(each, cpu, thread, time);
}

USP_INLINE void usp_forget_current(usp_cpu *cpu)
{
    usp_thread *thread = cpu->current;
    if (thread && thread->cpu == cpu && thread->state == USP_STATE_RUNNING)
        thread->state = USP_STATE_UNKNOWN;
    cpu->current = NULL;
}

USP_INLINE bool usp_is_sleeping(const usp_thread *thread)
{
    return thread->state == USP_STATE_ASLEEP || thread->state == USP_STATE_BLOCKED;
}

USP_INLINE void usp_switch_in(usp_scheduling *sched, usp_cpu *cpu, usp_thread *thread, int64_t time,
                              bool matches, bool counted)
{
    usp_pass *pass = sched->pass;
    usp_tell_came(sched, cpu, thread, time);
    if (thread->waking && !pass->lane->origin->has_wakeups && thread->state != USP_STATE_RUNNABLE &&
        thread->state != USP_STATE_RUNNING) {
        int64_t woken =
            usp_is_sleeping(thread) ? USP_MAX(thread->waking_at, thread->since) : thread->waking_at;
        usp_enter_state(sched, thread, USP_STATE_RUNNABLE, woken, matches);
    }
    thread->cpu = cpu;
    usp_enter_state(sched, thread, USP_STATE_RUNNING, time,
                    matches && thread->state != USP_STATE_RUNNING);
    thread->waking = thread->preempted = thread->stopping = false;
    thread->switches_in += counted;
    thread->active |= counted;
    cpu->current = thread;
    cpu->since = time;
    cpu->lane = pass->lane;
    cpu->host->has_switches = true;
    cpu->switches += counted;
}

#endif
