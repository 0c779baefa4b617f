/* Keeps workers filling chunks ahead of the merge, within one memory budget. All of it is called
 * on the cursor's thread. */
#ifndef USP_READER_SUPPLY_H
#define USP_READER_SUPPLY_H

#include "model/feed.h"
#include "reader/selector.h"

typedef struct usp_supply {
    usp_selector *selector;
    usp_pool *pool;
    size_t jobs;
    uint64_t **counts; /* for each worker, if the consumer only counts */
    usp_chunk *spare;
    size_t spare_bytes;
} usp_supply;

/* A queue of chunks from one feed, or from several one after the other. */
typedef struct usp_lane {
    usp_supply *supply;
    const usp_feed *const *feeds; /* those not yet opened */
    size_t feed_count;
    usp_run *run;
    struct usp_slot *first, *last;
    size_t held, depth; /* chunks being filled or waiting, and how many there may be */
    size_t byte_capacity, record_capacity;
} usp_lane;

/* The lane takes the share of the budget that suits `lane_count` lanes at once. */
usp_lane usp_lane_make(usp_supply *supply, const usp_feed *const *feeds, size_t feed_count,
                       size_t lane_count);
/* Starts work on the lane's first chunks. */
void usp_lane_prime(usp_lane *lane);
/* Gives the next chunk, selected, or UNSPOOL_END or UNSPOOL_AGAIN. */
unspool_status usp_lane_next(usp_lane *lane, usp_chunk **chunk, unspool_error *error);
/* Only once the pool has stopped, or the lane has ended. */
void usp_lane_close(usp_lane *lane);

/* Takes back a list of chunks. */
void usp_supply_recycle(usp_supply *supply, usp_chunk *chunks);
void usp_supply_free_spares(usp_supply *supply);

static inline size_t usp_chunk_footprint(const usp_chunk *chunk)
{
    return chunk->byte_capacity + chunk->capacity * sizeof *chunk->records + chunk->arena.bytes;
}

#endif
