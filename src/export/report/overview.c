#include "export/report/overview.h"

#include <stdlib.h>

#include "export/report/page.h"
#include "io/cache.h"
#include "state/dialects/dialect.h"

/* Each analysis keeps some hundred bytes for every thread there has been, until its tables are
 * filled. With more threads than this, the analyses take turns. */
#define MANY_FORKS 100000
#define LEAST_FORK_BYTES 16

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
    if (notice->kind == UNSPOOL_NOTICE_WARNING &&
        usp_name_map_get(&self->warned, notice->message, strlen(notice->message)))
        return;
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

/* ---- Analyses that take turns ---- */

static bool is_fork(void *context, const unspool_class *event_class)
{
    (void)context;
    return usp_means(event_class, USP_MEANS_FORK);
}

/* This takes a few percent of the time of the analyses. A failure is left for them to meet. */
static bool has_many_forks(const usp_overview *self)
{
    uint64_t many = MANY_FORKS, bytes = 0;
    usp_cache_setting("UNSPOOL_TEST_MANY_FORKS", &many);
    bool tells_forks = false;
    for (size_t i = 0; i < unspool_stream_count(self->trace); i++)
        bytes += unspool_stream_at(self->trace, i)->info.bytes;
    for (size_t i = 0; i < unspool_class_count(self->trace); i++)
        tells_forks |= is_fork(NULL, unspool_class_at(self->trace, i));
    if (self->trace->live || !tells_forks || bytes / LEAST_FORK_BYTES < many)
        return false;
    unspool_selection all = {sizeof all,
                             .end = self->selection.end,
                             .limit = many,
                             .jobs = self->selection.jobs,
                             .has_end = self->selection.has_end,
                             .unordered = true};
    unspool_cursor *cursor;
    unspool_error ignored;
    if (usp_cursor_open(self->trace, &all, &(usp_cursor_extras){.takes = is_fork}, &cursor,
                        &ignored) < 0)
        return false;
    uint64_t forks = 0;
    for (const unspool_batch *batch;
         unspool_cursor_next(cursor, -1, &batch, &ignored) == UNSPOOL_OK;)
        forks += batch->count;
    unspool_cursor_close(cursor);
    return forks >= many;
}

/* The pass for the timeline tells of the damage and the losses. */
static void on_warning(void *context, const unspool_notice *notice)
{
    usp_overview *self = context;
    if (notice->kind != UNSPOOL_NOTICE_WARNING)
        return;
    on_notice(self, notice);
    self->facts.failed |=
        !usp_name_map_put(&self->warned, notice->message, strlen(notice->message), self);
}

static void take_files(usp_overview *self, const usp_pass *pass)
{
    for (size_t i = 0; i < pass->files.count; i++)
        usp_append(&self->files, pass->files.items[i], strlen(pass->files.items[i]) + 1);
    self->facts.failed |= self->files.failed;
}

static void ignore_interval(usp_interval_sink *sink, const usp_interval *interval)
{
    (void)sink;
    (void)interval;
}

/* With a sink, it warns just as it would beside the others. */
static unspool_status fill_tables_of(usp_overview *self, size_t index, size_t row_limit,
                                     unspool_error *error)
{
    unspool_selection watched = watched_selection(self);
    watched.on_notice = on_warning;
    usp_drawn alone = {0};
    usp_engine *engine = NULL;
    unspool_status status =
        usp_single_drawn(&alone, &self->drawn, self->drawn.analyses.items[index])
            ? UNSPOOL_OK
            : usp_fail_memory(error);
    usp_question question = {alone.analyses.items,
                             1,
                             &watched,
                             &alone.options,
                             &(usp_interval_sink){ignore_interval},
                             .row_limit = row_limit,
                             .without_checkpoints = true};
    if (status == UNSPOOL_OK)
        status = usp_engine_open(self->trace, &question, &engine, error);
    if (status == UNSPOOL_OK)
        status = usp_engine_run(engine);
    if (status >= 0) {
        self->results.items[index] = usp_engine_take_results(engine, 0);
        take_files(self, &engine->pass);
    }
    usp_engine_close(engine);
    usp_drawn_free(&alone);
    return status;
}

static bool has_tracks(const usp_analysis *analysis)
{
    return analysis->track_count;
}

/* ---- The pass for the timeline ---- */

static void note_failure(usp_overview *self, const unspool_error *error)
{
    unspool_notice notice = {.kind = UNSPOOL_NOTICE_WARNING,
                             .message = error->message,
                             .file = *error->file ? error->file : NULL,
                             .offset = error->offset};
    usp_facts_add_notice(&self->facts, &notice, self->recorder.now);
}

/* With the tables of all the analyses, unless `row_limit` is 0. */
static unspool_status record(usp_overview *self, const usp_drawn *drawn, size_t row_limit,
                             unspool_error *error)
{
    unspool_selection watched = watched_selection(self);
    usp_recorder *recorder = &self->recorder;
    recorder->timeline = &self->timeline;
    recorder->begin = watched.has_begin ? watched.begin : INT64_MIN;
    recorder->end = watched.has_end ? watched.end : INT64_MAX;
    recorder->tally = &self->facts.tally;
    usp_question question = {drawn->analyses.items,
                             drawn->analyses.count,
                             &watched,
                             &drawn->options,
                             .without_tables = !row_limit,
                             .row_limit = row_limit,
                             .without_checkpoints = recorder->only_late};
    unspool_status status = usp_recorder_open(recorder, self->trace, &question, error);
    if (status == UNSPOOL_OK)
        while ((status = usp_recorder_step(recorder)) == UNSPOOL_AGAIN)
            continue;
    /* Cancelling is the usual way to end a live session. */
    self->interrupted = status < 0 || (status == UNSPOOL_CANCELLED && !self->trace->live);
    if (recorder->engine && recorder->engine->finished) {
        if (status < 0)
            note_failure(self, error);
        for (size_t i = 0; row_limit && i < self->results.count; i++)
            self->results.items[i] = usp_engine_take_results(recorder->engine, i);
        take_files(self, recorder->pass);
        usp_facts_finish(&self->facts, self->trace);
        self->has_results = !self->facts.failed;
        if (!self->has_results)
            status = usp_fail_memory(error);
    }
    usp_recorder_close(recorder);
    return status;
}

unspool_status usp_overview_read(usp_overview *self, size_t row_limit, pthread_mutex_t *lock,
                                 unspool_error *error)
{
    self->recorder.lock = lock;
    if (!USP_RESIZE(&self->results, self->drawn.analyses.count))
        return usp_fail_memory(error);
    if (!has_many_forks(self))
        return record(self, &self->drawn, row_limit, error);
    for (size_t i = 0; i < self->results.count; i++)
        USP_TRY(fill_tables_of(self, i, row_limit, error));
    usp_drawn tracks = {0};
    unspool_status status = usp_narrow_drawn(&tracks, &self->drawn, has_tracks)
                                ? record(self, &tracks, 0, error)
                                : usp_fail_memory(error);
    usp_drawn_free(&tracks);
    return status;
}

void usp_overview_free(usp_overview *self)
{
    usp_recorder_close(&self->recorder);
    for (size_t i = 0; i < self->results.count; i++)
        unspool_results_free(self->results.items[i]);
    free(self->results.items);
    usp_buffer_free(&self->files);
    usp_name_map_free(&self->warned);
    usp_timeline_free(&self->timeline);
    usp_facts_free(&self->facts);
    usp_drawn_free(&self->drawn);
}
