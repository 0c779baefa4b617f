#include "io/sorter.h"

#include <errno.h>
#include <stdlib.h>
#include <unistd.h>

#include "io/file.h"

/* A sorted stretch of the file, and the window through which it is read. */
typedef struct usp_sorted_run {
    uint64_t offset, end;
    char *window, *next, *window_end;
} usp_sorted_run;

static unspool_status write_run(usp_sorter *sorter, unspool_error *error)
{
    if (!sorter->folder)
        USP_TRY(usp_temporary_open(&sorter->file, error));
    sorter->folder = usp_temporary_folder();
    size_t size = sorter->count * sorter->item_size;
    usp_sorted_run run = {.offset = sorter->file_size, .end = sorter->file_size + size};
    if (!USP_PUSH(&sorter->runs, run))
        return usp_fail_memory(error);
    usp_sort(sorter->items, sorter->count, sorter->item_size, sorter->compare);
    USP_TRY(usp_temporary_write(sorter->file, sorter->items, size, error));
    sorter->file_size += size;
    sorter->count = 0;
    return UNSPOOL_OK;
}

unspool_status usp_sorter_add(usp_sorter *sorter, const void *item, unspool_error *error)
{
    if (!sorter->items && !(sorter->items = malloc(sorter->capacity * sorter->item_size)))
        return usp_fail_memory(error);
    if (sorter->count == sorter->capacity)
        USP_TRY(write_run(sorter, error));
    memcpy(sorter->items + sorter->count++ * sorter->item_size, item, sorter->item_size);
    return UNSPOOL_OK;
}

static unspool_status refill(const usp_sorter *sorter, usp_sorted_run *run, size_t window_size,
                             unspool_error *error)
{
    size_t size = (size_t)USP_MIN(window_size, run->end - run->offset), got;
    USP_TRY(
        usp_file_read(sorter->file, sorter->folder, run->offset, run->window, size, &got, error));
    if (got < size)
        return usp_fail_system(error, EIO, sorter->folder, "read a temporary file");
    run->offset += size;
    run->next = run->window;
    run->window_end = run->window + size;
    return UNSPOOL_OK;
}

/* The runs are a heap, with the least next item first. */
static void sift_down(const usp_sorter *sorter, size_t at)
{
    usp_sorted_run *runs = sorter->runs.items;
    for (size_t child; (child = 2 * at + 1) < sorter->runs.count; at = child) {
        if (child + 1 < sorter->runs.count &&
            sorter->compare(runs[child + 1].next, runs[child].next) < 0)
            child++;
        if (sorter->compare(runs[at].next, runs[child].next) <= 0)
            return;
        usp_sorted_run parent = runs[at];
        runs[at] = runs[child];
        runs[child] = parent;
    }
}

static unspool_status merge_runs(usp_sorter *sorter, usp_sorted_fn *take, void *context,
                                 unspool_error *error)
{
    usp_sorted_run *runs = sorter->runs.items;
    size_t window_size = USP_MAX(sorter->capacity / sorter->runs.count, 1) * sorter->item_size;
    free(sorter->items);
    sorter->items = malloc(window_size * sorter->runs.count);
    if (!sorter->items)
        return usp_fail_memory(error);
    for (size_t i = sorter->runs.count; i--;) {
        runs[i].window = sorter->items + i * window_size;
        USP_TRY(refill(sorter, &runs[i], window_size, error));
        sift_down(sorter, i);
    }
    while (sorter->runs.count) {
        unspool_status status = take(context, runs->next);
        if (status != UNSPOOL_OK)
            return status;
        runs->next += sorter->item_size;
        if (runs->next == runs->window_end && runs->offset == runs->end)
            *runs = runs[--sorter->runs.count];
        else if (runs->next == runs->window_end)
            USP_TRY(refill(sorter, runs, window_size, error));
        sift_down(sorter, 0);
    }
    return UNSPOOL_OK;
}

unspool_status usp_sorter_drain(usp_sorter *sorter, usp_sorted_fn *take, void *context,
                                unspool_error *error)
{
    if (sorter->runs.count) {
        USP_TRY(write_run(sorter, error));
        return merge_runs(sorter, take, context, error);
    }
    usp_sort(sorter->items, sorter->count, sorter->item_size, sorter->compare);
    unspool_status status = UNSPOOL_OK;
    for (size_t i = 0; status == UNSPOOL_OK && i < sorter->count; i++)
        status = take(context, sorter->items + i * sorter->item_size);
    return status;
}

void usp_sorter_free(usp_sorter *sorter)
{
    if (sorter->folder)
        close(sorter->file);
    free(sorter->items);
    free(sorter->runs.items);
}
