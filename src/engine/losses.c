#include "engine/losses.h"

#include <inttypes.h>

#include "base/text.h"
#include "engine/analysis.h"
#include "io/file.h"

void usp_add_gaps(const usp_engine *engine, const usp_answer *answer, unspool_table *table)
{
    const usp_pass *pass = &engine->pass;
    for (size_t i = 0; i < pass->tracker.gaps.count; i++) {
        const usp_gap *gap = &pass->tracker.gaps.items[i];
        if (gap->begin > pass->end || gap->end < pass->begin ||
            !usp_concerns(answer, gap->lane->origin))
            continue;
        USP_ADD_ROW(
            table, usp_time_cell(gap->begin), usp_time_cell(gap->end),
            usp_amount_cell_if(gap->begin != UNSPOOL_NO_TIME, usp_elapsed(gap->begin, gap->end)),
            usp_amount_cell_if(gap->events, gap->events),
            usp_amount_cell_if(gap->packets, gap->packets),
            gap->cpu ? usp_integer_cell(gap->cpu->number) : gap->lane->cpu_number,
            usp_text_cell(usp_file_name(gap->lane->stream->info.name)),
            usp_host_cell(gap->lane->origin->host));
    }
}

/* ---- Warnings ---- */

static void append_count(usp_buffer *text, uint64_t count, const char *noun)
{
    usp_append_format(text, "%" PRIu64 " %s%s", count, noun, count == 1 ? "" : "s");
}

static void append_time(usp_buffer *text, const char *before, int64_t time)
{
    usp_append_string(text, before);
    usp_append_seconds(text, time);
}

typedef struct gap_sum {
    size_t count;
    int64_t begin, end;
    uint64_t events, packets;
} gap_sum;

static void add_gap(gap_sum *sum, const usp_gap *gap)
{
    sum->begin = sum->count ? USP_MIN(sum->begin, gap->begin) : gap->begin;
    sum->end = sum->count ? USP_MAX(sum->end, gap->end) : gap->end;
    sum->events = usp_add_saturating(sum->events, gap->events);
    sum->packets = usp_add_saturating(sum->packets, gap->packets);
    sum->count++;
}

static void append_name(usp_buffer *text, const usp_answer *answer)
{
    if (answer)
        usp_append_format(text, "%s: ", answer->analysis->info.name);
}

static void warn_of_gaps(usp_engine *engine, const usp_answer *answer, const gap_sum *sum,
                         const char *effect)
{
    if (!sum->count)
        return;
    usp_buffer text = {0};
    append_name(&text, answer);
    if (sum->events)
        append_count(&text, sum->events, "event");
    if (sum->events && sum->packets)
        usp_append_string(&text, " and ");
    if (sum->packets)
        append_count(&text, sum->packets, "packet");
    usp_append_string(&text, sum->events || sum->packets ? " lost in " : "events lost in ");
    append_count(&text, sum->count, "gap");
    if (sum->begin != UNSPOOL_NO_TIME) {
        append_time(&text, " between ", sum->begin);
        append_time(&text, " and ", sum->end);
    }
    usp_warn(&engine->pass, "%s; %s", usp_buffer_string(&text),
             effect ? effect : "its figures may be too low");
    usp_buffer_free(&text);
}

/* Some tracers begin every CPU's stream with the recording. One that begins much later has had its
 * oldest packets overwritten, which no packet reports. */
static void warn_of_late_streams(usp_engine *engine, const usp_answer *answer)
{
    usp_pass *pass = &engine->pass;
    for (size_t i = 0; !engine->selection.stream_intersection && i < pass->tracker.origins.count;
         i++) {
        const usp_origin *origin = pass->tracker.origins.items[i];
        const unspool_source *source = usp_list_at(&pass->trace->sources, i);
        const usp_dialect *tracer = usp_tracer_of(source);
        if (!origin || !tracer->begins_streams_together ||
            !tracer->begins_streams_together(source) || !usp_concerns(answer, origin))
            continue;
        const usp_host *host = origin->host;
        if (host->first_time == UNSPOOL_NO_TIME ||
            usp_elapsed(host->first_time, origin->covered_from) <= usp_host_span(host) / 100)
            continue;
        usp_buffer text = {0};
        append_name(&text, answer);
        usp_append_format(&text, "as in a snapshot, some CPUs of %s", host->name);
        append_time(&text, " have lost their events before ", origin->covered_from);
        usp_warn(pass,
                 "%s, so counts until then are too low and waits may be too long; "
                 "--stream-intersection keeps to the time that all CPUs cover",
                 usp_buffer_string(&text));
        usp_buffer_free(&text);
    }
}

void usp_warn_of_losses(usp_engine *engine, const usp_answer *answer)
{
    const usp_pass *pass = &engine->pass;
    gap_sum before = {0}, inside = {0};
    for (size_t i = 0; i < pass->tracker.gaps.count; i++) {
        const usp_gap *gap = &pass->tracker.gaps.items[i];
        if (gap->begin <= pass->end && usp_concerns(answer, gap->lane->origin))
            add_gap(gap->end < pass->begin ? &before : &inside, gap);
    }
    warn_of_gaps(engine, answer, &before,
                 "that is before the time range, and touches only what lasts from then into it");
    warn_of_gaps(engine, answer, &inside,
                 answer ? answer->analysis->loss_effect
                        : "what spans a gap is left out, so counts and times are too low");
    warn_of_late_streams(engine, answer);
}

/* ---- The timeline ---- */

static void draw_gap(void *state, const usp_gap *gap)
{
    usp_emit(*(usp_pass **)state,
             &(usp_interval){&usp_gap_track, gap->begin, gap->end, .cpu = gap->cpu,
                             .stream = gap->lane->stream, .host = gap->lane->origin->host});
}

static unspool_status start_drawing(void *state, usp_pass *pass)
{
    *(usp_pass **)state = pass;
    return UNSPOOL_OK;
}

const usp_part usp_gap_drawing_part = {
    .state_size = sizeof(usp_pass *),
    .lets_threads_go = true,
    .start = start_drawing,
    .gap_ended = draw_gap,
    .keep = usp_keep_nothing,
};
