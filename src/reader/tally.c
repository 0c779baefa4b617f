#include "reader/tally.h"

#include <stdlib.h>

#include "reader/cursor.h"
#include "reader/pull.h"

static const usp_stream_tally NOTHING = {.first = UNSPOOL_NO_TIME, .last = UNSPOOL_NO_TIME};

static void add_events(usp_stream_tally *tally, uint64_t events, int64_t first, int64_t last)
{
    tally->events += events;
    if (first != UNSPOOL_NO_TIME && (tally->first == UNSPOOL_NO_TIME || first < tally->first))
        tally->first = first;
    tally->last = USP_MAX(tally->last, last);
}

static void add_notice(usp_stream_tally *tally, const unspool_notice *notice)
{
    if (usp_is_overflow(notice))
        tally->overflows += 1 + usp_repeats_of(notice)->repeats;
    else if (notice->kind == UNSPOOL_NOTICE_LOST_EVENTS)
        tally->lost_events = usp_add_saturating(tally->lost_events, notice->count);
    else if (notice->kind == UNSPOOL_NOTICE_LOST_PACKETS)
        tally->lost_packets = usp_add_saturating(tally->lost_packets, notice->count);
    else if (notice->kind == UNSPOOL_NOTICE_FAULT)
        tally->faults++;
}

static bool keep_up(usp_tally *tally, const unspool_trace *trace)
{
    while (tally->streams.count < unspool_stream_count(trace))
        if (!USP_PUSH(&tally->streams, NOTHING))
            return false;
    return USP_RESIZE(&tally->classes, unspool_class_count(trace));
}

static void add_batch(usp_tally *tally, const unspool_cursor *cursor, const usp_batch *batch)
{
    for (size_t i = 0; i < batch->view.count; i++) {
        const unspool_event *event = batch->records[i];
        if (cursor->selector.has_state && !usp_cursor_selects(cursor, event))
            continue;
        tally->classes.items[event->class_index]++;
        add_events(&tally->streams.items[event->packet->stream->info.index], 1, event->time,
                   event->time);
    }
    for (const usp_chunk *chunk = batch->ended; chunk; chunk = chunk->next)
        if (chunk->counted.events)
            add_events(&tally->streams.items[chunk->counted.stream->info.index],
                       chunk->counted.events, chunk->counted.first, chunk->counted.last);
    if (batch->notice) {
        add_notice(&tally->total, batch->notice);
        if (batch->notice->stream)
            add_notice(&tally->streams.items[batch->notice->stream->info.index], batch->notice);
    }
}

static unspool_status add_all(usp_tally *tally, unspool_cursor *cursor, unspool_error *error)
{
    for (;;) {
        unspool_status status = usp_cursor_pull(cursor, -1, &cursor->batch, error);
        if (!keep_up(tally, cursor->selector.trace))
            return usp_fail_memory(error);
        if (status != UNSPOOL_OK)
            return status == UNSPOOL_END ? UNSPOOL_OK : status;
        add_batch(tally, cursor, &cursor->batch);
        usp_cursor_release(cursor, &cursor->batch);
    }
}

/* Where every event counts, the workers count on their own and make no records. */
static uint64_t **make_counts(usp_arena *arena, const unspool_cursor *cursor, size_t class_count)
{
    const usp_selector *selector = &cursor->selector;
    if (!usp_selector_keeps_all(selector) || selector->selection.limit || selector->has_state ||
        selector->trace->live)
        return NULL;
    size_t jobs = cursor->batcher.prefetcher.jobs;
    uint64_t **counts = USP_NEW_ARRAY(arena, uint64_t *, jobs);
    for (size_t i = 0; counts && i < jobs; i++)
        counts[i] = USP_NEW_ARRAY(arena, uint64_t, class_count + 16); /* a cache line apart */
    return arena->failed ? NULL : counts;
}

unspool_status usp_tally_events(unspool_trace *trace, const unspool_selection *selection,
                                usp_tally *tally, unspool_error *error)
{
    *tally = (usp_tally){.total = NOTHING};
    tally->total.faults = trace->opening_faults;
    unspool_selection own;
    USP_TRY(usp_copy_options(&own, sizeof own, selection, error));
    own.unordered |= !own.limit;
    unspool_cursor *cursor;
    USP_TRY(unspool_cursor_open(trace, &own, &cursor, error));

    usp_arena arena = {0};
    size_t jobs = cursor->batcher.prefetcher.jobs, class_count = unspool_class_count(trace);
    uint64_t **counts = make_counts(&arena, cursor, class_count);
    cursor->batcher.prefetcher.counts = counts;
    unspool_status status = add_all(tally, cursor, error);
    unspool_cursor_close(cursor);
    for (size_t job = 0; status >= 0 && counts && job < jobs; job++)
        for (size_t i = 0; i < class_count; i++)
            tally->classes.items[i] += counts[job][i];
    usp_arena_free(&arena);
    for (size_t i = 0; i < tally->streams.count; i++) {
        const usp_stream_tally *stream = &tally->streams.items[i];
        add_events(&tally->total, stream->events, stream->first, stream->last);
    }
    return status;
}

void usp_tally_free(usp_tally *tally)
{
    free(tally->classes.items);
    free(tally->streams.items);
}
