#include "reader/prefetch.h"

#include <stdlib.h>

#include "reader/bundles.h"

/* The bytes that all queues together may hold. Batches and formatted text have smaller budgets of
 * their own. */
#define QUEUES_BUDGET ((size_t)56 << 20)
#define SPARE_BUDGET ((size_t)12 << 20)
/* A window and its records fit a core's second-level cache. */
#define LARGEST_WINDOW ((size_t)192 << 10)
#define SMALLEST_WINDOW ((size_t)1 << 10)
#define BYTES_PER_RECORD 24
/* With very many queues, what each stream needs besides its chunk leaves less than that. Only CTF
 * has so many streams, and its scan can do with a very small window. */
#define STREAMS_BUDGET ((size_t)96 << 20)
#define BYTES_PER_STREAM 2800
#define SMALLEST_CTF_WINDOW ((size_t)256)

/* A slot is a job with the chunks that it has filled. A slot with no job marks the end of an
 * iterator, or a failure. */
typedef struct usp_job_slot {
    usp_task task;
    usp_queue *queue;
    usp_job *job;
    usp_iterator *ended_iterator;
    usp_chunk *filling, *first_ready, *last_ready;
    unspool_status filled; /* set by the worker, and read once it has finished */
    unspool_status status; /* UNSPOOL_OK while there is more to fill */
    unspool_error *error;  /* NULL if memory ran out */
    struct usp_job_slot *next;
} usp_job_slot;

usp_queue usp_queue_make(usp_prefetcher *prefetcher, const usp_feed *const *feeds,
                         size_t feed_count, size_t queue_count)
{
    size_t share = QUEUES_BUDGET / queue_count;
    size_t depth = prefetcher->jobs == 1 ? 0 : USP_MAX(6 * prefetcher->jobs / queue_count, 2);
    size_t bytes_per_window_byte = 1 + sizeof(unspool_event) / BYTES_PER_RECORD + 1;
    /* With many queues, the depth shrinks first, so that each read stays large enough to be worth a
     * system call. */
    while (depth && share / (depth + 2) / bytes_per_window_byte < (depth > 1 ? 32768 : 4096))
        depth /= 2;
    size_t chunks = depth > 1 ? depth + 2 : depth + 1;
    size_t window =
        USP_CLAMP(share / chunks / bytes_per_window_byte, SMALLEST_WINDOW, LARGEST_WINDOW);
    if (feed_count == 1 && usp_source_has(feeds[0]->source, USP_HAS_CTF_PACKETS)) {
        size_t left = USP_MAX(STREAMS_BUDGET / queue_count, BYTES_PER_STREAM) - BYTES_PER_STREAM;
        size_t fitting = left * BYTES_PER_RECORD / (BYTES_PER_RECORD + sizeof(unspool_event));
        window = USP_CLAMP(fitting, SMALLEST_CTF_WINDOW, window);
    }
    return (usp_queue){.prefetcher = prefetcher,
                       .feeds = feeds,
                       .feed_count = feed_count,
                       .depth = depth,
                       .byte_capacity = window,
                       .record_capacity = window / BYTES_PER_RECORD};
}

void usp_prefetcher_recycle(usp_prefetcher *prefetcher, usp_chunk *chunks)
{
    while (chunks) {
        usp_chunk *chunk = chunks;
        chunks = chunk->next;
        usp_arena_free(&chunk->arena);
        usp_pool_lock(prefetcher->pool);
        bool kept = prefetcher->spare_bytes + usp_chunk_footprint(chunk) <= SPARE_BUDGET;
        if (kept) {
            chunk->next = prefetcher->spare;
            prefetcher->spare = chunk;
            prefetcher->spare_bytes += usp_chunk_footprint(chunk);
        }
        usp_pool_unlock(prefetcher->pool);
        if (!kept)
            usp_chunk_destroy(chunk);
    }
}

void usp_prefetcher_free_spares(usp_prefetcher *prefetcher)
{
    usp_chunk_destroy_all(prefetcher->spare);
    prefetcher->spare = NULL;
    prefetcher->spare_bytes = 0;
}

/* Needs the lock. */
static usp_chunk *take_chunk(usp_queue *queue)
{
    usp_prefetcher *prefetcher = queue->prefetcher;
    while (prefetcher->spare) {
        usp_chunk *chunk = prefetcher->spare;
        prefetcher->spare = chunk->next;
        prefetcher->spare_bytes -= usp_chunk_footprint(chunk);
        if (chunk->byte_capacity == queue->byte_capacity &&
            chunk->capacity <= 2 * queue->record_capacity) {
            *chunk = (usp_chunk){.records = chunk->records,
                                 .capacity = chunk->capacity,
                                 .bytes = chunk->bytes,
                                 .byte_capacity = chunk->byte_capacity};
            return chunk;
        }
        usp_chunk_destroy(chunk);
    }
    return usp_chunk_create(queue->byte_capacity, queue->record_capacity);
}

/* Calls a feed's fill() or join(). */
static unspool_status work_on(const usp_prefetcher *prefetcher, usp_job *job, usp_chunk *chunk,
                              unspool_status (*work)(usp_job *, usp_fill *), size_t worker,
                              unspool_error *error)
{
    usp_fill fill = {.chunk = chunk,
                     .wanted = usp_list_items(&prefetcher->selector->verdicts),
                     .counts = prefetcher->counts ? prefetcher->counts[worker] : NULL,
                     .counted = chunk->counted,
                     .worker = worker,
                     .error = error};
    unspool_status status = work(job, &fill);
    chunk->counted = fill.counted;
    if (chunk->arena.failed) {
        chunk->count = 0;
        return usp_fail_memory(error);
    }
    return status;
}

static void keep_error(usp_job_slot *slot, const unspool_error *error)
{
    slot->error = malloc(sizeof *error);
    if (slot->error)
        *slot->error = *error;
}

static void fill_slot(usp_task *task, size_t worker)
{
    usp_job_slot *slot = USP_CONTAINER(task, usp_job_slot, task);
    const usp_prefetcher *prefetcher = slot->queue->prefetcher;
    const usp_feed_ops *ops = slot->job->iterator->feed->ops;
    unspool_error error;
    slot->filling->counted =
        (struct usp_counted){.first = UNSPOOL_NO_TIME, .last = UNSPOOL_NO_TIME};
    slot->filled = work_on(prefetcher, slot->job, slot->filling, ops->fill, worker, &error);
    if (slot->filled < 0)
        keep_error(slot, &error);
    if (ops->join)
        return;
    usp_selector_apply(prefetcher->selector, slot->filling);
    if (prefetcher->bundler && slot->filled >= 0) {
        slot->filling->bundles = prefetcher->bundler->make(prefetcher->bundler, slot->filling);
        if (slot->filling->arena.failed)
            slot->filled = UNSPOOL_ERROR_MEMORY;
    }
}

/* Starts filling the slot's next chunk, if the queue has room. The first slot may exceed the depth,
 * because the merge waits for it and later slots may hold all the room. Needs the lock. */
static void resume(usp_job_slot *slot, bool needed_now)
{
    usp_queue *queue = slot->queue;
    bool is_first = slot == queue->first;
    bool is_owed = is_first && (needed_now || (queue->depth > 1 && !slot->first_ready));
    if (slot->status != UNSPOOL_OK || slot->filling || (queue->held >= queue->depth && !is_owed))
        return;
    slot->filling = take_chunk(queue);
    if (!slot->filling) {
        slot->status = UNSPOOL_ERROR_MEMORY;
        return;
    }
    queue->held++;
    usp_pool_submit(queue->prefetcher->pool, &slot->task, is_first);
}

static void finish_slot(usp_task *task)
{
    usp_job_slot *slot = USP_CONTAINER(task, usp_job_slot, task);
    *(slot->first_ready ? &slot->last_ready->next : &slot->first_ready) = slot->filling;
    slot->last_ready = slot->filling;
    slot->filling = NULL;
    slot->status = slot->filled;
    resume(slot, false);
}

static unspool_status open_iterator(usp_queue *queue, unspool_error *error)
{
    const usp_selector *selector = queue->prefetcher->selector;
    const usp_feed *feed = *queue->feeds++;
    queue->feed_count--;
    usp_time_range range = usp_selector_needs(selector, feed->source);
    usp_request request = {.begin = range.begin,
                           .end = range.end,
                           .first_part = selector->selection.first_part,
                           .part_count = selector->selection.part_count,
                           .byte_capacity = queue->byte_capacity,
                           .jobs = queue->prefetcher->jobs,
                           .has_limit = selector->selection.limit != 0,
                           .takes_reels = usp_selector_allows_reels(selector)};
    usp_iterator *iterator;
    USP_TRY(feed->ops->open(feed, &request, &iterator, error));
    iterator->feed = feed;
    queue->iterator = iterator;
    return UNSPOOL_OK;
}

/* Gives UNSPOOL_AGAIN, or else fills in the slot. A failure ends the queue. */
static unspool_status ask_feed(usp_queue *queue, usp_job_slot *slot)
{
    unspool_error error;
    unspool_status status = queue->iterator ? UNSPOOL_OK : open_iterator(queue, &error);
    usp_job *job = NULL;
    if (status == UNSPOOL_OK)
        status = queue->iterator->feed->ops->next_job(queue->iterator, &job, &error);
    if (status == UNSPOOL_AGAIN)
        return status;
    if (status == UNSPOOL_OK) {
        slot->job = job;
        job->iterator = queue->iterator;
        status = usp_selector_bind(queue->prefetcher->selector, &error);
    }
    if (status != UNSPOOL_OK) {
        slot->ended_iterator = queue->iterator;
        queue->iterator = NULL;
    }
    if (status < 0) {
        keep_error(slot, &error);
        queue->feed_count = 0;
    }
    slot->status = status;
    return UNSPOOL_OK;
}

/* Adds a slot at the end. Needs the lock, and releases it while it calls the feed. */
static unspool_status extend(usp_queue *queue)
{
    if (!queue->iterator && !queue->feed_count)
        return UNSPOOL_END;
    usp_pool_unlock(queue->prefetcher->pool);
    usp_job_slot *slot = calloc(1, sizeof *slot);
    unspool_status status = slot ? ask_feed(queue, slot) : UNSPOOL_ERROR_MEMORY;
    usp_pool_lock(queue->prefetcher->pool);
    if (status != UNSPOOL_OK) {
        free(slot);
        return status;
    }
    slot->task = (usp_task){.run = fill_slot, .finish = finish_slot};
    slot->queue = queue;
    *(queue->first ? &queue->last->next : &queue->first) = slot;
    queue->last = slot;
    resume(slot, false);
    return UNSPOOL_OK;
}

/* Needs the lock. */
static void read_ahead(usp_queue *queue)
{
    for (usp_job_slot *slot = queue->first; slot; slot = slot->next)
        resume(slot, false);
    while (queue->held < queue->depth && extend(queue) == UNSPOOL_OK)
        if (queue->last->status < 0)
            break;
}

void usp_queue_prime(usp_queue *queue)
{
    usp_pool_lock(queue->prefetcher->pool);
    read_ahead(queue);
    usp_pool_unlock(queue->prefetcher->pool);
}

static void close_slot(usp_job_slot *slot)
{
    if (slot->job)
        slot->job->iterator->feed->ops->close_job(slot->job);
    if (slot->ended_iterator)
        slot->ended_iterator->feed->ops->close(slot->ended_iterator);
    usp_chunk_destroy(slot->filling);
    usp_chunk_destroy_all(slot->first_ready);
    free(slot->error);
    free(slot);
}

/* Waits until the first slot has a chunk. Needs the lock. */
static unspool_status await_chunk(usp_queue *queue, unspool_error *error)
{
    for (;;) {
        unspool_status status = queue->first ? UNSPOOL_OK : extend(queue);
        if (status != UNSPOOL_OK)
            return status < 0 ? usp_fail_memory(error) : status;
        usp_job_slot *slot = queue->first;
        if (slot->first_ready)
            return UNSPOOL_OK;
        resume(slot, true);
        if (slot->filling) {
            read_ahead(queue);
            if (!slot->first_ready)
                usp_pool_help(queue->prefetcher->pool);
        } else if (slot->status == UNSPOOL_END) {
            queue->first = slot->next;
            close_slot(slot);
        } else if (!slot->error) {
            return usp_fail_memory(error);
        } else {
            *error = *slot->error;
            return slot->status;
        }
    }
}

static unspool_status join(usp_prefetcher *prefetcher, usp_job *job, usp_chunk *chunk,
                           unspool_error *error)
{
    USP_TRY(work_on(prefetcher, job, chunk, job->iterator->feed->ops->join, 0, error));
    USP_TRY(usp_selector_bind(prefetcher->selector, error));
    usp_selector_apply(prefetcher->selector, chunk);
    return UNSPOOL_OK;
}

unspool_status usp_queue_next(usp_queue *queue, usp_chunk **chunk, unspool_error *error)
{
    usp_prefetcher *prefetcher = queue->prefetcher;
    usp_pool_lock(prefetcher->pool);
    unspool_status status = await_chunk(queue, error);
    usp_job_slot *slot = queue->first;
    if (status == UNSPOOL_OK) {
        *chunk = slot->first_ready;
        slot->first_ready = (*chunk)->next;
        (*chunk)->next = NULL;
        queue->held--;
        read_ahead(queue);
    }
    usp_pool_unlock(prefetcher->pool);
    if (status == UNSPOOL_OK && slot->job->iterator->feed->ops->join) {
        status = join(prefetcher, slot->job, *chunk, error);
        if (status < 0)
            usp_chunk_destroy(*chunk);
    }
    return status;
}

void usp_queue_close(usp_queue *queue)
{
    while (queue->first) {
        usp_job_slot *slot = queue->first;
        queue->first = slot->next;
        close_slot(slot);
    }
    if (queue->iterator)
        queue->iterator->feed->ops->close(queue->iterator);
    queue->iterator = NULL;
}
