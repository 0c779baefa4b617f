#include "serve/request.h"

#include <ctype.h>
#include <errno.h>
#include <inttypes.h>
#include <poll.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <time.h>
#include <unistd.h>

#include "base/now.h"
#include "engine/arguments.h"
#include "engine/list.h"
#include "io/cache.h"
#include "io/file.h"

#define MAX_READERS 4
#define MAX_WAITING 16
#define MAX_MINUTES 15
#define POLL_MS 5
#define WAIT_NS 50000000
#define MAX_WARNINGS 20
#define MAX_DOWNLOAD_GIB 1
#define MAX_HELD_BODY ((size_t)1 << 20)

/* ---- Parameters ---- */

const char *usp_parameter_at(const usp_http_request *request, const char *name, size_t index)
{
    for (size_t i = 0; i < request->parameters.count; i++)
        if (strcmp(request->parameters.items[i].name, name) == 0 && !index--)
            return request->parameters.items[i].value;
    return NULL;
}

const char *usp_parameter(const usp_http_request *request, const char *name)
{
    const char *text = usp_parameter_at(request, name, 0);
    return text && *text ? text : NULL;
}

static unspool_status parse_number(usp_http_request *request, const char *name, const char *text,
                                   int64_t low, int64_t high, int64_t *number)
{
    char *end;
    errno = 0;
    int64_t value = strtoll(text, &end, 10);
    if (!isdigit((unsigned char)text[*text == '-']) || *end || errno || value < low || value > high)
        return usp_refuse(request,
                          "%s takes a whole number from %" PRId64 " to %" PRId64 ", not '%s'", name,
                          low, high, text);
    *number = value;
    return UNSPOOL_OK;
}

unspool_status usp_number_parameter(usp_http_request *request, const char *name, int64_t low,
                                    int64_t high, int64_t *number)
{
    const char *text = usp_parameter(request, name);
    return text ? parse_number(request, name, text, low, high, number) : UNSPOOL_OK;
}

static size_t count_of(const usp_http_request *request, const char *name)
{
    size_t count = 0;
    for (size_t i = 0; i < request->parameters.count; i++)
        count += strcmp(request->parameters.items[i].name, name) == 0;
    return count;
}

/* ---- The question ---- */

/* A limit counts from the overview's beginning, so here it stands for where that ended. It stays
 * if no time tells that, except in a range of a timeline that is still filling. */
static void turn_limit_into_end(usp_http_request *request)
{
    usp_server *server = request->server;
    unspool_selection *selection = &request->selection;
    pthread_mutex_lock(&server->lock);
    int64_t end = server->last_time;
    pthread_mutex_unlock(&server->lock);
    if (end != UNSPOOL_NO_TIME) {
        selection->has_end = true;
        selection->end = end;
        selection->limit = 0;
    } else if (usp_parameter(request, "end")) {
        selection->limit = 0;
    }
}

static unspool_status read_range(usp_http_request *request)
{
    unspool_selection *selection = &request->selection;
    if (selection->limit)
        turn_limit_into_end(request);
    int64_t first = selection->has_begin ? selection->begin : INT64_MIN + 1;
    int64_t last = selection->has_end ? selection->end : INT64_MAX;
    int64_t begin = first, end = last;
    USP_TRY(usp_number_parameter(request, "begin", INT64_MIN + 1, INT64_MAX, &begin));
    USP_TRY(usp_number_parameter(request, "end", INT64_MIN + 1, INT64_MAX, &end));
    if (begin > end && usp_parameter(request, "begin") && usp_parameter(request, "end"))
        return usp_refuse(request, "the time range ends before it begins");
    request->is_whole = begin <= first && end >= last;
    selection->has_begin |= begin > first;
    selection->has_end |= end < last;
    selection->begin = USP_MAX(begin, first);
    selection->end = USP_MIN(end, last);
    return UNSPOOL_OK;
}

/* Threads and events that the request names stand in place of the command's. */
static unspool_status read_choices(usp_http_request *request)
{
    unspool_selection *selection = &request->selection;
    size_t tid_count = count_of(request, "tid"), event_count = count_of(request, "event");
    int64_t *tids = USP_NEW_ARRAY(&request->arena, int64_t, tid_count + 1);
    const char **events = USP_NEW_ARRAY(&request->arena, const char *, event_count + 1);
    const char *where = usp_parameter(request, "where");
    if (where)
        selection->where = selection->where ? usp_arena_format(&request->arena, "(%s) && (%s)",
                                                               where, selection->where)
                                            : where;
    if (request->arena.failed)
        return usp_fail_memory(&request->error);
    for (size_t i = 0; i < tid_count; i++)
        USP_TRY(parse_number(request, "tid", usp_parameter_at(request, "tid", i), 0, INT64_MAX,
                             &tids[i]));
    for (size_t i = 0; i < event_count; i++)
        events[i] = usp_parameter_at(request, "event", i);
    if (tid_count) {
        selection->tids = tids;
        selection->tid_count = tid_count;
        selection->pid_count = selection->comm_count = 0;
    }
    if (event_count) {
        selection->events = events;
        selection->event_count = event_count;
    }
    request->is_whole &= !tid_count && !event_count && !where;
    return UNSPOOL_OK;
}

bool usp_names_file(const char *name)
{
    for (const usp_analysis *const *each = usp_analyses; *each; each++) {
        const unspool_parameter_info *parameter = usp_parameter_named(&(*each)->info, name);
        if (parameter && parameter->kind == UNSPOOL_PARAMETER_BINARY)
            return true;
    }
    return false;
}

static unspool_status read_arguments(usp_http_request *request)
{
    unspool_analysis_options *options = &request->options;
    *options = request->server->overview.drawn.options;
    size_t count = count_of(request, "arg");
    unspool_argument *all =
        USP_NEW_ARRAY(&request->arena, unspool_argument, options->argument_count + count + 1);
    if (!all)
        return usp_fail_memory(&request->error);
    for (size_t i = 0; i < options->argument_count; i++)
        all[i] = options->arguments[i];
    options->arguments = all;
    for (size_t i = 0; i < count; i++) {
        const char *text = usp_parameter_at(request, "arg", i), *equals = strchr(text, '=');
        if (!equals)
            return usp_refuse(request, "arg takes NAME=VALUE, not '%s'", text);
        const char *name = usp_arena_text(&request->arena, text, (size_t)(equals - text));
        if (!name)
            return usp_fail_memory(&request->error);
        if (usp_names_file(name))
            return usp_refuse(request, "the page cannot name files; give --%s to the command",
                              name);
        all[options->argument_count++] = (unspool_argument){name, equals + 1};
    }
    request->is_whole &= !count;
    return UNSPOOL_OK;
}

unspool_status usp_read_question(usp_http_request *request)
{
    request->selection = request->server->caller;
    request->selection.on_notice = usp_request_notice;
    request->selection.on_progress = usp_request_progress;
    request->selection.context = request;
    USP_TRY(read_range(request));
    USP_TRY(read_choices(request));
    return read_arguments(request);
}

void usp_describe_question(const usp_http_request *request, usp_buffer *key)
{
    const unspool_selection *selection = &request->selection;
    usp_key_add_number(key, (uint64_t)selection->begin);
    usp_key_add_number(key, (uint64_t)selection->end);
    usp_key_add_number(key, selection->limit);
    for (size_t i = 0; i < request->parameters.count; i++) {
        const unspool_argument *parameter = &request->parameters.items[i];
        if (strcmp(parameter->name, "tid") == 0 || strcmp(parameter->name, "arg") == 0) {
            usp_key_add_text(key, parameter->name);
            usp_key_add_text(key, parameter->value);
        }
    }
}

void usp_append_question(usp_buffer *line, const usp_http_request *request)
{
    usp_append_range(line, &request->selection);
    usp_append_inputs_for(line, &request->server->overview, &request->selection);
}

/* ---- Reading the trace ---- */

static bool is_overdue(const usp_http_request *request)
{
    return request->polled_ms - request->began_ms > MAX_MINUTES * INT64_C(60000);
}

bool usp_is_abandoned(usp_http_request *request)
{
    int64_t now = usp_now_ms();
    if (request->abandoned || now - request->polled_ms < POLL_MS)
        return request->abandoned;
    request->polled_ms = now;
    struct pollfd hangup = {request->socket, POLLRDHUP, 0};
    request->abandoned = request->server->closing || request->server->trace->cancelled ||
                         is_overdue(request) || poll(&hangup, 1, 0) > 0;
    request->overdue_minutes = is_overdue(request) ? MAX_MINUTES : 0;
    return request->abandoned;
}

bool usp_request_progress(void *context, uint64_t done, uint64_t total)
{
    usp_http_request *request = context;
    request->read = done;
    request->total = total;
    return !usp_is_abandoned(request);
}

void usp_request_notice(void *context, const unspool_notice *notice)
{
    usp_http_request *request = context;
    if (notice->kind > UNSPOOL_NOTICE_FAULT || request->warnings.count == MAX_WARNINGS)
        return;
    char text[2 * sizeof request->error.message];
    const char *kept =
        usp_arena_string(&request->arena, unspool_notice_text(notice, text, sizeof text));
    request->body.failed |= !kept || !USP_PUSH(&request->warnings, kept);
}

/* Until another request makes room, or it is time to see whether this one is still wanted. */
static void wait_a_while(usp_server *server)
{
    struct timespec until;
    clock_gettime(CLOCK_REALTIME, &until);
    until.tv_nsec += WAIT_NS;
    until.tv_sec += until.tv_nsec / USP_NS_PER_SECOND;
    until.tv_nsec %= USP_NS_PER_SECOND;
    pthread_cond_timedwait(&server->vacancy, &server->lock, &until);
}

static void wait_for_vacancy(usp_http_request *request)
{
    usp_server *server = request->server;
    server->waiting++;
    while (server->readers == MAX_READERS && !usp_is_abandoned(request))
        wait_a_while(server);
    server->waiting--;
}

unspool_status usp_become_reader(usp_http_request *request)
{
    usp_server *server = request->server;
    if (server->trace->live)
        return usp_fail(&request->error, UNSPOOL_ERROR_UNSUPPORTED, USP_NOWHERE,
                        "a live trace is read only once; for this, take an excerpt of it");
    if (request->is_reader)
        return UNSPOOL_OK;
    pthread_mutex_lock(&server->lock);
    bool is_busy = server->waiting == MAX_WAITING;
    if (!is_busy)
        wait_for_vacancy(request);
    request->is_reader = !is_busy && !request->abandoned;
    if (request->is_reader) {
        server->readers++;
        request->next = server->requests;
        server->requests = request;
    }
    pthread_mutex_unlock(&server->lock);
    if (request->is_reader)
        return UNSPOOL_OK;
    request->http_status = 503;
    return usp_fail(&request->error, UNSPOOL_ERROR_LIMIT, USP_NOWHERE,
                    "the server is busy with other questions; try again");
}

/* ---- Drawing ---- */

bool usp_reserve_pieces(usp_http_request *request, size_t count)
{
    usp_server *server = request->server;
    while (!usp_is_abandoned(request) && server->drawn_pieces + count > server->most_drawn)
        wait_a_while(server);
    request->drawn_pieces = request->abandoned ? 0 : count;
    server->drawn_pieces += request->drawn_pieces;
    return !request->abandoned;
}

void usp_release_pieces(usp_http_request *request)
{
    request->server->drawn_pieces -= request->drawn_pieces;
    request->drawn_pieces = 0;
    pthread_cond_broadcast(&request->server->vacancy);
}

/* ---- Answers in files ---- */

int usp_write_download(void *context, const void *bytes, size_t size)
{
    usp_http_request *request = context;
    unspool_error error;
    request->file_size += size;
    if (request->file_size > (uint64_t)MAX_DOWNLOAD_GIB << 30)
        return EFBIG;
    /* A write past the process's limit on a file's size would end it. */
    struct rlimit files;
    if (getrlimit(RLIMIT_FSIZE, &files) == 0 && request->file_size > files.rlim_cur)
        return EFBIG;
    if ((request->file < 0 && usp_temporary_open(&request->file, &error) < 0) ||
        usp_temporary_write(request->file, bytes, size, &error) < 0)
        return error.system_error ? error.system_error : EIO;
    return 0;
}

unspool_status usp_end_download(usp_http_request *request, unspool_status status)
{
    if (request->file_size > (uint64_t)MAX_DOWNLOAD_GIB << 30)
        return usp_fail(&request->error, UNSPOOL_ERROR_LIMIT, USP_NOWHERE,
                        "a download is at most %d GiB; run its command instead", MAX_DOWNLOAD_GIB);
    if (status == UNSPOOL_OK && request->file < 0)
        return usp_temporary_open(&request->file, &request->error);
    return status;
}

void usp_spill_body(usp_http_request *request)
{
    if (request->body.size <= MAX_HELD_BODY)
        return;
    if (usp_write_download(request, request->body.data, request->body.size) == 0) {
        usp_buffer_free(&request->body);
    } else if (request->file >= 0) {
        close(request->file);
        request->file = -1;
    }
}

void usp_request_free(usp_http_request *request)
{
    usp_server *server = request->server;
    if (request->drawn_pieces) {
        pthread_mutex_lock(&server->lock);
        usp_release_pieces(request);
        pthread_mutex_unlock(&server->lock);
    }
    if (request->is_reader) {
        pthread_mutex_lock(&server->lock);
        usp_http_request **link = &server->requests;
        while (*link != request)
            link = &(*link)->next;
        *link = request->next;
        server->readers--;
        pthread_cond_broadcast(&server->vacancy);
        pthread_mutex_unlock(&server->lock);
    }
    if (request->file >= 0)
        close(request->file);
    free(request->parameters.items);
    free(request->warnings.items);
    usp_buffer_free(&request->body);
    usp_arena_free(&request->arena);
}
