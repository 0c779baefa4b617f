/* The route for one interval: all its values, and for a wait who had the CPU. */
#include <stdlib.h>

#include "serve/details.h"
#include "timeline/copying.h"

#define MAX_HOLDERS 50

/* It keeps no lanes, and only gives the owners their IDs and names. */
static const usp_timeline_limits limits = {
    .pieces = 1, .gone_lanes = SIZE_MAX, .depth = USP_VIEWER_DEPTH};

typedef struct holder {
    usp_timeline_owner *owner;
    uint64_t ns;
} holder;

typedef struct search {
    usp_recorder recorder;
    usp_http_request *request;
    usp_timeline timeline;
    const usp_track *track;
    const char *owner; /* the ID of the lane's */
    int64_t depth, begin, end;

    bool found;
    usp_interval longest; /* its texts and values are copies, and its other pointers are NULL */
    usp_timeline_owner *thread, *target;
    int64_t cpu;
    const char *host;

    usp_scheduling_listener runs;
    usp_map holder_places; /* by owner, to their indexes in the request's arena */
    USP_VECTOR(holder) holders;
} search;

static const char *copy(search *self, const char *text)
{
    return text ? usp_arena_string(&self->request->arena, text) : NULL;
}

static void keep(search *self, const usp_interval *interval)
{
    const usp_track *track = interval->track;
    unspool_cell *values =
        USP_NEW_ARRAY(&self->request->arena, unspool_cell, track->value_count + 1);
    if (!values)
        return;
    for (size_t i = 0; i < track->value_count; i++) {
        const unspool_cell *cell = &interval->values[i];
        values[i] =
            cell->kind == UNSPOOL_CELL_TEXT ? usp_text_cell(copy(self, cell->as.text)) : *cell;
    }
    self->found = true;
    self->longest = (usp_interval){track,
                                   interval->begin,
                                   interval->end,
                                   .label = copy(self, interval->label),
                                   .place = copy(self, interval->place),
                                   .values = values,
                                   .category = interval->category,
                                   .to_place = copy(self, interval->to_place)};
    usp_recorder *recorder = &self->recorder;
    self->thread = interval->thread ? usp_recorder_thread(recorder, interval->thread) : NULL;
    self->target = interval->to_thread ? usp_recorder_thread(recorder, interval->to_thread) : NULL;
    self->cpu = interval->cpu ? interval->cpu->number : USP_NO_VALUE;
    self->host = copy(self, interval->cpu ? interval->cpu->host->name : NULL);
}

static void watch(usp_recorder *recorder, const usp_interval *interval,
                  const usp_timeline_owner *owner)
{
    search *self = USP_CONTAINER(recorder, search, recorder);
    if (interval->track != self->track || strcmp(owner->id, self->owner) != 0 ||
        (self->track->shape == USP_NESTED && interval->depth != self->depth) ||
        USP_MAX(interval->begin, recorder->begin) < self->begin ||
        USP_MIN(interval->end, recorder->end) > self->end)
        return;
    if (!self->found || usp_elapsed(interval->begin, interval->end) >
                            usp_elapsed(self->longest.begin, self->longest.end))
        keep(self, interval);
}

static void on_run(usp_scheduling_listener *listener, usp_cpu *cpu, int64_t end)
{
    search *self = USP_CONTAINER(listener, search, runs);
    usp_pass *pass = self->recorder.pass;
    uint64_t ns = usp_clip(pass, cpu->since, end);
    if (!ns || cpu->number != self->cpu || strcmp(cpu->host->name, self->host) != 0)
        return;
    usp_timeline_owner *owner = usp_recorder_thread(&self->recorder, cpu->current);
    size_t *place = owner ? usp_map_get(&self->holder_places, owner->index) : NULL;
    if (owner && !place) {
        place = usp_arena_copy(&self->request->arena, &self->holders.count, sizeof *place);
        if (!place || !usp_map_put(&self->holder_places, owner->index, place) ||
            !USP_PUSH(&self->holders, (holder){owner, 0}))
            place = NULL;
    }
    if (place)
        self->holders.items[*place].ns += ns;
    pass->out_of_memory |= !place;
}

static unspool_status read_range(search *self, const usp_drawn *drawn, int64_t begin, int64_t end,
                                 bool counts_runs)
{
    const unspool_selection *caller = &self->request->server->caller;
    unspool_selection *selection = &self->request->selection;
    self->recorder = (usp_recorder){.timeline = &self->timeline,
                                    .begin = caller->has_begin ? caller->begin : INT64_MIN,
                                    .end = caller->has_end ? caller->end : INT64_MAX,
                                    .watch = counts_runs ? NULL : watch};
    selection->begin = USP_CLAMP(begin, self->recorder.begin, self->recorder.end);
    selection->end = USP_CLAMP(end, self->recorder.begin, self->recorder.end);
    selection->has_begin = selection->begin != INT64_MIN;
    selection->has_end = selection->end != INT64_MAX;
    self->runs = (usp_scheduling_listener){.ran = on_run};
    return usp_record_for(self->request, &self->recorder, drawn, counts_runs ? &self->runs : NULL);
}

static bool is_wait(const search *self)
{
    const usp_track *track = self->track;
    return track->scheduler == USP_SCHEDULER_STATES && self->cpu != USP_NO_VALUE && self->host &&
           self->longest.category == USP_STATE_RUNNABLE - 1;
}

/* A value such as a call's own time counts only what lies within the pass's range. */
static bool has_cut_values(const usp_track *track)
{
    for (size_t i = 0; i < track->value_count && !track->counts_whole; i++)
        if (track->values[i].unit == UNSPOOL_UNIT_DURATION)
            return true;
    return false;
}

static unspool_status find(search *self, const usp_timeline_track *track)
{
    usp_server *server = self->request->server;
    if (track->is_late) {
        usp_drawn alone = {0};
        unspool_status status = usp_single_drawn(&alone, &server->overview.drawn, track->analysis)
                                    ? read_range(self, &alone, INT64_MIN, INT64_MAX, false)
                                    : usp_fail_memory(&self->request->error);
        usp_drawn_free(&alone);
        return status;
    }
    /* An interval is told whole, so where the range is one interval's, its last moment will do. */
    unspool_status status = has_cut_values(self->track)
                                ? UNSPOOL_OK
                                : read_range(self, &server->resumable, self->end, self->end, false);
    bool fills_range = self->found && self->longest.begin <= self->begin;
    if (status == UNSPOOL_OK && !fills_range)
        status = read_range(self, &server->resumable, self->begin, self->end, false);
    if (status == UNSPOOL_OK && self->found && is_wait(self))
        status = read_range(self, &server->resumable, self->longest.begin, self->longest.end, true);
    return status;
}

/* ---- The answer ---- */

static int by_time_held(const void *a, const void *b)
{
    const holder *first = a, *second = b;
    return first->ns != second->ns ? USP_COMPARE(second->ns, first->ns)
                                   : USP_COMPARE(first->owner->index, second->owner->index);
}

static void put_holders(usp_json *json, search *self)
{
    usp_sort(self->holders.items, self->holders.count, sizeof(holder), by_time_held);
    usp_json_open(json, "holders", '[');
    for (size_t i = 0; i < USP_MIN(self->holders.count, MAX_HOLDERS); i++) {
        usp_json_open(json, NULL, '{');
        usp_json_owner_members(json, self->holders.items[i].owner);
        usp_json_unsigned(json, "ns", self->holders.items[i].ns);
        usp_json_close(json, '}');
    }
    usp_json_close(json, ']');
}

static void put_interval(usp_json *json, search *self)
{
    const usp_interval *interval = &self->longest;
    usp_json_open(json, NULL, '{');
    usp_json_time(json, "begin", interval->begin);
    usp_json_time(json, "end", interval->end);
    usp_json_cut_text(json, "label", interval->label, USP_MAX_CELL_BYTES);
    usp_json_unsigned(json, "category", interval->category);
    usp_json_owner(json, "thread", self->thread);
    usp_json_key(json, "cpu");
    usp_json_page_cell(
        json, &(unspool_cell){self->cpu == USP_NO_VALUE ? UNSPOOL_CELL_NULL : UNSPOOL_CELL_INTEGER,
                              {.i = self->cpu}});
    usp_json_cut_text(json, "place", interval->place, USP_MAX_CELL_BYTES);
    usp_timeline_owner place = {.name = interval->to_place, .number = USP_NO_VALUE};
    usp_json_owner(json, "to", self->target ? self->target : place.name ? &place : NULL);
    usp_json_open(json, "values", '[');
    for (size_t i = 0; i < self->track->value_count; i++) {
        usp_json_open(json, NULL, '{');
        usp_json_text(json, "name", self->track->values[i].name);
        usp_json_text(json, "unit", usp_unit_name(&self->track->values[i]));
        usp_json_key(json, "value");
        usp_json_page_cell(json, &interval->values[i]);
        usp_json_close(json, '}');
    }
    usp_json_close(json, ']');
    put_holders(json, self);
    usp_json_close(json, '}');
}

static unspool_status answer(search *self)
{
    usp_http_request *request = self->request;
    usp_server *server = request->server;
    const char *lane = usp_parameter(request, "lane"), *name = usp_parameter(request, "track");
    if (!lane || !strchr(lane, '/') || !name || !usp_parameter(request, "begin") ||
        !usp_parameter(request, "end"))
        return usp_refuse(request, "an interval needs lane, track, begin and end");
    self->owner = strchr(lane, '/') + 1;
    USP_TRY(usp_number_parameter(request, "depth", 0, INT32_MAX, &self->depth));
    USP_TRY(usp_number_parameter(request, "begin", INT64_MIN, INT64_MAX, &self->begin));
    USP_TRY(usp_number_parameter(request, "end", INT64_MIN, INT64_MAX, &self->end));
    USP_TRY(usp_read_question(request));
    usp_timeline_track track = {0};
    pthread_mutex_lock(&server->lock);
    for (size_t i = 0; i < server->overview.timeline.tracks.count; i++)
        if (strcmp(server->overview.timeline.tracks.items[i].declared->name, name) == 0)
            track = server->overview.timeline.tracks.items[i];
    pthread_mutex_unlock(&server->lock);
    if (!track.declared)
        return usp_refuse(request, "there is no track '%s'", name);
    self->track = track.declared;
    USP_TRY(usp_become_reader(request));
    if (!usp_timeline_start(&self->timeline, &server->overview.drawn, limits))
        return usp_fail_memory(&request->error);
    self->timeline.is_closed = true;
    unspool_status status = find(self, &track);
    if (status != UNSPOOL_OK)
        return status;
    if (!self->found) {
        request->http_status = 404;
        return usp_refuse(request, "that row has no interval within this range");
    }
    pthread_mutex_lock(&server->lock);
    for (size_t i = 0; i < self->timeline.owners.count; i++)
        usp_timeline_copy_names(&self->timeline, self->timeline.owners.items[i],
                                &server->overview.timeline);
    pthread_mutex_unlock(&server->lock);
    put_interval(&request->json, self);
    request->body.failed |= request->arena.failed || self->timeline.failed;
    return UNSPOOL_OK;
}

unspool_status usp_serve_interval(usp_http_request *request)
{
    search self = {.request = request};
    unspool_status status = answer(&self);
    usp_timeline_free(&self.timeline);
    usp_map_free(&self.holder_places);
    free(self.holders.items);
    return status;
}
