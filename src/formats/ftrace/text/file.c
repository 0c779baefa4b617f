/* ftrace's text in a file. */
#include <stdlib.h>

#include "formats/ftrace/text/text.h"
#include "io/file.h"

#define SPAN_BYTES (2 * FT_MAX_LINE_BYTES)

typedef struct text_iterator {
    usp_iterator iterator;
    size_t next;
    int64_t begin, end;
} text_iterator;

typedef struct text_job {
    usp_job job;
    const ft_text_span *span;
} text_job;

static ft_text *text_of(const usp_feed *feed)
{
    return USP_CONTAINER(feed, ft_text, feed);
}

static unspool_status open_iterator(const usp_feed *feed, const usp_request *request,
                                    usp_iterator **iterator, unspool_error *error)
{
    (void)feed;
    text_iterator *made = malloc(sizeof *made);
    if (!made)
        return usp_fail_memory(error);
    *made = (text_iterator){.begin = request->begin, .end = request->end};
    *iterator = &made->iterator;
    return UNSPOOL_OK;
}

static void close_iterator(usp_iterator *base)
{
    free(USP_CONTAINER(base, text_iterator, iterator));
}

/* A gap that begins in a span may reach into the range, so those spans are read too. */
static bool is_needed(const ft_text *text, const text_iterator *iterator, const ft_text_span *span)
{
    if (!text->is_timed || span->least > span->greatest)
        return true;
    return usp_clock_time(text->clock, span->least) <= iterator->end &&
           (span->begins_gap || usp_clock_time(text->clock, span->greatest) >= iterator->begin);
}

static unspool_status next_job(usp_iterator *base, usp_job **job, unspool_error *error)
{
    text_iterator *iterator = USP_CONTAINER(base, text_iterator, iterator);
    const ft_text *text = text_of(base->feed);
    while (iterator->next < text->spans.count) {
        const ft_text_span *span = &text->spans.items[iterator->next++];
        if (!is_needed(text, iterator, span))
            continue;
        text_job *made = malloc(sizeof *made);
        if (!made)
            return usp_fail_memory(error);
        *made = (text_job){.span = span};
        *job = &made->job;
        return UNSPOOL_OK;
    }
    return UNSPOOL_END;
}

static void close_job(usp_job *base)
{
    free(USP_CONTAINER(base, text_job, job));
}

static unspool_status fill_chunk(usp_job *job, usp_fill *fill)
{
    const ft_text_span *span = USP_CONTAINER(job, text_job, job)->span;
    ft_text *text = text_of(job->iterator->feed);
    const char *path = text->base.source.info.path;
    ft_decoding decoding = {
        .text = text, .chunk = fill->chunk, .place = span->start, .error = fill->error};
    char *bytes = malloc(span->size + 1);
    size_t got = 0;
    unspool_status status = bytes ? usp_file_read(text->base.descriptor, path, span->start.offset,
                                                  bytes, span->size, &got, fill->error)
                                  : usp_fail_memory(fill->error);
    if (status >= 0 && got < span->size)
        status =
            usp_fail(fill->error, UNSPOOL_ERROR_IO, USP_AT_OFFSET(path, span->start.offset + got),
                     "the file has shrunk since it was opened");
    if (status >= 0)
        status = ft_decode(&decoding, bytes, got);
    free(bytes);
    return status < 0 ? status : UNSPOOL_END;
}

static unspool_status survey(ft_text *text, char *bytes, unspool_error *error)
{
    ft_decoding decoding = {.text = text, .learns = true, .error = error};
    while (!decoding.is_last) {
        ft_text_span span = {.start = decoding.place};
        size_t wish = USP_MIN(SPAN_BYTES, text->size - span.start.offset), got;
        USP_TRY(usp_file_read(text->base.descriptor, text->base.source.info.path, span.start.offset,
                              bytes, wish, &got, error));
        decoding.is_last = got < SPAN_BYTES;
        span.size = decoding.is_last ? got : ft_whole_events(bytes, got);
        USP_TRY(ft_decode(&decoding, bytes, span.size));
        span.least = decoding.least;
        span.greatest = decoding.greatest;
        if (!USP_PUSH(&text->spans, span))
            return usp_fail_memory(error);
    }
    return UNSPOOL_OK;
}

static int compare_losses(const void *left, const void *right)
{
    const ft_text_loss *a = left, *b = right;
    return a->after != b->after ? USP_COMPARE(a->after, b->after)
                                : USP_COMPARE(a->loss.offset, b->loss.offset);
}

static void place_losses(ft_text *text)
{
    usp_sort(text->losses.items, text->losses.count, sizeof(ft_text_loss), compare_losses);
    ft_text_span *span = text->spans.items;
    for (size_t i = 0; i < text->losses.count; i++) {
        while (span->start.offset + span->size < text->losses.items[i].after)
            span++;
        span->begins_gap = true;
    }
}

unspool_status ft_text_open_file(const usp_opening *opening, const char *path, int descriptor,
                                 uint64_t size)
{
    static const usp_source_ops source_ops = {.close = ft_text_close};
    static const usp_feed_ops feed_ops = {.open = open_iterator,
                                          .next_job = next_job,
                                          .fill = fill_chunk,
                                          .close_job = close_job,
                                          .close = close_iterator};
    ft_text *text;
    USP_TRY(ft_text_create(opening, path, descriptor, &source_ops, &text));
    text->size = size;
    char *bytes = malloc(SPAN_BYTES);
    unspool_status status =
        bytes ? survey(text, bytes, opening->error) : usp_fail_memory(opening->error);
    free(bytes);
    USP_TRY(status);
    place_losses(text);
    text->feed.ops = &feed_ops;
    text->feed.timed = text->is_timed;
    text->feed.bytes = size;
    return usp_trace_add_feed(&text->base.source, &text->feed, opening->error);
}
