#include "export/report/overview.h"

#include <stdlib.h>

#include "export/report/page.h"
#include "io/cache.h"
#include "state/dialects/dialect.h"

/* Each analysis keeps some hundred bytes for every thread there has been, until its tables are
 * filled. With more threads than this, the analyses take turns. */
#define MANY_FORKS 100000
#define LEAST_FORK_BYTES 16
#define TAP_WAIT_MS 100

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
    usp_overview *overview = context;
    const unspool_selection *selection = &overview->selection;
    if (notice->kind == UNSPOOL_NOTICE_WARNING &&
        usp_name_map_get(&overview->warned, notice->message, strlen(notice->message)))
        return;
    /* The pass also reads what comes before the time range. */
    bool is_loss =
        notice->kind == UNSPOOL_NOTICE_LOST_EVENTS || notice->kind == UNSPOOL_NOTICE_LOST_PACKETS;
    if (!is_loss || !selection->has_begin || notice->end == UNSPOOL_NO_TIME ||
        notice->end >= selection->begin)
        usp_facts_add_notice(&overview->facts, notice,
                             notice->kind == UNSPOOL_NOTICE_FAULT ? overview->recorder.now
                                                                  : UNSPOOL_NO_TIME);
    if (selection->on_notice)
        selection->on_notice(selection->context, notice);
}

static bool on_progress(void *context, uint64_t done, uint64_t total)
{
    const usp_overview *overview = context;
    return overview->selection.on_progress(overview->selection.context, done, total);
}

static unspool_selection watched_selection(usp_overview *overview)
{
    unspool_selection watched = overview->selection;
    watched.on_notice = on_notice;
    watched.on_progress = watched.on_progress ? on_progress : NULL;
    watched.context = overview;
    return watched;
}

unspool_status usp_overview_open(usp_overview *overview, unspool_trace *trace,
                                 const unspool_selection *selection,
                                 const unspool_report_options *options, usp_timeline_limits limits,
                                 unspool_error *error)
{
    overview->trace = trace;
    USP_TRY(usp_copy_options(&overview->options, sizeof overview->options, options, error));
    USP_TRY(usp_copy_options(&overview->selection, sizeof overview->selection, selection, error));
    overview->selection.size = sizeof overview->selection;
    if (!usp_facts_start(&overview->facts))
        return usp_fail_memory(error);
    for (size_t i = 0; i < overview->options.open_notice_count; i++)
        usp_facts_add_notice(&overview->facts, &overview->options.open_notices[i], UNSPOOL_NO_TIME);
    unspool_analysis_options given = {.size = sizeof given,
                                      .elf = overview->options.elf,
                                      .elf_count = overview->options.elf_count,
                                      .arguments = overview->options.parameters,
                                      .argument_count = overview->options.parameter_count};
    unspool_selection watched = watched_selection(overview);
    USP_TRY(usp_choose_drawn(&overview->drawn, trace, &watched, &given, NULL, error));
    return usp_timeline_start(&overview->timeline, &overview->drawn, limits)
               ? UNSPOOL_OK
               : usp_fail_memory(error);
}

/* ---- Analyses that take turns ---- */

static bool is_fork(void *context, const unspool_class *event_class)
{
    (void)context;
    return usp_means(event_class, USP_MEANS_FORK);
}

/* This takes a few percent of the time of the analyses. A failure is left for them to meet. */
static bool has_many_forks(const usp_overview *overview)
{
    uint64_t many = MANY_FORKS, bytes = 0;
    usp_cache_setting("UNSPOOL_TEST_MANY_FORKS", &many);
    bool tells_forks = false;
    for (size_t i = 0; i < unspool_stream_count(overview->trace); i++)
        bytes += unspool_stream_at(overview->trace, i)->info.bytes;
    for (size_t i = 0; i < unspool_class_count(overview->trace); i++)
        tells_forks |= is_fork(NULL, unspool_class_at(overview->trace, i));
    if (overview->trace->live || !tells_forks || bytes / LEAST_FORK_BYTES < many)
        return false;
    unspool_selection all = {sizeof all,
                             .end = overview->selection.end,
                             .limit = many,
                             .jobs = overview->selection.jobs,
                             .has_end = overview->selection.has_end,
                             .unordered = true};
    unspool_cursor *cursor;
    unspool_error ignored;
    if (usp_cursor_open(overview->trace, &all, &(usp_cursor_extras){.takes = is_fork}, &cursor,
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
    usp_overview *overview = context;
    if (notice->kind != UNSPOOL_NOTICE_WARNING)
        return;
    on_notice(overview, notice);
    overview->facts.failed |=
        !usp_name_map_put(&overview->warned, notice->message, strlen(notice->message), overview);
}

static void take_files(usp_overview *overview, const usp_pass *pass)
{
    for (size_t i = 0; i < pass->files.count; i++)
        usp_append(&overview->files, pass->files.items[i], strlen(pass->files.items[i]) + 1);
    overview->facts.failed |= overview->files.failed;
}

static void ignore_interval(usp_interval_sink *sink, const usp_interval *interval)
{
    (void)sink;
    (void)interval;
}

/* With a sink, it warns just as it would beside the others. */
static unspool_status fill_tables_of(usp_overview *overview, size_t index, size_t row_limit,
                                     unspool_error *error)
{
    unspool_selection watched = watched_selection(overview);
    watched.on_notice = on_warning;
    usp_drawn alone = {0};
    usp_engine *engine = NULL;
    unspool_status status =
        usp_single_drawn(&alone, &overview->drawn, overview->drawn.analyses.items[index])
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
        status = usp_engine_open(overview->trace, &question, &engine, error);
    if (status == UNSPOOL_OK)
        status = usp_engine_run(engine);
    if (status >= 0) {
        overview->results.items[index] = usp_engine_take_results(engine, 0);
        take_files(overview, &engine->pass);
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

static void note_failure(usp_overview *overview, const unspool_error *error)
{
    unspool_notice notice = {.kind = UNSPOOL_NOTICE_WARNING,
                             .message = error->message,
                             .file = *error->file ? error->file : NULL,
                             .offset = error->offset};
    usp_facts_add_notice(&overview->facts, &notice, overview->recorder.now);
}

/* With the tables of all the analyses, unless `row_limit` is 0. */
static unspool_status record(usp_overview *overview, const usp_drawn *drawn, size_t row_limit,
                             unspool_error *error)
{
    unspool_selection watched = watched_selection(overview);
    usp_recorder *recorder = &overview->recorder;
    recorder->timeline = &overview->timeline;
    recorder->begin = watched.has_begin ? watched.begin : INT64_MIN;
    recorder->end = watched.has_end ? watched.end : INT64_MAX;
    recorder->tally = &overview->facts.tally;
    usp_question question = {drawn->analyses.items,
                             drawn->analyses.count,
                             &watched,
                             &drawn->options,
                             .without_tables = !row_limit,
                             .row_limit = row_limit,
                             .without_checkpoints = recorder->only_late};
    unspool_status status = usp_recorder_open(recorder, overview->trace, &question, error);
    if (status == UNSPOOL_OK && overview->tap) {
        recorder->engine->tap = overview->tap;
        recorder->engine->wait_ms = TAP_WAIT_MS;
    }
    if (status == UNSPOOL_OK)
        while ((status = usp_recorder_step(recorder)) == UNSPOOL_AGAIN)
            continue;
    /* Cancelling is the usual way to end a live session. */
    overview->interrupted = status < 0 || (status == UNSPOOL_CANCELLED && !overview->trace->live);
    if (recorder->engine && recorder->engine->finished) {
        if (status < 0)
            note_failure(overview, error);
        for (size_t i = 0; row_limit && i < overview->results.count; i++)
            overview->results.items[i] = usp_engine_take_results(recorder->engine, i);
        take_files(overview, recorder->pass);
        usp_facts_finish(&overview->facts, overview->trace);
        overview->has_results = !overview->facts.failed;
        if (!overview->has_results)
            status = usp_fail_memory(error);
    }
    usp_recorder_close(recorder);
    return status;
}

unspool_status usp_overview_read(usp_overview *overview, size_t row_limit, pthread_mutex_t *lock,
                                 unspool_error *error)
{
    overview->recorder.lock = lock;
    if (!USP_RESIZE(&overview->results, overview->drawn.analyses.count))
        return usp_fail_memory(error);
    if (!has_many_forks(overview))
        return record(overview, &overview->drawn, row_limit, error);
    for (size_t i = 0; i < overview->results.count; i++)
        USP_TRY(fill_tables_of(overview, i, row_limit, error));
    usp_drawn tracks = {0};
    unspool_status status = usp_narrow_drawn(&tracks, &overview->drawn, has_tracks)
                                ? record(overview, &tracks, 0, error)
                                : usp_fail_memory(error);
    usp_drawn_free(&tracks);
    return status;
}

void usp_overview_free(usp_overview *overview)
{
    usp_recorder_close(&overview->recorder);
    for (size_t i = 0; i < overview->results.count; i++)
        unspool_results_free(overview->results.items[i]);
    free(overview->results.items);
    usp_buffer_free(&overview->files);
    usp_name_map_free(&overview->warned);
    usp_timeline_free(&overview->timeline);
    usp_facts_free(&overview->facts);
    usp_drawn_free(&overview->drawn);
}
