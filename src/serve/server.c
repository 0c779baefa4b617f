/* The server of one trace, and the passes that make its overview. */
#include "serve/server.h"

#include <malloc.h>
#include <stdlib.h>
#include <time.h>

#include "io/cache.h"
#include "timeline/copying.h"

#define ROWS_KEPT 20000 /* of each of the overview's tables */
#define PIECES_KEPT 2500000
#define PIECES_DRAWN 1000000
#define GONE_LANES_KEPT 100000

/* ---- The overview ---- */

static bool on_progress(void *context, uint64_t done, uint64_t total)
{
    usp_server *server = context;
    server->read = done;
    server->total = total;
    return !server->caller.on_progress ||
           server->caller.on_progress(server->caller.context, done, total);
}

static void on_notice(void *context, const unspool_notice *notice)
{
    const usp_server *server = context;
    if (server->caller.on_notice)
        server->caller.on_notice(server->caller.context, notice);
}

/* What a pass has freed lies between the timeline's rows, where no other thread would use it. */
static void give_back_memory(void)
{
#ifdef __GLIBC__
    malloc_trim(0);
#endif
}

void usp_note_last_time(usp_server *server, int64_t last_event)
{
    const usp_timeline *timeline = &server->overview.timeline;
    server->last_time =
        timeline->begin <= timeline->end ? USP_MAX(last_event, timeline->end) : last_event;
}

static void enter_stage(usp_server *server, usp_server_stage stage, int64_t last_time)
{
    pthread_mutex_lock(&server->lock);
    server->stage = stage;
    usp_note_last_time(server, last_time);
    if (stage == USP_COUNTING)
        server->read = 0;
    usp_timeline_settle(&server->overview.timeline);
    pthread_mutex_unlock(&server->lock);
    give_back_memory();
}

/* One that explains something walks back from the end of its range, so a part of that range does
 * not give a part of its answer. */
static bool can_resume(const usp_analysis *analysis)
{
    return analysis->track_count && analysis->part.keep && !analysis->takes_threads;
}

static unspool_status choose_resumable(usp_server *server, unspool_error *error)
{
    usp_overview *overview = &server->overview;
    for (size_t i = 0; i < overview->timeline.tracks.count; i++) {
        usp_timeline_track *track = &overview->timeline.tracks.items[i];
        track->is_late = track->analysis && !can_resume(track->analysis);
    }
    return usp_narrow_drawn(&server->resumable, &overview->drawn, can_resume)
               ? UNSPOOL_OK
               : usp_fail_memory(error);
}

/* Without tables it is quick, and it leaves the checkpoints from which a range is read again. The
 * second pass gives the notices. `recorder` has only its timeline, its summaries and its lock. */
static unspool_status record(usp_server *server, usp_recorder *recorder, unspool_error *error)
{
    unspool_selection quiet = server->overview.selection;
    bool only_summarises = recorder->timeline != &server->overview.timeline;
    quiet.on_notice = NULL;
    quiet.on_progress = only_summarises ? NULL : quiet.on_progress;
    recorder->listener = server->warned;
    recorder->begin = quiet.has_begin ? quiet.begin : INT64_MIN;
    recorder->end = quiet.has_end ? quiet.end : INT64_MAX;
    unspool_status status =
        usp_recorder_open_drawn(recorder, server->trace, &server->resumable, &quiet, error);
    if (status == UNSPOOL_OK)
        while ((status = usp_recorder_step(recorder)) == UNSPOOL_AGAIN)
            if (only_summarises && !recorder->timeline->is_summarising)
                break;
    usp_recorder_close(recorder);
    return status;
}

static unspool_status draw_timeline(usp_server *server, unspool_error *error)
{
    usp_recorder recorder = {.timeline = &server->overview.timeline,
                             .lock = &server->lock,
                             .summaries = &server->summaries};
    unspool_status status = record(server, &recorder, error);
    if (status == UNSPOOL_OK)
        enter_stage(server, USP_COUNTING, recorder.now);
    return status;
}

/* Of an overview that is done. */
static void replace_summaries(usp_server *server, const usp_summaries *others)
{
    pthread_rwlock_wrlock(&server->summaries_lock);
    usp_summaries_free(&server->summaries);
    server->summaries = *others;
    pthread_rwlock_unlock(&server->summaries_lock);
}

/* For an overview that is done and has no summaries. It serves without them if this fails. */
static void summarise_again(usp_server *server)
{
    const usp_timeline *overview = &server->overview.timeline;
    bool is_merged = false;
    for (size_t i = 0; i < overview->tracks.count; i++)
        is_merged |= overview->tracks.items[i].resolution && !overview->tracks.items[i].is_late;
    if (server->summaries.size || !is_merged)
        return;
    usp_timeline timeline;
    usp_summaries made = {0};
    unspool_error ignored;
    if (usp_timeline_start(&timeline, &server->overview.drawn, overview->limits) &&
        record(server, &(usp_recorder){.timeline = &timeline, .summaries = &made}, &ignored) ==
            UNSPOOL_OK &&
        usp_timeline_starts_as(overview, &timeline))
        replace_summaries(server, &made);
    else
        usp_summaries_free(&made);
    usp_timeline_free(&timeline);
    give_back_memory();
}

unspool_status usp_make_overview(usp_server *server, unspool_error *error)
{
    usp_overview *overview = &server->overview;
    if (!server->copy && usp_load_overview(server)) {
        summarise_again(server);
        return UNSPOOL_OK;
    }
    struct timespec began;
    clock_gettime(CLOCK_REALTIME_COARSE, &began);
    unspool_status status = server->trace->live ? UNSPOOL_OK : draw_timeline(server, error);
    if (status != UNSPOOL_OK)
        return status;
    overview->recorder.only_late = !server->trace->live;
    status = usp_overview_read(overview, ROWS_KEPT, &server->lock, error);
    if (!overview->has_results)
        return status;
    if (status < 0) {
        pthread_mutex_lock(&server->lock);
        server->failure = *error;
        pthread_mutex_unlock(&server->lock);
    }
    enter_stage(server, USP_DONE, overview->recorder.now);
    /* A copy is never opened again. */
    if (status == UNSPOOL_OK && !server->copy)
        usp_save_overview(server, began);
    return status == UNSPOOL_CANCELLED ? status : UNSPOOL_OK;
}

void usp_mend_summaries(usp_server *server)
{
    if (!server->summaries.is_damaged)
        return;
    usp_notify(&server->warned, UNSPOOL_NOTICE_WARNING, USP_NOWHERE,
               "the timeline's summaries in %s are damaged, so wide views sharpen slowly until "
               "they have been made again",
               server->summaries.entry ? "the cache" : server->summaries.folder);
    replace_summaries(server, &(usp_summaries){0});
    summarise_again(server);
}

/* ---- The whole ---- */

unspool_status usp_server_open(unspool_trace *trace, const unspool_selection *selection,
                               const unspool_report_options *page, usp_server **opened,
                               unspool_error *error)
{
    usp_server *server = *opened = calloc(1, sizeof *server);
    if (!server)
        return usp_fail_memory(error);
    server->trace = trace;
    server->caller = *selection;
    server->warned = (usp_listener){on_notice, server};
    server->last_time = UNSPOOL_NO_TIME;
    pthread_mutex_init(&server->lock, NULL);
    pthread_rwlock_init(&server->summaries_lock, NULL);
    pthread_cond_init(&server->vacancy, NULL);
    uint64_t pieces = PIECES_KEPT, drawn = PIECES_DRAWN;
    usp_cache_setting("UNSPOOL_TEST_DRAWN_PIECES", &drawn);
    server->most_drawn = drawn;
    usp_cache_setting("UNSPOOL_TEST_OVERVIEW_PIECES", &pieces);
    usp_timeline_limits limits = {pieces, GONE_LANES_KEPT, USP_VIEWER_DEPTH};
    unspool_selection watched = server->caller;
    watched.on_notice = on_notice;
    watched.on_progress = on_progress;
    watched.context = server;
    USP_TRY(usp_overview_open(&server->overview, server->trace, &watched, page, limits, error));
    server->facts = server->overview.facts.results->info;
    return choose_resumable(server, error);
}

void usp_server_free(usp_server *server)
{
    if (!server)
        return;
    usp_free_details(server);
    usp_free_kept_results(server);
    usp_free_kept_session(server);
    usp_summaries_free(&server->summaries);
    usp_drawn_free(&server->resumable);
    usp_overview_free(&server->overview);
    pthread_rwlock_destroy(&server->summaries_lock);
    pthread_cond_destroy(&server->vacancy);
    pthread_mutex_destroy(&server->lock);
    free(server);
}
