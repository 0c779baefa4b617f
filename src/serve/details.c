#include "serve/details.h"

#include <stdlib.h>

#include "timeline/copying.h"
#include "timeline/cutout.h"

#define MAX_DETAILS 32
#define MAX_KEPT_PIECES 600000
/* A range with fewer events is read with margins, for the next pan. */
#define MANY_EVENTS 40000

static const usp_timeline_limits limits = {
    .pieces = 600000, .gone_lanes = SIZE_MAX, .depth = USP_VIEWER_DEPTH};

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

static bool take_cutout(usp_server *server, const usp_cutout *wanted, size_t most_pieces,
                        usp_timeline *cutout)
{
    const usp_overview *overview = &server->overview;
    usp_timeline_limits cutout_limits = {most_pieces, limits.gone_lanes, limits.depth};
    return usp_timeline_start(cutout, &overview->drawn, cutout_limits) &&
           usp_take_cutout(cutout, &overview->timeline, &server->summaries, wanted) &&
           !cutout->failed;
}

bool usp_read_cutout(usp_server *server, const usp_window *window, usp_timeline_lane *const *lanes,
                     size_t count, size_t most_pieces, usp_timeline *cutout)
{
    usp_cutout wanted = {lanes, count, window->begin, window->end, window->pixel};
    pthread_rwlock_rdlock(&server->summaries_lock);
    bool is_taken = take_cutout(server, &wanted, most_pieces, cutout);
    if (!is_taken && server->summaries.is_damaged) {
        usp_timeline_free(cutout);
        is_taken = take_cutout(server, &wanted, most_pieces, cutout);
    }
    pthread_rwlock_unlock(&server->summaries_lock);
    return is_taken;
}

/* ---- Planning ---- */

static int64_t moved(int64_t time, uint64_t by, bool later)
{
    uint64_t room = later ? usp_elapsed(time, INT64_MAX) : usp_elapsed(INT64_MIN + 1, time);
    by = USP_MIN(by, room);
    return (int64_t)(later ? (uint64_t)time + by : (uint64_t)time - by);
}

/* An estimate by the overview, so 0 where that has not come yet. */
static double count_events(const usp_timeline *overview, const usp_window *window)
{
    usp_timeline_row *row = usp_timeline_all_events(overview);
    double count = 0;
    for (size_t i = row ? usp_timeline_seek(overview, row, window->begin) : 0;
         row && i < row->count && row->pieces[i].begin <= window->end; i++) {
        const usp_piece *piece = &row->pieces[i];
        uint64_t shared =
            usp_elapsed(USP_MAX(piece->begin, window->begin), USP_MIN(piece->end, window->end));
        count += (double)piece->count * ((double)shared + 1) /
                 ((double)usp_elapsed(piece->begin, piece->end) + 1);
    }
    return count;
}

/* A pass tells an interval as it ends, so one that reaches past the range is still missing at the
 * range's end. If it is a piece of its own in the summaries, they give it. If they have
 * merged it with others, the pass reads on for it. */
typedef struct awaited {
    const usp_timeline_lane *lane; /* the detail's */
    uint32_t track, depth;
    int64_t until; /* the end of the merged piece */
} awaited;

typedef struct reading {
    usp_recorder recorder;
    usp_detail *detail;
    usp_timeline at_end; /* a cutout of the detail's last moment */
    USP_VECTOR(awaited) awaited;
} reading;

static bool holds_intervals(const usp_timeline *timeline, const usp_timeline_row *row)
{
    return row->track > USP_TRACK_OF_EVENTS && !row->of_counter &&
           !timeline->tracks.items[row->track].is_late;
}

static void add_lane(reading *self, const usp_timeline_lane *lane)
{
    usp_detail *detail = self->detail;
    const usp_timeline_lane *own = usp_timeline_copy_lane(&detail->timeline, lane);
    for (usp_timeline_row *row = lane->rows; row && own; row = row->next) {
        awaited each = {own, row->track, row->depth, detail->end};
        for (size_t i = 0; holds_intervals(&self->at_end, row) && i < row->count; i++)
            if (row->pieces[i].count > 1)
                each.until = USP_MAX(each.until, row->pieces[i].end);
        detail->timeline.failed |= each.until > detail->end && !USP_PUSH(&self->awaited, each);
    }
}

/* Under the lock. */
static void plan(usp_http_request *request, reading *self, const usp_window *window,
                 usp_timeline_lane *const *lanes, size_t count)
{
    usp_server *server = request->server;
    usp_detail *detail = self->detail;
    const usp_timeline *overview = &server->overview.timeline;
    bool is_large = count_events(overview, window) > MANY_EVENTS;
    uint64_t margin = is_large ? 0 : usp_elapsed(window->begin, window->end) / 2;
    detail->begin = moved(window->begin, margin, false);
    detail->end = moved(window->end, margin, true);
    detail->pixel = window->pixel;
    detail->stage = server->stage;
    for (size_t i = 0; i < overview->tracks.count; i++)
        detail->timeline.tracks.items[i].is_late = overview->tracks.items[i].is_late;
    usp_window moment = {.begin = detail->end, .end = detail->end};
    detail->timeline.failed |=
        !usp_read_cutout(server, &moment, lanes, count, limits.pieces, &self->at_end);
    for (size_t i = 0; i < self->at_end.lanes.count; i++)
        add_lane(self, self->at_end.lanes.items[i]);
    detail->timeline.is_closed = true;

    unspool_selection *selection = &request->selection;
    const unspool_selection *caller = &server->caller;
    self->recorder = (usp_recorder){.timeline = &detail->timeline,
                                    .begin = caller->has_begin ? caller->begin : INT64_MIN,
                                    .end = caller->has_end ? caller->end : INT64_MAX};
    selection->end = caller->limit && server->last_time != UNSPOOL_NO_TIME ? server->last_time
                                                                           : self->recorder.end;
    selection->has_end = selection->end != INT64_MAX;
    selection->has_begin = true;
    selection->begin = USP_MIN(USP_MAX(detail->begin, self->recorder.begin), selection->end);
}

/* ---- Reading ---- */

static bool has_come(const usp_timeline *timeline, const awaited *each, int64_t end)
{
    usp_track_shape shape = timeline->tracks.items[each->track].declared->shape;
    if (shape != USP_NESTED && shape != USP_STATES)
        return false;
    /* These follow each other, so any that ends later will do. */
    for (const usp_timeline_row *row = each->lane->rows; row; row = row->next)
        if (row->track == each->track && row->depth == each->depth && row->count &&
            row->pieces[row->count - 1].end > end)
            return true;
    return false;
}

static bool has_enough(usp_recorder *recorder, int64_t now)
{
    reading *self = USP_CONTAINER(recorder, reading, recorder);
    if (now <= self->detail->end)
        return false;
    for (; self->awaited.count; self->awaited.count--) {
        const awaited *last = &self->awaited.items[self->awaited.count - 1];
        if (now <= last->until && !has_come(recorder->timeline, last, self->detail->end))
            return false;
    }
    return true;
}

unspool_status usp_record_for(usp_http_request *request, usp_recorder *recorder,
                              const usp_drawn *drawn, usp_scheduling_listener *runs)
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

/* ---- What the overview adds ---- */

/* The pass has told no interval that ends at or after its edge. */
static void add_untold(const reading *self, const usp_timeline_row *row)
{
    for (size_t i = 0; holds_intervals(&self->at_end, row) && i < row->count; i++)
        if (row->pieces[i].end >= self->recorder.edge && row->pieces[i].count == 1)
            usp_timeline_copy_piece(&self->detail->timeline, &self->at_end, row, &row->pieces[i]);
}

static void add_late(usp_detail *detail, const usp_timeline *overview, usp_timeline_row *row)
{
    for (size_t i = usp_timeline_seek(overview, row, detail->begin);
         i < row->count && row->pieces[i].begin <= detail->end; i++)
        if (row->pieces[i].end >= detail->begin || row->of_counter)
            usp_timeline_copy_piece(&detail->timeline, overview, row, &row->pieces[i]);
}

/* Under the lock. */
static void complete(const reading *self, const usp_timeline *overview,
                     usp_timeline_lane *const *lanes, size_t count)
{
    usp_detail *detail = self->detail;
    for (size_t i = 0; i < self->at_end.lanes.count; i++)
        for (usp_timeline_row *row = self->at_end.lanes.items[i]->rows; row; row = row->next)
            add_untold(self, row);
    for (size_t i = 0; i < count; i++)
        for (usp_timeline_row *row = lanes[i]->rows; row; row = row->next)
            if (overview->tracks.items[row->track].is_late)
                add_late(detail, overview, row);
    for (size_t i = 0; i < detail->timeline.owners.count; i++)
        usp_timeline_copy_names(&detail->timeline, detail->timeline.owners.items[i], overview);
}

/* ---- The whole ---- */

static unspool_status fill(usp_http_request *request, reading *self, const usp_window *window,
                           usp_timeline_lane *const *lanes, size_t count)
{
    usp_server *server = request->server;
    usp_detail *detail = self->detail;
    if (!usp_timeline_start(&detail->timeline, &server->overview.drawn, limits))
        return usp_fail_memory(&request->error);
    pthread_mutex_lock(&server->lock);
    plan(request, self, window, lanes, count);
    pthread_mutex_unlock(&server->lock);
    self->recorder.has_enough = has_enough;
    unspool_status status = usp_record_for(request, &self->recorder, &server->resumable, NULL);
    if (status != UNSPOOL_OK)
        return status;
    pthread_mutex_lock(&server->lock);
    complete(self, &server->overview.timeline, lanes, count);
    if (!detail->timeline.failed) {
        keep(server, detail);
        return UNSPOOL_OK;
    }
    pthread_mutex_unlock(&server->lock);
    return usp_fail_memory(&request->error);
}

unspool_status usp_read_detail(usp_http_request *request, const usp_window *window,
                               usp_timeline_lane *const *lanes, size_t count)
{
    USP_TRY(usp_become_reader(request));
    reading self = {.detail = calloc(1, sizeof(usp_detail))};
    if (!self.detail)
        return usp_fail_memory(&request->error);
    unspool_status status = fill(request, &self, window, lanes, count);
    free(self.awaited.items);
    usp_timeline_free(&self.at_end);
    if (status != UNSPOOL_OK)
        free_detail(self.detail);
    return status;
}
