/* Cuts a track into jobs. */
#include <stdlib.h>

#include "formats/perf/pack.h"

/* A job takes small blocks until it has this many bytes. */
#define JOB_BYTES ((size_t)64 << 10)

typedef struct track_iterator {
    usp_iterator iterator;
    const perf_block *next, *end;
} track_iterator;

typedef struct track_job {
    usp_job job;
    perf_loaded loaded;
    const perf_block *end;
} track_job;

static unspool_status open_track(const usp_feed *feed, const usp_request *request,
                                 usp_iterator **iterator, unspool_error *error)
{
    const perf_track *track = USP_CONTAINER(feed, perf_track, feed);
    const perf_source *source = USP_CONTAINER(feed->source, perf_source, source);
    track_iterator *made = malloc(sizeof *made);
    if (!made)
        return usp_fail_memory(error);
    *made = (track_iterator){.next = track->blocks, .end = track->blocks + track->count};
    while (made->next < made->end && perf_time(source, made->next->last) < request->begin)
        made->next++;
    while (made->next < made->end && perf_time(source, made->end[-1].first) > request->end)
        made->end--;
    *iterator = &made->iterator;
    return UNSPOOL_OK;
}

static unspool_status next_job(usp_iterator *iterator, usp_job **job, unspool_error *error)
{
    track_iterator *track = USP_CONTAINER(iterator, track_iterator, iterator);
    if (track->next == track->end)
        return UNSPOOL_END;
    track_job *made = calloc(1, sizeof *made);
    if (!made)
        return usp_fail_memory(error);
    made->loaded.source = USP_CONTAINER(iterator->feed->source, perf_source, source);
    made->loaded.block = track->next;
    for (size_t size = 0; size < JOB_BYTES && track->next < track->end;)
        size += track->next++->size;
    made->end = track->next;
    *job = &made->job;
    return UNSPOOL_OK;
}

static unspool_status fill_chunk(usp_job *base, usp_fill *fill)
{
    track_job *job = USP_CONTAINER(base, track_job, job);
    return perf_pack_blocks(&job->loaded, job->end, fill);
}

static void close_job(usp_job *base)
{
    track_job *job = USP_CONTAINER(base, track_job, job);
    perf_unload_block(&job->loaded);
    free(job);
}

static void close_track(usp_iterator *iterator)
{
    free(USP_CONTAINER(iterator, track_iterator, iterator));
}

const usp_feed_ops perf_track_ops = {.open = open_track,
                                     .next_job = next_job,
                                     .fill = fill_chunk,
                                     .close_job = close_job,
                                     .close = close_track};
