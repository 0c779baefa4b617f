#include <stdlib.h>

#include "base/now.h"
#include "reader/cursor.h"
#include "reader/pull.h"

#define BATCH_EVENTS 1024
/* The longest that a wait may keep a cancellation from being seen. */
#define LONGEST_WAIT_MS 100

bool usp_batch_init(usp_batch *batch, size_t capacity)
{
    *batch = (usp_batch){.records = malloc(capacity * sizeof(const unspool_event *)),
                         .capacity = capacity};
    return batch->records != NULL;
}

static void empty(usp_batch *batch)
{
    *batch = (usp_batch){
        .records = batch->records, .capacity = batch->capacity, .attributed = batch->attributed};
}

static void drop_chunks(usp_batch *batch)
{
    usp_chunk_destroy_all(batch->ended);
    empty(batch);
}

void usp_batch_free(usp_batch *batch)
{
    drop_chunks(batch);
    free(batch->records);
    free(batch->attributed);
}

unspool_status usp_cursor_open(unspool_trace *trace, const unspool_selection *selection,
                               const usp_cursor_extras *extras, unspool_cursor **cursor,
                               unspool_error *error)
{
    *cursor = NULL;
    unspool_cursor *made = calloc(1, sizeof *made);
    if (!made)
        return usp_fail_memory(error);
    unspool_status status = usp_selector_init(&made->selector, trace, selection, extras, error);
    if (status >= 0 && trace->live && atomic_exchange(&trace->was_read, true))
        status = usp_fail(error, UNSPOOL_ERROR_USAGE, USP_NOWHERE,
                          "a live session or a pipe can be read only once");
    if (status >= 0)
        status = usp_batcher_open(&made->batcher, &made->selector, error);
    if (status >= 0 && !usp_batch_init(&made->batch, BATCH_EVENTS))
        status = usp_fail_memory(error);
    if (status < 0) {
        unspool_cursor_close(made);
        return status;
    }
    if (made->selector.selection.strict && trace->opening_faults) {
        made->error = trace->first_fault;
        made->ending = UNSPOOL_ERROR_DAMAGE;
    }
    *cursor = made;
    return UNSPOOL_OK;
}

unspool_status unspool_cursor_open(unspool_trace *trace, const unspool_selection *selection,
                                   unspool_cursor **cursor, unspool_error *error)
{
    return usp_cursor_open(trace, selection, NULL, cursor, error);
}

void unspool_cursor_close(unspool_cursor *cursor)
{
    if (!cursor)
        return;
    usp_batcher_close(&cursor->batcher);
    usp_batch_free(&cursor->batch);
    usp_selector_free(&cursor->selector);
    free(cursor);
}

static unspool_status ending(const unspool_cursor *cursor, unspool_error *error)
{
    if (cursor->ending < 0 && error)
        *error = cursor->error;
    return cursor->ending;
}

unspool_status unspool_cursor_seek(unspool_cursor *cursor, int64_t time, unspool_error *error)
{
    usp_selector *selector = &cursor->selector;
    const unspool_selection *selection = &selector->selection;
    if (selector->trace->live)
        return usp_fail(error, UNSPOOL_ERROR_USAGE, USP_NOWHERE,
                        "a live session or a pipe cannot seek");
    usp_batcher_close(&cursor->batcher);
    drop_chunks(&cursor->batch);
    selector->range.begin = selection->has_begin ? USP_MAX(time, selection->begin) : time;
    if (selection->has_begin || selection->has_end)
        selector->range.begin = USP_MAX(selector->range.begin, UNSPOOL_NO_TIME + 1);
    cursor->selected = cursor->bytes_done = 0;
    cursor->ending = usp_selector_rewind(selector, &cursor->error);
    if (cursor->ending == UNSPOOL_OK)
        cursor->ending = usp_batcher_open(&cursor->batcher, selector, &cursor->error);
    return ending(cursor, error);
}

/* Lets the live sources take in what has arrived. Gives whether any may still add a feed. */
static bool poll_sources(unspool_cursor *cursor, int timeout_ms)
{
    const unspool_trace *trace = cursor->selector.trace;
    size_t count = usp_list_count(&trace->polled);
    bool growing = false;
    for (size_t i = 0; i < count && !cursor->poll_failed; i++) {
        unspool_source *source = usp_list_at(&trace->polled, i);
        unspool_status status =
            source->ops->poll(source, timeout_ms, &cursor->selector.listener, &cursor->error);
        cursor->poll_failed = status < 0;
        growing |= status != UNSPOOL_END;
        timeout_ms = 0;
    }
    return growing && !cursor->poll_failed;
}

static unspool_status fill_live(unspool_cursor *cursor, int timeout_ms, usp_batch *batch)
{
    const unspool_trace *trace = cursor->selector.trace;
    int64_t deadline = timeout_ms < 0 ? INT64_MAX : usp_now_ms() + timeout_ms;
    /* Only the first source waits, so with several the others must be looked at more often. */
    int longest = usp_list_count(&trace->polled) > 1 ? LONGEST_WAIT_MS / 10 : LONGEST_WAIT_MS;
    for (int wait = 0;;) {
        bool growing = poll_sources(cursor, wait);
        USP_TRY(usp_selector_bind(&cursor->selector, &cursor->error));
        USP_TRY(usp_batcher_update(&cursor->batcher, &cursor->error));
        unspool_status status = usp_batcher_fill(&cursor->batcher, batch, &cursor->error);
        if (status <= UNSPOOL_OK || batch->view.count || batch->ended)
            return status < 0 ? status : UNSPOOL_OK;
        if (cursor->poll_failed)
            return cursor->error.code;
        if (status == UNSPOOL_END && !growing)
            return UNSPOOL_END;
        int64_t left = deadline - usp_now_ms();
        if (left <= 0 || atomic_load(&cursor->selector.trace->cancelled))
            return UNSPOOL_AGAIN;
        wait = (int)USP_MIN(left, longest);
    }
}

/* Leaves the records that are selected, now that their threads can be known. */
static unspool_status attribute(unspool_cursor *cursor, usp_batch *batch)
{
    size_t count = batch->view.count;
    batch->view.count = 0;
    if (!batch->attributed &&
        !(batch->attributed = malloc(batch->capacity * sizeof *batch->attributed)))
        return usp_fail_memory(&cursor->error);
    for (size_t i = 0; i < count; i++) {
        usp_attributed_event *record = &batch->attributed[batch->view.count];
        *record = (usp_attributed_event){.event = *batch->records[i]};
        unspool_status status = usp_selector_attribute(&cursor->selector, record, &cursor->error);
        USP_TRY(status);
        if (status == UNSPOOL_OK)
            batch->records[batch->view.count++] = &record->event;
    }
    return UNSPOOL_OK;
}

static void apply_limit(unspool_cursor *cursor, usp_batch *batch)
{
    const usp_selector *selector = &cursor->selector;
    for (size_t i = 0; i < batch->view.count; i++) {
        const unspool_event *record = batch->records[i];
        cursor->selected += selector->has_state ? usp_selector_selects(selector, record)
                                                : usp_record_is_event(record);
        if (cursor->selected == selector->selection.limit) {
            batch->view.count = i + 1;
            cursor->ending = UNSPOOL_END;
            return;
        }
    }
}

static void take_notice(unspool_cursor *cursor, usp_batch *batch)
{
    const unspool_notice *notice = usp_record_notice(batch->records[batch->view.count - 1]);
    if (!notice)
        return;
    bool is_fatal = notice->kind == UNSPOOL_NOTICE_FAULT && cursor->selector.selection.strict;
    if (is_fatal)
        cursor->ending =
            usp_fail(&cursor->error, UNSPOOL_ERROR_DAMAGE,
                     USP_AT_OFFSET(notice->file, notice->offset), "%s", notice->message);
    else
        batch->notice = notice;
    batch->view.count -= is_fatal || !cursor->selector.extras.marks;
}

unspool_status usp_cursor_pull(unspool_cursor *cursor, int timeout_ms, usp_batch *batch,
                               unspool_error *error)
{
    unspool_trace *trace = cursor->selector.trace;
    USP_TRY(usp_lookup_status(trace, error));
    unspool_status status = UNSPOOL_AGAIN;
    if (cursor->ending == UNSPOOL_OK && !atomic_load(&trace->cancelled))
        status = trace->live ? fill_live(cursor, timeout_ms, batch)
                             : usp_batcher_fill(&cursor->batcher, batch, &cursor->error);
    if (status == UNSPOOL_AGAIN && !batch->view.count && !batch->ended) {
        if (cursor->ending == UNSPOOL_OK && atomic_load(&trace->cancelled))
            cursor->ending = UNSPOOL_CANCELLED;
        if (cursor->ending == UNSPOOL_CANCELLED)
            usp_selector_warn(&cursor->selector);
        return cursor->ending == UNSPOOL_OK ? UNSPOOL_AGAIN : ending(cursor, error);
    }
    cursor->ending = status == UNSPOOL_AGAIN ? UNSPOOL_OK : status;
    if (cursor->selector.finder && (status = attribute(cursor, batch)) < 0)
        cursor->ending = status;
    if (cursor->selector.selection.limit)
        apply_limit(cursor, batch);
    if (batch->view.count)
        take_notice(cursor, batch);
    batch->is_last = cursor->ending == UNSPOOL_END;
    return UNSPOOL_OK;
}

static void give_notice(const unspool_selection *selection, const unspool_notice *notice)
{
    const usp_repeated_notice *all = usp_repeats_of(notice);
    selection->on_notice(selection->context, notice);
    unspool_notice again = *notice;
    for (size_t i = 0; i < all->repeats; i++) {
        again.offset = all->offsets[i];
        selection->on_notice(selection->context, &again);
    }
}

void usp_cursor_release(unspool_cursor *cursor, usp_batch *batch)
{
    const unspool_selection *selection = &cursor->selector.selection;
    usp_batcher *batcher = &cursor->batcher;
    if (batch->notice && selection->on_notice)
        give_notice(selection, batch->notice);
    for (const usp_chunk *chunk = batch->ended; chunk; chunk = chunk->next)
        cursor->bytes_done += chunk->input_bytes;
    if (batch->ended && selection->on_progress) {
        uint64_t total = batcher->total_unknown ? 0 : batcher->total_bytes;
        uint64_t done = total ? USP_MIN(cursor->bytes_done, total) : cursor->bytes_done;
        if (!selection->on_progress(selection->context, done, total) && !cursor->ending)
            cursor->ending = UNSPOOL_CANCELLED;
    }
    if (batch->is_last) {
        usp_selector_warn(&cursor->selector);
        usp_selector_check_threads(&cursor->selector);
    }
    usp_prefetcher_recycle(&batcher->prefetcher, batch->ended);
    empty(batch);
}

unspool_status unspool_cursor_next(unspool_cursor *cursor, int timeout_ms,
                                   const unspool_batch **batch, unspool_error *error)
{
    *batch = &cursor->batch.view;
    /* Empty batches, as from a filter on a busy session, must not use up the timeout anew. */
    int64_t deadline = timeout_ms > 0 ? usp_now_ms() + timeout_ms : 0;
    for (;;) {
        usp_cursor_release(cursor, &cursor->batch);
        unspool_status status = usp_cursor_pull(cursor, timeout_ms, &cursor->batch, error);
        if (status != UNSPOOL_OK || cursor->batch.view.count)
            return status;
        if (timeout_ms > 0)
            timeout_ms = (int)USP_MAX(deadline - usp_now_ms(), 0);
    }
}

bool usp_cursor_selects(const unspool_cursor *cursor, const unspool_event *event)
{
    return usp_selector_selects(&cursor->selector, event);
}

usp_time_range usp_cursor_intersection(const unspool_cursor *cursor, const unspool_source *source)
{
    return usp_selector_intersection(&cursor->selector, source);
}

bool usp_cursor_finds_threads(const unspool_cursor *cursor)
{
    return cursor->selector.finder;
}

bool usp_cursor_is_plain(const unspool_cursor *cursor)
{
    return !cursor->batcher.bundling || usp_bundling_is_plain(cursor->batcher.bundling);
}

const unspool_selection *usp_cursor_selection(const unspool_cursor *cursor)
{
    return &cursor->selector.selection;
}
