/* Cuts a strand into jobs. */
#include <stdlib.h>

#include "formats/perf/pack.h"

/* A job takes small blocks until it has this many bytes. */
#define JOB_BYTES ((size_t)64 << 10)

typedef struct strand_iterator {
    usp_iterator iterator;
    const perf_block *next, *end;
} strand_iterator;

typedef struct strand_job {
    usp_job job;
    perf_loaded loaded;
    const perf_block *end;
} strand_job;

static unspool_status open_strand(const usp_feed *feed, const usp_request *request,
                                  usp_iterator **iterator, unspool_error *error)
{
    const perf_strand *strand = USP_CONTAINER(feed, perf_strand, feed);
    const perf_source *source = USP_CONTAINER(feed->source, perf_source, source);
    strand_iterator *made = malloc(sizeof *made);
    if (!made)
        return usp_fail_memory(error);
    *made = (strand_iterator){.next = strand->blocks, .end = strand->blocks + strand->count};
    while (made->next < made->end && perf_time(source, made->next->last) < request->begin)
        made->next++;
    while (made->next < made->end && perf_time(source, made->end[-1].first) > request->end)
        made->end--;
    *iterator = &made->iterator;
    return UNSPOOL_OK;
}

static unspool_status next_job(usp_iterator *iterator, usp_job **job, unspool_error *error)
{
    strand_iterator *strand = USP_CONTAINER(iterator, strand_iterator, iterator);
    if (strand->next == strand->end)
        return UNSPOOL_END;
    strand_job *made = calloc(1, sizeof *made);
    if (!made)
        return usp_fail_memory(error);
    made->loaded.source = USP_CONTAINER(iterator->feed->source, perf_source, source);
    made->loaded.block = strand->next;
    for (size_t size = 0; size < JOB_BYTES && strand->next < strand->end;)
        size += strand->next++->size;
    made->end = strand->next;
    *job = &made->job;
    return UNSPOOL_OK;
}

static unspool_status fill_chunk(usp_job *base, usp_fill *fill)
{
    strand_job *job = USP_CONTAINER(base, strand_job, job);
    return perf_pack_blocks(&job->loaded, job->end, fill);
}

static void close_job(usp_job *base)
{
    strand_job *job = USP_CONTAINER(base, strand_job, job);
    perf_unload_block(&job->loaded);
    free(job);
}

static void close_strand(usp_iterator *iterator)
{
    free(USP_CONTAINER(iterator, strand_iterator, iterator));
}

const usp_feed_ops perf_strand_ops = {.open = open_strand,
                                      .next_job = next_job,
                                      .fill = fill_chunk,
                                      .close_job = close_job,
                                      .close = close_strand};
