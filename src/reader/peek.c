#include "reader/peek.h"

#include "model/feed.h"

#define WINDOW_BYTES (16 << 10)
#define WINDOW_RECORDS 512

/* Gives UNSPOOL_END if no further job is wanted. */
static unspool_status peek_job(usp_job *job, usp_peek_fn *visit, void *context,
                               unspool_error *error)
{
    const usp_feed *feed = job->iterator->feed;
    unspool_trace *trace = feed->source->trace;
    for (;;) {
        usp_chunk *chunk = usp_chunk_create(WINDOW_BYTES, WINDOW_RECORDS);
        if (!chunk)
            return usp_fail_memory(error);
        usp_fill fill = {.chunk = chunk, .wanted = usp_list_items(&trace->classes), .error = error};
        unspool_status status = feed->ops->fill(job, &fill);
        if (chunk->arena.failed)
            status = usp_fail_memory(error);
        bool wants_more = status >= 0 && !atomic_load(&trace->cancelled);
        for (size_t i = 0; wants_more && i < chunk->count; i++)
            if (usp_record_is_event(&chunk->records[i]))
                wants_more = visit(context, &chunk->records[i]);
        usp_chunk_destroy(chunk);
        USP_TRY(status);
        if (!wants_more || status == UNSPOOL_END)
            return wants_more ? UNSPOOL_OK : UNSPOOL_END;
    }
}

unspool_status usp_peek(const unspool_stream *stream, uint64_t first_part, uint64_t part_count,
                        usp_peek_fn *visit, void *context, unspool_error *error)
{
    const usp_feed *feed = stream->feed;
    usp_request request = {.begin = INT64_MIN,
                           .end = INT64_MAX,
                           .first_part = first_part,
                           .part_count = part_count,
                           .byte_capacity = WINDOW_BYTES,
                           .jobs = 1};
    unspool_error unread;
    error = error ? error : &unread;
    usp_iterator *iterator;
    USP_TRY(feed->ops->open(feed, &request, &iterator, error));
    iterator->feed = feed;
    unspool_status status = UNSPOOL_OK;
    usp_job *job;
    while (status == UNSPOOL_OK &&
           (status = feed->ops->next_job(iterator, &job, error)) == UNSPOOL_OK) {
        job->iterator = iterator;
        status = peek_job(job, visit, context, error);
        feed->ops->close_job(job);
    }
    feed->ops->close(iterator);
    return status < 0 ? status : UNSPOOL_OK;
}
