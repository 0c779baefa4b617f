/* The life of the server, and the passes that make its overview. */
#include <malloc.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <unspool/serve.h>

#include "io/cache.h"
#include "serve/server.h"

#define ROWS_KEPT 20000 /* of each of the overview's tables */
#define PIECES_KEPT 2500000
#define GONE_LANES_KEPT 100000
#define NAP_NS 50000000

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

static unspool_status make_overview(usp_server *server, unspool_error *error)
{
    usp_overview *overview = &server->overview;
    if (usp_load_overview(server))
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
    if (status == UNSPOOL_OK)
        usp_save_overview(server, began);
    return status == UNSPOOL_CANCELLED ? status : UNSPOOL_OK;
}

/* ---- The whole ---- */

static unspool_status serve(usp_server *server, const unspool_serve_options *options,
                            unspool_error *error)
{
    uint64_t pieces = PIECES_KEPT;
    usp_cache_setting("UNSPOOL_TEST_OVERVIEW_PIECES", &pieces);
    usp_timeline_limits limits = {pieces, GONE_LANES_KEPT, USP_VIEWER_DEPTH};
    unspool_selection watched = server->caller;
    watched.on_notice = on_notice;
    watched.on_progress = on_progress;
    watched.context = server;
    USP_TRY(usp_overview_open(&server->overview, server->trace, &watched, options->page, limits,
                              error));
    server->facts = server->overview.facts.results->info;
    USP_TRY(choose_resumable(server, error));
    uint16_t port = (uint16_t)options->port;
    usp_http *http;
    unspool_status status = usp_http_start(server, &port, &http, error);
    if (status == UNSPOOL_OK && options->on_listening) {
        char url[64 + USP_TOKEN_DIGITS];
        snprintf(url, sizeof url, "http://127.0.0.1:%u/?token=%s", port, server->token);
        options->on_listening(options->context, url);
    }
    if (status == UNSPOOL_OK)
        status = make_overview(server, error);
    /* A signal handler can only set the flag. */
    while (status == UNSPOOL_OK && !server->trace->cancelled)
        nanosleep(&(struct timespec){.tv_nsec = NAP_NS}, NULL);
    server->closing = true;
    usp_http_stop(http);
    if (status >= 0 && server->failure.code) {
        *error = server->failure;
        return error->code;
    }
    return status < 0 ? status : UNSPOOL_OK;
}

unspool_status unspool_serve(unspool_trace *trace, const unspool_selection *selection,
                             const unspool_serve_options *options, unspool_error *error)
{
    unspool_error unasked;
    error = error ? error : &unasked;
    unspool_serve_options own;
    unspool_selection caller;
    USP_TRY(usp_check_page(error));
    USP_TRY(usp_copy_options(&own, sizeof own, options, error));
    USP_TRY(usp_copy_options(&caller, sizeof caller, selection, error));
    caller.size = sizeof caller;
    if (own.port > UINT16_MAX)
        return usp_fail(error, UNSPOOL_ERROR_USAGE, USP_NOWHERE, "a port is at most %u",
                        UINT16_MAX);
    usp_server *server = calloc(1, sizeof *server);
    if (!server)
        return usp_fail_memory(error);
    server->trace = trace;
    server->caller = caller;
    server->last_time = UNSPOOL_NO_TIME;
    pthread_mutex_init(&server->lock, NULL);
    pthread_cond_init(&server->vacancy, NULL);
    unspool_status status = serve(server, &own, error);
    usp_free_details(server);
    usp_free_kept_results(server);
    usp_free_kept_session(server);
    usp_drawn_free(&server->resumable);
    usp_overview_free(&server->overview);
    pthread_cond_destroy(&server->vacancy);
    pthread_mutex_destroy(&server->lock);
    free(server);
    return status;
}
