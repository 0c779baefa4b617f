#include "formats/perf/block.h"

#include <stdlib.h>

#include "io/file.h"

static int compare_entries(const void *left, const void *right)
{
    const perf_sort_entry *a = left, *b = right;
    return a->time != b->time ? USP_COMPARE(a->time, b->time) : USP_COMPARE(a->at, b->at);
}

static bool sort_block(perf_loaded *loaded)
{
    perf_record record = {0};
    perf_sample sample;
    for (size_t at = 0; perf_record_in_block(loaded, at, &record);
         at += PERF_HEADER_SIZE + record.size)
        if (perf_read_event(&loaded->source->file, &record, &sample) &&
            !USP_PUSH(&loaded->order, (perf_sort_entry){sample.stamp.time, (uint32_t)at}))
            return false;
    usp_sort(loaded->order.items, loaded->order.count, sizeof(perf_sort_entry), compare_entries);
    return true;
}

usp_place perf_place_in_block(const perf_loaded *loaded, size_t at)
{
    const perf_store *store = &loaded->source->stores.items[loaded->block->store];
    return store->is_unpacked ? USP_IN_FILE(store->path)
                              : USP_AT_OFFSET(store->path, loaded->block->offset + at);
}

unspool_status perf_load_block(perf_loaded *loaded, usp_fill *fill)
{
    const perf_block *block = loaded->block;
    const perf_store *store = &loaded->source->stores.items[block->store];
    loaded->bytes = malloc(block->size + TP_SLACK);
    if (!loaded->bytes)
        return usp_fail_memory(fill->error);
    USP_TRY(usp_file_read(store->descriptor, store->path, block->offset, loaded->bytes, block->size,
                          &loaded->size, fill->error));
    if (loaded->size < block->size)
        usp_chunk_notice(fill->chunk, UNSPOOL_NOTICE_FAULT, perf_time(loaded->source, block->first),
                         NULL, perf_place_in_block(loaded, loaded->size),
                         "the file has become shorter since it was opened");
    fill->chunk->input_bytes += block->size;
    loaded->next = loaded->order.count = 0;
    loaded->number = block->first;
    return block->is_sorted || sort_block(loaded) ? UNSPOOL_OK : usp_fail_memory(fill->error);
}

void perf_unload_block(perf_loaded *loaded)
{
    free(loaded->bytes);
    free(loaded->order.items);
    *loaded = (perf_loaded){loaded->source, loaded->block};
}
