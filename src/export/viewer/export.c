/* Runs the analyses, and puts their intervals and the other events on the timeline. */
#include <stdlib.h>
#include <unspool/viewer.h>

#include "engine/list.h"
#include "export/viewer/timeline.h"
#include "state/mappings.h"
#include "state/open_syscalls.h"

#define WRITE_BYTES (256 << 10)
#define MAX_KEPT_BYTES (4 << 20)
#define UNTIMED_STEP 1000 /* ns between the events of a stream with no clock */

static usp_timeline *view_of(usp_observer *observer)
{
    return USP_CONTAINER(observer, usp_timeline, observer);
}

static void write_out(usp_timeline *view, size_t may_keep)
{
    usp_pass *pass = view->pass;
    usp_buffer *out = &view->out;
    size_t ready = view->format->settle ? view->format->settle(view, may_keep) : out->size;
    pass->out_of_memory |= out->failed || view->arguments.failed || view->scratch.failed;
    bool sound = !view->write_failed && !pass->out_of_memory && !pass->arena.failed;
    int problem = sound && ready ? view->write(view->context, out->data, ready) : 0;
    out->size -= ready;
    if (out->size && ready)
        memmove(out->data, out->data + ready, out->size);
    view->write_at = out->size + USP_MAX(WRITE_BYTES, out->size / 2);
    if (problem) {
        view->write_failed = true;
        usp_pass_fail(pass, usp_fail_system(pass->error, problem, NULL, "write the output"));
    }
}

USP_INLINE void write_if_full(usp_timeline *view)
{
    if (view->out.size >= view->write_at)
        write_out(view, MAX_KEPT_BYTES);
}

/* ---- Intervals ---- */

static void draw(usp_timeline *view, usp_view_owner *owner, usp_row_kind kind, const char *name,
                 const usp_observed *interval)
{
    usp_view_slice(view, usp_view_row(view, owner, kind), usp_view_name_of(view, name),
                   interval->begin, interval->end, interval->depth);
}

static void draw_run(usp_timeline *view, const usp_observed *run)
{
    if (view->format->has_scheduler) {
        usp_view_run(view, run);
    } else if (!run->thread->idle) {
        usp_view_add_number(view, usp_view_name_of(view, "tid"), run->thread->tid);
        draw(view, usp_view_cpu(view, run->cpu), USP_ROW_RUNS,
             run->thread->name ? run->thread->name : "thread", run);
    }
}

static void draw_interrupt(usp_timeline *view, const usp_observed *interrupt)
{
    const char *kind = interrupt->kind == USP_INTERVAL_SOFT_IRQ ? "softirq" : "irq";
    usp_view_add_number(view, usp_view_name_of(view, kind), interrupt->value);
    draw(view, usp_view_cpu(view, interrupt->cpu), USP_ROW_INTERRUPTS,
         interrupt->name ? interrupt->name : kind, interrupt);
}

static void draw_level(usp_timeline *view, const usp_observed *level)
{
    usp_thread *thread = level->thread;
    usp_view_owner *owner =
        thread->process ? usp_view_process(view, thread->process) : usp_view_thread(view, thread);
    usp_row *row = usp_view_row(view, owner, USP_ROW_HEAP);
    if (!row)
        return;
    int64_t time = usp_view_time(view, level->begin);
    usp_view_touch(owner, time);
    view->format->level(view, row, time, level->value);
}

static void on_interval(usp_observer *observer, const usp_observed *interval)
{
    usp_timeline *view = view_of(observer);
    if (interval->begin == UNSPOOL_NO_TIME)
        return;
    if (USP_UNLIKELY(!view->started))
        usp_view_start(view, interval->begin);
    if (view->syscall.thread)
        usp_view_leave_syscall(view, NULL);
    usp_thread *thread = interval->thread;
    switch (interval->kind) {
    case USP_INTERVAL_RUN:
        draw_run(view, interval);
        break;
    case USP_INTERVAL_STATE:
        draw(view, usp_view_thread(view, thread), USP_ROW_STATES, interval->name, interval);
        break;
    case USP_INTERVAL_SYSCALL:
        view->syscall = *interval; /* its exit comes next, if that is selected */
        break;
    case USP_INTERVAL_HARD_IRQ:
    case USP_INTERVAL_SOFT_IRQ:
        draw_interrupt(view, interval);
        break;
    case USP_INTERVAL_CALL:
        draw(view, usp_view_thread(view, thread), USP_ROW_MAIN, interval->name, interval);
        break;
    case USP_INTERVAL_MEMORY:
        draw_level(view, interval);
        break;
    case USP_INTERVAL_GAP:
        draw(view, usp_view_stream(view, interval->stream), USP_ROW_GAPS, "lost events", interval);
        break;
    default:
        break;
    }
    write_if_full(view);
}

/* ---- Events ---- */

static bool lacks_clock(const unspool_source *source)
{
    for (size_t i = source->streams.first; i < source->streams.end; i++) {
        const unspool_stream *stream = unspool_stream_at(source->trace, i);
        if (stream->info.source == source && !stream->clock)
            return true;
    }
    return false;
}

/* Gives false if the intervals tell all about the class's events. */
static bool choose_role(usp_timeline *view, const unspool_class *event_class, bool drawn,
                        usp_view_class *kind)
{
    usp_meaning meaning = usp_meaning_of(event_class);
    if (view->bound_source != event_class->info.source) {
        view->bound_source = event_class->info.source;
        view->source_lacks_clock = lacks_clock(view->bound_source);
    }
    bool untimed = view->source_lacks_clock;
    if (untimed && (kind->thread = usp_context_field(event_class, USP_AS_PAYLOAD_TID))) {
        kind->time = usp_context_field(event_class, USP_AS_TIME);
        kind->thread_name = usp_context_field(event_class, USP_AS_PAYLOAD_NAME);
    }
    if (untimed && !kind->time) {
        usp_view_bind_pair(view, event_class, kind);
    } else if (meaning.kind == USP_MEANS_WAKEUP) {
        if (usp_source_tells(event_class, USP_MEANS_SWITCH))
            kind->role = USP_VIEW_WAKEUP;
    } else if (!drawn) {
        usp_view_bind_pair(view, event_class, kind);
    } else if (meaning.kind == USP_MEANS_SYSCALL_ENTRY) {
        kind->role = USP_VIEW_SYSCALL_ENTRY;
        view->has_syscalls = true;
    } else if (meaning.kind == USP_MEANS_SYSCALL_EXIT) {
        kind->role = USP_VIEW_SYSCALL_EXIT;
    } else if (meaning.kind == USP_MEANS_SWITCH || meaning.kind == USP_MEANS_SWITCH_IN ||
               meaning.kind == USP_MEANS_SWITCH_OUT) {
        kind->role = USP_VIEW_SWITCH;
    } else if (view->pass->filtered &&
               (meaning.kind == USP_MEANS_ALLOCATION || meaning.kind == USP_MEANS_FREE)) {
        kind->role = USP_VIEW_ALLOCATION;
    } else {
        view->has_calls |= meaning.kind == USP_MEANS_FUNCTION_ENTRY;
        bool needs_thread = usp_is_user_tracepoint(event_class);
        return usp_view_lacks_half(view, event_class) ||
               (needs_thread && !usp_tells_thread(event_class));
    }
    if (kind->role == USP_VIEW_SWITCH || kind->role == USP_VIEW_WAKEUP)
        usp_view_bind_scheduler(event_class, kind);
    return true;
}

static bool takes(usp_observer *observer, const unspool_class *event_class, bool drawn)
{
    usp_timeline *view = view_of(observer);
    size_t index = event_class->info.index;
    usp_view_class *kind = usp_pass_alloc(view->pass, sizeof *kind);
    if (!kind || !USP_RESIZE(&view->classes, index + 1)) {
        view->pass->out_of_memory = true;
        return false;
    }
    view->classes.items[index] = kind;
    kind->name = usp_view_name_of(view, event_class->info.name);
    return choose_role(view, event_class, drawn, kind) &&
           usp_view_bind_fields(view, event_class, &kind->fields);
}

/* Finds a time, and perhaps a thread, for an event of a stream with no clock. */
static USP_NOINLINE void place_untimed(usp_timeline *view, usp_view_event *at, usp_thread **thread)
{
    const usp_view_class *kind = at->kind;
    usp_pass *pass = view->pass;
    usp_view_owner *stream = usp_view_stream(view, at->event->packet->stream);
    if (!stream)
        return;
    if (kind->time) {
        at->time = (int64_t)usp_read_integer(at->event, kind->time);
        *thread = usp_thread_of(pass, pass->lane->origin->host,
                                (int64_t)usp_read_integer(at->event, kind->thread));
        if (*thread)
            usp_name_thread(pass, *thread, usp_optional_text(at->event, kind->thread_name));
    } else {
        if (!view->started)
            usp_view_start(view, UNSPOOL_NO_TIME);
        at->time = stream->untimed_at == UNSPOOL_NO_TIME
                       ? view->earliest
                       : USP_MIN(stream->untimed_at, INT64_MAX - UNTIMED_STEP) + UNTIMED_STEP;
        view->has_untimed = true;
    }
    stream->untimed_at = at->time;
}

static void take_scheduler_event(usp_timeline *view, const usp_view_event *at)
{
    if (view->format->has_scheduler && at->kind->role == USP_VIEW_SWITCH)
        usp_view_switch(view, at);
    else if (view->format->has_scheduler)
        usp_view_wakeup(view, at);
    /* Whoever picks events out wants to find them, and the runs may not show them. */
    if (view->pass->filtered)
        usp_view_show_event(view, at);
}

static void on_event(usp_observer *observer, const unspool_event *event, usp_thread *thread,
                     usp_cpu *cpu)
{
    usp_timeline *view = view_of(observer);
    usp_view_event at = {view->classes.items[event->class_index], event, event->time, NULL, cpu};
    if (USP_UNLIKELY(at.time == UNSPOOL_NO_TIME)) {
        if (event->packet->stream->clock) {
            view->has_undated = true;
            return;
        }
        place_untimed(view, &at, &thread);
    }
    if (USP_UNLIKELY(!view->started))
        usp_view_start(view, at.time);
    view->latest = USP_MAX(view->latest, at.time);
    at.owner = thread && !thread->idle ? usp_view_thread(view, thread)
                                       : usp_view_stream(view, event->packet->stream);
    if (!at.owner)
        return;

    usp_view_role role = at.kind->role;
    bool returns = role == USP_VIEW_SYSCALL_EXIT && thread && view->syscall.thread == thread &&
                   view->syscall.end == at.time;
    if (view->syscall.thread)
        usp_view_leave_syscall(view, returns ? &at : NULL);

    if (role == USP_VIEW_SWITCH || role == USP_VIEW_WAKEUP)
        take_scheduler_event(view, &at);
    else if (role == USP_VIEW_SYSCALL_ENTRY)
        usp_view_enter_syscall(view, &at);
    else if (role == USP_VIEW_PAIR_ENTRY)
        usp_view_enter_pair(view, &at);
    else if (role == USP_VIEW_PAIR_EXIT)
        usp_view_leave_pair(view, &at);
    else if (!returns)
        usp_view_show_event(view, &at);
    write_if_full(view);
}

/* ---- The whole ---- */

static void close_rows(usp_timeline *view)
{
    for (size_t i = 0; i < view->owners.count; i++) {
        for (size_t kind = 0; kind < USP_ROW_KINDS; kind++) {
            usp_row *row = view->owners.items[i]->rows[kind];
            if (!row)
                continue;
            usp_view_close_pairs(view, row);
            usp_view_release_held(view, row);
        }
        write_if_full(view);
    }
}

static unspool_status finish(usp_timeline *view)
{
    usp_pass *pass = view->pass;
    if (!view->started)
        usp_view_start(view, UNSPOOL_NO_TIME);
    if (view->syscall.thread)
        usp_view_leave_syscall(view, NULL);
    close_rows(view);
    if (view->format->has_scheduler)
        usp_view_close_cpus(view);
    usp_view_describe_owners(view);
    view->format->finish(view);
    write_out(view, 0);
    if (view->write_failed)
        return UNSPOOL_ERROR_IO;
    if (pass->out_of_memory || pass->arena.failed)
        return usp_fail_memory(pass->error);

    if (view->has_untimed)
        usp_warn(pass,
                 "the events that have no time are drawn in their order, 1 microsecond apart");
    if (view->has_undated)
        usp_warn(pass, "the events that no timestamp gives a time are left out");
    if (view->too_early)
        usp_warn(pass,
                 "time goes back to before the timeline's start, so some events are drawn there");
    if (view->too_deep)
        usp_warn(pass, "calls more than %d levels deep are left out, as Perfetto keeps no more",
                 USP_VIEW_MAX_DEPTH);
    if (view->too_many_cpus)
        usp_warn(pass, "the scheduling of some CPUs is left out, as Perfetto takes only 1024");
    return UNSPOOL_OK;
}

static unspool_status run(usp_timeline *view)
{
    view->context_key = usp_view_name_of(view, "context");
    view->exit_key = usp_view_name_of(view, "exit");
    view->cpu_key = usp_view_name_of(view, "cpu_id");
    view->mappings = usp_require(view->pass, &usp_mappings_part);
    unspool_status status = usp_engine_run(view->observer.engine);
    if (usp_gives_results(view->pass->trace, status))
        USP_TRY(finish(view));
    return status;
}

unspool_status unspool_write_for_viewer(unspool_trace *trace, const unspool_selection *selection,
                                        const unspool_viewer_options *options,
                                        unspool_write_fn *write, void *context,
                                        unspool_error *error)
{
    unspool_viewer_options own;
    USP_TRY(usp_copy_options(&own, sizeof own, options, error));
    if (own.format != UNSPOOL_VIEWER_PERFETTO && own.format != UNSPOOL_VIEWER_CHROME)
        return usp_fail(error, UNSPOOL_ERROR_USAGE, USP_NOWHERE, "unknown format for a viewer");
    usp_timeline view = {
        .observer = {.interval = on_interval, .takes = takes, .event = on_event},
        .format = own.format == UNSPOOL_VIEWER_CHROME ? &usp_chrome_format : &usp_perfetto_format,
        .write = write,
        .context = context,
        .write_at = WRITE_BYTES,
        .latest = UNSPOOL_NO_TIME,
    };
    bool draws_states = !view.format->has_scheduler;
    view.observer.kinds =
        USP_INTERVAL_BIT(USP_INTERVAL_RUN) | USP_INTERVAL_BIT(USP_INTERVAL_SYSCALL) |
        USP_INTERVAL_BIT(USP_INTERVAL_HARD_IRQ) | USP_INTERVAL_BIT(USP_INTERVAL_SOFT_IRQ) |
        USP_INTERVAL_BIT(USP_INTERVAL_CALL) | USP_INTERVAL_BIT(USP_INTERVAL_MEMORY) |
        USP_INTERVAL_BIT(USP_INTERVAL_GAP) |
        (draws_states ? USP_INTERVAL_BIT(USP_INTERVAL_STATE) : 0);
    const char *names[] = {draws_states ? "sched" : "cpu", "syscalls", "irq", "calls", "memory"};
    const usp_analysis *analyses[USP_COUNT(names)];
    for (size_t i = 0; i < USP_COUNT(names); i++)
        analyses[i] = usp_analysis_named(names[i], NULL);
    unspool_analysis_options asking = {
        .size = sizeof asking, .elf = own.elf, .elf_count = own.elf_count};
    usp_question question = {analyses, USP_COUNT(analyses), selection, &asking,
                             .without_tables = true};
    unspool_status status = usp_observe(trace, &question, &view.observer, error);
    view.pass = view.observer.pass;
    if (status >= 0)
        status = run(&view);

    usp_view_free_rows(&view);
    usp_map_free(&view.cpu_numbers);
    usp_map_free(&view.cpu_bases);
    free(view.classes.items);
    usp_buffer_free(&view.out);
    usp_buffer_free(&view.arguments);
    usp_buffer_free(&view.scratch);
    usp_engine_close(view.observer.engine);
    return status;
}
