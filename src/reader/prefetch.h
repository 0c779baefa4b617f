/* The prefetcher keeps workers filling chunks ahead of the merge, within one memory budget. Call
 * these functions only on the cursor's thread. */
#ifndef USP_READER_PREFETCH_H
#define USP_READER_PREFETCH_H

#include "base/pool.h"
#include "model/feed.h"
#include "reader/selector.h"

typedef struct usp_prefetcher {
    usp_selector *selector;
    usp_pool *pool;
    size_t jobs;
    uint64_t **counts;                 /* for each worker, if the consumer only counts */
    const struct usp_bundler *bundler; /* or NULL */
    usp_chunk *spare;
    size_t spare_bytes;
} usp_prefetcher;

/* A queue of chunks from one feed, or from several one after the other. */
typedef struct usp_queue {
    usp_prefetcher *prefetcher;
    const usp_feed *const *feeds; /* those not yet opened */
    size_t feed_count;
    usp_iterator *iterator;
    struct usp_job_slot *first, *last;
    size_t held, depth; /* chunks being filled or waiting, and how many there may be */
    size_t byte_capacity, record_capacity;
} usp_queue;

/* The queue takes the share of the budget that suits `queue_count` queues at once. */
usp_queue usp_queue_make(usp_prefetcher *prefetcher, const usp_feed *const *feeds,
                         size_t feed_count, size_t queue_count);
/* Starts work on the queue's first chunks. */
void usp_queue_prime(usp_queue *queue);
/* Gives the next chunk, with the selection applied, or returns UNSPOOL_END or UNSPOOL_AGAIN. */
unspool_status usp_queue_next(usp_queue *queue, usp_chunk **chunk, unspool_error *error);
/* Call this only after the pool has stopped or the queue has ended. */
void usp_queue_close(usp_queue *queue);

/* Keeps a list of used chunks for reuse, and frees those past the budget. */
void usp_prefetcher_recycle(usp_prefetcher *prefetcher, usp_chunk *chunks);
void usp_prefetcher_free_spares(usp_prefetcher *prefetcher);

static inline size_t usp_chunk_footprint(const usp_chunk *chunk)
{
    return chunk->byte_capacity + chunk->capacity * sizeof *chunk->records + chunk->arena.bytes;
}

#endif
