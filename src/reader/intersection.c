#include "reader/intersection.h"

#include "model/chunk.h"
#include "model/feed.h"

/* Gives the least and the greatest time of a part's events, or a range that is empty. */
static unspool_status scan_part(unspool_trace *trace, const unspool_stream *stream, uint64_t part,
                                usp_time_range *times, unspool_error *error)
{
    unspool_selection selection = {.size = sizeof selection,
                                   .jobs = 1,
                                   .part_stream = stream->info.index,
                                   .first_part = part,
                                   .part_count = 1};
    unspool_cursor *cursor;
    USP_TRY(unspool_cursor_open(trace, &selection, &cursor, error));
    *times = (usp_time_range){INT64_MAX, INT64_MIN};
    const unspool_batch *batch;
    unspool_status status;
    while ((status = unspool_cursor_next(cursor, -1, &batch, error)) == UNSPOOL_OK) {
        for (size_t i = 0; i < batch->count; i++) {
            times->begin = USP_MIN(times->begin, batch->events[i]->time);
            times->end = USP_MAX(times->end, batch->events[i]->time);
        }
    }
    unspool_cursor_close(cursor);
    return status < 0 ? status : UNSPOOL_OK;
}

/* The packets' times are widened to hold their events, so that one wrong time drops none. */
static unspool_status find_activity(unspool_trace *trace, const unspool_stream *stream,
                                    usp_time_range *active, unspool_error *error)
{
    *active = (usp_time_range){stream->info.begin, stream->info.end};
    if (!stream->info.parts)
        return UNSPOOL_OK;
    usp_time_range events;
    USP_TRY(scan_part(trace, stream, 0, &events, error));
    active->begin = USP_MIN(active->begin, events.begin);
    if (stream->info.parts > 1)
        USP_TRY(scan_part(trace, stream, stream->info.parts - 1, &events, error));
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
        USP_TRY(find_activity(trace, stream, &active, error));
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
