/* Running a pass: from the cursor's records to the hooks, and at the end to the tables. */
#include "engine/engine.h"

#define PREFETCH_DISTANCE 8 /* events */

static unspool_status pass_status(usp_engine *engine)
{
    if (engine->failure == UNSPOOL_OK && (engine->pass.out_of_memory || engine->pass.arena.failed))
        engine->failure = usp_fail_memory(engine->pass.error);
    return engine->failure;
}

USP_INLINE usp_lane *lane_of(usp_engine *engine, const unspool_stream *stream)
{
    size_t index = stream->info.index;
    if (USP_LIKELY(index < engine->lanes.count && engine->lanes.items[index]))
        return engine->lanes.items[index];
    return usp_lane_of(&engine->pass, stream);
}

/* The stream has an event at `time`. */
static void resume_lane(usp_engine *engine, usp_lane *lane, int64_t time)
{
    if (lane->first_time == UNSPOOL_NO_TIME)
        lane->first_time = time;
    usp_close_gap(engine, lane, time);
}

/* For the table of gaps, which names the CPU also of a stream whose events no analysis takes. Any
 * class of the stream leads to the fields of its packets. */
static void note_cpu_number(const usp_pass *pass, usp_lane *lane, unspool_event mark)
{
    const unspool_stream_info *stream = &lane->stream->info;
    lane->has_packets = true;
    for (size_t i = stream->source->classes.first; i < stream->source->classes.end; i++) {
        const unspool_class *any = usp_trace_class(pass->trace, i);
        if (any->info.source != stream->source || any->info.stream_class_id != stream->class_id)
            continue;
        const unspool_field *field = usp_context_field(any, USP_AS_PACKET_CPU);
        mark.class_index = (uint32_t)i;
        if (field)
            lane->cpu_number = usp_integer_cell((int64_t)usp_read_integer(&mark, field));
        return;
    }
}

static void begin_packet(usp_engine *engine, usp_lane *lane, const unspool_event *mark)
{
    const usp_packet *packet = mark->packet;
    if (!lane->has_packets)
        note_cpu_number(&engine->pass, lane, *mark);
    if (lane->cpu)
        lane->last_cpu = lane->cpu;
    lane->cpu = NULL;
    lane->recent = NULL;
    if (packet->first_time != UNSPOOL_NO_TIME)
        resume_lane(engine, lane, packet->first_time);
}

static void take_mark(usp_engine *engine, const unspool_event *record)
{
    const unspool_notice *notice = usp_record_notice(record);
    if (notice) {
        usp_note_loss(engine, notice);
        return;
    }
    usp_lane *lane = record->packet ? lane_of(engine, record->packet->stream) : NULL;
    if (!lane)
        return;
    engine->pass.lane = lane;
    if (record->class_index == USP_MARK_PACKET_BEGIN)
        begin_packet(engine, lane, record);
    else if (record->class_index == USP_MARK_PACKET_END)
        lane->last_time = USP_MAX(lane->last_time, record->packet->last_time);
    else if (record->class_index == USP_MARK_GAP &&
             (record->time <= engine->pass.end || engine->looking_ahead))
        usp_open_gap(engine, lane, record->time);
}

/* Gives the event's route, or NULL if the record needs nothing more. */
USP_INLINE usp_route *take_record(usp_engine *engine, const unspool_event *record)
{
    if (USP_UNLIKELY(!usp_record_is_event(record))) {
        take_mark(engine, record);
        return NULL;
    }
    usp_lane *lane = lane_of(engine, record->packet->stream);
    if (USP_UNLIKELY(!lane))
        return NULL;
    if (USP_UNLIKELY(lane->gap_end == INT64_MAX || !lane->has_events)) {
        resume_lane(engine, lane, record->time);
        lane->has_events = true;
    }
    lane->last_time = record->time;
    engine->pass.lane = lane;
    return &engine->routes.items[record->class_index];
}

/* Another processor read these bytes, and the events that are hooked lie far apart in them. */
USP_INLINE void prefetch_fields(const unspool_event *record)
{
    if (!usp_record_is_event(record))
        return;
    const uint8_t *fields = record->packet->data + record->offset / 8;
    __builtin_prefetch(fields);
    __builtin_prefetch(fields + USP_SLACK - 1);
}

static void dispatch(usp_engine *engine, const unspool_batch *batch)
{
    const unspool_event *const *events = batch->events;
    for (size_t i = 0, count = batch->count; i < count; i++) {
        if (i + PREFETCH_DISTANCE < count)
            prefetch_fields(events[i + PREFETCH_DISTANCE]);
        usp_route *route = take_record(engine, events[i]);
        if (!route)
            continue;
        route->seen = true;
        for (const usp_hooked *hook = route->hooks; hook; hook = hook->next)
            hook->handler(hook->state, hook->binding, events[i]);
    }
}

/* Cuts the batch after `*left` selected events, and counts that down. */
static void apply_limit(const usp_pass *pass, unspool_batch *batch, uint64_t *left)
{
    size_t count = 0;
    for (; count < batch->count && *left; count++) {
        const unspool_event *record = batch->events[count];
        *left -= usp_record_is_event(record) && usp_counts(pass, record);
    }
    batch->count = count;
}

static unspool_status read_events(usp_engine *engine, uint64_t limit)
{
    usp_pass *pass = &engine->pass;
    for (uint64_t left = limit; left || !limit;) {
        const unspool_batch *batch;
        unspool_status status = unspool_cursor_next(pass->cursor, -1, &batch, pass->error);
        USP_TRY(status);
        USP_TRY(pass_status(engine));
        if (status == UNSPOOL_AGAIN)
            continue;
        if (status != UNSPOOL_OK)
            return status == UNSPOOL_END ? UNSPOOL_OK : status;
        unspool_batch taken = *batch;
        if (limit)
            apply_limit(pass, &taken, &left);
        dispatch(engine, &taken);
    }
    return pass_status(engine);
}

static bool bind_any_class(void *context, const unspool_class *event_class)
{
    usp_bind_class(context, event_class);
    return true;
}

static bool settles(void *context, const unspool_class *event_class)
{
    const usp_engine *engine = context;
    size_t index = event_class->info.index;
    return index < engine->routes.count && engine->routes.items[index].settling;
}

/* Only the switches after the time range tell whether the runs and waits that reach over its end
 * are sound, so that the answers for neighbouring ranges add up to that for both. */
static unspool_status look_ahead(usp_engine *engine, const unspool_selection *selection)
{
    usp_pass *pass = &engine->pass;
    unspool_selection after = {
        .size = sizeof after, .has_begin = true, .begin = pass->end + 1, .jobs = selection->jobs};
    usp_cursor_extras extras = {.marks = true, .takes = settles, .context = engine};
    unspool_cursor *cursor;
    USP_TRY(usp_cursor_open(pass->trace, &after, &extras, &cursor, pass->error));
    engine->looking_ahead = true;
    unspool_status status = UNSPOOL_OK;
    while (status == UNSPOOL_OK && !usp_scheduling_settled(engine->scheduling)) {
        const unspool_batch *batch;
        status = unspool_cursor_next(cursor, -1, &batch, pass->error);
        for (size_t i = 0; status == UNSPOOL_OK && i < batch->count; i++) {
            const unspool_event *record = batch->events[i];
            const usp_route *route = record->time > pass->end ? take_record(engine, record) : NULL;
            if (route)
                route->settling->handler(route->settling->state, route->settling->binding, record);
        }
    }
    engine->looking_ahead = false;
    unspool_cursor_close(cursor);
    return status == UNSPOOL_END ? UNSPOOL_OK : status;
}

static void widen_span(int64_t *first, int64_t *last, int64_t begin, int64_t end)
{
    *first = *first == UNSPOOL_NO_TIME ? begin : USP_MIN(*first, begin);
    *last = USP_MAX(*last, end);
}

/* Over the sources that concern the member, or over all for a member past the last. */
static void find_time_span(usp_engine *engine, size_t member, bool complete)
{
    usp_pass *pass = &engine->pass;
    pass->first_time = pass->last_time = UNSPOOL_NO_TIME;
    for (size_t i = 0; i < pass->tracker.hosts.count; i++) {
        usp_host *host = pass->tracker.hosts.items[i];
        host->first_time = host->last_time = UNSPOOL_NO_TIME;
    }
    for (size_t i = 0; i < engine->lanes.count; i++) {
        const usp_lane *lane = engine->lanes.items[i];
        if (!lane || lane->first_time == UNSPOOL_NO_TIME ||
            (member < engine->member_count && !usp_origin_concerns(engine, lane->origin, member)))
            continue;
        bool goes_on = complete && lane->stream->info.end > pass->end;
        int64_t begin = USP_MAX(lane->first_time, pass->begin);
        int64_t end = goes_on ? pass->end : USP_CLAMP(lane->last_time, lane->first_time, pass->end);
        if (begin > end)
            continue;
        usp_host *host = lane->origin->host;
        widen_span(&pass->first_time, &pass->last_time, begin, end);
        widen_span(&host->first_time, &host->last_time, begin, end);
    }
}

static void explain_empty(usp_engine *engine, size_t member)
{
    bool applies = false, seen = false;
    for (size_t i = 0; i < engine->routes.count; i++) {
        const usp_route *route = &engine->routes.items[i];
        applies |= route->applies >> member & 1;
        seen |= route->seen && route->applies >> member & 1;
    }
    const usp_analysis *analysis = engine->members[member].analysis;
    if (seen && engine->pass.begin != INT64_MIN && engine->pass.first_time == UNSPOOL_NO_TIME)
        usp_warn(&engine->pass, "the time range begins after the last event that is of use to %s",
                 analysis->info.name);
    if (seen)
        return;
    if (applies && engine->pass.end != INT64_MAX)
        usp_warn(&engine->pass, "no event up to the end of the time range is of use to %s",
                 analysis->info.name);
    else if (applies)
        usp_warn(&engine->pass, "no event in the trace is of use to %s, which needs %s%s",
                 analysis->info.name, analysis->needs,
                 usp_advice(engine->pass.trace, analysis->advice));
}

static unspool_status finish_members(usp_engine *engine, bool complete)
{
    usp_pass *pass = &engine->pass;
    find_time_span(engine, engine->member_count, complete);
    for (size_t i = 0; i < engine->lanes.count; i++) {
        usp_lane *lane = engine->lanes.items[i];
        if (lane && lane->gap_end == INT64_MAX)
            usp_close_gap(engine, lane, USP_MAX(pass->last_time, lane->gap_begin));
    }
    for (size_t i = 0; i < engine->member_count; i++) {
        usp_pass_member *member = &engine->members[i];
        unspool_results *results = member->results;
        find_time_span(engine, i, complete);
        if (member->analysis->finish)
            USP_TRY(member->analysis->finish(member->state, results ? results->tables : NULL));
        if (results) {
            usp_report_gaps(engine, i);
            if (engine->explains && complete)
                explain_empty(engine, i);
            pass->out_of_memory |= results->failed;
        }
        USP_TRY(pass_status(engine));
    }
    find_time_span(engine, engine->member_count, complete);
    if (engine->observer)
        usp_warn_of_all_gaps(engine);
    return UNSPOOL_OK;
}

static bool needs_order(const usp_engine *engine)
{
    bool needed = engine->observer;
    for (size_t i = 0; i < engine->member_count; i++)
        needed |= engine->members[i].results && !engine->members[i].analysis->unordered;
    return needed;
}

unspool_status usp_pass_run(usp_pass *pass, const unspool_selection *given)
{
    usp_engine *engine = usp_engine_of(pass);
    unspool_selection selection;
    USP_TRY(usp_copy_options(&selection, sizeof selection, given, pass->error));
    if (selection.has_begin && selection.has_end && selection.begin > selection.end)
        return usp_fail(pass->error, UNSPOOL_ERROR_USAGE, USP_NOWHERE,
                        "the time range ends before it begins");
    pass->listener = (usp_listener){selection.on_notice, selection.context};
    pass->begin = selection.has_begin ? selection.begin : INT64_MIN;
    pass->end = selection.has_end ? selection.end : INT64_MAX;
    if (pass->options.has_at && pass->options.at > pass->end)
        return usp_fail(pass->error, UNSPOOL_ERROR_USAGE, USP_NOWHERE,
                        "the time asked for is after the end of the time range");
    pass->filtered = selection.event_count || selection.where;
    engine->intersects = selection.stream_intersection;

    /* All that comes before the range is state, so the cursor starts at the very beginning. */
    selection.size = sizeof selection;
    selection.has_begin = false;
    /* A limit counts the events that would be printed, also those that no analysis takes. */
    uint64_t limit = selection.limit;
    selection.limit = 0;
    selection.unordered = !limit && !needs_order(engine);
    usp_cursor_extras extras = {.marks = true,
                                .takes = limit ? bind_any_class : usp_bind_class,
                                .is_state = pass->filtered ? usp_bind_class : NULL,
                                .context = engine};
    USP_TRY(usp_cursor_open(pass->trace, &selection, &extras, &pass->cursor, pass->error));
    unspool_status status = read_events(engine, limit);
    bool whole = !limit && !selection.part_count && !selection.stream_intersection;
    if (status == UNSPOOL_OK && whole && pass->end != INT64_MAX && !pass->trace->live &&
        !usp_scheduling_settled(engine->scheduling))
        status = look_ahead(engine, &selection);
    if (engine->failure < 0 || !usp_gives_results(pass->trace, status))
        return status;
    USP_TRY(finish_members(engine, status == UNSPOOL_OK && whole));
    pass->finished = true;
    return status;
}
