/* The lanes of one cursor and the merge over them: from a trace's feeds to batches of records. */
#ifndef USP_READER_TRAFFIC_H
#define USP_READER_TRAFFIC_H

#include "reader/merge.h"
#include "reader/supply.h"

/* Batches must be released in the order in which they were filled: each holds the chunks that
 * ended while it was filled, and earlier batches may point into those too. */
typedef struct usp_batch {
    unspool_batch view;
    const unspool_event **records;
    size_t capacity;
    const unspool_notice *notice; /* comes after the events */
    usp_chunk *ended;
    size_t ended_bytes;
} usp_batch;

typedef struct usp_traffic {
    usp_supply supply;
    usp_merge merge;
    USP_VECTOR(struct usp_road *) roads;   /* in the order of the merge's inputs */
    USP_VECTOR(struct usp_road *) waiting; /* not yet begun, the earliest last */
    size_t feeds_seen;
    uint64_t total_bytes;
    bool total_unknown;
} usp_traffic;

unspool_status usp_traffic_open(usp_traffic *traffic, usp_selector *selector, unspool_error *error);
/* Stops the workers, and takes a zeroed struct. */
void usp_traffic_close(usp_traffic *traffic);
/* Takes in the feeds that the trace has gained. */
unspool_status usp_traffic_update(usp_traffic *traffic, unspool_error *error);

/* Fills an empty batch with records, of which only the last may be a notice. Whatever the status,
 * the batch may hold some; with UNSPOOL_OK it may hold none. */
unspool_status usp_traffic_fill(usp_traffic *traffic, usp_batch *batch, unspool_error *error);

#endif
