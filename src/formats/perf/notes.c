/* The feed of what the survey noted. It is the source's last, so a note comes after the events of
 * its time: a gap begins behind the last event before a loss. */
#include <stdlib.h>

#include "formats/perf/source.h"

#define NOTES_IN_JOB 64

typedef struct notes_iterator {
    usp_iterator iterator;
    size_t next;
    int64_t end;
} notes_iterator;

typedef struct notes_job {
    usp_job job;
    size_t first, end;
} notes_job;

static const perf_source *source_of(const usp_iterator *iterator)
{
    return USP_CONTAINER(iterator->feed, perf_source, notes_feed);
}

static unspool_status open_notes(const usp_feed *feed, const usp_request *request,
                                 usp_iterator **iterator, unspool_error *error)
{
    (void)feed;
    notes_iterator *made = calloc(1, sizeof *made);
    if (!made)
        return usp_fail_memory(error);
    made->end = request->end;
    *iterator = &made->iterator;
    return UNSPOOL_OK;
}

static unspool_status next_job(usp_iterator *iterator, usp_job **job, unspool_error *error)
{
    notes_iterator *notes = USP_CONTAINER(iterator, notes_iterator, iterator);
    const perf_source *source = source_of(iterator);
    size_t first = notes->next, end = USP_MIN(first + NOTES_IN_JOB, source->notes.count);
    while (notes->next < end &&
           perf_time(source, source->notes.items[notes->next].time) <= notes->end)
        notes->next++;
    if (notes->next == first)
        return UNSPOOL_END;
    notes_job *made = malloc(sizeof *made);
    if (!made)
        return usp_fail_memory(error);
    *made = (notes_job){.first = first, .end = notes->next};
    *job = &made->job;
    return UNSPOOL_OK;
}

static void add_note(const perf_source *source, const perf_note *note, usp_chunk *chunk)
{
    static const enum usp_mark marks[] = {[PERF_NOTE_LOSS] = USP_MARK_GAP,
                                          [PERF_NOTE_BEGIN] = USP_MARK_PACKET_BEGIN,
                                          [PERF_NOTE_RESUME] = USP_MARK_PACKET_BEGIN,
                                          [PERF_NOTE_END] = USP_MARK_PACKET_END};
    int64_t time = perf_time(source, note->time);
    if (note->kind == PERF_NOTE_FAULT) {
        usp_chunk_notice(chunk, UNSPOOL_NOTICE_FAULT, time, NULL, note->place, "%s", note->message);
        return;
    }
    const perf_stream *stream = note->stream;
    if (note->kind == PERF_NOTE_LOSS) {
        tp_loss loss = {&stream->stream, note->place, note->count, time,
                        perf_time(source, note->end)};
        tp_notify_loss(chunk, &loss, time);
    }
    const usp_packet *piece = tp_new_piece(chunk, &stream->stream, stream->head, time);
    if (piece)
        usp_chunk_mark(chunk, marks[note->kind], time, piece);
}

static unspool_status fill_notes(usp_job *job, usp_fill *fill)
{
    const notes_job *notes = USP_CONTAINER(job, notes_job, job);
    const perf_source *source = source_of(job->iterator);
    for (size_t i = notes->first; i < notes->end; i++)
        add_note(source, &source->notes.items[i], fill->chunk);
    return UNSPOOL_END;
}

static void close_job(usp_job *job)
{
    free(USP_CONTAINER(job, notes_job, job));
}

static void close_notes(usp_iterator *iterator)
{
    free(USP_CONTAINER(iterator, notes_iterator, iterator));
}

/* A stream begins before anything else of its time. */
static int compare_notes(const void *left, const void *right)
{
    const perf_note *a = left, *b = right;
    bool a_begins = a->kind == PERF_NOTE_BEGIN, b_begins = b->kind == PERF_NOTE_BEGIN;
    return a->time != b->time     ? USP_COMPARE(a->time, b->time)
           : a_begins != b_begins ? b_begins - a_begins
                                  : USP_COMPARE(a->order, b->order);
}

unspool_status perf_add_notes_feed(perf_source *source, unspool_error *error)
{
    static const usp_feed_ops ops = {.open = open_notes,
                                     .next_job = next_job,
                                     .fill = fill_notes,
                                     .close_job = close_job,
                                     .close = close_notes};
    usp_sort(source->notes.items, source->notes.count, sizeof(perf_note), compare_notes);
    source->notes_feed = (usp_feed){.ops = &ops, .timed = source->is_timed, .start = INT64_MIN + 1};
    return usp_trace_add_feed(&source->source, &source->notes_feed, error);
}
