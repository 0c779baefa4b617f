/* Works on a cursor's batches in parallel, and gives the results back in order. Text, columns and
 * whatever else is made from each event alone go this way. */
#ifndef USP_READER_SLICES_H
#define USP_READER_SLICES_H

#include "reader/cursor.h"

typedef struct usp_slices usp_slices;

/* A slice is the consumer's own struct of `slice_size` bytes. It starts zeroed and is used again
 * for later batches, so it can keep its buffers. */
typedef struct usp_slice_ops {
    size_t slice_size;
    size_t batch_size; /* the most events in a batch; 0 suits text */
    /* Optional. On the cursor's thread and in order, before work(). */
    unspool_status (*prepare)(void *context, void *slice, const unspool_batch *batch,
                              unspool_error *error);
    /* On any thread. The batch has one event or more. Gives false when out of memory. */
    bool (*work)(void *context, void *slice, const unspool_batch *batch);
    /* Frees what a slice holds, when the whole is closed. */
    void (*destroy)(void *context, void *slice);
} usp_slice_ops;

/* The cursor is pulled through this alone from now on, and is closed after it. */
unspool_status usp_slices_open(unspool_cursor *cursor, const usp_slice_ops *ops, void *context,
                               usp_slices **slices, unspool_error *error);
/* Like unspool_cursor_next(). The slice, and its batch, are valid until the next call. */
unspool_status usp_slices_next(usp_slices *slices, int timeout_ms, void **slice,
                               unspool_error *error);
void usp_slices_close(usp_slices *slices);

#endif
