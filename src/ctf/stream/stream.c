#include "ctf/stream/stream.h"

#include <stdlib.h>

#include "ctf/stream/scan.h"

/* Small packets are grouped into jobs of about this many windows. */
#define WINDOWS_IN_JOB 4

typedef struct stream_run {
    usp_run run;
    const ctf_stream *stream;
    usp_request request;
    size_t next, end; /* spans */
} stream_run;

/* With no begin time in its packets, a clock whose short values wrap runs on through them all. */
static bool is_one_part(const ctf_stream *stream)
{
    return stream->stream.clock && !ctf_context_has(stream->classes, USP_ROLE_CLOCK) &&
           stream->classes->short_header.time.mask != UINT64_MAX;
}

static unspool_status open_run(const usp_feed *feed, const usp_request *request, usp_run **run,
                               unspool_error *error)
{
    const ctf_stream *stream = USP_CONTAINER(feed, ctf_stream, feed);
    stream_run *made = malloc(sizeof *made);
    if (!made)
        return usp_fail_memory(error);
    *made = (stream_run){.stream = stream, .request = *request, .end = stream->spans.count};
    if (request->part_count && !is_one_part(stream)) {
        made->next = request->first_part;
        made->end = USP_MIN(made->end, usp_add_saturating(made->next, request->part_count));
    }
    *run = &made->run;
    return UNSPOOL_OK;
}

/* A span is passed over only if its own times and its neighbour's agree on that, so that no single
 * wrong time loses events. */
static bool is_out_of_range(const stream_run *run, size_t index)
{
    const ctf_stream *stream = run->stream;
    const usp_clock *clock = stream->stream.clock;
    const ctf_span *span = &stream->spans.items[index];
    if (!clock || !span->has_begin)
        return false;
    const ctf_span *after = index + 1 < stream->spans.count ? span + 1 : NULL;
    if (run->request.begin > INT64_MIN && after && after->has_begin &&
        after->begin >= span->begin &&
        usp_clock_time(clock, USP_MAX(span->end, after->begin)) < run->request.begin)
        return true;
    if (run->request.end == INT64_MAX || (span->end && !span->has_end))
        return false;
    const ctf_span *before = index ? span - 1 : NULL;
    if (!before || !before->has_begin)
        return !before && span->has_end && !stream->decoder->event_before_packet &&
               usp_clock_time(clock, span->begin) > run->request.end;
    bool trusts_end = before->has_end && !stream->decoder->event_before_packet;
    uint64_t earliest = USP_MIN(span->begin, trusts_end ? before->end : before->begin);
    return usp_clock_time(clock, earliest) > run->request.end;
}

static unspool_status next_job(usp_run *base, usp_job **job, unspool_error *error)
{
    stream_run *run = USP_CONTAINER(base, stream_run, run);
    const ctf_stream *stream = run->stream;
    const ctf_span *spans = stream->spans.items;
    while (run->next < run->end && is_out_of_range(run, run->next))
        run->next++;
    size_t first = run->next;
    if (first == run->end)
        return UNSPOOL_END;
    uint64_t bytes = 0;
    uint64_t enough =
        is_one_part(stream) ? UINT64_MAX : WINDOWS_IN_JOB * run->request.byte_capacity;
    do
        bytes += spans[run->next++].used;
    while (run->next < run->end && bytes < enough && !is_out_of_range(run, run->next));
    *job = ctf_scan_create(&(ctf_scan_order){.decoder = stream->decoder,
                                             .stream = stream->feed.stream,
                                             .classes = stream->classes,
                                             .first = spans + first,
                                             .end = spans + run->next,
                                             .stream_end = spans + stream->spans.count,
                                             .before = first ? spans + first - 1 : NULL});
    return *job ? UNSPOOL_OK : usp_fail_memory(error);
}

static void close_run(usp_run *run)
{
    free(USP_CONTAINER(run, stream_run, run));
}

static const usp_feed_ops FEED_OPS = {.open = open_run,
                                      .next_job = next_job,
                                      .fill = ctf_scan_fill,
                                      .close_job = ctf_scan_close,
                                      .close = close_run};

static void describe_times(ctf_stream *stream)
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
        info->bytes += stream->spans.items[i].size;
        info->packets += stream->spans.items[i].packets;
    }
    stream->feed.bytes = info->bytes;
    if (stream->classes) {
        stream->stream.clock = stream->classes->stream_class->clock;
        info->class_id = stream->classes->stream_class->id;
        info->id = stream->id;
        info->parts = is_one_part(stream) ? 1 : stream->spans.count;
        describe_times(stream);
        stream->feed.stream = &stream->stream;
        stream->feed.timed = stream->stream.clock != NULL;
        USP_TRY(usp_trace_add_stream(source, &stream->stream, error));
    }
    return usp_trace_add_feed(source, &stream->feed, error);
}
