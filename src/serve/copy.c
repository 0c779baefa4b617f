#include "serve/copy.h"

#include <inttypes.h>
#include <stdlib.h>
#include <time.h>

#include "export/ctf/growing.h"
#include "io/cache.h"
#include "io/unpacked.h"
#include "serve/request.h"

#define MAX_BYTES ((uint64_t)4 << 30)
#define MAX_FAULTS 100
#define NAP_NS 10000000

typedef struct usp_copy_excerpt {
    uint64_t number;
    usp_server *server;
    usp_arena arena;
    USP_VECTOR(const char *) arguments;
    pthread_t thread; /* makes the overview, and mends it */
    bool has_thread;
    size_t requests;
} excerpt;

struct usp_copy {
    usp_batch_tap tap;
    usp_server *live;
    usp_unpacked temporary;
    const char *folder;
    usp_growing_copy *growing; /* NULL once nothing more is added */
    unspool_error error;
    usp_arena arena;
    USP_VECTOR(unspool_notice) notices; /* of the opening, and the faults: the copy has neither */
    uint64_t limit;
    int64_t last_time; /* of any event */
    atomic_bool has_events, has_faults, is_full, is_wanted, has_warning;

    pthread_mutex_t lock; /* guards the rest, and the excerpt's count of requests */
    excerpt *latest;
    uint64_t excerpts;
    bool is_final; /* no later excerpt would hold more than the latest */
    unspool_error failure;
    unspool_error warning; /* an excerpt's, while `has_warning` */
};

static void nap(void)
{
    nanosleep(&(struct timespec){.tv_nsec = NAP_NS}, NULL);
}

/* ---- Writing ---- */

static void stop_growing(usp_copy *copy)
{
    usp_growing_close(copy->growing);
    copy->growing = NULL;
}

/* Following goes on without the copy. */
static void give_up(usp_copy *copy)
{
    stop_growing(copy);
    pthread_mutex_lock(&copy->lock);
    copy->failure = copy->error;
    pthread_mutex_unlock(&copy->lock);
}

void usp_copy_end(usp_copy *copy)
{
    if (copy && copy->growing && usp_growing_publish(copy->growing, true, &(int64_t){0}) < 0)
        give_up(copy);
    if (copy)
        stop_growing(copy);
}

static unspool_status keep_notice(usp_copy *copy, const unspool_notice *notice)
{
    unspool_notice kept = *notice;
    kept.stream = NULL;
    kept.message = notice->message ? usp_arena_string(&copy->arena, notice->message) : NULL;
    kept.file = notice->file ? usp_arena_string(&copy->arena, notice->file) : NULL;
    return !copy->arena.failed && USP_PUSH(&copy->notices, kept) ? UNSPOOL_OK
                                                                 : usp_fail_memory(&copy->error);
}

static unspool_status add_batch(usp_copy *copy, const unspool_batch *batch)
{
    for (size_t i = 0; i < batch->count; i++) {
        if (!usp_record_is_event(batch->events[i]))
            continue;
        copy->last_time = USP_MAX(copy->last_time, batch->events[i]->time);
        if (!copy->has_events)
            copy->has_events = true;
    }
    /* A notice ends its batch. */
    const unspool_notice *notice = usp_record_notice(batch->events[batch->count - 1]);
    if (notice && notice->kind == UNSPOOL_NOTICE_FAULT) {
        copy->has_faults = true;
        if (copy->notices.count < copy->live->overview.options.open_notice_count + MAX_FAULTS)
            USP_TRY(keep_notice(copy, notice));
    }
    return usp_growing_add(copy->growing, batch);
}

static void take_batch(usp_batch_tap *tap, const unspool_batch *batch)
{
    usp_copy *copy = USP_CONTAINER(tap, usp_copy, tap);
    if (copy->growing && batch->count) {
        if (usp_growing_bytes(copy->growing) >= copy->limit) {
            usp_copy_end(copy);
            copy->is_full = true;
        } else if (add_batch(copy, batch) < 0) {
            give_up(copy);
        }
    }
    usp_copy_tend(copy);
}

static unspool_status start_growing(usp_copy *copy, const unspool_serve_options *options)
{
    const unspool_report_options *page = &copy->live->overview.options;
    for (size_t i = 0; i < page->open_notice_count; i++)
        USP_TRY(keep_notice(copy, &page->open_notices[i]));
    unspool_open_options told = {.on_unpack = options->on_folder, .context = options->context};
    USP_TRY(usp_unpacked_make_folder(&copy->temporary, &told, "keep a copy here", &copy->error));
    copy->folder = usp_arena_format(&copy->arena, "%s/copy", copy->temporary.folder);
    if (!copy->folder)
        return usp_fail_memory(&copy->error);
    return usp_growing_open(copy->live->trace, copy->folder, &copy->growing, &copy->error);
}

usp_copy *usp_copy_start(usp_server *live, const unspool_serve_options *options)
{
    usp_copy *copy = calloc(1, sizeof *copy);
    if (!copy)
        return NULL;
    copy->live = live;
    copy->limit = MAX_BYTES;
    copy->last_time = UNSPOOL_NO_TIME;
    usp_cache_setting("UNSPOOL_TEST_COPY_BYTES", &copy->limit);
    pthread_mutex_init(&copy->lock, NULL);
    if (start_growing(copy, options) < 0)
        give_up(copy);
    copy->tap.take = take_batch;
    live->overview.tap = &copy->tap;
    return copy;
}

/* ---- Excerpts ---- */

static void add_option(excerpt *self, const char *name, const char *value)
{
    self->arena.failed |=
        value && !(USP_PUSH(&self->arguments, name) && USP_PUSH(&self->arguments, value));
}

/* For the page's commands. The options that say how to read the live trace do not suit its copy. */
static void list_arguments(excerpt *self, const usp_copy *copy)
{
    const unspool_selection *selection = &copy->live->caller;
    const unspool_report_options *page = &copy->live->overview.options;
    usp_arena *arena = &self->arena;
    add_option(self, "--sysroot", copy->live->trace->sysroot);
    for (size_t i = 0; i < page->elf_count; i++)
        add_option(self, "--elf", page->elf[i]);
    for (size_t i = 0; i < page->parameter_count; i++)
        if (usp_names_file(page->parameters[i].name))
            add_option(self, usp_arena_format(arena, "--%s", page->parameters[i].name),
                       page->parameters[i].value);
    for (size_t i = 0; i < selection->tid_count; i++)
        add_option(self, "--tid", usp_arena_format(arena, "%" PRId64, selection->tids[i]));
    for (size_t i = 0; i < selection->pid_count; i++)
        add_option(self, "--pid", usp_arena_format(arena, "%" PRId64, selection->pids[i]));
    for (size_t i = 0; i < selection->comm_count; i++)
        add_option(self, "--comm", selection->comms[i]);
    for (size_t i = 0; i < selection->event_count; i++)
        add_option(self, "--event", selection->events[i]);
    add_option(self, "--where", selection->where);
    arena->failed |= !USP_PUSH(&self->arguments, copy->folder);
}

/* The caller takes notices only on its own thread. */
static void keep_warning(void *context, const unspool_notice *notice)
{
    usp_copy *copy = context;
    pthread_mutex_lock(&copy->lock);
    usp_fail(&copy->warning, UNSPOOL_ERROR_IO, USP_IN_FILE(notice->file), "%s", notice->message);
    copy->has_warning = true;
    pthread_mutex_unlock(&copy->lock);
}

static void give_warning(usp_copy *copy)
{
    pthread_mutex_lock(&copy->lock);
    unspool_error warning = copy->warning;
    copy->has_warning = false;
    pthread_mutex_unlock(&copy->lock);
    usp_notify(&copy->live->warned, UNSPOOL_NOTICE_WARNING,
               USP_IN_FILE(*warning.file ? warning.file : NULL), "in the excerpt, %s",
               warning.message);
}

static void *keep_overview(void *context)
{
    usp_server *server = context;
    unspool_error error;
    if (usp_make_overview(server, &error) < 0) {
        pthread_mutex_lock(&server->lock);
        server->failure = error;
        pthread_mutex_unlock(&server->lock);
        return NULL;
    }
    while (!server->trace->cancelled) {
        usp_mend_summaries(server);
        nap();
    }
    return NULL;
}

static unspool_status open_excerpt(excerpt *self, usp_copy *copy)
{
    const usp_server *live = copy->live;
    unspool_error *error = &copy->error;
    int64_t end = INT64_MAX;
    if (copy->growing)
        USP_TRY(usp_growing_publish(copy->growing, false, &end));
    /* So its commands give the same rows when the copy has grown. */
    if (copy->growing && copy->last_time != UNSPOOL_NO_TIME)
        end = USP_MIN(end, copy->last_time);
    unspool_selection selection = live->caller;
    selection.on_notice = NULL;
    selection.on_progress = NULL;
    if (end < (selection.has_end ? selection.end : INT64_MAX)) {
        selection.has_end = true;
        selection.end = selection.has_begin ? USP_MAX(end, selection.begin) : end;
    }
    list_arguments(self, copy);
    unspool_report_options page = live->overview.options;
    page.arguments = self->arguments.items;
    page.argument_count = self->arguments.count;
    page.open_notices = copy->notices.items;
    page.open_notice_count = copy->notices.count;
    if (self->arena.failed)
        return usp_fail_memory(error);
    unspool_open_options reading = {sizeof reading, .jobs = live->trace->jobs,
                                    .sysroot = live->trace->sysroot};
    unspool_trace *trace;
    USP_TRY(unspool_open(&copy->folder, 1, &reading, &trace, error));
    unspool_status status = usp_server_open(trace, &selection, &page, &self->server, error);
    if (!self->server)
        unspool_close(trace);
    USP_TRY(status);
    self->server->copy = copy;
    self->server->excerpt = self;
    /* The live timeline needs the memory more, as it has no summaries. */
    self->server->overview.timeline.limits.pieces /= 2;
    self->server->warned = (usp_listener){keep_warning, copy};
    self->has_thread = pthread_create(&self->thread, NULL, keep_overview, self->server) == 0;
    return self->has_thread ? UNSPOOL_OK : usp_fail_memory(error);
}

static bool has_requests(usp_copy *copy, const excerpt *self)
{
    pthread_mutex_lock(&copy->lock);
    bool has = self->requests;
    pthread_mutex_unlock(&copy->lock);
    return has;
}

/* No new request may find it. */
static void close_excerpt(usp_copy *copy, excerpt *self)
{
    if (!self)
        return;
    unspool_trace *trace = self->server ? self->server->trace : NULL;
    if (trace)
        unspool_cancel(trace);
    if (self->has_thread)
        pthread_join(self->thread, NULL);
    while (has_requests(copy, self))
        nap();
    usp_server_free(self->server);
    unspool_close(trace);
    free(self->arguments.items);
    usp_arena_free(&self->arena);
    free(self);
}

void usp_copy_tend(usp_copy *copy)
{
    if (copy && copy->has_warning)
        give_warning(copy);
    if (!copy || !copy->is_wanted)
        return;
    excerpt *spare = NULL;
    if (!copy->is_final && !copy->failure.code) {
        spare = calloc(1, sizeof *spare);
        if ((spare ? open_excerpt(spare, copy) : usp_fail_memory(&copy->error)) < 0) {
            give_up(copy);
        } else {
            pthread_mutex_lock(&copy->lock);
            excerpt *made = spare;
            spare = copy->latest;
            copy->latest = made;
            made->number = ++copy->excerpts;
            copy->is_final = !copy->growing;
            pthread_mutex_unlock(&copy->lock);
        }
    }
    copy->is_wanted = false;
    close_excerpt(copy, spare);
}

void usp_copy_cancel(usp_copy *copy)
{
    if (copy && copy->latest)
        unspool_cancel(copy->latest->server->trace);
}

void usp_copy_free(usp_copy *copy)
{
    if (!copy)
        return;
    close_excerpt(copy, copy->latest);
    stop_growing(copy);
    usp_unpacked_free(&copy->temporary);
    free(copy->notices.items);
    usp_arena_free(&copy->arena);
    pthread_mutex_destroy(&copy->lock);
    free(copy);
}

/* ---- Requests ---- */

usp_server *usp_enter_excerpt(usp_server *live)
{
    usp_copy *copy = live->copy;
    if (!copy)
        return live;
    pthread_mutex_lock(&copy->lock);
    excerpt *latest = copy->latest;
    if (latest)
        latest->requests++;
    pthread_mutex_unlock(&copy->lock);
    return latest ? latest->server : live;
}

void usp_leave_excerpt(usp_server *server)
{
    usp_copy *copy = server->copy;
    if (!server->excerpt)
        return;
    pthread_mutex_lock(&copy->lock);
    server->excerpt->requests--;
    pthread_mutex_unlock(&copy->lock);
}

void usp_json_copy(usp_json *json, const char *key, const usp_server *server)
{
    usp_copy *copy = server->copy;
    if (!copy) {
        usp_json_null(json, key);
        return;
    }
    pthread_mutex_lock(&copy->live->lock);
    bool has_ended = copy->live->stage == USP_DONE;
    bool is_flawed = copy->live->failure.code || copy->has_faults;
    pthread_mutex_unlock(&copy->live->lock);
    usp_json_open(json, key, '{');
    usp_json_boolean(json, "hasEvents", copy->has_events);
    usp_json_boolean(json, "hasEnded", has_ended);
    usp_json_boolean(json, "isFlawed", is_flawed);
    usp_json_boolean(json, "isFull", copy->is_full);
    usp_json_unsigned(json, "limit", copy->limit);
    char text[sizeof copy->failure.file + sizeof copy->failure.message];
    pthread_mutex_lock(&copy->lock);
    usp_json_unsigned(json, "excerpt", server->excerpt ? server->excerpt->number : 0);
    usp_json_boolean(json, "isFinal", copy->is_final);
    usp_json_text(json, "error",
                  copy->failure.code ? unspool_error_text(&copy->failure, text, sizeof text)
                                     : NULL);
    pthread_mutex_unlock(&copy->lock);
    usp_json_close(json, '}');
}

unspool_status usp_serve_excerpt(usp_http_request *request)
{
    usp_copy *copy = request->server->copy;
    if (!copy || request->server->excerpt)
        return usp_refuse(request, "only a live trace has excerpts");
    if (copy->has_events)
        copy->is_wanted = true;
    while (copy->is_wanted) {
        if (usp_is_abandoned(request))
            return UNSPOOL_CANCELLED;
        nap();
    }
    pthread_mutex_lock(&copy->lock);
    request->error = copy->failure;
    uint64_t number = copy->excerpts;
    pthread_mutex_unlock(&copy->lock);
    USP_TRY(request->error.code);
    if (!number)
        return usp_fail(&request->error, UNSPOOL_ERROR_UNSUPPORTED, USP_NOWHERE,
                        "no event has come yet");
    usp_json_unsigned(&request->json, NULL, number);
    return UNSPOOL_OK;
}
