/* The server of one trace, and the passes that make its overview. */
#include "serve/server.h"

#include <malloc.h>
#include <stdlib.h>
#include <time.h>

#include "io/cache.h"

#define ROWS_KEPT 20000 /* of each of the overview's tables */
#define PIECES_KEPT 2500000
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

static void enter_stage(usp_server *server, usp_server_stage stage, int64_t last_time)
{
    pthread_mutex_lock(&server->lock);
    server->stage = stage;
    server->last_time = last_time;
    if (stage == USP_COUNTING)
        server->read = 0;
    usp_timeline_shrink(&server->overview.timeline);
    pthread_mutex_unlock(&server->lock);
#ifdef __GLIBC__
    /* What a pass has freed lies between the timeline's rows, where no other thread would use it.
     */
    malloc_trim(0);
#endif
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
 * second pass gives the notices. */
static unspool_status draw_timeline(usp_server *server, unspool_error *error)
{
    unspool_selection quiet = server->overview.selection;
    quiet.on_notice = NULL;
    usp_recorder recorder = {.timeline = &server->overview.timeline,
                             .begin = quiet.has_begin ? quiet.begin : INT64_MIN,
                             .end = quiet.has_end ? quiet.end : INT64_MAX,
                             .lock = &server->lock};
    unspool_status status =
        usp_recorder_open_drawn(&recorder, server->trace, &server->resumable, &quiet, error);
    if (status == UNSPOOL_OK)
        while ((status = usp_recorder_step(&recorder)) == UNSPOOL_AGAIN)
            continue;
    usp_recorder_close(&recorder);
    if (status == UNSPOOL_OK)
        enter_stage(server, USP_COUNTING, recorder.now);
    return status;
}

unspool_status usp_make_overview(usp_server *server, unspool_error *error)
{
    usp_overview *overview = &server->overview;
    if (!server->copy && usp_load_overview(server))
        return UNSPOOL_OK;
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
    server->last_time = UNSPOOL_NO_TIME;
    pthread_mutex_init(&server->lock, NULL);
    pthread_cond_init(&server->vacancy, NULL);
    uint64_t pieces = PIECES_KEPT;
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
    usp_drawn_free(&server->resumable);
    usp_overview_free(&server->overview);
    pthread_cond_destroy(&server->vacancy);
    pthread_mutex_destroy(&server->lock);
    free(server);
}
