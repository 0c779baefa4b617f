/* A transform turns a cursor's batches into results in parallel, and returns the results in order.
 * It suits anything that is made from each event on its own, such as text and columns. */
#ifndef USP_READER_TRANSFORM_H
#define USP_READER_TRANSFORM_H

#include "reader/cursor.h"

typedef struct usp_transform usp_transform;

/* A result is the consumer's own struct of `result_size` bytes. It starts zeroed and is used again
 * for later batches, so it can keep its buffers. */
typedef struct usp_transform_ops {
    size_t result_size;
    size_t batch_size; /* the most events in a batch; 0 suits text */
    /* Optional. On the cursor's thread and in order, before work(). */
    unspool_status (*prepare)(void *context, void *result, const unspool_batch *batch,
                              unspool_error *error);
    /* On any thread. The batch has one event or more. Gives false when out of memory. */
    bool (*work)(void *context, void *result, const unspool_batch *batch);
    /* Frees what a result holds, when the transform is closed. */
    void (*destroy)(void *context, void *result);
} usp_transform_ops;

/* After this, only the transform may pull the cursor. Close the transform before the cursor. */
unspool_status usp_transform_open(unspool_cursor *cursor, const usp_transform_ops *ops,
                                  void *context, usp_transform **transform, unspool_error *error);
/* Like unspool_cursor_next(). The result, and its batch, are valid until the next call. */
unspool_status usp_transform_next(usp_transform *transform, int timeout_ms, void **result,
                                  unspool_error *error);
void usp_transform_close(usp_transform *transform);

/* For a cursor with reels: tells that so many records stood for so many events, which is not 0, and
 * sizes the later batches by that. Gives for how many events a result may take memory. */
size_t usp_transform_weigh(usp_transform *transform, size_t records, size_t events);

#endif
