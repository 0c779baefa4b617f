#include "reader/batcher.h"

#include <stdlib.h>

#include "reader/disorder.h"
#include "reader/rank.h"

/* A batch ends early once it holds this many bytes of chunks, which cannot be reused until it is
 * released. */
#define BATCH_ENDED_BYTES ((size_t)1 << 20)
/* A live source may add streams later, so the budget is shared as if this many more were there. */
#define LIVE_QUEUES 64

/* A queue, and its place in the merge. */
typedef struct usp_merged_queue {
    usp_queue queue;
    usp_chunk *chunk;
    unspool_event horizon;    /* is merged in place of a chunk while there is none */
    usp_merge_input position; /* kept here while the merge is built again */
    bool begun;
    bool has_resumed;  /* it has reached the time at which the cursor resumes */
    int64_t last_time; /* for the disorder */
    const usp_feed *feeds[];
} usp_merged_queue;

unspool_status usp_batcher_open(usp_batcher *batcher, usp_selector *selector, unspool_error *error)
{
    const unspool_selection *selection = &selector->selection;
    size_t jobs = USP_MIN(usp_jobs_of(selector->trace, selection), USP_MAX_JOBS);
    *batcher = (usp_batcher){.prefetcher = {.selector = selector, .jobs = jobs},
                             .merge.gives_marks = selector->extras.marks || selector->finder};
    if (selection->part_count) {
        const unspool_stream *stream = unspool_stream_at(selector->trace, selection->part_stream);
        if (!stream || !stream->feed || selection->first_part >= stream->info.parts)
            return usp_fail(error, UNSPOOL_ERROR_USAGE, USP_NOWHERE,
                            "the trace has no part %ju of stream %ju",
                            (uintmax_t)selection->first_part, (uintmax_t)selection->part_stream);
    }
    batcher->prefetcher.pool = usp_pool_create(jobs);
    if (!batcher->prefetcher.pool || !usp_merge_reset(&batcher->merge, 0))
        return usp_fail_memory(error);
    USP_TRY(usp_batcher_update(batcher, error));
    usp_bundler *bundler = selector->extras.bundler;
    if (!bundler || selector->trace->live || selector->finder || !usp_may_bundle(&batcher->merge))
        return UNSPOOL_OK;
    batcher->prefetcher.bundler = bundler;
    batcher->bundling = usp_bundling_create(&batcher->merge, bundler);
    return batcher->bundling ? UNSPOOL_OK : usp_fail_memory(error);
}

static void close_input(usp_merged_queue *input)
{
    usp_queue_close(&input->queue);
    usp_chunk_destroy(input->chunk);
    free(input);
}

void usp_batcher_close(usp_batcher *batcher)
{
    usp_pool_destroy(batcher->prefetcher.pool);
    for (size_t i = 0; i < batcher->inputs.count; i++)
        close_input(batcher->inputs.items[i]);
    usp_prefetcher_free_spares(&batcher->prefetcher);
    usp_merge_free(&batcher->merge);
    free(batcher->bundling);
    free(batcher->inputs.items);
    free(batcher->waiting.items);
    *batcher = (usp_batcher){0};
}

static bool add_input(usp_batcher *batcher, const usp_feed *const *feeds, size_t count,
                      int64_t start, size_t queue_count)
{
    usp_merged_queue *input = calloc(1, sizeof *input + count * sizeof(const usp_feed *));
    if (!input || !USP_PUSH(&batcher->inputs, input)) {
        free(input);
        return false;
    }
    memcpy(input->feeds, feeds, count * sizeof(const usp_feed *));
    input->queue = usp_queue_make(&batcher->prefetcher, input->feeds, count, queue_count);
    input->last_time = INT64_MIN;
    input->horizon = (unspool_event){.time = start, .class_index = USP_MARK_HORIZON};
    input->position = (usp_merge_input){.at = &input->horizon, .end = &input->horizon + 1};
    return true;
}

static int compare_feeds(const void *a, const void *b)
{
    return usp_feed_order(*(const usp_feed *const *)a, *(const usp_feed *const *)b);
}

/* Feeds that need no merging share one queue; each of the others gets its own. */
static bool add_inputs(usp_batcher *batcher, size_t feed_count)
{
    const unspool_trace *trace = batcher->prefetcher.selector->trace;
    const unspool_selection *selection = &batcher->prefetcher.selector->selection;
    USP_VECTOR(const usp_feed *) merged = {0}, chained = {0};
    bool added = true;
    size_t first = batcher->feeds_seen, end = feed_count;
    batcher->feeds_seen = feed_count;
    if (selection->part_count) {
        size_t only = unspool_stream_at(trace, selection->part_stream)->feed->index;
        first = USP_MAX(first, only);
        end = only + 1;
    }
    for (size_t i = first; added && i < end; i++) {
        const usp_feed *feed = usp_list_at(&trace->feeds, i);
        batcher->total_bytes += feed->bytes;
        batcher->total_unknown |= trace->live;
        bool is_merged = feed->timed && (!selection->unordered || trace->live);
        added = is_merged ? USP_PUSH(&merged, feed) : USP_PUSH(&chained, feed);
    }
    usp_sort(chained.items, chained.count, sizeof(const usp_feed *), compare_feeds);
    if (added && chained.count)
        added = add_input(batcher, chained.items, chained.count, UNSPOOL_NO_TIME, 1);
    size_t queue_count = batcher->inputs.count + merged.count + (trace->live ? LIVE_QUEUES : 0);
    for (size_t i = 0; added && i < merged.count; i++)
        added = add_input(batcher, &merged.items[i], 1, merged.items[i]->start, queue_count);
    free(merged.items);
    free(chained.items);
    return added;
}

static int compare_inputs(const void *a, const void *b)
{
    return usp_feed_order((*(usp_merged_queue *const *)a)->feeds[0],
                          (*(usp_merged_queue *const *)b)->feeds[0]);
}

static int compare_later_first(const void *left, const void *right)
{
    const usp_merged_queue *a = *(usp_merged_queue *const *)left,
                           *b = *(usp_merged_queue *const *)right;
    int order = USP_COMPARE(b->horizon.time, a->horizon.time);
    return order ? order : compare_inputs(right, left);
}

static bool build_merge(usp_batcher *batcher)
{
    usp_merge *merge = &batcher->merge;
    usp_merged_queue **inputs = batcher->inputs.items;
    usp_sort(inputs, batcher->inputs.count, sizeof(usp_merged_queue *), compare_inputs);
    if (!usp_merge_reset(merge, batcher->inputs.count))
        return false;
    bool ranks_tie = false;
    batcher->waiting.count = 0;
    for (size_t i = 0, rank = 0; i < batcher->inputs.count; i++) {
        if (i && usp_feed_rank(inputs[i - 1]->feeds[0], inputs[i]->feeds[0]) == 0)
            ranks_tie = true;
        else
            rank = i;
        usp_merge_set(merge, i, rank, inputs[i]->position.at, inputs[i]->position.end);
        if (!inputs[i]->begun && !USP_PUSH(&batcher->waiting, inputs[i]))
            return false;
    }
    usp_sort(batcher->waiting.items, batcher->waiting.count, sizeof(usp_merged_queue *),
             compare_later_first);
    if (ranks_tie) {
        const unspool_trace *trace = batcher->prefetcher.selector->trace;
        merge->class_count = unspool_class_count(trace);
        merge->class_ranks = usp_rank_classes(trace, merge->class_count);
        if (!merge->class_ranks)
            return false;
    }
    usp_merge_start(merge);
    return true;
}

/* A batch that ends with a notice may leave an input used up, which only a winner may be. */
static void keep_position(usp_merged_queue *input, usp_merge_input position)
{
    input->position = position;
    if (position.at && position.at == position.end) {
        input->horizon.time = position.at[-1].time;
        input->position = (usp_merge_input){.at = &input->horizon, .end = &input->horizon + 1};
    }
}

unspool_status usp_batcher_update(usp_batcher *batcher, unspool_error *error)
{
    size_t feed_count = usp_list_count(&batcher->prefetcher.selector->trace->feeds);
    if (batcher->feeds_seen == feed_count)
        return UNSPOOL_OK;
    size_t kept = 0;
    for (size_t i = 0; i < batcher->inputs.count; i++) {
        usp_merged_queue *input = batcher->inputs.items[i];
        keep_position(input, batcher->merge.inputs[i]);
        if (input->position.at)
            batcher->inputs.items[kept++] = input;
        else
            close_input(input);
    }
    batcher->inputs.count = kept;
    return add_inputs(batcher, feed_count) && build_merge(batcher) ? UNSPOOL_OK
                                                                   : usp_fail_memory(error);
}

/* A queue takes memory only once the merge reaches its start time. When one starts, the next few
 * begin to read ahead. */
static void begin_input(usp_batcher *batcher, usp_merged_queue *input)
{
    input->begun = true;
    while (batcher->waiting.count && batcher->waiting.items[batcher->waiting.count - 1]->begun)
        batcher->waiting.count--;
    size_t ahead = USP_MIN(batcher->waiting.count, 2 * batcher->prefetcher.jobs);
    for (size_t i = 1; i <= ahead; i++)
        usp_queue_prime(&batcher->waiting.items[batcher->waiting.count - i]->queue);
}

static void end_chunk(usp_batch *batch, usp_merged_queue *input)
{
    usp_chunk *chunk = input->chunk;
    if (chunk->count)
        input->horizon.time = chunk->records[chunk->count - 1].time;
    chunk->next = batch->ended;
    batch->ended = chunk;
    batch->ended_bytes += usp_chunk_footprint(chunk);
    input->chunk = NULL;
}

/* Gives how many records of the queue's new chunk the merge must pass over. */
static size_t take_chunk(const usp_cursor_extras *extras, usp_merged_queue *input)
{
    const usp_chunk *chunk = input->chunk;
    if (extras->disorder)
        usp_note_order(extras->disorder, chunk, &input->last_time);
    if (!extras->resumes || input->has_resumed)
        return 0;
    size_t skipped = 0;
    while (skipped < chunk->count && chunk->records[skipped].time < extras->resume_at)
        skipped++;
    input->has_resumed = skipped < chunk->count;
    return skipped;
}

/* Gives the merge the next chunk of the queue whose records it has used up. */
static unspool_status feed_merge(usp_batcher *batcher, usp_batch *batch, unspool_error *error)
{
    usp_merged_queue *input = batcher->inputs.items[usp_merge_winner(&batcher->merge)];
    if (input->chunk)
        end_chunk(batch, input);
    if (!input->begun)
        begin_input(batcher, input);
    usp_chunk *chunk = NULL;
    unspool_status status = usp_queue_next(&input->queue, &chunk, error);
    input->chunk = status == UNSPOOL_OK ? chunk : NULL;
    size_t first = input->chunk ? take_chunk(&batcher->prefetcher.selector->extras, input) : 0;
    if (status == UNSPOOL_END)
        usp_merge_resume(&batcher->merge, NULL, NULL);
    else if (input->chunk && first < chunk->count && batcher->bundling)
        usp_bundling_resume(batcher->bundling, chunk, chunk->records + first);
    else if (input->chunk && first < chunk->count)
        usp_merge_resume(&batcher->merge, chunk->records + first, chunk->records + chunk->count);
    else
        usp_merge_resume(&batcher->merge, &input->horizon, &input->horizon + 1);
    return status == UNSPOOL_END ? UNSPOOL_OK : status;
}

unspool_status usp_batcher_fill(usp_batcher *batcher, usp_batch *batch, unspool_error *error)
{
    const unspool_event **out = batch->records, **end = out + batch->capacity;
    if (batcher->bundling)
        usp_bundling_begin_batch(batcher->bundling, out);
    unspool_status status = UNSPOOL_OK;
    while (status == UNSPOOL_OK && batch->ended_bytes < BATCH_ENDED_BYTES) {
        usp_merge_stop stop = batcher->bundling ? usp_bundling_run(batcher->bundling, &out, end)
                                                : usp_merge_run(&batcher->merge, &out, end);
        if (stop == USP_MERGE_STARVED)
            status = feed_merge(batcher, batch, error);
        else if (stop == USP_MERGE_END)
            status = UNSPOOL_END;
        else
            break;
    }
    batch->view = (unspool_batch){(size_t)(out - batch->records), batch->records};
    return status;
}
