/* Chains the blocks into tracks, in each of which time never goes back. */
#include <stdlib.h>

#include "formats/perf/source.h"

static int compare_times(const void *left, const void *right)
{
    const perf_block *a = left, *b = right;
    return a->first != b->first   ? USP_COMPARE(a->first, b->first)
           : a->store != b->store ? USP_COMPARE(a->store, b->store)
                                  : USP_COMPARE(a->offset, b->offset);
}

static int compare_tracks(const void *left, const void *right)
{
    const perf_block *a = left, *b = right;
    return a->track != b->track ? USP_COMPARE(a->track, b->track) : compare_times(a, b);
}

typedef struct track_end {
    uint64_t time;
    uint32_t cpu;
} track_end;

/* A block follows one of its own CPU if it can, so that events of one time keep their order.
 * Gives `count` if no track is free. */
static size_t choose_track(const track_end *ends, size_t count, const perf_block *block)
{
    size_t chosen = count;
    for (size_t i = 0; i < count; i++) {
        if (ends[i].time > block->first)
            continue;
        bool is_own = ends[i].cpu == block->cpu;
        if (chosen == count ||
            (is_own && (ends[chosen].cpu != block->cpu || ends[i].time > ends[chosen].time)))
            chosen = i;
    }
    return chosen;
}

static unspool_status assign_tracks(perf_source *source, unspool_error *error)
{
    track_end *ends = calloc(PERF_MAX_TRACKS, sizeof *ends);
    if (!ends)
        return usp_fail_memory(error);
    usp_sort(source->blocks.items, source->blocks.count, sizeof(perf_block), compare_times);
    size_t count = 0, track = 0;
    for (size_t i = 0; i < source->blocks.count; i++) {
        perf_block *block = &source->blocks.items[i];
        track = choose_track(ends, count, block);
        if (track == PERF_MAX_TRACKS)
            break;
        count += track == count;
        ends[track] = (track_end){block->last, block->cpu};
        block->track = (uint16_t)track;
    }
    free(ends);
    if (track == PERF_MAX_TRACKS)
        return usp_fail(error, UNSPOOL_ERROR_LIMIT, USP_IN_FILE(source->source.info.path),
                        "more runs of records overlap in time than the limit of %d",
                        PERF_MAX_TRACKS);
    usp_sort(source->blocks.items, source->blocks.count, sizeof(perf_block), compare_tracks);
    return UNSPOOL_OK;
}

unspool_status perf_add_tracks(perf_source *source, unspool_error *error)
{
    USP_TRY(assign_tracks(source, error));
    perf_track *track = NULL;
    for (size_t i = 0; i < source->blocks.count; i++) {
        const perf_block *block = &source->blocks.items[i];
        if (!track || block->track != track->blocks->track) {
            track = USP_NEW(&source->arena, perf_track);
            if (!track)
                return usp_fail_memory(error);
            /* The clock may yet be moved, so no start is promised. */
            *track = (perf_track){
                .feed = {.ops = &perf_track_ops, .timed = source->is_timed, .start = INT64_MIN + 1},
                .blocks = block};
            USP_TRY(usp_trace_add_feed(&source->source, &track->feed, error));
        }
        track->count++;
        track->feed.bytes += block->size;
    }
    return UNSPOOL_OK;
}
