/* The routes for lanes, and for what they hold in a range. */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/bytes.h"
#include "serve/details.h"

#define DEFAULT_LISTED 1000
#define MAX_LISTED 20000
#define MAX_DRAWN 300
#define MAX_WIDTH 8192
#define MAX_AT_ONCE 4

typedef USP_VECTOR(usp_timeline_lane *) lane_list;

/* ---- Lanes ---- */

static bool is_number(int64_t number, const char *text)
{
    char digits[USP_DIGITS_ROOM];
    snprintf(digits, sizeof digits, "%" PRId64, number);
    return number != USP_NO_VALUE && strcmp(digits, text) == 0;
}

static bool is_found(const usp_timeline_owner *owner, const char *search)
{
    const char *const texts[] = {owner->name, owner->process, owner->host};
    for (size_t i = 0; i < USP_COUNT(texts); i++)
        if (texts[i] && strcasestr(texts[i], search))
            return true;
    return is_number(owner->number, search) || is_number(owner->pid, search);
}

/* Those that the request names, and that the timeline has. Gives false when out of memory. */
static bool named_lanes(const usp_http_request *request, const usp_timeline *timeline,
                        lane_list *lanes)
{
    bool pushed = true;
    lanes->count = 0;
    for (size_t i = 0; i < request->parameters.count; i++) {
        const unspool_argument *parameter = &request->parameters.items[i];
        usp_timeline_lane *lane = strcmp(parameter->name, "lane") == 0
                                      ? usp_timeline_find_lane(timeline, parameter->value)
                                      : NULL;
        for (size_t k = 0; lane && k < lanes->count; k++)
            lane = lanes->items[k] == lane ? NULL : lane;
        pushed &= !lane || lane->dropped || USP_PUSH(lanes, lane);
    }
    return pushed;
}

static bool matching_lanes(const usp_http_request *request, const usp_timeline *timeline,
                           lane_list *lanes)
{
    const char *group = usp_parameter(request, "group"), *search = usp_parameter(request, "search");
    for (size_t i = 0; i < timeline->lanes.count; i++) {
        usp_timeline_lane *lane = timeline->lanes.items[i];
        if (!lane->dropped &&
            (!group || strcmp(timeline->groups.items[lane->group].name, group) == 0) &&
            (!search || is_found(lane->owner, search)) && !USP_PUSH(lanes, lane))
            return false;
    }
    return true;
}

unspool_status usp_serve_lanes(usp_http_request *request)
{
    int64_t offset = 0, limit = DEFAULT_LISTED;
    USP_TRY(usp_number_parameter(request, "offset", 0, INT32_MAX, &offset));
    USP_TRY(usp_number_parameter(request, "limit", 0, MAX_LISTED, &limit));
    usp_server *server = request->server;
    const usp_timeline *timeline = &server->overview.timeline;
    usp_json *json = &request->json;
    lane_list lanes = {0};
    pthread_mutex_lock(&server->lock);
    request->body.failed |=
        !(usp_parameter(request, "lane") ? named_lanes : matching_lanes)(request, timeline, &lanes);
    usp_sort(lanes.items, lanes.count, sizeof(usp_timeline_lane *), usp_timeline_by_rank);
    usp_json_open(json, NULL, '{');
    usp_json_unsigned(json, "total", lanes.count);
    usp_json_open(json, "lanes", '[');
    for (size_t i = (size_t)offset; i < lanes.count && i < (size_t)(offset + limit); i++)
        usp_json_lane(json, timeline, lanes.items[i]);
    usp_json_close(json, ']');
    usp_json_close(json, '}');
    pthread_mutex_unlock(&server->lock);
    free(lanes.items);
    return UNSPOOL_OK;
}

/* ---- Drawings ---- */

static unspool_status read_window(usp_http_request *request, usp_window *window, int64_t *width)
{
    if (!usp_parameter(request, "begin") || !usp_parameter(request, "end") ||
        !usp_parameter(request, "width"))
        return usp_refuse(request, "a drawing needs begin, end and width");
    if (usp_parameter_at(request, "lane", MAX_DRAWN))
        return usp_refuse(request, "a drawing has at most %d lanes", MAX_DRAWN);
    USP_TRY(usp_read_question(request));
    USP_TRY(usp_number_parameter(request, "begin", INT64_MIN, INT64_MAX, &window->begin));
    USP_TRY(usp_number_parameter(request, "end", INT64_MIN, INT64_MAX, &window->end));
    USP_TRY(usp_number_parameter(request, "width", 1, MAX_WIDTH, width));
    window->pixel = usp_elapsed(window->begin, window->end) / (uint64_t)*width;
    return UNSPOOL_OK;
}

static bool is_coarse(const usp_timeline *timeline, const lane_list *lanes,
                      const usp_window *window)
{
    return usp_is_coarse(timeline, lanes->items, lanes->count, window);
}

/* Gives the lanes in `own` if the detail has all that is asked for, and fine enough. */
static bool serves(usp_http_request *request, const usp_detail *detail, const usp_window *window,
                   size_t lane_count, lane_list *own)
{
    if (detail->stage != request->server->stage || detail->begin > window->begin ||
        detail->end < window->end)
        return false;
    request->body.failed |= !named_lanes(request, &detail->timeline, own);
    return own->count == lane_count &&
           (window->pixel >= detail->pixel || !is_coarse(&detail->timeline, own, window));
}

/* Moves the detail that serves to the front, where it is safest from being dropped. */
static const usp_detail *find_detail(usp_http_request *request, const usp_window *window,
                                     size_t lane_count, lane_list *own)
{
    usp_server *server = request->server;
    for (usp_detail **link = &server->details; *link; link = &(*link)->next) {
        usp_detail *detail = *link;
        if (!serves(request, detail, window, lane_count, own))
            continue;
        *link = detail->next;
        detail->next = server->details;
        return server->details = detail;
    }
    return NULL;
}

static void put_drawing(usp_http_request *request, const usp_timeline *timeline,
                        const lane_list *lanes, const usp_window *window)
{
    usp_json_drawing(&request->json, NULL, timeline, lanes->items, lanes->count, window);
}

/* Call it under the server's lock, which it gives up as soon as it can: the page asks for several
 * drawings at once. Gives false, and draws nothing, if the request would rather wait for the trace
 * to be read. */
static bool draw_cutout(usp_http_request *request, usp_window *window, const lane_list *lanes,
                        lane_list *own)
{
    usp_server *server = request->server;
    bool is_settled = server->stage == USP_DONE;
    usp_timeline cutout;
    if (is_settled)
        pthread_mutex_unlock(&server->lock);
    request->body.failed |= !usp_read_cutout(server, window, lanes->items, lanes->count,
                                             request->drawn_pieces, &cutout);
    if (!is_settled)
        pthread_mutex_unlock(&server->lock);
    bool is_done = request->body.failed |= !named_lanes(request, &cutout, own);
    if (!is_done) {
        bool is_too_coarse = is_coarse(&cutout, own, window);
        is_done = !is_too_coarse || !usp_parameter(request, "refine");
        window->is_coarse = is_done && is_too_coarse;
    }
    if (is_done && !request->body.failed)
        put_drawing(request, &cutout, own, window);
    usp_timeline_free(&cutout);
    return is_done;
}

/* What a drawing reserves, and is merged to keep to. A row has at most two pieces for a pixel,
 * unless its intervals overlap. */
static size_t pieces_for(const lane_list *lanes, size_t width, size_t most)
{
    size_t rows = 0;
    for (size_t i = 0; i < lanes->count; i++)
        for (const usp_timeline_row *row = lanes->items[i]->rows; row; row = row->next)
            rows++;
    return USP_MIN(USP_MAX(2 * rows * width, most / MAX_AT_ONCE), most);
}

/* Takes the first that is fine enough: the overview, a kept detail, the summaries, the trace. */
static unspool_status draw(usp_http_request *request, usp_window *window, size_t width,
                           lane_list *lanes, lane_list *own)
{
    usp_server *server = request->server;
    const usp_timeline *overview = &server->overview.timeline;
    pthread_mutex_lock(&server->lock);
    request->body.failed |= !named_lanes(request, overview, lanes);
    if (!usp_reserve_pieces(request, pieces_for(lanes, width, server->most_drawn))) {
        pthread_mutex_unlock(&server->lock);
        return UNSPOOL_CANCELLED;
    }
    window->origin = overview->origin;
    window->grain = usp_grain(overview->origin, overview->end);
    /* Some may have been dropped meanwhile. */
    request->body.failed |= !named_lanes(request, overview, lanes);
    if (server->trace->live || !is_coarse(overview, lanes, window)) {
        put_drawing(request, overview, lanes, window);
    } else if (find_detail(request, window, lanes->count, own)) {
        put_drawing(request, &server->details->timeline, own, window);
    } else if (draw_cutout(request, window, lanes, own)) {
        return UNSPOOL_OK;
    } else {
        /* Reading may take minutes, and readers have a limit of their own. */
        pthread_mutex_lock(&server->lock);
        usp_release_pieces(request);
        pthread_mutex_unlock(&server->lock);
        unspool_status status = usp_read_detail(request, window, lanes->items, lanes->count);
        if (status != UNSPOOL_OK)
            return status;
        request->body.failed |= !named_lanes(request, &server->details->timeline, own);
        put_drawing(request, &server->details->timeline, own, window);
    }
    pthread_mutex_unlock(&server->lock);
    return UNSPOOL_OK;
}

/* The answer is a word that tells where its JSON starts, the words of the pieces, and the JSON. */
static unspool_status draw_packed(usp_http_request *request, usp_window *window, size_t width,
                                  lane_list *lanes, lane_list *own)
{
    usp_buffer *body = window->words = &request->body, text = {0};
    usp_append(body, &(uint32_t){0}, sizeof(uint32_t));
    request->json.out = &text;
    unspool_status status = draw(request, window, width, lanes, own);
    request->json.out = body;
    request->is_packed = true;
    if (!body->failed)
        usp_store_le32(body->data, (uint32_t)body->size);
    body->failed |= text.failed;
    if (text.size)
        usp_append(body, text.data, text.size);
    usp_buffer_free(&text);
    return status;
}

unspool_status usp_serve_drawing(usp_http_request *request)
{
    usp_window window = {0};
    int64_t width = 1;
    USP_TRY(read_window(request, &window, &width));
    lane_list lanes = {0}, own = {0};
    unspool_status status = (usp_parameter(request, "packed") ? draw_packed : draw)(
        request, &window, (size_t)width, &lanes, &own);
    free(lanes.items);
    free(own.items);
    return status;
}
