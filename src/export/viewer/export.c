/* Runs the analyses, and puts their intervals and the other events on the timeline. */
#include <stdlib.h>
#include <unspool/viewer.h>

#include "export/viewer/view.h"
#include "state/mappings.h"

#define WRITE_BYTES (256 << 10)
#define MAX_KEPT_BYTES (4 << 20)
#define UNTIMED_STEP 1000 /* ns between the events of a stream with no clock */

void usp_view_write(usp_view *view, size_t may_keep)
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

USP_INLINE void write_if_full(usp_view *view)
{
    if (view->out.size >= view->write_at)
        usp_view_write(view, MAX_KEPT_BYTES);
}

/* ---- Intervals ---- */

static void on_interval(usp_interval_sink *sink, const usp_interval *whole)
{
    usp_view *view = USP_CONTAINER(sink, usp_view, sink);
    usp_interval interval = *whole;
    interval.begin = USP_MAX(interval.begin, view->pass->begin);
    interval.end = USP_MIN(interval.end, view->pass->end);
    if (interval.begin == UNSPOOL_NO_TIME)
        return;
    if (USP_UNLIKELY(!view->started))
        usp_view_start(view, interval.begin);
    /* Other analyses may draw what a system call's exit ends, before that event is seen here. */
    if (view->syscall.thread &&
        (interval.track == view->syscall_track || interval.end != view->syscall.end))
        usp_view_leave_syscall(view, NULL);
    usp_view_draw(view, &interval);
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
static bool choose_role(usp_view *view, const unspool_class *event_class, bool drawn,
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
    } else if (view->syscall_track && meaning.kind == view->syscall_track->entry) {
        kind->role = USP_VIEW_SYSCALL_ENTRY;
        view->has_syscalls = true;
    } else if (view->syscall_track && meaning.kind == view->syscall_track->exit) {
        kind->role = USP_VIEW_SYSCALL_EXIT;
    } else if (meaning.kind == USP_MEANS_SWITCH || meaning.kind == USP_MEANS_SWITCH_IN ||
               meaning.kind == USP_MEANS_SWITCH_OUT) {
        kind->role = USP_VIEW_SWITCH;
    } else if (view->pass->filtered &&
               (meaning.kind == USP_MEANS_ALLOCATION || meaning.kind == USP_MEANS_FREE)) {
        kind->role = USP_VIEW_ALLOCATION;
    } else {
        view->has_calls |= meaning.kind == USP_MEANS_FUNCTION_ENTRY;
        bool needs_thread = usp_is_user_tracepoint(event_class) &&
                            !usp_source_has(event_class->info.source, USP_HAS_INSTRUCTIONS);
        usp_half half = usp_half_of(view->pass, &view->class_names, event_class);
        return (half.stem && !half.is_pair) || (needs_thread && !usp_tells_thread(event_class));
    }
    if (kind->role == USP_VIEW_SWITCH || kind->role == USP_VIEW_WAKEUP)
        usp_view_bind_scheduler(event_class, kind);
    return true;
}

/* Finds a time, and perhaps a thread, for an event of a stream with no clock. */
static USP_NOINLINE void place_untimed(usp_view *view, usp_view_event *at, usp_thread **thread)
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

static void take_scheduler_event(usp_view *view, const usp_view_event *at, bool selected)
{
    if (view->format->has_scheduler && at->kind->role == USP_VIEW_SWITCH)
        usp_view_switch(view, at);
    else if (view->format->has_scheduler)
        usp_view_wakeup(view, at);
    /* Whoever picks events out wants to find them, and the runs may not show them. */
    if (view->pass->filtered && selected)
        usp_view_show_event(view, at);
}

static void on_event(void *state, void *binding, const unspool_event *event)
{
    usp_view *view = state;
    usp_pass *pass = view->pass;
    const usp_view_class *kind = binding;
    if (!usp_counts(pass, event))
        return;
    usp_thread *thread = usp_event_thread(pass, &kind->thread_fields, event);
    bool has_cpu = kind->names_cpu || pass->lane->origin->is_kernel;
    usp_view_event at = {kind, event, event->time, NULL,
                         has_cpu ? usp_event_cpu(pass, event) : NULL};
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
    usp_view_role role = kind->role;
    bool selected = usp_selects_thread(pass, thread);
    if (!selected && role != USP_VIEW_SWITCH && role != USP_VIEW_WAKEUP)
        return;
    at.owner = thread && !thread->idle ? usp_view_thread(view, thread)
                                       : usp_view_stream(view, event->packet->stream);
    if (!at.owner)
        return;

    bool returns = role == USP_VIEW_SYSCALL_EXIT && thread && view->syscall.thread == thread &&
                   view->syscall.end == at.time;
    if (view->syscall.thread)
        usp_view_leave_syscall(view, returns ? &at : NULL);

    if (role == USP_VIEW_SWITCH || role == USP_VIEW_WAKEUP)
        take_scheduler_event(view, &at, selected);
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

static void bind(void *state, const unspool_class *event_class)
{
    usp_view *view = *(usp_view **)state;
    usp_view_class kind = {.name = usp_view_name_of(view, event_class->info.name),
                           .thread_fields = usp_bind_thread(event_class),
                           .names_cpu = usp_bind_cpu(event_class)};
    if (!choose_role(view, event_class, view->pass->route->drawn, &kind) ||
        !usp_view_bind_fields(view, event_class, &kind.fields))
        return;
    usp_view_class *bound = usp_hook(view->pass, on_event, view, sizeof kind);
    if (bound)
        *bound = kind;
}

static const usp_part part = {.state_size = sizeof(usp_view *),
                              .lets_threads_go = true,
                              .bind = bind,
                              .keep = usp_keep_before_range};

/* ---- The whole ---- */

static unspool_status finish(usp_view *view)
{
    usp_pass *pass = view->pass;
    if (!view->started)
        usp_view_start(view, UNSPOOL_NO_TIME);
    if (view->syscall.thread)
        usp_view_leave_syscall(view, NULL);
    for (usp_view_owner *owner = view->first_owner; owner; owner = owner->next) {
        usp_view_close_rows(view, owner);
        write_if_full(view);
    }
    if (view->format->has_scheduler)
        usp_view_close_cpus(view);
    usp_view_describe_owners(view);
    view->format->finish(view);
    usp_view_write(view, 0);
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
    if (view->too_crowded)
        usp_warn(pass, "where over a thousand intervals overlap in one place, some are left out");
    if (view->too_many_cpus)
        usp_warn(pass, "the scheduling of some CPUs is left out, as Perfetto takes only 1024");
    return UNSPOOL_OK;
}

static unspool_status run(usp_view *view, usp_engine *engine)
{
    usp_pass *pass = view->pass = &engine->pass;
    usp_view_add_slots(view);
    view->context_key = usp_view_name_of(view, "context");
    view->exit_key = usp_view_name_of(view, "exit");
    view->cpu_key = usp_view_name_of(view, "cpu_id");
    view->mappings = usp_require(pass, &usp_mappings_part);
    usp_view **state = usp_require(pass, &part);
    USP_TRY(usp_pass_status(pass));
    *state = view;
    unspool_status status = usp_engine_run(engine);
    if (usp_gives_results(pass->trace, status))
        USP_TRY(finish(view));
    return status;
}

static bool has_tracks(const usp_analysis *analysis)
{
    return analysis->track_count;
}

/* A format with a scheduler works the states of threads out by itself. */
static bool has_more_than_states(const usp_analysis *analysis)
{
    for (size_t i = 0; i < analysis->track_count; i++)
        if (analysis->tracks[i]->scheduler != USP_SCHEDULER_STATES)
            return true;
    return false;
}

static const usp_track *find_syscall_track(const usp_drawn *drawn)
{
    for (size_t i = 0; i < drawn->analyses.count; i++)
        for (size_t k = 0; k < drawn->analyses.items[i]->track_count; k++)
            if (drawn->analyses.items[i]->tracks[k]->entry == USP_MEANS_SYSCALL_ENTRY)
                return drawn->analyses.items[i]->tracks[k];
    return NULL;
}

static void free_view(usp_view *view)
{
    usp_view_free_rows(view);
    usp_map_free(&view->cpu_numbers);
    usp_map_free(&view->cpu_bases);
    usp_class_names_free(&view->class_names);
    usp_buffer_free(&view->out);
    usp_buffer_free(&view->arguments);
    usp_buffer_free(&view->scratch);
}

unspool_status unspool_write_for_viewer(unspool_trace *trace, const unspool_selection *selection,
                                        const unspool_viewer_options *options,
                                        unspool_write_fn *write, void *context,
                                        unspool_error *error)
{
    unspool_viewer_options own;
    unspool_selection selected;
    USP_TRY(usp_copy_options(&own, sizeof own, options, error));
    USP_TRY(usp_copy_options(&selected, sizeof selected, selection, error));
    if (own.format != UNSPOOL_VIEWER_PERFETTO && own.format != UNSPOOL_VIEWER_CHROME)
        return usp_fail(error, UNSPOOL_ERROR_USAGE, USP_NOWHERE, "unknown format for a viewer");
    usp_view view = {
        .sink.take = on_interval,
        .format = own.format == UNSPOOL_VIEWER_CHROME ? &usp_chrome_format : &usp_perfetto_format,
        .write = write,
        .context = context,
        .write_at = WRITE_BYTES,
        .latest = UNSPOOL_NO_TIME,
    };
    unspool_analysis_options given = {.size = sizeof given,
                                      .elf = own.elf,
                                      .elf_count = own.elf_count,
                                      .arguments = own.parameters,
                                      .argument_count = own.parameter_count};
    usp_drawn drawn = {0};
    usp_engine *engine = NULL;
    unspool_status status =
        usp_choose_drawn(&drawn, trace, &selected, &given,
                         view.format->has_scheduler ? has_more_than_states : has_tracks, error);
    if (status == UNSPOOL_OK) {
        view.syscall_track = find_syscall_track(&drawn);
        usp_question question = {
            drawn.analyses.items, drawn.analyses.count, selection,
            &drawn.options,       &view.sink,           .without_tables = true};
        status = usp_engine_open(trace, &question, &engine, error);
    }
    if (status == UNSPOOL_OK)
        status = run(&view, engine);
    view.closing = true;
    free_view(&view);
    usp_engine_close(engine);
    usp_drawn_free(&drawn);
    return status;
}
