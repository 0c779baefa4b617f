/* Sorts items of one size in bounded memory. What does not fit goes to a temporary file. */
#ifndef USP_IO_SORTER_H
#define USP_IO_SORTER_H

#include "base/buffer.h"
#include "base/error.h"

/* Set the first three members, and zero the rest. */
typedef struct usp_sorter {
    size_t item_size;
    size_t capacity; /* how many items it holds in memory */
    int (*compare)(const void *, const void *);

    char *items;
    size_t count;
    const char *folder; /* of `file`; NULL until that is open */
    int file;
    uint64_t file_size;
    USP_VECTOR(struct usp_sorted_run) runs;
} usp_sorter;

/* `item` is valid during the call. Any status but UNSPOOL_OK ends the sorting. */
typedef unspool_status usp_sorted_fn(void *context, const void *item);

unspool_status usp_sorter_add(usp_sorter *sorter, const void *item, unspool_error *error);
/* Hands over all the items in order. Call it once. */
unspool_status usp_sorter_drain(usp_sorter *sorter, usp_sorted_fn *take, void *context,
                                unspool_error *error);
void usp_sorter_free(usp_sorter *sorter);

#endif
