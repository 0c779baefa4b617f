#include "state/gaps.h"

void usp_note_loss(usp_lane *lane, const unspool_notice *notice)
{
    if (notice->kind == UNSPOOL_NOTICE_LOST_EVENTS)
        lane->lost_events = usp_add_saturating(lane->lost_events, notice->count);
    else if (notice->kind == UNSPOOL_NOTICE_LOST_PACKETS)
        lane->lost_packets = usp_add_saturating(lane->lost_packets, notice->count);
}

static void claim_counts(usp_pass *pass, usp_lane *lane)
{
    if (!lane->gap)
        return;
    usp_gap *gap = &pass->tracker.gaps.items[lane->gap - 1];
    /* Lost packets lie before the packet that reports them, and lost events at its end. */
    uint64_t *waiting = lane->lost_packets ? &lane->lost_packets : &lane->lost_events;
    uint64_t *count = lane->lost_packets ? &gap->packets : &gap->events;
    *count = usp_add_saturating(*count, *waiting);
    *waiting = 0;
}

void usp_open_gap(usp_pass *pass, usp_lane *lane, int64_t time)
{
    if (lane->gap_end != INT64_MAX) {
        lane->earlier_gap_end = lane->gap_end;
        lane->gap_begin = time;
        lane->gap_end = INT64_MAX;
        lane->origin->open_gaps++;
        usp_gap gap = {lane, lane->cpu ? lane->cpu : lane->last_cpu, time, time, 0, 0};
        if (pass->monitors && lane->gap) {
            pass->tracker.gaps.items[lane->gap - 1] = gap;
        } else {
            pass->out_of_memory |= !USP_PUSH(&pass->tracker.gaps, gap);
            lane->gap = pass->tracker.gaps.count;
        }
        for (size_t i = 0; i < pass->parts.count; i++) {
            const usp_started_part *started = pass->parts.items[i];
            if (started->part->gap && (!pass->looking_ahead || started->looks_ahead) &&
                usp_part_reads(started, lane->origin))
                started->part->gap(started->state, lane);
        }
    }
    claim_counts(pass, lane);
}

void usp_close_gap(usp_pass *pass, usp_lane *lane, int64_t time)
{
    if (lane->gap_end != INT64_MAX)
        return;
    time = USP_CLAMP(time, lane->gap_begin, INT64_MAX - 1);
    /* With rough time, what has the time of the gap's beginning may lie before it. */
    bool is_rough = usp_source_has(lane->stream->info.source, USP_HAS_ROUGH_TIME);
    lane->gap_end = time + (is_rough && time == lane->gap_begin && time < INT64_MAX - 1);
    lane->origin->open_gaps--;
    lane->origin->gap_end = USP_MAX(lane->origin->gap_end, time);
    if (!lane->gap)
        return;
    usp_gap *gap = &pass->tracker.gaps.items[lane->gap - 1];
    gap->end = time;
    for (size_t i = 0; i < pass->parts.count; i++) {
        const usp_started_part *started = pass->parts.items[i];
        if (started->part->gap_ended)
            started->part->gap_ended(started->state, gap);
    }
}
