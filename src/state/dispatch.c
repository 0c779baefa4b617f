#include "state/dispatch.h"

#include <stdlib.h>

#include "model/reels.h"
#include "reader/bundles.h"
#include "state/departures.h"
#include "state/dialects/dialect.h"
#include "state/gaps.h"
#include "state/hosts.h"
#include "state/tracker.h"

#define PREFETCH_DISTANCE 8 /* events */

void usp_pass_init(usp_pass *pass, unspool_trace *trace, unspool_error *error)
{
    *pass = (usp_pass){.trace = trace, .error = error, .begin = INT64_MIN, .end = INT64_MAX};
}

void usp_pass_stop(usp_pass *pass)
{
    usp_free_tracked(pass);
    while (pass->parts.count) {
        usp_started_part *started = pass->parts.items[--pass->parts.count];
        if (started->part->destroy)
            started->part->destroy(started->state);
        free(started->required.items);
        free(started->hooked.items);
    }
    unspool_cursor_close(pass->cursor);
    pass->cursor = NULL;
}

void usp_pass_free(usp_pass *pass)
{
    usp_pass_stop(pass);
    free(pass->parts.items);
    free(pass->routes.items);
    usp_arguments_free(&pass->arguments);
    free(pass->files.items);
    usp_map_free(&pass->listed_files);
    for (size_t i = 0; i < USP_HOLDER_COUNT; i++)
        free(pass->slots[i].items);
    usp_name_map_free(&pass->texts);
    usp_map_free(&pass->lives);
    usp_arena_free(&pass->arena);
}

bool usp_bind_class(usp_pass *pass, const unspool_class *event_class)
{
    size_t index = event_class->info.index;
    if (index < pass->routes.count)
        return pass->routes.items[index].hooks;
    pass->origin = usp_origin_of(pass, event_class->info.source);
    if (!pass->origin || !USP_RESIZE(&pass->routes, index + 1)) {
        pass->out_of_memory = true;
        return false;
    }
    pass->route = &pass->routes.items[index];
    for (size_t i = 0; i < pass->parts.count; i++) {
        pass->acting = pass->parts.items[i];
        if (pass->acting->part->bind)
            pass->acting->part->bind(pass->acting->state, event_class);
    }
    pass->acting = NULL;
    return pass->route->hooks;
}

/* ---- Records ---- */

USP_INLINE usp_lane *lane_of(usp_pass *pass, const unspool_stream *stream)
{
    usp_lane *lane = usp_known_lane(pass, stream);
    return USP_LIKELY(lane) ? lane : usp_lane_of(pass, stream);
}

/* The stream has an event at `time`. */
static void resume_lane(usp_pass *pass, usp_lane *lane, int64_t time)
{
    if (lane->first_time == UNSPOOL_NO_TIME)
        lane->first_time = time;
    usp_close_gap(pass, lane, time);
}

/* For the table of gaps, which names the CPU also of a stream whose events no part takes. Any
 * class of the stream leads to the fields of its packets. */
static void note_cpu_number(const usp_pass *pass, usp_lane *lane, unspool_event mark)
{
    const unspool_source *source = lane->origin->source;
    lane->has_packets = true;
    for (size_t i = source->classes.first; i < source->classes.end; i++) {
        const unspool_class *any = usp_trace_class(pass->trace, i);
        if (any->info.source != source || any->info.stream_class_id != lane->stream->info.class_id)
            continue;
        const unspool_field *field = usp_context_field(any, USP_AS_PACKET_CPU);
        mark.class_index = (uint32_t)i;
        if (field)
            lane->cpu_number = usp_integer_cell((int64_t)usp_read_integer(&mark, field));
        return;
    }
}

static void begin_packet(usp_pass *pass, usp_lane *lane, const unspool_event *mark)
{
    const usp_packet *packet = mark->packet;
    if (!lane->has_packets)
        note_cpu_number(pass, lane, *mark);
    if (lane->cpu)
        lane->last_cpu = lane->cpu;
    lane->cpu = NULL;
    usp_drop_thread(pass, lane->recent);
    lane->recent = NULL;
    if (packet->first_time != UNSPOOL_NO_TIME)
        resume_lane(pass, lane, packet->first_time);
}

static void take_bundle(usp_pass *pass, const usp_bundle *bundle)
{
    pass->routes.items[bundle->first->class_index].seen = true;
    pass->routes.items[bundle->end[-1].class_index].seen = true;
    if (bundle->mark.time != UNSPOOL_NO_TIME)
        pass->lane->last_time = bundle->mark.time;
    pass->bundler->take(pass->bundler, bundle);
}

static void take_mark(usp_pass *pass, const unspool_event *record)
{
    const unspool_notice *notice = usp_record_notice(record);
    const unspool_stream *stream = notice           ? notice->stream
                                   : record->packet ? record->packet->stream
                                                    : NULL;
    usp_lane *lane = stream ? lane_of(pass, stream) : NULL;
    if (lane && notice && !pass->looking_ahead)
        usp_note_loss(lane, notice);
    if (!lane || notice)
        return;
    pass->lane = lane;
    if (record->class_index == USP_MARK_PACKET_BEGIN)
        begin_packet(pass, lane, record);
    else if (record->class_index == USP_MARK_BUNDLE)
        take_bundle(pass, usp_bundle_of(record));
    else if (record->class_index == USP_MARK_PACKET_END)
        lane->last_time = USP_MAX(lane->last_time, record->packet->last_time);
    else if (record->class_index == USP_MARK_GAP &&
             (record->time <= pass->end || pass->looking_ahead))
        usp_open_gap(pass, lane, record->time);
}

/* Gives the event's route, or NULL if the record needs nothing more. */
USP_INLINE usp_route *take_record(usp_pass *pass, const unspool_event *record)
{
    if (USP_UNLIKELY(!usp_record_is_event(record))) {
        take_mark(pass, record);
        return NULL;
    }
    usp_lane *lane = lane_of(pass, record->packet->stream);
    if (USP_UNLIKELY(!lane))
        return NULL;
    if (USP_UNLIKELY(lane->gap_end == INT64_MAX || !lane->has_events)) {
        resume_lane(pass, lane, record->time);
        lane->has_events = record->time != UNSPOOL_NO_TIME || !lane->stream->clock;
    }
    if (USP_LIKELY(record->time != UNSPOOL_NO_TIME))
        lane->last_time = record->time;
    pass->lane = lane;
    return &pass->routes.items[record->class_index];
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

/* Gives how many events it took. */
static size_t take_series(usp_pass *pass, const usp_route *route,
                          const unspool_event *const *events, size_t count)
{
    usp_lane *lane = pass->lane;
    size_t taken = route->series(route->hooks->state, route->hooks->binding, events, count);
    size_t timed = lane->stream->clock ? taken : 0;
    while (timed && events[timed - 1]->time == UNSPOOL_NO_TIME)
        timed--;
    if (timed)
        lane->last_time = events[timed - 1]->time;
    return taken;
}

static USP_NOINLINE void take_reel(usp_pass *pass, const unspool_event *reel)
{
    for (size_t i = 0; i < reel->cycles; i++) {
        unspool_event event = usp_reel_event(reel, i);
        for (const usp_hooked *hook = pass->routes.items[event.class_index].hooks; hook;
             hook = hook->next)
            hook->handler(hook->state, hook->binding, &event);
    }
}

void usp_dispatch(usp_pass *pass, const unspool_batch *batch)
{
    const unspool_event *const *events = batch->events;
    for (size_t i = 0, count = batch->count; i < count; i++) {
        if (i + PREFETCH_DISTANCE < count)
            prefetch_fields(events[i + PREFETCH_DISTANCE]);
        usp_route *route = take_record(pass, events[i]);
        if (!route)
            continue;
        route->seen = true;
        if (route->series && pass->lane->has_events)
            i += take_series(pass, route, events + i, count - i) - 1;
        else if (USP_UNLIKELY(events[i]->packet->form == USP_REELS))
            take_reel(pass, events[i]);
        else
            for (const usp_hooked *hook = route->hooks; hook; hook = hook->next)
                hook->handler(hook->state, hook->binding, events[i]);
        if (USP_UNLIKELY(pass->tracker.departures > USP_DEPARTURES_KEPT))
            usp_forget_departed(pass);
    }
}

void usp_dispatch_ahead(usp_pass *pass, const unspool_batch *batch)
{
    pass->looking_ahead = true;
    for (size_t i = 0; i < batch->count; i++) {
        const unspool_event *record = batch->events[i];
        const usp_route *route = record->time > pass->end ? take_record(pass, record) : NULL;
        for (const usp_hooked *hook = route ? route->hooks : NULL; hook; hook = hook->next)
            if (hook->looks_ahead)
                hook->handler(hook->state, hook->binding, record);
    }
    pass->looking_ahead = false;
}
