#include "formats/ctf/stream/stream.h"

#include <stdlib.h>

#include "formats/ctf/stream/scan.h"

/* Small packets are grouped into jobs of about this many windows. */
#define WINDOWS_IN_JOB 4
#define NEIGHBOURHOOD 4

typedef struct stream_iterator {
    usp_iterator iterator;
    const ctf_stream *stream;
    usp_request request;
    size_t next, end; /* spans */
} stream_iterator;

/* If packets have no begin time, each short time builds on all those before it, so the stream
 * cannot be cut into parts. */
static bool is_one_part(const ctf_stream *stream)
{
    return stream->stream.clock && !ctf_context_has(stream->classes, USP_ROLE_CLOCK) &&
           (stream->classes->short_header.time.mask != UINT64_MAX ||
            stream->spans.items[stream->spans.count - 1].is_run);
}

static unspool_status open_iterator(const usp_feed *feed, const usp_request *request,
                                    usp_iterator **iterator, unspool_error *error)
{
    const ctf_stream *stream = USP_CONTAINER(feed, ctf_stream, feed);
    stream_iterator *made = malloc(sizeof *made);
    if (!made)
        return usp_fail_memory(error);
    *made = (stream_iterator){.stream = stream, .request = *request, .end = stream->spans.count};
    if (request->part_count && !is_one_part(stream)) {
        made->next = request->first_part;
        made->end = USP_MIN(made->end, usp_add_saturating(made->next, request->part_count));
    }
    *iterator = &made->iterator;
    return UNSPOOL_OK;
}

/* The nearest span with a begin time in a direction, 1 or -1; damaged ones have none. */
static const ctf_span *timed_neighbour(const ctf_stream *stream, size_t index, int direction)
{
    for (int steps = 0; steps < NEIGHBOURHOOD; steps++) {
        index += (size_t)direction;
        if (index >= stream->spans.count)
            break;
        if (stream->spans.items[index].has_begin)
            return &stream->spans.items[index];
    }
    return NULL;
}

/* These two bound the times of a span's events, in cycles. They use the span's own times and its
 * neighbour's, so that one wrong time cannot exclude events from a range. */
static uint64_t latest_in(const ctf_stream *stream, size_t index)
{
    const ctf_span *span = &stream->spans.items[index], *after = timed_neighbour(stream, index, 1);
    bool is_in_order = after && after->begin && after->begin >= span->begin;
    return is_in_order ? USP_MAX(span->end, after->begin) : UINT64_MAX;
}

static uint64_t earliest_in(const ctf_stream *stream, size_t index)
{
    const ctf_span *span = &stream->spans.items[index],
                   *before = timed_neighbour(stream, index, -1);
    bool may_be_late = stream->decoder->event_before_packet;
    if (span->end && !span->has_end)
        return 0;
    if (!before)
        return span->has_end && !may_be_late ? span->begin : 0;
    uint64_t earliest = before->has_end && !may_be_late ? before->end : before->begin;
    return span->has_begin ? USP_MIN(earliest, span->begin) : earliest;
}

static bool is_out_of_range(const stream_iterator *iterator, size_t index)
{
    const ctf_stream *stream = iterator->stream;
    const usp_clock *clock = stream->stream.clock;
    if (!clock || !ctf_context_has(stream->classes, USP_ROLE_CLOCK))
        return false;
    return usp_clock_time(clock, latest_in(stream, index)) < iterator->request.begin ||
           usp_clock_time(clock, earliest_in(stream, index)) > iterator->request.end;
}

static unspool_status next_job(usp_iterator *base, usp_job **job, unspool_error *error)
{
    stream_iterator *iterator = USP_CONTAINER(base, stream_iterator, iterator);
    const ctf_stream *stream = iterator->stream;
    const ctf_span *spans = stream->spans.items;
    uint64_t bytes = 0;
    uint64_t enough =
        is_one_part(stream) ? UINT64_MAX : WINDOWS_IN_JOB * iterator->request.byte_capacity;
    /* A job ends where it would without the time range, so that damage reads the same. */
    while (iterator->next < iterator->end && is_out_of_range(iterator, iterator->next)) {
        bytes += spans[iterator->next++].used;
        bytes = bytes < enough ? bytes : 0;
    }
    size_t first = iterator->next;
    if (first == iterator->end)
        return UNSPOOL_END;
    do
        bytes += spans[iterator->next++].used;
    while (iterator->next < iterator->end && bytes < enough &&
           !is_out_of_range(iterator, iterator->next));
    *job = ctf_scan_create(&(ctf_scan_order){.decoder = stream->decoder,
                                             .stream = stream->feed.stream,
                                             .classes = stream->classes,
                                             .first = spans + first,
                                             .end = spans + iterator->next,
                                             .stream_end = spans + stream->spans.count,
                                             .before = first ? spans + first - 1 : NULL});
    return *job ? UNSPOOL_OK : usp_fail_memory(error);
}

static void close_iterator(usp_iterator *iterator)
{
    free(USP_CONTAINER(iterator, stream_iterator, iterator));
}

static const usp_feed_ops FEED_OPS = {.open = open_iterator,
                                      .next_job = next_job,
                                      .fill = ctf_scan_fill,
                                      .close_job = ctf_scan_close,
                                      .close = close_iterator};

void ctf_stream_describe_times(ctf_stream *stream)
{
    const usp_clock *clock = stream->stream.clock;
    unspool_stream_info *info = &stream->stream.info;
    const ctf_span *first = stream->spans.items, *last = first + stream->spans.count - 1;
    info->begin = info->end = UNSPOOL_NO_TIME;
    stream->feed.start = UNSPOOL_NO_TIME + 1;
    if (clock && first->has_end && first->has_begin && !stream->decoder->event_before_packet)
        stream->feed.start = usp_clock_time(clock, first->begin);
    while (first < last && !first->has_begin)
        first++;
    while (first < last && !last->has_begin)
        last--;
    if (!clock || !first->has_begin)
        return;
    info->begin = usp_clock_time(clock, first->begin);
    info->end = usp_clock_time(clock, USP_MAX(last->begin, last->end));
    stream->stream.end_unreliable = !last->has_end || stream->decoder->event_after_packet;
    stream->stream.last_part_begin = usp_clock_time(clock, last->begin);
}

unspool_status ctf_stream_add(ctf_stream *stream, unspool_source *source, unspool_error *error)
{
    unspool_stream_info *info = &stream->stream.info;
    stream->feed.ops = &FEED_OPS;
    for (size_t i = 0; i < stream->spans.count; i++) {
        stream->feed.bytes += stream->spans.items[i].size;
        info->bytes += stream->spans.items[i].size - stream->spans.items[i].foreign;
        info->packets += stream->spans.items[i].packets;
    }
    if (stream->classes) {
        stream->stream.clock = stream->classes->stream_class->clock;
        info->class_id = stream->classes->stream_class->id;
        info->id = stream->id;
        info->parts = is_one_part(stream) ? 1 : stream->spans.count;
        ctf_stream_describe_times(stream);
        stream->feed.stream = &stream->stream;
        stream->stream.feed = &stream->feed;
        stream->feed.timed = stream->stream.clock != NULL;
        USP_TRY(usp_trace_add_stream(source, &stream->stream, error));
    }
    return usp_trace_add_feed(source, &stream->feed, error);
}
