/* ftrace's text as it arrives, as from trace_pipe. */
#include <errno.h>
#include <poll.h>
#include <stdlib.h>
#include <unistd.h>

#include "formats/ftrace/text/text.h"
#include "io/signatures.h"

#define MOST_PENDING_BYTES (2 * FT_MAX_LINE_BYTES)

typedef struct pipe_job {
    usp_job job;
    bool is_last;
    size_t size;
    char bytes[];
} pipe_job;

typedef struct pipe_iterator {
    usp_iterator iterator;
    bool is_done;
} pipe_iterator;

static unspool_status poll_pipe(unspool_source *source, int timeout_ms,
                                const usp_listener *listener, unspool_error *error)
{
    (void)listener;
    ft_text *text = USP_CONTAINER(source, ft_text, base.source);
    struct pollfd wait = {.fd = text->base.descriptor, .events = POLLIN};
    size_t room = MOST_PENDING_BYTES - text->pending.size;
    if (text->has_ended || !room || poll(&wait, 1, timeout_ms) <= 0)
        return UNSPOOL_END;
    char *end = usp_buffer_reserve(&text->pending, room);
    if (!end)
        return usp_fail_memory(error);
    ssize_t got = read(wait.fd, end, room);
    if (got < 0 && errno != EINTR && errno != EAGAIN)
        return usp_fail_system(error, errno, source->info.path, "read");
    text->pending.size += (size_t)USP_MAX(got, 0);
    text->has_ended = got == 0;
    return UNSPOOL_END;
}

static unspool_status open_iterator(const usp_feed *feed, const usp_request *request,
                                    usp_iterator **iterator, unspool_error *error)
{
    (void)feed;
    (void)request;
    pipe_iterator *made = calloc(1, sizeof *made);
    if (!made)
        return usp_fail_memory(error);
    *iterator = &made->iterator;
    return UNSPOOL_OK;
}

static void close_iterator(usp_iterator *base)
{
    free(USP_CONTAINER(base, pipe_iterator, iterator));
}

/* Waits for a whole line that is ftrace's, and refuses a pipe that brings something else. */
static unspool_status recognize(ft_text *text, size_t whole, unspool_error *error)
{
    const usp_buffer *head = &text->pending;
    const char *path = text->base.source.info.path;
    unspool_status status = whole ? ft_text_recognize(head->data, whole, path, error) : UNSPOOL_END;
    text->is_recognized = status == UNSPOOL_OK;
    if (status != UNSPOOL_END)
        return status;
    if (usp_has_tracing_signature(head->data, head->size))
        return usp_fail(error, UNSPOOL_ERROR_USAGE, USP_IN_FILE(path),
                        "a trace.dat cannot be read from a pipe; name the file");
    if (!text->has_ended && head->size < FT_HEAD_BYTES)
        return UNSPOOL_AGAIN;
    return usp_fail(error, UNSPOOL_ERROR_USAGE, USP_IN_FILE(path),
                    "this is not ftrace's text, and a raw CoreSight buffer needs --protocol: ptm, "
                    "etm3, etm4, ete, stm or itm");
}

static unspool_status next_job(usp_iterator *base, usp_job **job, unspool_error *error)
{
    pipe_iterator *iterator = USP_CONTAINER(base, pipe_iterator, iterator);
    ft_text *text = USP_CONTAINER(base->feed, ft_text, feed);
    usp_buffer *pending = &text->pending;
    if (iterator->is_done)
        return UNSPOOL_END;
    size_t size = pending->size;
    if (!text->has_ended && size)
        size = size == MOST_PENDING_BYTES || pending->data[size - 1] != '\n'
                   ? ft_whole_events(pending->data, size)
                   : size;
    unspool_status status = text->is_recognized ? UNSPOOL_OK : recognize(text, size, error);
    if (status != UNSPOOL_OK)
        return status;
    if (!size && !text->has_ended)
        return UNSPOOL_AGAIN;
    pipe_job *made = malloc(sizeof *made + size);
    if (!made)
        return usp_fail_memory(error);
    *made = (pipe_job){.is_last = text->has_ended, .size = size};
    memcpy(made->bytes, pending->data, size);
    pending->size -= size;
    memmove(pending->data, pending->data + size, pending->size);
    iterator->is_done = text->has_ended;
    *job = &made->job;
    return UNSPOOL_OK;
}

/* Any line may add a class, so all the work is left to the serial step. */
static unspool_status fill_nothing(usp_job *job, usp_fill *fill)
{
    (void)job;
    (void)fill;
    return UNSPOOL_END;
}

static unspool_status join(usp_job *base, usp_fill *fill)
{
    const pipe_job *job = USP_CONTAINER(base, pipe_job, job);
    ft_text *text = USP_CONTAINER(base->iterator->feed, ft_text, feed);
    ft_decoding decoding = {.text = text,
                            .learns = true,
                            .chunk = fill->chunk,
                            .place = text->place,
                            .is_last = job->is_last,
                            .error = fill->error};
    unspool_status status = ft_decode(&decoding, job->bytes, job->size);
    text->place = decoding.place;
    return status;
}

static void close_job(usp_job *base)
{
    free(USP_CONTAINER(base, pipe_job, job));
}

unspool_status ft_text_open_pipe(const usp_opening *opening, const char *path, int descriptor)
{
    static const usp_source_ops source_ops = {.close = ft_text_close, .poll = poll_pipe};
    static const usp_feed_ops feed_ops = {.open = open_iterator,
                                          .next_job = next_job,
                                          .fill = fill_nothing,
                                          .join = join,
                                          .close_job = close_job,
                                          .close = close_iterator};
    ft_text *text;
    USP_TRY(ft_text_create(opening, path, descriptor, &source_ops, &text));
    text->feed.ops = &feed_ops;
    return usp_trace_add_feed(&text->base.source, &text->feed, opening->error);
}
