#include "reader/intersection.h"

#include "reader/tally.h"

static unspool_status find_end(unspool_trace *trace, const unspool_stream *stream, int64_t *end,
                               unspool_error *error)
{
    *end = stream->info.end;
    if (!stream->end_unreliable)
        return UNSPOOL_OK;
    unspool_selection last_part = {.size = sizeof last_part,
                                   .jobs = 1,
                                   .part_stream = stream->info.index,
                                   .first_part = stream->info.parts - 1,
                                   .part_count = 1};
    usp_tally tally;
    unspool_status status = usp_tally_events(trace, &last_part, &tally, error);
    *end = tally.total.events ? tally.total.last : stream->last_part_begin;
    usp_tally_free(&tally);
    return status;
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
        int64_t end;
        USP_TRY(find_end(trace, stream, &end, error));
        range->begin = USP_MAX(range->begin, stream->info.begin);
        range->end = USP_MIN(range->end, end);
    }
    for (size_t i = 0; i < unspool_source_count(trace); i++)
        if (ranges[i].begin > ranges[i].end)
            usp_notify(listener, UNSPOOL_NOTICE_WARNING,
                       USP_IN_FILE(unspool_source_at(trace, i)->info.path),
                       "the streams are never all active at once, so no event is selected");
    return UNSPOOL_OK;
}
