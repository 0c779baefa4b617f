#include "state/half_switches.h"

#include "state/fields.h"
#include "state/switching.h"
#include "state/task_state.h"

typedef struct half_switch_fields {
    const unspool_field *thread, *name, *cpu;
    const unspool_field *time;     /* for a trace with no clock */
    const unspool_field *priority; /* NULL unless it is followed */
    const usp_dialect *dialect;
    bool in;
} half_switch_fields;

static bool is_idle_name(const usp_dialect *dialect, const char *name)
{
    size_t size = strcspn(name, " ");
    return dialect->idle_threads && size == strlen(dialect->idle_threads) &&
           memcmp(name, dialect->idle_threads, size) == 0;
}

static bool is_nameless(const usp_dialect *dialect, const usp_thread *thread)
{
    return !thread->name ||
           (dialect->unnamed_thread && strcmp(thread->name, dialect->unnamed_thread) == 0);
}

/* Where threads have no names, this event is the only sign of which one is idle. */
static void on_idle(void *state, void *binding, const unspool_event *event)
{
    const half_switch_fields *fields = binding;
    const usp_cpu *cpu = usp_event_cpu(((usp_scheduling *)state)->pass, event);
    if (cpu && cpu->current && is_nameless(fields->dialect, cpu->current))
        cpu->current->idle = true;
}

static void end_run(usp_scheduling *sched, usp_cpu *cpu, int64_t time, bool matches)
{
    usp_thread *thread = cpu->current;
    if (thread && matches)
        usp_tell_run(sched, cpu, time);
    if (thread && thread->cpu == cpu) {
        bool ran = thread->state == USP_STATE_RUNNING;
        usp_thread_state left = thread->stopping ? thread->stops_as : USP_STATE_RUNNABLE;
        bool is_known = ran && !thread->idle && sched->follows >= USP_FOLLOW_STATES;
        usp_enter_state(sched, thread, is_known ? left : USP_STATE_UNKNOWN, time, ran && matches);
        thread->presumed = thread->preempted = thread->state == USP_STATE_RUNNABLE;
        usp_tell_left(sched, thread, ran);
    }
    usp_forget_current(cpu);
    cpu->leaving = false;
}

void usp_confirm_switch_out(usp_scheduling *sched, usp_cpu *cpu)
{
    if (cpu && cpu->leaving)
        end_run(sched, cpu, cpu->leaving_at, cpu->leaving_matches);
}

/* Some ports announce a switch-out at every interrupt's exit, and then let the thread run on. So a
 * run ends at the last switch-out before the next switch-in. */
static void on_half_switch(void *state, void *binding, const unspool_event *event)
{
    usp_scheduling *sched = state;
    const half_switch_fields *fields = binding;
    usp_pass *pass = sched->pass;
    usp_origin *origin = pass->lane->origin;
    usp_cpu *cpu = fields->cpu
                       ? usp_cpu_of(pass, origin->host, usp_optional_integer(event, fields->cpu))
                       : usp_event_cpu(pass, event);
    usp_thread *thread =
        usp_thread_of(pass, origin->host, usp_optional_integer(event, fields->thread));
    if (!cpu || !thread)
        return;
    int64_t time =
        event->time != UNSPOOL_NO_TIME ? event->time : usp_optional_integer(event, fields->time);
    bool matches = sched->pass->looking_ahead || usp_matches(pass, event);
    usp_name_thread(pass, thread, usp_optional_text(event, fields->name));
    if (!is_nameless(fields->dialect, thread))
        thread->idle = is_idle_name(fields->dialect, thread->name);
    if (fields->priority)
        usp_read_priority(thread, event, fields->priority, fields->dialect->priority_base);

    origin->has_switches_out |= !fields->in;
    cpu->has_half_switches = true;
    if (!fields->in && cpu->current == thread) {
        cpu->leaving = true;
        cpu->leaving_at = time;
        cpu->leaving_matches = matches;
        return;
    }
    usp_confirm_switch_out(sched, cpu);
    /* The current thread's own switch out is missing, so it is not known when it left. */
    if (origin->has_switches_out)
        usp_forget_current(cpu);
    end_run(sched, cpu, time, matches);
    if (!fields->in)
        return;
    usp_confirm_switch_out(sched, thread->cpu);
    /* A tracer may well declare wake-ups, and never write one. */
    if (thread->presumed && !origin->has_wakeups)
        thread->state = USP_STATE_UNKNOWN;
    usp_switch_in(sched, cpu, thread, time, matches, usp_counts_switch(sched, event));
}

void usp_bind_half_switch(usp_scheduling *sched, const usp_meaning *meaning)
{
    half_switch_fields *fields =
        usp_hook_ahead(sched->pass, meaning->kind == USP_MEANS_IDLE ? on_idle : on_half_switch,
                       sched, sizeof *fields);
    if (fields)
        *fields = (half_switch_fields){
            usp_role_field(meaning, USP_AS_TID),
            usp_role_field(meaning, USP_AS_NAME),
            usp_role_field(meaning, USP_AS_SWITCH_CPU),
            usp_role_field(meaning, USP_AS_TIME),
            sched->follows >= USP_FOLLOW_PRIORITIES ? usp_role_field(meaning, USP_AS_PRIORITY)
                                                    : NULL,
            meaning->dialect,
            meaning->kind == USP_MEANS_SWITCH_IN,
        };
}

void usp_reveal_sleep(usp_scheduling *sched, usp_thread *thread)
{
    if (thread->cpu->current == thread)
        usp_confirm_switch_out(sched, thread->cpu);
    if (thread->presumed)
        thread->state = USP_STATE_ASLEEP;
    thread->stopping = false;
}

void usp_end_last_runs(usp_scheduling *sched)
{
    const usp_pass *pass = sched->pass;
    for (size_t i = 0; i < pass->tracker.cpus.count; i++) {
        usp_cpu *cpu = pass->tracker.cpus.items[i];
        usp_confirm_switch_out(sched, cpu);
        if (cpu->has_half_switches && cpu->since < cpu->host->last_time)
            end_run(sched, cpu, cpu->host->last_time, !pass->filtered);
    }
}
