#include "reader/monotonic.h"

#include "base/text.h"

/* The offset that the trace states, without what the user adds to every clock. */
static int64_t stated_offset(const usp_clock *clock)
{
    usp_clock plain = {.frequency = clock->frequency,
                       .offset_seconds = clock->offset_seconds,
                       .offset_cycles = clock->offset_cycles};
    return usp_clock_time(&plain, 0);
}

static bool is_lttng_clock(const usp_clock *clock)
{
    return clock && clock->from_epoch && clock->frequency == USP_NS_PER_SECOND && clock->id &&
           strcmp(clock->id, "monotonic") == 0;
}

static bool may_share_host(const unspool_source *a, const unspool_source *b)
{
    const char *first = usp_source_text(a, "hostname"), *second = usp_source_text(b, "hostname");
    return !first || !second || strcmp(first, second) == 0;
}

/* Whether the two were recorded at once, if both count from one boot. Nothing else tells boots
 * apart. */
static bool overlap(const unspool_stream *kernel, const unspool_stream *lttng)
{
    int64_t kernel_origin = usp_clock_time(kernel->clock, 0),
            origin = usp_clock_time(lttng->clock, 0);
    if (kernel->info.begin == UNSPOOL_NO_TIME || lttng->info.begin == UNSPOOL_NO_TIME)
        return false;
    return (uint64_t)kernel->info.begin - (uint64_t)kernel_origin <=
               (uint64_t)lttng->info.end - (uint64_t)origin &&
           (uint64_t)lttng->info.begin - (uint64_t)origin <=
               (uint64_t)kernel->info.end - (uint64_t)kernel_origin;
}

static int64_t moved(int64_t time, int64_t offset)
{
    int64_t sum;
    return time <= UNSPOOL_NO_TIME + 1 || __builtin_add_overflow(time, offset, &sum) ? time : sum;
}

static void adopt(const unspool_trace *trace, usp_clock *clock, const usp_clock *lttng)
{
    int64_t before = usp_clock_time(clock, 0);
    clock->offset_seconds = lttng->offset_seconds;
    clock->offset_cycles = lttng->offset_cycles;
    clock->from_epoch = true;
    clock->is_aligned = lttng->is_aligned;
    clock->correction = lttng->correction;
    int64_t offset = (int64_t)((uint64_t)usp_clock_time(clock, 0) - (uint64_t)before);
    for (size_t i = 0; i < unspool_stream_count(trace); i++) {
        unspool_stream *stream = usp_list_at(&trace->streams, i);
        if (stream->clock != clock)
            continue;
        stream->info.begin = moved(stream->info.begin, offset);
        stream->info.end = moved(stream->info.end, offset);
    }
}

/* A stream on LTTng's clock, or NULL: at best one that ran beside a stream on `clock`. */
static const unspool_stream *find_partner(const unspool_trace *trace, const unspool_source *source,
                                          const usp_clock *clock, bool *ran_beside)
{
    unspool_stream whole = {.info = {.begin = INT64_MAX, .end = UNSPOOL_NO_TIME}, .clock = clock};
    for (size_t i = source->streams.first; i < source->streams.end; i++) {
        const unspool_stream *stream = unspool_stream_at(trace, i);
        if (stream->clock == clock && stream->info.begin != UNSPOOL_NO_TIME) {
            whole.info.begin = USP_MIN(whole.info.begin, stream->info.begin);
            whole.info.end = USP_MAX(whole.info.end, stream->info.end);
        }
    }
    const unspool_stream *found = NULL;
    for (size_t i = 0; !*ran_beside && i < unspool_stream_count(trace); i++) {
        const unspool_stream *stream = unspool_stream_at(trace, i);
        if (!is_lttng_clock(stream->clock))
            continue;
        found = stream;
        *ran_beside = may_share_host(source, stream->info.source) && overlap(&whole, stream);
    }
    return found;
}

static void explain(const usp_opening *opening, const unspool_stream *stream,
                    const unspool_stream *partner, bool ran_beside)
{
    const char *path = stream->info.source->info.path;
    usp_buffer why = {0};
    /* Times on another clock need not overlap, even if the two did run together. */
    bool is_other_clock = !stream->clock->is_monotonic && !stream->clock->is_unnamed;
    if (is_other_clock ? !may_share_host(stream->info.source, partner->info.source) : !ran_beside) {
        usp_append_string(&why, "the two were not recorded on one host at the same time");
    } else if (!stream->clock->is_unnamed) {
        usp_append_format(
            &why, "it was recorded on the clock `%s`; record with `%s`", stream->clock->id,
            usp_compare_optional(usp_source_text(stream->info.source, "tracer_name"), "ftrace") == 0
                ? "trace-cmd record -C mono"
                : "perf record -k mono");
    } else {
        usp_append_format(
            &why, "it does not name its clock; if that was `mono`, add --clock-shift %s=", path);
        usp_append_seconds(&why, stated_offset(partner->clock));
    }
    usp_notify(&opening->listener, UNSPOOL_NOTICE_WARNING, USP_IN_FILE(path),
               "its times cannot be compared with those of %s: %s", partner->info.source->info.path,
               usp_buffer_string(&why));
    usp_buffer_free(&why);
}

bool usp_join_monotonic_clocks(const usp_opening *opening)
{
    const unspool_trace *trace = opening->trace;
    const usp_clock *tried = NULL;
    bool has_warned = false;
    for (size_t i = 0; i < unspool_stream_count(trace); i++) {
        const unspool_stream *stream = unspool_stream_at(trace, i);
        const unspool_source *source = stream->info.source;
        usp_clock *clock = (usp_clock *)stream->clock;
        if (!source->kernel_names || !clock || clock == tried || clock->from_epoch)
            continue;
        tried = clock;
        bool ran_beside = false;
        const unspool_stream *partner = find_partner(trace, source, clock, &ran_beside);
        if (!partner)
            return false;
        if (clock->shift_ns != opening->options->clock_offset_ns) {
            clock->from_epoch = true; /* the user has placed it */
        } else if (clock->is_monotonic && ran_beside) {
            adopt(trace, clock, partner->clock);
        } else {
            explain(opening, stream, partner, ran_beside);
            has_warned = true;
        }
    }
    return has_warned;
}
