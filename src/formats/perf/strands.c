/* Chains the blocks into strands, in each of which time never goes back. */
#include <stdlib.h>

#include "formats/perf/source.h"

static int compare_times(const void *left, const void *right)
{
    const perf_block *a = left, *b = right;
    return a->first != b->first   ? USP_COMPARE(a->first, b->first)
           : a->store != b->store ? USP_COMPARE(a->store, b->store)
                                  : USP_COMPARE(a->offset, b->offset);
}

static int compare_strands(const void *left, const void *right)
{
    const perf_block *a = left, *b = right;
    return a->strand != b->strand ? USP_COMPARE(a->strand, b->strand) : compare_times(a, b);
}

typedef struct strand_end {
    uint64_t time;
    uint32_t cpu;
} strand_end;

/* A block follows one of its own CPU if it can, so that events of one time keep their order.
 * Gives `count` if no strand is free. */
static size_t choose_strand(const strand_end *ends, size_t count, const perf_block *block)
{
    size_t chosen = count;
    for (size_t i = 0; i < count; i++) {
        if (ends[i].time > block->first)
            continue;
        bool is_own = ends[i].cpu == block->cpu;
        if (chosen == count ||
            (is_own && (ends[chosen].cpu != block->cpu || ends[i].time > ends[chosen].time)))
            chosen = i;
    }
    return chosen;
}

static unspool_status assign_strands(perf_source *source, unspool_error *error)
{
    strand_end *ends = calloc(PERF_MAX_STRANDS, sizeof *ends);
    if (!ends)
        return usp_fail_memory(error);
    usp_sort(source->blocks.items, source->blocks.count, sizeof(perf_block), compare_times);
    size_t count = 0, strand = 0;
    for (size_t i = 0; i < source->blocks.count; i++) {
        perf_block *block = &source->blocks.items[i];
        strand = choose_strand(ends, count, block);
        if (strand == PERF_MAX_STRANDS)
            break;
        count += strand == count;
        ends[strand] = (strand_end){block->last, block->cpu};
        block->strand = (uint16_t)strand;
    }
    free(ends);
    if (strand == PERF_MAX_STRANDS)
        return usp_fail(error, UNSPOOL_ERROR_LIMIT, USP_IN_FILE(source->source.info.path),
                        "more runs of records overlap in time than the limit of %d",
                        PERF_MAX_STRANDS);
    usp_sort(source->blocks.items, source->blocks.count, sizeof(perf_block), compare_strands);
    return UNSPOOL_OK;
}

unspool_status perf_add_strands(perf_source *source, unspool_error *error)
{
    USP_TRY(assign_strands(source, error));
    perf_strand *strand = NULL;
    for (size_t i = 0; i < source->blocks.count; i++) {
        const perf_block *block = &source->blocks.items[i];
        if (!strand || block->strand != strand->blocks->strand) {
            strand = USP_NEW(&source->arena, perf_strand);
            if (!strand)
                return usp_fail_memory(error);
            /* The clock may yet be moved, so no start is promised. */
            *strand = (perf_strand){.feed = {.ops = &perf_strand_ops,
                                             .timed = source->is_timed,
                                             .start = INT64_MIN + 1},
                                    .blocks = block};
            USP_TRY(usp_trace_add_feed(&source->source, &strand->feed, error));
        }
        strand->count++;
        strand->feed.bytes += block->size;
    }
    return UNSPOOL_OK;
}
