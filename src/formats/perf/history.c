#include "formats/perf/history.h"

#include <stdlib.h>

bool perf_history_add(perf_history *history, perf_change change)
{
    if (change.name) {
        size_t size = strlen(change.name);
        char *kept = usp_name_map_get(&history->texts, change.name, size);
        if (!kept && (!(kept = usp_arena_string(&history->arena, change.name)) ||
                      !usp_name_map_put(&history->texts, kept, size, kept)))
            return false;
        change.name = kept;
    }
    if (change.build_id)
        change.build_id = usp_arena_copy(&history->arena, change.build_id, sizeof(usp_build_id));
    change.order = history->changes.count;
    return !history->arena.failed && USP_PUSH(&history->changes, change);
}

static int compare_changes(const void *left, const void *right)
{
    const perf_change *a = left, *b = right;
    return a->time != b->time ? USP_COMPARE(a->time, b->time) : USP_COMPARE(a->order, b->order);
}

/* While they are sorted, `end` holds the order of the changes. */
static int compare_namings(const void *left, const void *right)
{
    const perf_naming *a = left, *b = right;
    return a->thread != b->thread ? USP_COMPARE(a->thread, b->thread) : USP_COMPARE(a->end, b->end);
}

/* `latest` has each thread's name so far. A new thread takes its parent's. */
static bool add_naming(perf_history *history, const perf_change *change, usp_map *latest)
{
    const char *name = change->name ? change->name : usp_map_get(latest, change->parent_thread);
    name = name ? name : "";
    perf_naming naming = {change->time, history->namings.count, change->thread, change->process,
                          ""};
    memcpy(naming.name, name, strnlen(name, TP_COMM_BYTES - 1));
    return usp_map_put(latest, change->thread, (void *)name) && USP_PUSH(&history->namings, naming);
}

bool perf_history_finish(perf_history *history, const perf_file *file)
{
    static const char kernel[] = "[kernel.kallsyms]";
    history->kernel_build_id = usp_name_map_get(&file->build_ids, kernel, strlen(kernel));
    history->hostname = file->hostname;
    history->release = file->release;
    usp_sort(history->changes.items, history->changes.count, sizeof(perf_change), compare_changes);
    usp_map latest = {0};
    bool added = true;
    for (size_t i = 0; added && i < history->changes.count; i++) {
        perf_change *change = &history->changes.items[i];
        if (change->kind != PERF_MAPPED && change->kind != PERF_KERNEL_MAPPED)
            added = add_naming(history, change, &latest);
        else if (!change->build_id)
            change->build_id =
                usp_name_map_get(&file->build_ids, change->name, strlen(change->name));
        else if (strncmp(change->name, kernel, strlen(kernel)) == 0)
            history->kernel_build_id = change->build_id;
    }
    usp_map_free(&latest);
    perf_naming *namings = history->namings.items;
    size_t count = history->namings.count;
    usp_sort(namings, count, sizeof *namings, compare_namings);
    for (size_t i = 0; i < count; i++)
        namings[i].end = i + 1 < count && namings[i + 1].thread == namings[i].thread
                             ? namings[i + 1].begin
                             : UINT64_MAX;
    return added;
}

void perf_history_free(perf_history *history)
{
    free(history->changes.items);
    free(history->namings.items);
    usp_name_map_free(&history->texts);
    usp_arena_free(&history->arena);
}

perf_naming perf_naming_at(const perf_history *history, uint32_t thread, uint64_t time)
{
    const perf_naming *namings = history->namings.items;
    size_t low = 0, high = history->namings.count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        const perf_naming *tried = &namings[middle];
        if (tried->thread < thread || (tried->thread == thread && tried->end <= time))
            low = middle + 1;
        else
            high = middle;
    }
    bool is_known = low < history->namings.count && namings[low].thread == thread;
    if (is_known && namings[low].begin <= time)
        return namings[low];
    return (perf_naming){0, is_known ? namings[low].begin : UINT64_MAX, thread, PERF_NONE, ""};
}
