/* The route for the list of events. */
#include <stdlib.h>

#include "export/text/page.h"
#include "io/file.h"
#include "serve/request.h"
#include "state/dialects/dialect.h"

#define DEFAULT_EVENTS 100
#define MAX_EVENTS 2000
#define FIRST_STEP_BACK 100000 /* ns */
#define STEP_GROWTH 4

typedef struct listing {
    usp_http_request *request;
    usp_press press;
    usp_page page;
} listing;

/* What follows "[TIME] NAME: " in the event's line. */
static const char *fields_of(listing *self, const unspool_event *event)
{
    usp_page_begin(&self->page, &self->press, &event, 1, (usp_stamp_history){UNSPOOL_NO_TIME});
    usp_buffer *text = &self->page.text;
    self->request->body.failed |= !usp_page_write(&self->page, &self->press);
    text->size -= text->size && text->data[text->size - 1] == '\n';
    const char *line = usp_buffer_string(text), *name = unspool_event_class(event)->info.name;
    const char *stamp = *line == '[' ? strstr(line, "] ") : NULL;
    const char *at = strstr(stamp ? stamp : line, name);
    at = at ? at + strlen(name) : line;
    return at + strspn(at, ": ");
}

static void put_event(listing *self, const unspool_event *event)
{
    usp_json *json = &self->request->json;
    const unspool_class *event_class = unspool_event_class(event);
    const unspool_field *cpu = usp_context_field(event_class, USP_AS_CONTEXT_CPU);
    unspool_value value;
    usp_json_open(json, NULL, '{');
    usp_json_time(json, "time", event->time);
    usp_json_cut_text(json, "name", event_class->info.name, USP_MAX_NAME_BYTES);
    usp_json_cut_text(json, "stream", usp_file_name(event->packet->stream->info.name),
                      USP_MAX_NAME_BYTES);
    if (unspool_read(event, cpu, &value) && value.kind <= UNSPOOL_SIGNED)
        usp_json_safe_integer(json, "cpu", value.as.i);
    else
        usp_json_null(json, "cpu");
    usp_json_cut_text(json, "text", fields_of(self, event), USP_MAX_CELL_BYTES);
    usp_json_close(json, '}');
}

/* Counts the selection's events in `*seen`, and writes those from `first` to before `last`. */
static unspool_status scan(listing *self, const unspool_selection *selection, uint64_t first,
                           uint64_t last, uint64_t *seen)
{
    usp_http_request *request = self->request;
    unspool_cursor *cursor;
    *seen = 0;
    USP_TRY(unspool_cursor_open(request->server->trace, selection, &cursor, &request->error));
    const unspool_batch *batch;
    unspool_status status;
    while ((status = unspool_cursor_next(cursor, -1, &batch, &request->error)) == UNSPOOL_OK) {
        for (uint64_t i = USP_MAX(first, *seen); i < USP_MIN(last, *seen + batch->count); i++)
            put_event(self, batch->events[i - *seen]);
        *seen += batch->count;
    }
    unspool_cursor_close(cursor);
    return status == UNSPOOL_END ? UNSPOOL_OK : status;
}

/* Gives false unless every stream says when it begins and ends. */
static bool find_bounds(const unspool_trace *trace, int64_t *first, int64_t *last)
{
    *first = INT64_MAX;
    *last = INT64_MIN;
    const unspool_stream *stream;
    for (size_t i = 0; (stream = unspool_stream_at(trace, i)); i++) {
        if (stream->info.bytes &&
            (stream->info.begin == UNSPOOL_NO_TIME || stream->info.end == UNSPOOL_NO_TIME))
            return false;
        if (stream->info.begin != UNSPOOL_NO_TIME)
            *first = USP_MIN(*first, stream->info.begin);
        *last = USP_MAX(*last, stream->info.end);
    }
    return *first <= *last;
}

/* A trace is read forwards, so this counts in ever longer steps back from the end, until the
 * selection holds `wanted` events or is whole again. */
static unspool_status step_back(listing *self, unspool_selection *selection, uint64_t wanted,
                                uint64_t *count)
{
    int64_t first, last;
    if (selection->limit || !find_bounds(self->request->server->trace, &first, &last))
        return scan(self, selection, 0, 0, count);
    first = USP_MAX(first, selection->begin);
    unspool_selection step = *selection;
    step.unordered = true;
    int64_t end = USP_MIN(last, selection->end);
    *count = 0;
    for (uint64_t size = FIRST_STEP_BACK;; size = usp_multiply_saturating(size, STEP_GROWTH)) {
        bool is_last = usp_elapsed(first, end) <= size;
        step.has_begin = !is_last || selection->has_begin;
        step.begin = is_last ? selection->begin : (int64_t)((uint64_t)end - size);
        uint64_t seen;
        unspool_status status = scan(self, &step, 0, 0, &seen);
        *count += seen;
        if (status != UNSPOOL_OK || is_last || *count >= wanted) {
            selection->has_begin = step.has_begin;
            selection->begin = step.begin;
            return status;
        }
        step.has_end = true;
        end = step.end = step.begin - 1;
    }
}

static unspool_status list(listing *self, uint64_t skip, uint64_t limit, bool *more)
{
    unspool_selection selection = self->request->selection;
    uint64_t first = skip, last = skip + limit, count;
    bool goes_back = usp_parameter(self->request, "back");
    if (selection.begin > selection.end)
        return UNSPOOL_OK;
    if (goes_back) {
        unspool_status status = step_back(self, &selection, last + 1, &count);
        *more = count > last;
        first = count - USP_MIN(count, last);
        last = count - USP_MIN(count, skip);
        if (status != UNSPOOL_OK || first == last)
            return status;
    }
    selection.limit = selection.limit ? USP_MIN(selection.limit, last + 1) : last + 1;
    unspool_status status = scan(self, &selection, first, last, &count);
    *more |= !goes_back && count > last;
    return status;
}

unspool_status usp_serve_events(usp_http_request *request)
{
    int64_t skip = 0, limit = DEFAULT_EVENTS;
    USP_TRY(usp_number_parameter(request, "skip", 0, INT64_MAX / 2, &skip));
    USP_TRY(usp_number_parameter(request, "limit", 1, MAX_EVENTS, &limit));
    USP_TRY(usp_read_question(request));
    USP_TRY(usp_become_reader(request));
    listing *self = calloc(1, sizeof *self);
    if (!self)
        return usp_fail_memory(&request->error);
    self->request = request;
    unspool_print_options style = {sizeof style, .fields = UNSPOOL_FIELDS_NONE,
                                   .clock_seconds = true, .no_delta = true};
    usp_press_init(&self->press, request->server->trace, &style, false);
    usp_json *json = &request->json;
    bool more = false;
    usp_json_open(json, NULL, '{');
    usp_json_open(json, "events", '[');
    unspool_status status = list(self, (uint64_t)skip, (uint64_t)limit, &more);
    usp_json_close(json, ']');
    usp_json_boolean(json, "more", more);
    usp_buffer line = {0};
    usp_append_string(&line, "unspool print");
    usp_append_question(&line, request);
    usp_json_line(json, "command", &line);
    usp_json_close(json, '}');
    usp_page_free(&self->page);
    usp_press_free(&self->press);
    free(self);
    return status;
}
