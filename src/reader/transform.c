#include "reader/transform.h"

#include <stdlib.h>

#include "reader/pull.h"

/* The most events, and the most bytes of chunks, that all pending batches may hold together. */
#define EVENTS_IN_FLIGHT 32768
#define ENDED_BYTES_IN_FLIGHT ((size_t)12 << 20)
/* Events in reels take less work, so a batch may hold this many times more of them. */
#define REELED_SHARE 4

typedef struct entry {
    usp_task task;
    usp_transform *owner;
    usp_batch batch;
    void *result;
    bool worked, finished;
} entry;

struct usp_transform {
    unspool_cursor *cursor;
    usp_transform_ops ops;
    void *context;
    size_t capacity, first, count; /* a ring of the entries in use */
    size_t batch_size, next_size;  /* in records */
    size_t ended_bytes;
    bool first_is_lent;
    unspool_status ending;
    unspool_error error;
    entry entries[];
};

static void work(usp_task *task, size_t worker)
{
    (void)worker;
    entry *item = USP_CONTAINER(task, entry, task);
    item->worked = item->owner->ops.work(item->owner->context, item->result, &item->batch.view);
}

static void finish(usp_task *task)
{
    USP_CONTAINER(task, entry, task)->finished = true;
}

unspool_status usp_transform_open(unspool_cursor *cursor, const usp_transform_ops *ops,
                                  void *context, usp_transform **transform, unspool_error *error)
{
    size_t jobs = cursor->batcher.prefetcher.jobs;
    size_t capacity = jobs == 1 ? 1 : USP_MIN(2 * jobs + 2, 128);
    size_t batch_size =
        ops->batch_size ? ops->batch_size : USP_MIN(EVENTS_IN_FLIGHT / capacity, 2048);
    usp_transform *made = calloc(1, sizeof *made + capacity * sizeof(entry));
    *transform = NULL;
    if (!made)
        return usp_fail_memory(error);
    *made = (usp_transform){.cursor = cursor,
                            .ops = *ops,
                            .context = context,
                            .capacity = capacity,
                            .batch_size = batch_size,
                            .next_size = batch_size};
    for (entry *item = made->entries; item < made->entries + capacity; item++) {
        *item = (entry){.task = {.run = work, .finish = finish},
                        .owner = made,
                        .result = calloc(1, ops->result_size),
                        .finished = true};
        if (!item->result || !usp_batch_init(&item->batch, batch_size)) {
            usp_transform_close(made);
            return usp_fail_memory(error);
        }
    }
    *transform = made;
    return UNSPOOL_OK;
}

static entry *entry_at(usp_transform *transform, size_t index)
{
    return &transform->entries[(transform->first + index) % transform->capacity];
}

static void await(usp_transform *transform, const entry *item)
{
    usp_pool *pool = transform->cursor->batcher.prefetcher.pool;
    usp_pool_lock(pool);
    while (!item->finished)
        usp_pool_help(pool);
    usp_pool_unlock(pool);
}

void usp_transform_close(usp_transform *transform)
{
    if (!transform)
        return;
    for (size_t i = 0; i < transform->count; i++)
        await(transform, entry_at(transform, i));
    for (entry *item = transform->entries; item < transform->entries + transform->capacity;
         item++) {
        if (item->result)
            transform->ops.destroy(transform->context, item->result);
        free(item->result);
        usp_batch_free(&item->batch);
    }
    free(transform);
}

size_t usp_transform_weigh(usp_transform *transform, size_t records, size_t events)
{
    size_t wanted = REELED_SHARE * transform->batch_size;
    transform->next_size = USP_CLAMP(wanted * records / events, 1, transform->batch_size);
    return USP_MIN(events, transform->batch_size);
}

/* Pulls one more batch, and hands it to a worker. */
static unspool_status launch(usp_transform *transform, int timeout_ms)
{
    entry *item = entry_at(transform, transform->count);
    item->batch.capacity = transform->next_size;
    unspool_status status =
        usp_cursor_pull(transform->cursor, timeout_ms, &item->batch, &transform->error);
    if (status != UNSPOOL_OK)
        return status;
    const unspool_batch *batch = &item->batch.view;
    if (batch->count && transform->ops.prepare)
        USP_TRY(transform->ops.prepare(transform->context, item->result, batch, &transform->error));
    transform->count++;
    transform->ended_bytes += item->batch.ended_bytes;
    if (batch->count) {
        usp_pool *pool = transform->cursor->batcher.prefetcher.pool;
        usp_pool_lock(pool);
        item->finished = false;
        usp_pool_submit(pool, &item->task, false);
        usp_pool_unlock(pool);
    }
    return UNSPOOL_OK;
}

static void retire_first(usp_transform *transform)
{
    entry *item = entry_at(transform, 0);
    transform->ended_bytes -= item->batch.ended_bytes;
    usp_cursor_release(transform->cursor, &item->batch);
    transform->first = (transform->first + 1) % transform->capacity;
    transform->count--;
}

unspool_status usp_transform_next(usp_transform *transform, int timeout_ms, void **result,
                                  unspool_error *error)
{
    if (transform->first_is_lent)
        retire_first(transform);
    transform->first_is_lent = false;
    for (;;) {
        while (transform->ending == UNSPOOL_OK && transform->count < transform->capacity &&
               transform->ended_bytes < ENDED_BYTES_IN_FLIGHT) {
            unspool_status status = launch(transform, transform->count ? 0 : timeout_ms);
            if (status == UNSPOOL_AGAIN)
                break;
            transform->ending = status;
        }
        if (!transform->count) {
            if (transform->ending < 0 && error)
                *error = transform->error;
            return transform->ending == UNSPOOL_OK ? UNSPOOL_AGAIN : transform->ending;
        }
        entry *item = entry_at(transform, 0);
        if (item->batch.view.count) {
            await(transform, item);
            *result = item->result;
            transform->first_is_lent = item->worked;
            return item->worked ? UNSPOOL_OK : usp_fail_memory(error);
        }
        retire_first(transform);
    }
}
