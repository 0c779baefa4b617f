/* A cursor's batcher turns a trace's feeds into batches of records. It owns the queues and the
 * merge over them. */
#ifndef USP_READER_BATCHER_H
#define USP_READER_BATCHER_H

#include "reader/bundles.h"
#include "reader/prefetch.h"

/* Batches must be released in the order in which they were filled: each holds the chunks that
 * ended while it was filled, and earlier batches may point into those too. */
typedef struct usp_batch {
    unspool_batch view;
    const unspool_event **records;
    size_t capacity;
    usp_attributed_event *attributed; /* what `records` point to if the cursor has a finder */
    const unspool_notice *notice;     /* comes after the events */
    bool is_last;                     /* of a cursor that has come to its end */
    usp_chunk *ended;
    size_t ended_bytes;
} usp_batch;

typedef struct usp_batcher {
    usp_prefetcher prefetcher;
    usp_merge merge;
    usp_bundling *bundling;                        /* or NULL */
    USP_VECTOR(struct usp_merged_queue *) inputs;  /* in the order of the merge's inputs */
    USP_VECTOR(struct usp_merged_queue *) waiting; /* not yet begun, the earliest last */
    size_t feeds_seen;
    uint64_t total_bytes;
    bool total_unknown;
} usp_batcher;

unspool_status usp_batcher_open(usp_batcher *batcher, usp_selector *selector, unspool_error *error);
/* Stops the workers and frees the queues. The batcher may be zeroed and never opened. */
void usp_batcher_close(usp_batcher *batcher);
/* Takes in the feeds that the trace has gained. */
unspool_status usp_batcher_update(usp_batcher *batcher, unspool_error *error);

/* Fills an empty batch with records, of which only the last may be a notice. Whatever the status,
 * the batch may hold some; with UNSPOOL_OK it may hold none. */
unspool_status usp_batcher_fill(usp_batcher *batcher, usp_batch *batch, unspool_error *error);

#endif
