#include "serve/details.h"

#include <stdlib.h>

#include "timeline/copying.h"

#define MAX_DETAILS 32
#define MAX_KEPT_PIECES 1200000
/* A range with more events is read for the lanes in sight alone, to keep their detail. One with
 * fewer is read with margins, for the next pan. */
#define MANY_EVENTS 400000

static const usp_timeline_limits limits = {
    .pieces = 500000, .gone_lanes = SIZE_MAX, .depth = USP_VIEWER_DEPTH};

static void free_detail(usp_detail *detail)
{
    usp_timeline_free(&detail->timeline);
    free(detail);
}

void usp_free_details(usp_server *server)
{
    for (usp_detail *next; server->details; server->details = next) {
        next = server->details->next;
        free_detail(server->details);
    }
}

static void keep(usp_server *server, usp_detail *detail)
{
    detail->next = server->details;
    server->details = detail;
    size_t count = 1, pieces = 0;
    for (usp_detail **link = &detail->next; *link;) {
        usp_detail *each = *link;
        /* A row costs about as much as some pieces. */
        pieces += each->timeline.spare + 8 * each->timeline.rows.count;
        if (++count <= MAX_DETAILS && pieces <= MAX_KEPT_PIECES && each->stage == server->stage) {
            link = &each->next;
        } else {
            *link = each->next;
            free_detail(each);
        }
    }
}

/* ---- Planning ---- */

static int64_t moved(int64_t time, uint64_t by, bool later)
{
    uint64_t room = later ? usp_elapsed(time, INT64_MAX) : usp_elapsed(INT64_MIN + 1, time);
    by = USP_MIN(by, room);
    return (int64_t)(later ? (uint64_t)time + by : (uint64_t)time - by);
}

/* By the overview, so 0 where that has not come yet. */
static uint64_t count_events(const usp_timeline *overview, const usp_window *window)
{
    uint64_t count = 0;
    for (size_t i = 0; i < overview->lanes.count; i++) {
        if (overview->lanes.items[i]->owner->kind != USP_OF_THE_TRACE)
            continue;
        for (usp_timeline_row *row = overview->lanes.items[i]->rows; row; row = row->next)
            for (size_t k = usp_timeline_seek(overview, row, window->begin);
                 row->track == USP_TRACK_OF_ALL_EVENTS && k < row->count &&
                 row->pieces[k].begin <= window->end;
                 k++)
                count += row->pieces[k].count;
    }
    return count;
}

/* A pass tells an interval as it ends, so it misses those that reach past its range. It therefore
 * reads on for this long: whatever began in time and still goes on is then too long to have been
 * merged in the overview, which gives it. */
static uint64_t overrun(const usp_timeline *overview)
{
    uint64_t longest = 0;
    for (size_t i = USP_TRACK_OF_EVENTS + 1; i < overview->tracks.count; i++)
        if (!overview->tracks.items[i].is_late)
            longest = USP_MAX(longest, overview->tracks.items[i].resolution);
    return usp_add_saturating(longest, 1);
}

/* Under the lock. Sets the range of the request's selection, and gives whether that stops short of
 * the overview's. */
static bool plan(usp_request *request, usp_detail *detail, const usp_window *window,
                 usp_timeline_lane *const *lanes, size_t count)
{
    usp_server *server = request->server;
    const usp_timeline *overview = &server->overview.timeline;
    bool is_large = count_events(overview, window) > MANY_EVENTS;
    uint64_t margin = is_large ? 0 : usp_elapsed(window->begin, window->end) / 4;
    detail->begin = moved(window->begin, margin, false);
    detail->end = moved(window->end, margin, true);
    detail->pixel = window->pixel;
    detail->stage = server->stage;
    for (size_t i = 0; is_large && i < count; i++)
        usp_timeline_copy_lane(&detail->timeline, lanes[i]);
    detail->timeline.is_closed = is_large;
    for (size_t i = 0; i < overview->tracks.count; i++)
        detail->timeline.tracks.items[i].is_late = overview->tracks.items[i].is_late;

    unspool_selection *selection = &request->selection;
    const unspool_selection *caller = &server->caller;
    int64_t last = caller->limit && server->last_time != UNSPOOL_NO_TIME ? server->last_time
                   : caller->has_end                                     ? caller->end
                                                                         : INT64_MAX;
    selection->has_begin = selection->has_end = true;
    selection->end = USP_MIN(moved(detail->end, overrun(overview), true), last);
    selection->begin = USP_MAX(detail->begin, caller->has_begin ? caller->begin : INT64_MIN);
    selection->begin = USP_MIN(selection->begin, selection->end);
    return selection->end < last;
}

/* ---- What the overview adds ---- */

static void drop_pieces_from(usp_timeline *timeline, int64_t edge)
{
    for (size_t i = 0; i < timeline->lanes.count; i++)
        for (usp_timeline_row *row = timeline->lanes.items[i]->rows; row; row = row->next)
            if (row->track > USP_TRACK_OF_EVENTS && !row->of_counter)
                usp_timeline_cut_row(timeline, row, edge);
}

static void complete_row(usp_detail *detail, const usp_timeline *overview, usp_timeline_row *row,
                         int64_t edge)
{
    bool is_late = overview->tracks.items[row->track].is_late;
    if (!is_late && (row->track <= USP_TRACK_OF_EVENTS || row->of_counter))
        return;
    int64_t from = is_late ? detail->begin : edge;
    for (size_t i = usp_timeline_seek(overview, row, from);
         i < row->count && row->pieces[i].begin <= detail->end; i++)
        if ((row->pieces[i].end >= from || row->of_counter) && (is_late || row->pieces[i].count == 1))
            usp_timeline_copy_piece(&detail->timeline, overview, row, &row->pieces[i]);
}

/* Under the lock. `edge` is where the reading stopped short, or INT64_MAX. */
static void complete(usp_detail *detail, const usp_timeline *overview, int64_t edge)
{
    /* Where the overview has not come yet, the pass's own pieces are the best that there is. */
    bool is_known = edge <= overview->end;
    if (is_known)
        drop_pieces_from(&detail->timeline, edge);
    for (size_t i = 0; i < overview->lanes.count; i++)
        for (usp_timeline_row *row = overview->lanes.items[i]->rows; row; row = row->next)
            complete_row(detail, overview, row, is_known ? edge : INT64_MAX);
    for (size_t i = 0; i < detail->timeline.owners.count; i++)
        usp_timeline_copy_names(&detail->timeline, detail->timeline.owners.items[i], overview);
}

/* ---- The whole ---- */

static unspool_status read_range(usp_request *request, usp_detail *detail)
{
    usp_server *server = request->server;
    const unspool_selection *caller = &server->caller;
    usp_recorder recorder = {.timeline = &detail->timeline,
                             .begin = caller->has_begin ? caller->begin : INT64_MIN,
                             .end = caller->has_end ? caller->end : INT64_MAX};
    return usp_record_for(request, &recorder, &server->resumable, NULL);
}

unspool_status usp_record_for(usp_request *request, usp_recorder *recorder, const usp_drawn *drawn,
                              usp_scheduling_listener *runs)
{
    unspool_status status = usp_recorder_open_drawn(recorder, request->server->trace, drawn,
                                                    &request->selection, &request->error);
    if (status == UNSPOOL_OK && runs)
        usp_follow_scheduling(recorder->pass, USP_FOLLOW_NOTHING, runs);
    if (status == UNSPOOL_OK)
        while ((status = usp_recorder_step(recorder)) == UNSPOOL_AGAIN)
            if (usp_is_abandoned(request))
                break;
    usp_recorder_close(recorder);
    return status == UNSPOOL_AGAIN ? UNSPOOL_CANCELLED : status;
}

unspool_status usp_read_detail(usp_request *request, const usp_window *window,
                               usp_timeline_lane *const *lanes, size_t count)
{
    usp_server *server = request->server;
    USP_TRY(usp_become_reader(request));
    usp_detail *detail = calloc(1, sizeof *detail);
    if (!detail)
        return usp_fail_memory(&request->error);
    unspool_status status = UNSPOOL_OK;
    bool stops_short = false;
    if (usp_timeline_start(&detail->timeline, &server->overview.drawn, limits)) {
        pthread_mutex_lock(&server->lock);
        stops_short = plan(request, detail, window, lanes, count);
        pthread_mutex_unlock(&server->lock);
        status = read_range(request, detail);
    } else {
        status = usp_fail_memory(&request->error);
    }
    if (status == UNSPOOL_OK) {
        pthread_mutex_lock(&server->lock);
        complete(detail, &server->overview.timeline, stops_short ? request->selection.end : INT64_MAX);
        if (!detail->timeline.failed) {
            keep(server, detail);
            return UNSPOOL_OK;
        }
        pthread_mutex_unlock(&server->lock);
        status = usp_fail_memory(&request->error);
    }
    free_detail(detail);
    return status;
}
