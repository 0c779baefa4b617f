#include "reader/supply.h"

#include <stdlib.h>

/* What all lanes together may hold. Batches and formatted text have their own, smaller shares. */
#define LANES_BUDGET ((size_t)56 << 20)
#define SPARE_BUDGET ((size_t)12 << 20)
/* A window and its records fit a core's second-level cache. */
#define LARGEST_WINDOW ((size_t)192 << 10)
#define SMALLEST_WINDOW ((size_t)1 << 10)
#define BYTES_PER_RECORD 24

/* A job with the chunks that it has filled; or, with no job, the end of a run or a failure. */
typedef struct usp_slot {
    usp_task task;
    usp_lane *lane;
    usp_job *job;
    usp_run *ended_run;
    usp_chunk *filling, *first_ready, *last_ready;
    unspool_status filled; /* the worker's, until it has finished */
    unspool_status status; /* UNSPOOL_OK while there is more to fill */
    unspool_error *error;  /* NULL if memory ran out */
    struct usp_slot *next;
} usp_slot;

usp_lane usp_lane_make(usp_supply *supply, const usp_feed *const *feeds, size_t feed_count,
                       size_t lane_count)
{
    size_t share = LANES_BUDGET / lane_count;
    size_t depth = supply->jobs == 1 ? 0 : USP_MAX(6 * supply->jobs / lane_count, 2);
    size_t bytes_per_window_byte = 1 + sizeof(unspool_event) / BYTES_PER_RECORD + 1;
    /* Reading far ahead is given up before the windows get too small to be worth a system call. */
    while (depth && share / (depth + 2) / bytes_per_window_byte < (depth > 1 ? 32768 : 4096))
        depth /= 2;
    size_t chunks = depth > 1 ? depth + 2 : depth + 1;
    size_t window =
        USP_CLAMP(share / chunks / bytes_per_window_byte, SMALLEST_WINDOW, LARGEST_WINDOW);
    return (usp_lane){.supply = supply,
                      .feeds = feeds,
                      .feed_count = feed_count,
                      .depth = depth,
                      .byte_capacity = window,
                      .record_capacity = window / BYTES_PER_RECORD};
}

void usp_supply_recycle(usp_supply *supply, usp_chunk *chunks)
{
    while (chunks) {
        usp_chunk *chunk = chunks;
        chunks = chunk->next;
        usp_arena_free(&chunk->arena);
        usp_pool_lock(supply->pool);
        bool kept = supply->spare_bytes + usp_chunk_footprint(chunk) <= SPARE_BUDGET;
        if (kept) {
            chunk->next = supply->spare;
            supply->spare = chunk;
            supply->spare_bytes += usp_chunk_footprint(chunk);
        }
        usp_pool_unlock(supply->pool);
        if (!kept)
            usp_chunk_destroy(chunk);
    }
}

static void destroy_chunks(usp_chunk *chunks)
{
    while (chunks) {
        usp_chunk *next = chunks->next;
        usp_chunk_destroy(chunks);
        chunks = next;
    }
}

void usp_supply_free_spares(usp_supply *supply)
{
    destroy_chunks(supply->spare);
    supply->spare = NULL;
    supply->spare_bytes = 0;
}

/* Needs the lock. */
static usp_chunk *take_chunk(usp_lane *lane)
{
    usp_supply *supply = lane->supply;
    while (supply->spare) {
        usp_chunk *chunk = supply->spare;
        supply->spare = chunk->next;
        supply->spare_bytes -= usp_chunk_footprint(chunk);
        if (chunk->byte_capacity == lane->byte_capacity &&
            chunk->capacity <= 2 * lane->record_capacity) {
            *chunk = (usp_chunk){.records = chunk->records,
                                 .capacity = chunk->capacity,
                                 .bytes = chunk->bytes,
                                 .byte_capacity = chunk->byte_capacity};
            return chunk;
        }
        usp_chunk_destroy(chunk);
    }
    return usp_chunk_create(lane->byte_capacity, lane->record_capacity);
}

/* Calls a feed's fill() or join(). */
static unspool_status work_on(const usp_supply *supply, usp_job *job, usp_chunk *chunk,
                              unspool_status (*work)(usp_job *, usp_fill *), size_t worker,
                              unspool_error *error)
{
    usp_fill fill = {.chunk = chunk,
                     .wanted = usp_list_items(&supply->selector->verdicts),
                     .counts = supply->counts ? supply->counts[worker] : NULL,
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

static void keep_error(usp_slot *slot, const unspool_error *error)
{
    slot->error = malloc(sizeof *error);
    if (slot->error)
        *slot->error = *error;
}

static void fill_slot(usp_task *task, size_t worker)
{
    usp_slot *slot = USP_CONTAINER(task, usp_slot, task);
    const usp_supply *supply = slot->lane->supply;
    const usp_feed_ops *ops = slot->job->run->feed->ops;
    unspool_error error;
    slot->filling->counted =
        (struct usp_counted){.first = UNSPOOL_NO_TIME, .last = UNSPOOL_NO_TIME};
    slot->filled = work_on(supply, slot->job, slot->filling, ops->fill, worker, &error);
    if (slot->filled < 0)
        keep_error(slot, &error);
    if (!ops->join)
        usp_selector_apply(supply->selector, slot->filling);
}

/* Needs the lock. The merge waits for the first slot, so later ones cannot use up its turn. */
static void resume(usp_slot *slot, bool needed_now)
{
    usp_lane *lane = slot->lane;
    bool is_first = slot == lane->first;
    bool is_owed = is_first && (needed_now || (lane->depth > 1 && !slot->first_ready));
    if (slot->status != UNSPOOL_OK || slot->filling || (lane->held >= lane->depth && !is_owed))
        return;
    slot->filling = take_chunk(lane);
    if (!slot->filling) {
        slot->status = UNSPOOL_ERROR_MEMORY;
        return;
    }
    lane->held++;
    usp_pool_submit(lane->supply->pool, &slot->task, is_first);
}

static void finish_slot(usp_task *task)
{
    usp_slot *slot = USP_CONTAINER(task, usp_slot, task);
    *(slot->first_ready ? &slot->last_ready->next : &slot->first_ready) = slot->filling;
    slot->last_ready = slot->filling;
    slot->filling = NULL;
    slot->status = slot->filled;
    resume(slot, false);
}

static unspool_status open_run(usp_lane *lane, unspool_error *error)
{
    const usp_selector *selector = lane->supply->selector;
    const usp_feed *feed = *lane->feeds++;
    lane->feed_count--;
    usp_time_range range = usp_selector_needs(selector, feed->source);
    usp_request request = {.begin = range.begin,
                           .end = range.end,
                           .first_part = selector->selection.first_part,
                           .part_count = selector->selection.part_count,
                           .byte_capacity = lane->byte_capacity,
                           .jobs = lane->supply->jobs};
    usp_run *run;
    USP_TRY(feed->ops->open(feed, &request, &run, error));
    run->feed = feed;
    lane->run = run;
    return UNSPOOL_OK;
}

/* Gives UNSPOOL_AGAIN, or else fills in the slot. A failure ends the lane. */
static unspool_status ask_feed(usp_lane *lane, usp_slot *slot)
{
    unspool_error error;
    unspool_status status = lane->run ? UNSPOOL_OK : open_run(lane, &error);
    usp_job *job = NULL;
    if (status == UNSPOOL_OK)
        status = lane->run->feed->ops->next_job(lane->run, &job, &error);
    if (status == UNSPOOL_AGAIN)
        return status;
    if (status == UNSPOOL_OK) {
        slot->job = job;
        job->run = lane->run;
        status = usp_selector_bind(lane->supply->selector, &error);
    }
    if (status != UNSPOOL_OK) {
        slot->ended_run = lane->run;
        lane->run = NULL;
    }
    if (status < 0) {
        keep_error(slot, &error);
        lane->feed_count = 0;
    }
    slot->status = status;
    return UNSPOOL_OK;
}

/* Adds a slot at the end. Needs the lock, and lets go of it meanwhile. */
static unspool_status extend(usp_lane *lane)
{
    if (!lane->run && !lane->feed_count)
        return UNSPOOL_END;
    usp_pool_unlock(lane->supply->pool);
    usp_slot *slot = calloc(1, sizeof *slot);
    unspool_status status = slot ? ask_feed(lane, slot) : UNSPOOL_ERROR_MEMORY;
    usp_pool_lock(lane->supply->pool);
    if (status != UNSPOOL_OK) {
        free(slot);
        return status;
    }
    slot->task = (usp_task){.run = fill_slot, .finish = finish_slot};
    slot->lane = lane;
    *(lane->first ? &lane->last->next : &lane->first) = slot;
    lane->last = slot;
    resume(slot, false);
    return UNSPOOL_OK;
}

/* Needs the lock. */
static void read_ahead(usp_lane *lane)
{
    for (usp_slot *slot = lane->first; slot; slot = slot->next)
        resume(slot, false);
    while (lane->held < lane->depth && extend(lane) == UNSPOOL_OK)
        if (lane->last->status < 0)
            break;
}

void usp_lane_prime(usp_lane *lane)
{
    usp_pool_lock(lane->supply->pool);
    read_ahead(lane);
    usp_pool_unlock(lane->supply->pool);
}

static void close_slot(usp_slot *slot)
{
    if (slot->job)
        slot->job->run->feed->ops->close_job(slot->job);
    if (slot->ended_run)
        slot->ended_run->feed->ops->close(slot->ended_run);
    usp_chunk_destroy(slot->filling);
    destroy_chunks(slot->first_ready);
    free(slot->error);
    free(slot);
}

/* Waits until the first slot has a chunk. Needs the lock. */
static unspool_status await_chunk(usp_lane *lane, unspool_error *error)
{
    for (;;) {
        unspool_status status = lane->first ? UNSPOOL_OK : extend(lane);
        if (status != UNSPOOL_OK)
            return status < 0 ? usp_fail_memory(error) : status;
        usp_slot *slot = lane->first;
        if (slot->first_ready)
            return UNSPOOL_OK;
        resume(slot, true);
        if (slot->filling) {
            read_ahead(lane);
            if (!slot->first_ready)
                usp_pool_help(lane->supply->pool);
        } else if (slot->status == UNSPOOL_END) {
            lane->first = slot->next;
            close_slot(slot);
        } else if (!slot->error) {
            return usp_fail_memory(error);
        } else {
            *error = *slot->error;
            return slot->status;
        }
    }
}

static unspool_status join(usp_supply *supply, usp_job *job, usp_chunk *chunk, unspool_error *error)
{
    USP_TRY(work_on(supply, job, chunk, job->run->feed->ops->join, 0, error));
    USP_TRY(usp_selector_bind(supply->selector, error));
    usp_selector_apply(supply->selector, chunk);
    return UNSPOOL_OK;
}

unspool_status usp_lane_next(usp_lane *lane, usp_chunk **chunk, unspool_error *error)
{
    usp_supply *supply = lane->supply;
    usp_pool_lock(supply->pool);
    unspool_status status = await_chunk(lane, error);
    usp_slot *slot = lane->first;
    if (status == UNSPOOL_OK) {
        *chunk = slot->first_ready;
        slot->first_ready = (*chunk)->next;
        (*chunk)->next = NULL;
        lane->held--;
        read_ahead(lane);
    }
    usp_pool_unlock(supply->pool);
    if (status == UNSPOOL_OK && slot->job->run->feed->ops->join) {
        status = join(supply, slot->job, *chunk, error);
        if (status < 0)
            usp_chunk_destroy(*chunk);
    }
    return status;
}

void usp_lane_close(usp_lane *lane)
{
    while (lane->first) {
        usp_slot *slot = lane->first;
        lane->first = slot->next;
        close_slot(slot);
    }
    if (lane->run)
        lane->run->feed->ops->close(lane->run);
    lane->run = NULL;
}
