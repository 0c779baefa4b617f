#include "reader/slices.h"

#include <stdlib.h>

#include "reader/pull.h"

/* How many events, and how much of the chunks behind them, all the slices may hold together. */
#define EVENTS_IN_FLIGHT 32768
#define ENDED_BYTES_IN_FLIGHT ((size_t)12 << 20)

typedef struct entry {
    usp_task task;
    usp_slices *owner;
    usp_batch batch;
    void *slice;
    bool worked, finished;
} entry;

struct usp_slices {
    unspool_cursor *cursor;
    usp_slice_ops ops;
    void *context;
    size_t capacity, first, count; /* a ring of the entries in use */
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
    item->worked = item->owner->ops.work(item->owner->context, item->slice, &item->batch.view);
}

static void finish(usp_task *task)
{
    USP_CONTAINER(task, entry, task)->finished = true;
}

unspool_status usp_slices_open(unspool_cursor *cursor, const usp_slice_ops *ops, void *context,
                               usp_slices **slices, unspool_error *error)
{
    size_t jobs = cursor->traffic.supply.jobs;
    size_t capacity = jobs == 1 ? 1 : USP_MIN(2 * jobs + 2, 128);
    size_t batch_size =
        ops->batch_size ? ops->batch_size : USP_MIN(EVENTS_IN_FLIGHT / capacity, 2048);
    usp_slices *made = calloc(1, sizeof *made + capacity * sizeof(entry));
    *slices = NULL;
    if (!made)
        return usp_fail_memory(error);
    *made = (usp_slices){.cursor = cursor, .ops = *ops, .context = context, .capacity = capacity};
    for (entry *item = made->entries; item < made->entries + capacity; item++) {
        *item = (entry){.task = {.run = work, .finish = finish},
                        .owner = made,
                        .slice = calloc(1, ops->slice_size),
                        .finished = true};
        if (!item->slice || !usp_batch_init(&item->batch, batch_size)) {
            usp_slices_close(made);
            return usp_fail_memory(error);
        }
    }
    *slices = made;
    return UNSPOOL_OK;
}

static entry *entry_at(usp_slices *slices, size_t index)
{
    return &slices->entries[(slices->first + index) % slices->capacity];
}

static void await(usp_slices *slices, const entry *item)
{
    usp_pool *pool = slices->cursor->traffic.supply.pool;
    usp_pool_lock(pool);
    while (!item->finished)
        usp_pool_help(pool);
    usp_pool_unlock(pool);
}

void usp_slices_close(usp_slices *slices)
{
    if (!slices)
        return;
    for (size_t i = 0; i < slices->count; i++)
        await(slices, entry_at(slices, i));
    for (entry *item = slices->entries; item < slices->entries + slices->capacity; item++) {
        if (item->slice)
            slices->ops.destroy(slices->context, item->slice);
        free(item->slice);
        usp_batch_free(&item->batch);
    }
    free(slices);
}

/* Pulls one more batch, and sets a worker to it. */
static unspool_status launch(usp_slices *slices, int timeout_ms)
{
    entry *item = entry_at(slices, slices->count);
    unspool_status status =
        usp_cursor_pull(slices->cursor, timeout_ms, &item->batch, &slices->error);
    if (status != UNSPOOL_OK)
        return status;
    const unspool_batch *batch = &item->batch.view;
    if (batch->count && slices->ops.prepare)
        USP_TRY(slices->ops.prepare(slices->context, item->slice, batch, &slices->error));
    slices->count++;
    slices->ended_bytes += item->batch.ended_bytes;
    if (batch->count) {
        usp_pool *pool = slices->cursor->traffic.supply.pool;
        usp_pool_lock(pool);
        item->finished = false;
        usp_pool_submit(pool, &item->task, false);
        usp_pool_unlock(pool);
    }
    return UNSPOOL_OK;
}

static void retire_first(usp_slices *slices)
{
    entry *item = entry_at(slices, 0);
    slices->ended_bytes -= item->batch.ended_bytes;
    usp_cursor_release(slices->cursor, &item->batch);
    slices->first = (slices->first + 1) % slices->capacity;
    slices->count--;
}

unspool_status usp_slices_next(usp_slices *slices, int timeout_ms, void **slice,
                               unspool_error *error)
{
    if (slices->first_is_lent)
        retire_first(slices);
    slices->first_is_lent = false;
    for (;;) {
        while (slices->ending == UNSPOOL_OK && slices->count < slices->capacity &&
               slices->ended_bytes < ENDED_BYTES_IN_FLIGHT) {
            unspool_status status = launch(slices, slices->count ? 0 : timeout_ms);
            if (status == UNSPOOL_AGAIN)
                break;
            slices->ending = status;
        }
        if (!slices->count) {
            if (slices->ending < 0 && error)
                *error = slices->error;
            return slices->ending == UNSPOOL_OK ? UNSPOOL_AGAIN : slices->ending;
        }
        entry *item = entry_at(slices, 0);
        if (item->batch.view.count) {
            await(slices, item);
            *slice = item->slice;
            slices->first_is_lent = item->worked;
            return item->worked ? UNSPOOL_OK : usp_fail_memory(error);
        }
        retire_first(slices);
    }
}
