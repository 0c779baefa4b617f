/* The routes for the facts of the trace, and for how far the server has read. */
#include "serve/copy.h"
#include "serve/request.h"

/* While the timeline fills, it is as long as the streams say. */
static int64_t end_of_timeline(const usp_server *server)
{
    int64_t end = server->overview.timeline.end;
    bool is_filling = server->stage == USP_DRAWING && !server->trace->live && !server->caller.limit;
    const unspool_stream *stream;
    for (size_t i = 0; is_filling && (stream = unspool_stream_at(server->trace, i)); i++)
        end = USP_MAX(end, stream->info.end);
    return server->caller.has_end ? USP_MIN(end, server->caller.end) : end;
}

/* UNSPOOL_NO_TIME while there is nothing to draw. */
static int64_t origin_of(const usp_server *server)
{
    const usp_timeline *timeline = &server->overview.timeline;
    return timeline->begin <= timeline->end ? timeline->origin : UNSPOOL_NO_TIME;
}

static void put_jobs(usp_json *json, const usp_server *server)
{
    usp_json_open(json, "jobs", '[');
    for (const usp_http_request *each = server->requests; each; each = each->next) {
        if (!each->job)
            continue;
        usp_json_open(json, NULL, '{');
        usp_json_cut_text(json, "job", each->job, USP_MAX_NAME_BYTES);
        usp_json_unsigned(json, "read", each->read);
        usp_json_unsigned(json, "total", each->total);
        usp_json_close(json, '}');
    }
    usp_json_close(json, ']');
}

unspool_status usp_serve_status(usp_http_request *request)
{
    static const char *const stages[] = {
        [USP_DRAWING] = "timeline", [USP_COUNTING] = "tables", [USP_DONE] = "done"};
    usp_server *server = request->server;
    usp_json *json = &request->json;
    pthread_mutex_lock(&server->lock);
    const usp_timeline *timeline = &server->overview.timeline;
    int64_t origin = origin_of(server);
    usp_json_open(json, NULL, '{');
    usp_json_boolean(json, "done", server->stage == USP_DONE);
    usp_json_text(json, "stage", stages[server->stage]);
    usp_json_unsigned(json, "read", server->read);
    usp_json_unsigned(json, "total", server->total);
    usp_json_unsigned(json, "revision", timeline->revision + server->stage);
    usp_json_extent(json, origin, end_of_timeline(server));
    usp_json_unsigned(json, "reached",
                      origin == UNSPOOL_NO_TIME ? 0 : usp_elapsed(origin, timeline->end));
    char text[sizeof server->failure.file + sizeof server->failure.message];
    usp_json_text(json, "error",
                  server->failure.code ? unspool_error_text(&server->failure, text, sizeof text)
                                       : NULL);
    put_jobs(json, server);
    pthread_mutex_unlock(&server->lock);
    usp_json_copy(json, "copy", server);
    usp_json_close(json, '}');
    return UNSPOOL_OK;
}

unspool_status usp_serve_facts(usp_http_request *request)
{
    usp_server *server = request->server;
    usp_json *json = &request->json;
    pthread_mutex_lock(&server->lock);
    bool is_done = server->stage == USP_DONE;
    usp_json_open(json, NULL, '{');
    usp_json_heading(json, &server->overview, "unspool view");
    usp_json_extent(json, origin_of(server), end_of_timeline(server));
    pthread_mutex_unlock(&server->lock);
    usp_json_boolean(json, "interrupted", is_done && server->overview.interrupted);
    if (is_done) {
        usp_json_tables(json, "tables", &server->overview);
    } else {
        usp_json_open(json, "tables", '[');
        usp_json_close(json, ']');
    }
    usp_json_close(json, '}');
    return UNSPOOL_OK;
}
