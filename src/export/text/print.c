/* Printing: pages are written in parallel after the merge, and handed over in order. */
#include <stdlib.h>
#include <time.h>

#include "export/text/debug_info.h"
#include "export/text/page.h"
#include "reader/transform.h"

typedef struct printer {
    usp_press press;
    unspool_cursor *cursor;
    usp_transform *transform;
    bool has_reels;
    usp_annotator *annotator;
    bool has_state;
    usp_stamp_history history;
    size_t streams_seen;
    bool has_clock, may_be_negative;
} printer;

typedef struct result {
    usp_page page;
    bool has_first_negative; /* of all the times that are shown */
    /* Only if the batches hold state events, which are not printed. */
    USP_VECTOR(const unspool_event *) shown;
    USP_VECTOR(const usp_annotation *) annotations;
} result;

static unspool_status pick_shown(printer *job, result *part, const unspool_batch *batch,
                                 unspool_error *error)
{
    part->shown.count = part->annotations.count = 0;
    for (size_t i = 0; i < batch->count; i++) {
        const unspool_event *event = batch->events[i];
        const usp_annotation *annotation = NULL;
        if (job->annotator)
            USP_TRY(job->annotator->annotate(job->annotator, event, &annotation, error));
        if (usp_cursor_selects(job->cursor, event) &&
            (!USP_PUSH(&part->shown, event) || !USP_PUSH(&part->annotations, annotation)))
            return usp_fail_memory(error);
    }
    part->page.annotations = part->annotations.items;
    return UNSPOOL_OK;
}

static void note_clocks(printer *job)
{
    const unspool_trace *trace = job->press.trace;
    for (; job->streams_seen < unspool_stream_count(trace); job->streams_seen++) {
        const usp_clock *clock = unspool_stream_at(trace, job->streams_seen)->clock;
        job->has_clock |= clock != NULL;
        job->may_be_negative |= clock && usp_clock_time(clock, 0) < 0;
    }
}

static bool meets_first_negative(printer *job, const usp_page *page)
{
    const usp_style *style = &job->press.style;
    if (!job->may_be_negative || job->history.has_shown_negative || style->json ||
        style->options.clock_seconds || style->options.clock_cycles)
        return false;
    for (size_t i = 0; i < page->count && !job->history.has_shown_negative; i++) {
        int64_t time = page->events[i]->time;
        job->history.has_shown_negative = time < 0 && time != UNSPOOL_NO_TIME;
    }
    return job->history.has_shown_negative;
}

static unspool_status prepare(void *context, void *memory, const unspool_batch *batch,
                              unspool_error *error)
{
    printer *job = context;
    result *part = memory;
    usp_page *page = &part->page;
    unspool_batch shown = *batch;
    if (job->has_state) {
        USP_TRY(pick_shown(job, part, batch, error));
        shown = (unspool_batch){part->shown.count, part->shown.items};
    }
    usp_page_begin(page, &job->press, shown.events, shown.count, job->history);
    if (job->has_reels && shown.count) {
        size_t events = 0;
        for (size_t i = 0; i < shown.count; i++)
            events += usp_events_in(shown.events[i]);
        page->share = usp_transform_weigh(job->transform, shown.count, events);
    }
    note_clocks(job);
    for (size_t i = shown.count; job->has_clock && i--;) {
        if (shown.events[i]->time != UNSPOOL_NO_TIME) {
            job->history.time = shown.events[i]->time;
            job->history.cycles = shown.events[i]->cycles;
            break;
        }
    }
    part->has_first_negative = meets_first_negative(job, page);
    return UNSPOOL_OK;
}

static bool work(void *context, void *memory, const unspool_batch *batch)
{
    (void)batch;
    return usp_page_write(&((result *)memory)->page, &((printer *)context)->press);
}

static void destroy(void *context, void *memory)
{
    (void)context;
    result *part = memory;
    usp_page_free(&part->page);
    free(part->shown.items);
    free(part->annotations.items);
}

static unspool_status hand_over(printer *job, result *part, unspool_write_fn *write, void *context,
                                unspool_error *error)
{
    const unspool_selection *selection = usp_cursor_selection(job->cursor);
    if (part->has_first_negative)
        usp_notify(&(usp_listener){selection->on_notice, selection->context},
                   UNSPOOL_NOTICE_WARNING, USP_NOWHERE,
                   "some times are negative, which only --clock-seconds shows rightly");
    usp_page *page = &part->page;
    for (;;) {
        int trouble = page->text.size ? write(context, page->text.data, page->text.size) : 0;
        if (trouble)
            return usp_fail_system(error, trouble, NULL, "write the output");
        if (page->done == page->count)
            return UNSPOOL_OK;
        if (!usp_page_write(page, &job->press))
            return usp_fail_memory(error);
    }
}

static unspool_status print_all(printer *job, unspool_write_fn *write, void *context,
                                unspool_error *error)
{
    static const usp_transform_ops ops = {
        .result_size = sizeof(result), .prepare = prepare, .work = work, .destroy = destroy};
    unspool_status status = usp_transform_open(job->cursor, &ops, job, &job->transform, error);
    if (status == UNSPOOL_OK && job->has_reels)
        usp_transform_weigh(job->transform, 1, USP_REEL_EVENTS);
    for (void *part; status == UNSPOOL_OK;) {
        status = usp_transform_next(job->transform, -1, &part, error);
        if (status == UNSPOOL_OK)
            status = hand_over(job, part, write, context, error);
    }
    usp_transform_close(job->transform);
    return status == UNSPOOL_END ? UNSPOOL_OK : status;
}

static bool is_state(void *context, const unspool_class *event_class)
{
    usp_annotator *annotator = context;
    return annotator->is_state(annotator, event_class);
}

/* `options` is of this version's size, and `annotator` may be NULL. */
static unspool_status print_events(unspool_trace *trace, const unspool_selection *selection,
                                   const unspool_print_options *options, usp_annotator *annotator,
                                   unspool_write_fn *write, void *context, unspool_error *error)
{
    printer job = {.annotator = annotator, .history.time = UNSPOOL_NO_TIME};
    job.has_reels = trace->recurring && !annotator && !options->disassemble;
    usp_cursor_extras extras = {
        .reels = job.has_reels, .is_state = annotator ? is_state : NULL, .context = annotator};
    USP_TRY(usp_cursor_open(trace, selection, &extras, &job.cursor, error));
    job.has_state = annotator || usp_cursor_selection(job.cursor)->state_event_count;
    tzset();
    usp_press_init(&job.press, trace, options, annotator != NULL);
    unspool_status status = job.has_reels ? usp_bodies_init(&job.press.bodies, error) : UNSPOOL_OK;
    if (options->disassemble)
        status = usp_disassembly_open(trace, job.press.style.json, &job.press.disassembly, error);
    if (status == UNSPOOL_OK)
        status = print_all(&job, write, context, error);
    status = usp_disassembly_close(job.press.disassembly, status, error);
    usp_press_free(&job.press);
    unspool_cursor_close(job.cursor);
    return status;
}

unspool_status unspool_print(unspool_trace *trace, const unspool_selection *selection,
                             const unspool_print_options *options, unspool_write_fn *write,
                             void *context, unspool_error *error)
{
    unspool_print_options own;
    unspool_selection chosen;
    USP_TRY(usp_copy_options(&own, sizeof own, options, error));
    USP_TRY(usp_copy_options(&chosen, sizeof chosen, selection, error));
    if (own.format != UNSPOOL_PRINT_TEXT && own.format != UNSPOOL_PRINT_JSONL)
        return usp_fail(error, UNSPOOL_ERROR_USAGE, USP_NOWHERE, "there is no print format %d",
                        (int)own.format);
    usp_listener listener = {chosen.on_notice, chosen.context};
    usp_annotator *annotator = NULL;
    if (own.debug_info)
        USP_TRY(usp_debug_info_open(trace, own.debug_info, &listener, &annotator, error));
    unspool_status status = print_events(trace, &chosen, &own, annotator, write, context, error);
    if (annotator)
        annotator->close(annotator);
    return status;
}
