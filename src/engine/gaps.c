/* Lost events: where each stream has holes, and telling the user of them. */
#include <inttypes.h>
#include <stdio.h>

#include "base/text.h"
#include "engine/engine.h"
#include "io/file.h"

static const unspool_column gap_columns[] = {
    USP_TIME_COLUMN("begin", 0),         USP_TIME_COLUMN("end", UNSPOOL_SHOW_ON_REQUEST),
    USP_NS_COLUMN("duration_ns", 0),     USP_COUNT_COLUMN("lost_events", 0),
    USP_COUNT_COLUMN("lost_packets", 0), USP_ID_COLUMN("cpu", 0),
    USP_TEXT_COLUMN("stream", 0),        USP_HOST_COLUMN,
};

const unspool_table_info usp_gaps_table =
    USP_TABLE("gaps", "Gaps, in which events are missing", gap_columns, 0);

/* The counts wait for the lane's next gap, since a notice comes before the gap that it explains. */
void usp_note_loss(usp_engine *engine, const unspool_notice *notice)
{
    usp_lane *lane = notice->stream ? usp_lane_of(&engine->pass, notice->stream) : NULL;
    if (!lane || engine->looking_ahead)
        return;
    if (notice->kind == UNSPOOL_NOTICE_LOST_EVENTS)
        lane->lost_events = usp_add_saturating(lane->lost_events, notice->count);
    else if (notice->kind == UNSPOOL_NOTICE_LOST_PACKETS)
        lane->lost_packets = usp_add_saturating(lane->lost_packets, notice->count);
}

static void claim_counts(usp_engine *engine, usp_lane *lane)
{
    if (!lane->gap)
        return;
    usp_gap *gap = &engine->gaps.items[lane->gap - 1];
    /* Lost packets lie before the packet that reports them, and lost events at its end. */
    uint64_t *waiting = lane->lost_packets ? &lane->lost_packets : &lane->lost_events;
    uint64_t *count = lane->lost_packets ? &gap->packets : &gap->events;
    *count = usp_add_saturating(*count, *waiting);
    *waiting = 0;
}

void usp_open_gap(usp_engine *engine, usp_lane *lane, int64_t time)
{
    if (lane->gap_end != INT64_MAX) {
        lane->earlier_gap_end = lane->gap_end;
        lane->gap_begin = time;
        lane->gap_end = INT64_MAX;
        lane->origin->open_gaps++;
        usp_gap gap = {lane, lane->cpu ? lane->cpu : lane->last_cpu, time, time, 0, 0};
        engine->pass.out_of_memory |= !USP_PUSH(&engine->gaps, gap);
        lane->gap = engine->gaps.count;
        for (size_t i = 0; i < engine->member_count; i++) {
            const usp_pass_member *member = &engine->members[i];
            bool listens = !engine->looking_ahead || member->state == engine->scheduling;
            if (listens && member->analysis->gap && lane->origin->users & member->family)
                member->analysis->gap(member->state, lane);
        }
    }
    claim_counts(engine, lane);
}

void usp_close_gap(usp_engine *engine, usp_lane *lane, int64_t time)
{
    if (lane->gap_end != INT64_MAX)
        return;
    time = USP_CLAMP(time, lane->gap_begin, INT64_MAX - 1);
    lane->gap_end = time;
    lane->origin->open_gaps--;
    lane->origin->gap_end = USP_MAX(lane->origin->gap_end, time);
    if (!lane->gap)
        return;
    usp_gap *gap = &engine->gaps.items[lane->gap - 1];
    gap->end = time;
    if (usp_wants(&engine->pass, USP_INTERVAL_GAP))
        usp_emit(&engine->pass, &(usp_interval){.kind = USP_INTERVAL_GAP,
                                                .begin = gap->begin,
                                                .end = time,
                                                .cpu = gap->cpu,
                                                .stream = lane->stream});
}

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

/* A member past the last stands for all of them. */
static bool concerns(const usp_engine *engine, const usp_origin *origin, size_t member)
{
    return member == engine->member_count || usp_origin_concerns(engine, origin, member);
}

static void append_member(usp_buffer *text, const usp_engine *engine, size_t member)
{
    if (member < engine->member_count)
        usp_append_format(text, "%s: ", engine->members[member].analysis->info.name);
}

static void warn_of_gaps(usp_engine *engine, size_t member, const gap_sum *sum, const char *effect)
{
    if (!sum->count)
        return;
    usp_buffer text = {0};
    append_member(&text, engine, member);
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
static void warn_of_late_streams(usp_engine *engine, size_t member)
{
    usp_pass *pass = &engine->pass;
    for (size_t i = 0; !engine->intersects && i < engine->origins.count; i++) {
        const usp_origin *origin = engine->origins.items[i];
        const unspool_source *source = usp_list_at(&pass->trace->sources, i);
        const usp_dialect *tracer = usp_tracer_of(source);
        if (!origin || !tracer->begins_streams_together ||
            !tracer->begins_streams_together(source) || !concerns(engine, origin, member))
            continue;
        const usp_host *host = origin->host;
        if (host->first_time == UNSPOOL_NO_TIME ||
            usp_elapsed(host->first_time, origin->covered_from) <= usp_host_span(host) / 100)
            continue;
        usp_buffer text = {0};
        append_member(&text, engine, member);
        usp_append_format(&text, "as in a snapshot, some CPUs of %s", host->name);
        append_time(&text, " have lost their events before ", origin->covered_from);
        usp_warn(pass,
                 "%s, so counts until then are too low and waits may be too long; "
                 "--stream-intersection keeps to the time that all CPUs cover",
                 usp_buffer_string(&text));
        usp_buffer_free(&text);
    }
}

static void warn_of_losses(usp_engine *engine, size_t member, const char *effect)
{
    gap_sum before = {0}, inside = {0};
    for (size_t i = 0; i < engine->gaps.count; i++) {
        const usp_gap *gap = &engine->gaps.items[i];
        if (gap->begin <= engine->pass.end && concerns(engine, gap->lane->origin, member))
            add_gap(gap->end < engine->pass.begin ? &before : &inside, gap);
    }
    warn_of_gaps(engine, member, &before,
                 "that is before the time range, and touches only what lasts from then into it");
    warn_of_gaps(engine, member, &inside, effect);
    warn_of_late_streams(engine, member);
}

void usp_warn_of_all_gaps(usp_engine *engine)
{
    warn_of_losses(engine, engine->member_count,
                   "what spans a gap is left out, so counts and times are too low");
}

void usp_report_gaps(usp_engine *engine, size_t index)
{
    usp_pass *pass = &engine->pass;
    const usp_pass_member *member = &engine->members[index];
    unspool_table *table = &member->results->tables[member->results->info->table_count - 1];
    for (size_t i = 0; i < engine->gaps.count; i++) {
        const usp_gap *gap = &engine->gaps.items[i];
        if (gap->begin > pass->end || !usp_origin_concerns(engine, gap->lane->origin, index))
            continue;
        if (gap->end >= pass->begin && table->info == &usp_gaps_table)
            USP_ADD_ROW(table, usp_time_cell(gap->begin), usp_time_cell(gap->end),
                        usp_amount_cell_if(gap->begin != UNSPOOL_NO_TIME,
                                           usp_elapsed(gap->begin, gap->end)),
                        usp_amount_cell_if(gap->events, gap->events),
                        usp_amount_cell_if(gap->packets, gap->packets),
                        gap->cpu ? usp_integer_cell(gap->cpu->number) : gap->lane->cpu_number,
                        usp_text_cell(usp_file_name(gap->lane->stream->info.name)),
                        usp_host_cell(gap->lane->origin->host));
    }
    if (table->info == &usp_gaps_table)
        usp_table_sort(table, "-duration_ns");
    if (!engine->observer)
        warn_of_losses(engine, index, member->analysis->loss_effect);
}
