#include "export/observer.h"

static void show(usp_observer *observer, usp_observed seen)
{
    seen.begin = USP_MAX(seen.begin, observer->pass->begin);
    seen.end = USP_MIN(seen.end, observer->pass->end);
    if (seen.begin <= seen.end && observer->kinds & USP_INTERVAL_BIT(seen.kind))
        observer->interval(observer, &seen);
}

static void on_run(usp_scheduling_listener *listener, usp_cpu *cpu, int64_t end)
{
    show(USP_CONTAINER(listener, usp_observer, runs),
         (usp_observed){USP_INTERVAL_RUN, 0, cpu->since, end, cpu->current, .cpu = cpu});
}

static void on_interval(usp_interval_sink *sink, const usp_interval *interval)
{
    const char *track = interval->track->name;
    usp_observed seen = {USP_INTERVAL_GAP, interval->depth, interval->begin, interval->end,
                         interval->thread, interval->cpu,   interval->label, 0,
                         interval->stream};
    if (!strcmp(track, "states")) {
        seen.kind = USP_INTERVAL_STATE;
        seen.value = interval->thread->state;
    } else if (!strcmp(track, "syscalls") || !strcmp(track, "heap")) {
        seen.kind = *track == 's' ? USP_INTERVAL_SYSCALL : USP_INTERVAL_MEMORY;
        seen.value = interval->values[0].as.i;
    } else if (!strcmp(track, "interrupts")) {
        seen.kind =
            *interval->values[0].as.text == 's' ? USP_INTERVAL_SOFT_IRQ : USP_INTERVAL_HARD_IRQ;
        seen.value = interval->values[1].as.i;
    } else if (!strcmp(track, "requests")) {
        seen.kind = USP_INTERVAL_BLOCK;
        seen.name = interval->place;
        seen.value = interval->values[0].as.i;
    } else if (!strcmp(track, "calls")) {
        seen.kind = USP_INTERVAL_CALL;
    } else if (interval->track != &usp_gap_track) {
        return;
    }
    show(USP_CONTAINER(sink, usp_observer, sink), seen);
}

typedef struct observed_fields {
    usp_thread_fields thread;
    bool names_cpu;
} observed_fields;

static void show_event(void *state, void *binding, const unspool_event *event)
{
    usp_observer *observer = state;
    const observed_fields *fields = binding;
    usp_pass *pass = observer->pass;
    if (!usp_counts(pass, event))
        return;
    usp_thread *thread = usp_event_thread(pass, &fields->thread, event);
    bool has_cpu = fields->names_cpu || pass->lane->origin->is_kernel;
    observer->event(observer, event, thread, has_cpu ? usp_event_cpu(pass, event) : NULL);
}

static void bind(void *state, const unspool_class *event_class)
{
    usp_observer *observer = *(usp_observer **)state;
    if (!observer->takes(observer, event_class, observer->pass->route->drawn))
        return;
    observed_fields *fields = usp_hook(observer->pass, show_event, observer, sizeof *fields);
    if (fields)
        *fields =
            (observed_fields){usp_bind_thread(event_class), usp_bind_cpu(event_class) != NULL};
}

static const usp_part part = {.state_size = sizeof(usp_observer *), .bind = bind};

unspool_status usp_observe(unspool_trace *trace, usp_question *question, usp_observer *observer,
                           unspool_error *error)
{
    observer->sink.take = on_interval;
    observer->runs.ran = on_run;
    question->sink = &observer->sink;
    USP_TRY(usp_engine_open(trace, question, &observer->engine, error));
    usp_pass *pass = observer->pass = &observer->engine->pass;
    for (usp_holder holder = 0; holder < USP_HOLDER_COUNT; holder++)
        observer->slots[holder] = usp_add_slot(pass, holder, (usp_slot_kind){.lasts = true});
    usp_follow_scheduling(pass, USP_FOLLOW_NOTHING, &observer->runs);
    usp_observer **state = usp_require(pass, &part);
    if (state)
        *state = observer;
    return usp_pass_status(pass);
}
