#include "reader/intersection.h"

#include "model/feed.h"
#include "reader/peek.h"

static bool widen(void *context, const unspool_event *event)
{
    usp_time_range *times = context;
    times->begin = USP_MIN(times->begin, event->time);
    times->end = USP_MAX(times->end, event->time);
    return true;
}

/* Gives the least and the greatest time of a part's events, or a range that is empty. */
static unspool_status scan_part(const unspool_stream *stream, uint64_t part, usp_time_range *times,
                                unspool_error *error)
{
    *times = (usp_time_range){INT64_MAX, INT64_MIN};
    return usp_peek(stream, part, 1, widen, times, error);
}

/* The packets' times are widened to hold their events, so that one wrong time drops none. */
static unspool_status find_activity(const unspool_stream *stream, usp_time_range *active,
                                    unspool_error *error)
{
    *active = (usp_time_range){stream->info.begin, stream->info.end};
    if (!stream->info.parts)
        return UNSPOOL_OK;
    usp_time_range events;
    USP_TRY(scan_part(stream, 0, &events, error));
    active->begin = USP_MIN(active->begin, events.begin);
    if (stream->info.parts > 1)
        USP_TRY(scan_part(stream, stream->info.parts - 1, &events, error));
    if (stream->end_unreliable)
        active->end = events.begin <= events.end ? events.end : stream->last_part_begin;
    else
        active->end = USP_MAX(active->end, events.end);
    return UNSPOOL_OK;
}

unspool_status usp_intersect_streams(unspool_trace *trace, const usp_listener *listener,
                                     usp_time_range *ranges, unspool_error *error)
{
    for (size_t i = 0; i < unspool_source_count(trace); i++)
        ranges[i] = (usp_time_range){INT64_MIN, INT64_MAX};
    for (size_t i = 0; i < unspool_stream_count(trace); i++) {
        const unspool_stream *stream = unspool_stream_at(trace, i);
        if (stream->info.begin == UNSPOOL_NO_TIME)
            continue;
        usp_time_range *range = &ranges[stream->info.source->index];
        usp_time_range active;
        USP_TRY(find_activity(stream, &active, error));
        range->begin = USP_MAX(range->begin, active.begin);
        range->end = USP_MIN(range->end, active.end);
    }
    for (size_t i = 0; i < unspool_source_count(trace); i++)
        if (ranges[i].begin > ranges[i].end)
            usp_notify(listener, UNSPOOL_NOTICE_WARNING,
                       USP_IN_FILE(unspool_source_at(trace, i)->info.path),
                       "the streams are never all active at once, so no event is selected");
    return UNSPOOL_OK;
}
