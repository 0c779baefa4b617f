#include "reader/traffic.h"

#include <stdlib.h>

#include "reader/rank.h"

/* A batch ends early once it keeps this much from being used again. */
#define BATCH_ENDED_BYTES ((size_t)1 << 20)
/* A live source may bring this many streams later, so the first few must not take the budget. */
#define LIVE_LANES 64

/* A lane, and its place in the merge. */
typedef struct usp_road {
    usp_lane lane;
    usp_chunk *chunk;
    unspool_event horizon; /* stands for the lane while it has no chunk */
    usp_merge_input input; /* kept here while the merge is built again */
    bool begun;
    const usp_feed *feeds[];
} usp_road;

unspool_status usp_traffic_open(usp_traffic *traffic, usp_selector *selector, unspool_error *error)
{
    const unspool_selection *selection = &selector->selection;
    size_t jobs = USP_MIN(selection->jobs ? selection->jobs : selector->trace->jobs, USP_MAX_JOBS);
    *traffic = (usp_traffic){.supply = {.selector = selector, .jobs = jobs},
                             .merge.gives_marks = selector->extras.marks};
    if (selection->part_count) {
        const unspool_stream *stream = unspool_stream_at(selector->trace, selection->part_stream);
        if (!stream || !stream->feed || selection->first_part >= stream->info.parts)
            return usp_fail(error, UNSPOOL_ERROR_USAGE, USP_NOWHERE,
                            "the trace has no part %ju of stream %ju",
                            (uintmax_t)selection->first_part, (uintmax_t)selection->part_stream);
    }
    traffic->supply.pool = usp_pool_create(jobs);
    if (!traffic->supply.pool || !usp_merge_reset(&traffic->merge, 0))
        return usp_fail_memory(error);
    return usp_traffic_update(traffic, error);
}

static void close_road(usp_road *road)
{
    usp_lane_close(&road->lane);
    usp_chunk_destroy(road->chunk);
    free(road);
}

void usp_traffic_close(usp_traffic *traffic)
{
    usp_pool_destroy(traffic->supply.pool);
    for (size_t i = 0; i < traffic->roads.count; i++)
        close_road(traffic->roads.items[i]);
    usp_supply_free_spares(&traffic->supply);
    usp_merge_free(&traffic->merge);
    free(traffic->roads.items);
    free(traffic->waiting.items);
    *traffic = (usp_traffic){0};
}

static bool add_road(usp_traffic *traffic, const usp_feed *const *feeds, size_t count,
                     int64_t start, size_t lane_count)
{
    usp_road *road = calloc(1, sizeof *road + count * sizeof(const usp_feed *));
    if (!road || !USP_PUSH(&traffic->roads, road)) {
        free(road);
        return false;
    }
    memcpy(road->feeds, feeds, count * sizeof(const usp_feed *));
    road->lane = usp_lane_make(&traffic->supply, road->feeds, count, lane_count);
    road->horizon = (unspool_event){.time = start, .class_index = USP_MARK_HORIZON};
    road->input = (usp_merge_input){.at = &road->horizon, .end = &road->horizon + 1};
    return true;
}

static int compare_feeds(const void *a, const void *b)
{
    return usp_feed_order(*(const usp_feed *const *)a, *(const usp_feed *const *)b);
}

/* Feeds that need no merging share one lane; each of the others gets its own. */
static bool add_roads(usp_traffic *traffic, size_t feed_count)
{
    const unspool_trace *trace = traffic->supply.selector->trace;
    const unspool_selection *selection = &traffic->supply.selector->selection;
    USP_VECTOR(const usp_feed *) merged = {0}, chained = {0};
    bool added = true;
    size_t first = traffic->feeds_seen, end = feed_count;
    traffic->feeds_seen = feed_count;
    if (selection->part_count) {
        size_t only = unspool_stream_at(trace, selection->part_stream)->feed->index;
        first = USP_MAX(first, only);
        end = only + 1;
    }
    for (size_t i = first; added && i < end; i++) {
        const usp_feed *feed = usp_list_at(&trace->feeds, i);
        traffic->total_bytes += feed->bytes;
        traffic->total_unknown |= trace->live;
        bool is_merged = feed->timed && (!selection->unordered || trace->live);
        added = is_merged ? USP_PUSH(&merged, feed) : USP_PUSH(&chained, feed);
    }
    usp_sort(chained.items, chained.count, sizeof(const usp_feed *), compare_feeds);
    if (added && chained.count)
        added = add_road(traffic, chained.items, chained.count, UNSPOOL_NO_TIME, 1);
    size_t lane_count = traffic->roads.count + merged.count + (trace->live ? LIVE_LANES : 0);
    for (size_t i = 0; added && i < merged.count; i++)
        added = add_road(traffic, &merged.items[i], 1, merged.items[i]->start, lane_count);
    free(merged.items);
    free(chained.items);
    return added;
}

static int compare_roads(const void *a, const void *b)
{
    return usp_feed_order((*(usp_road *const *)a)->feeds[0], (*(usp_road *const *)b)->feeds[0]);
}

static int compare_later_first(const void *left, const void *right)
{
    const usp_road *a = *(usp_road *const *)left, *b = *(usp_road *const *)right;
    int order = USP_COMPARE(b->horizon.time, a->horizon.time);
    return order ? order : compare_roads(right, left);
}

static bool build_merge(usp_traffic *traffic)
{
    usp_merge *merge = &traffic->merge;
    usp_road **roads = traffic->roads.items;
    usp_sort(roads, traffic->roads.count, sizeof(usp_road *), compare_roads);
    if (!usp_merge_reset(merge, traffic->roads.count))
        return false;
    bool ranks_tie = false;
    traffic->waiting.count = 0;
    for (size_t i = 0, rank = 0; i < traffic->roads.count; i++) {
        if (i && usp_feed_rank(roads[i - 1]->feeds[0], roads[i]->feeds[0]) == 0)
            ranks_tie = true;
        else
            rank = i;
        usp_merge_set(merge, i, rank, roads[i]->input.at, roads[i]->input.end);
        if (!roads[i]->begun && !USP_PUSH(&traffic->waiting, roads[i]))
            return false;
    }
    usp_sort(traffic->waiting.items, traffic->waiting.count, sizeof(usp_road *),
             compare_later_first);
    if (ranks_tie) {
        const unspool_trace *trace = traffic->supply.selector->trace;
        merge->class_count = unspool_class_count(trace);
        merge->class_ranks = usp_rank_classes(trace, merge->class_count);
        if (!merge->class_ranks)
            return false;
    }
    usp_merge_start(merge);
    return true;
}

unspool_status usp_traffic_update(usp_traffic *traffic, unspool_error *error)
{
    size_t feed_count = usp_list_count(&traffic->supply.selector->trace->feeds);
    if (traffic->feeds_seen == feed_count)
        return UNSPOOL_OK;
    size_t kept = 0;
    for (size_t i = 0; i < traffic->roads.count; i++) {
        usp_road *road = traffic->roads.items[i];
        road->input = traffic->merge.inputs[i];
        if (road->input.at)
            traffic->roads.items[kept++] = road;
        else
            close_road(road);
    }
    traffic->roads.count = kept;
    return add_roads(traffic, feed_count) && build_merge(traffic) ? UNSPOOL_OK
                                                                  : usp_fail_memory(error);
}

/* Lanes take memory only from their start on. When one starts, the next few are made ready. */
static void begin_road(usp_traffic *traffic, usp_road *road)
{
    road->begun = true;
    while (traffic->waiting.count && traffic->waiting.items[traffic->waiting.count - 1]->begun)
        traffic->waiting.count--;
    size_t ahead = USP_MIN(traffic->waiting.count, 2 * traffic->supply.jobs);
    for (size_t i = 1; i <= ahead; i++)
        usp_lane_prime(&traffic->waiting.items[traffic->waiting.count - i]->lane);
}

static void end_chunk(usp_batch *batch, usp_road *road)
{
    usp_chunk *chunk = road->chunk;
    if (chunk->count)
        road->horizon.time = chunk->records[chunk->count - 1].time;
    chunk->next = batch->ended;
    batch->ended = chunk;
    batch->ended_bytes += usp_chunk_footprint(chunk);
    road->chunk = NULL;
}

/* Gives the merge what follows on the lane that it has used up. */
static unspool_status feed_merge(usp_traffic *traffic, usp_batch *batch, unspool_error *error)
{
    usp_road *road = traffic->roads.items[usp_merge_winner(&traffic->merge)];
    if (road->chunk)
        end_chunk(batch, road);
    if (!road->begun)
        begin_road(traffic, road);
    usp_chunk *chunk = NULL;
    unspool_status status = usp_lane_next(&road->lane, &chunk, error);
    road->chunk = status == UNSPOOL_OK ? chunk : NULL;
    if (status == UNSPOOL_END)
        usp_merge_resume(&traffic->merge, NULL, NULL);
    else if (road->chunk && chunk->count)
        usp_merge_resume(&traffic->merge, chunk->records, chunk->records + chunk->count);
    else
        usp_merge_resume(&traffic->merge, &road->horizon, &road->horizon + 1);
    return status == UNSPOOL_END ? UNSPOOL_OK : status;
}

unspool_status usp_traffic_fill(usp_traffic *traffic, usp_batch *batch, unspool_error *error)
{
    const unspool_event **out = batch->records;
    unspool_status status = UNSPOOL_OK;
    while (status == UNSPOOL_OK && batch->ended_bytes < BATCH_ENDED_BYTES) {
        usp_merge_stop stop =
            usp_merge_run(&traffic->merge, &out, batch->records + batch->capacity);
        if (stop == USP_MERGE_STARVED)
            status = feed_merge(traffic, batch, error);
        else if (stop == USP_MERGE_END)
            status = UNSPOOL_END;
        else
            break;
    }
    batch->view = (unspool_batch){(size_t)(out - batch->records), batch->records};
    return status;
}
