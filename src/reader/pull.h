/* The inside of a cursor, for the reader's own consumers that hold several batches at once. */
#ifndef USP_READER_PULL_H
#define USP_READER_PULL_H

#include "reader/batcher.h"

struct unspool_cursor {
    usp_selector selector;
    usp_batcher batcher;
    usp_batch batch;   /* the one that unspool_cursor_next() gave */
    uint64_t selected; /* events so far; counted only if there is a limit */
    uint64_t bytes_done;
    unspool_status ending; /* UNSPOOL_OK while there may be more */
    bool poll_failed;      /* `error` then waits until all that arrived is delivered */
    unspool_error error;
};

bool usp_batch_init(usp_batch *batch, size_t capacity);
void usp_batch_free(usp_batch *batch);

/* Fills a batch that has been released. With UNSPOOL_OK the batch may still be empty. Any other
 * status leaves it untouched and, except for UNSPOOL_AGAIN, is returned by every later call too. */
unspool_status usp_cursor_pull(unspool_cursor *cursor, int timeout_ms, usp_batch *batch,
                               unspool_error *error);
/* Reports the batch's notice and the progress, and after the last batch what the selection never
 * met. Frees the batch's chunks for further use. */
void usp_cursor_release(unspool_cursor *cursor, usp_batch *batch);

#endif
