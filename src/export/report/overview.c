#include "export/report/overview.h"

#include <stdlib.h>

#include "export/report/page.h"

unspool_status usp_check_page(unspool_error *error)
{
    if (*usp_page_head)
        return UNSPOOL_OK;
    return usp_fail(error, UNSPOOL_ERROR_UNSUPPORTED, USP_NOWHERE,
                    "this build has no page for reports and the viewer, since that is bundled with "
                    "Node.js and npm; install those, and build again with -Dweb=enabled");
}

static void on_notice(void *context, const unspool_notice *notice)
{
    usp_overview *self = context;
    const unspool_selection *selection = &self->selection;
    /* The pass also reads what comes before the time range. */
    bool is_loss =
        notice->kind == UNSPOOL_NOTICE_LOST_EVENTS || notice->kind == UNSPOOL_NOTICE_LOST_PACKETS;
    if (!is_loss || !selection->has_begin || notice->end == UNSPOOL_NO_TIME ||
        notice->end >= selection->begin)
        usp_facts_add_notice(&self->facts, notice,
                             notice->kind == UNSPOOL_NOTICE_FAULT ? self->recorder.now
                                                                  : UNSPOOL_NO_TIME);
    if (selection->on_notice)
        selection->on_notice(selection->context, notice);
}

static bool on_progress(void *context, uint64_t done, uint64_t total)
{
    const usp_overview *self = context;
    return self->selection.on_progress(self->selection.context, done, total);
}

static unspool_selection watched_selection(usp_overview *self)
{
    unspool_selection watched = self->selection;
    watched.on_notice = on_notice;
    watched.on_progress = watched.on_progress ? on_progress : NULL;
    watched.context = self;
    return watched;
}

unspool_status usp_overview_open(usp_overview *self, unspool_trace *trace,
                                 const unspool_selection *selection,
                                 const unspool_report_options *options, usp_timeline_limits limits,
                                 unspool_error *error)
{
    self->trace = trace;
    USP_TRY(usp_copy_options(&self->options, sizeof self->options, options, error));
    USP_TRY(usp_copy_options(&self->selection, sizeof self->selection, selection, error));
    self->selection.size = sizeof self->selection;
    if (!usp_facts_start(&self->facts))
        return usp_fail_memory(error);
    for (size_t i = 0; i < self->options.open_notice_count; i++)
        usp_facts_add_notice(&self->facts, &self->options.open_notices[i], UNSPOOL_NO_TIME);
    unspool_analysis_options given = {.size = sizeof given,
                                      .elf = self->options.elf,
                                      .elf_count = self->options.elf_count,
                                      .arguments = self->options.parameters,
                                      .argument_count = self->options.parameter_count};
    unspool_selection watched = watched_selection(self);
    USP_TRY(usp_choose_drawn(&self->drawn, trace, &watched, &given, NULL, error));
    return usp_timeline_start(&self->timeline, &self->drawn, limits) ? UNSPOOL_OK
                                                                     : usp_fail_memory(error);
}

unspool_status usp_overview_start(usp_overview *self, size_t row_limit, pthread_mutex_t *lock,
                                  unspool_error *error)
{
    unspool_selection watched = watched_selection(self);
    usp_recorder *recorder = &self->recorder;
    recorder->timeline = &self->timeline;
    recorder->begin = watched.has_begin ? watched.begin : INT64_MIN;
    recorder->end = watched.has_end ? watched.end : INT64_MAX;
    recorder->tally = &self->facts.tally;
    recorder->lock = lock;
    usp_question question = {self->drawn.analyses.items, self->drawn.analyses.count, &watched,
                             &self->drawn.options, .row_limit = row_limit};
    return usp_recorder_open(recorder, self->trace, &question, error);
}

static void note_failure(usp_overview *self, const unspool_error *error)
{
    unspool_notice notice = {.kind = UNSPOOL_NOTICE_WARNING,
                             .message = error->message,
                             .file = *error->file ? error->file : NULL,
                             .offset = error->offset};
    usp_facts_add_notice(&self->facts, &notice, self->recorder.now);
}

unspool_status usp_overview_read(usp_overview *self)
{
    usp_engine *engine = self->recorder.engine;
    unspool_error *error = engine->pass.error;
    unspool_status status;
    do
        status = usp_recorder_step(&self->recorder);
    while (status == UNSPOOL_AGAIN);
    /* Cancelling is the usual way to end a live session. */
    self->interrupted = status < 0 || (status == UNSPOOL_CANCELLED && !self->trace->live);
    if (engine->finished) {
        if (status < 0)
            note_failure(self, error);
        usp_facts_finish(&self->facts, self->trace);
        self->has_results =
            !self->facts.failed && USP_RESIZE(&self->results, self->drawn.analyses.count);
        for (size_t i = 0; i < self->results.count; i++)
            self->results.items[i] = usp_engine_take_results(engine, i);
        for (size_t i = 0; i < engine->pass.files.count; i++)
            usp_append(&self->files, engine->pass.files.items[i],
                       strlen(engine->pass.files.items[i]) + 1);
        if (!self->has_results)
            status = usp_fail_memory(error);
    }
    usp_recorder_close(&self->recorder);
    return status;
}

void usp_overview_free(usp_overview *self)
{
    usp_recorder_close(&self->recorder);
    for (size_t i = 0; i < self->results.count; i++)
        unspool_results_free(self->results.items[i]);
    free(self->results.items);
    usp_buffer_free(&self->files);
    usp_timeline_free(&self->timeline);
    usp_facts_free(&self->facts);
    usp_drawn_free(&self->drawn);
}
