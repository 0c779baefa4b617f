/* The timeline's names, its rows, and the threads, processes, CPUs and streams that own them. */
#include <inttypes.h>
#include <stdlib.h>

#include "base/json.h"
#include "base/text.h"
#include "export/viewer/view.h"
#include "io/file.h"
#include "state/departures.h"

/* The viewers know one machine, so each further host's IDs are raised by this. Linux's are less. */
#define IDS_OF_A_HOST 10000000
#define HOSTS_WITH_IDS 200

static usp_text keep_scratch(usp_view *view)
{
    usp_buffer *text = &view->scratch;
    const char *bytes = usp_buffer_string(text);
    usp_text kept = {NULL, text->failed ? 0 : text->size};
    kept.bytes = usp_arena_text(&view->pass->arena, bytes, kept.size);
    return kept;
}

usp_view_name *usp_view_add_name(usp_view *view, const char *text)
{
    usp_view_name *name = usp_pass_alloc(view->pass, sizeof *name);
    if (!name || !text)
        return NULL;
    view->scratch.size = 0;
    usp_append_utf8(&view->scratch, text, strlen(text));
    name->text = keep_scratch(view);
    view->scratch.size = 0;
    usp_append_json(&view->scratch, text, strlen(text));
    name->quoted = keep_scratch(view);
    name->number = view->names.count + 1;
    if (name->text.bytes && name->quoted.bytes && usp_map_put(&view->names, (uintptr_t)text, name))
        return name;
    view->pass->out_of_memory = true;
    return NULL;
}

void usp_view_start(usp_view *view, int64_t time)
{
    const usp_pass *pass = view->pass;
    int64_t earliest = time == UNSPOOL_NO_TIME ? INT64_MAX : time;
    for (size_t i = 0; i < unspool_stream_count(pass->trace); i++) {
        int64_t begin = unspool_stream_at(pass->trace, i)->info.begin;
        if (begin != UNSPOOL_NO_TIME)
            earliest = USP_MIN(earliest, begin);
    }
    view->earliest = earliest == INT64_MAX ? 0 : USP_MAX(earliest, INT64_MIN + USP_NS_PER_SECOND);
    if (view->earliest < 0 || view->format->counts_from_start)
        view->origin = view->earliest -
                       (view->earliest % USP_NS_PER_SECOND + USP_NS_PER_SECOND) % USP_NS_PER_SECOND;
    view->started = true;
    view->format->start(view);
}

static usp_view_owner *add_owner(usp_view *view)
{
    usp_view_owner *owner = malloc(sizeof *owner), *last = view->last_owner;
    if (!owner) {
        view->pass->out_of_memory = true;
        return NULL;
    }
    *owner = (usp_view_owner){.previous = last,
                              .uuid = ++view->last_uuid,
                              .first_time = INT64_MAX,
                              .untimed_at = UNSPOOL_NO_TIME};
    *(last ? &last->next : &view->first_owner) = owner;
    return view->last_owner = owner;
}

static int32_t make_up_id(usp_view *view)
{
    return USP_VIEW_OTHER_ID - ++view->made_up_ids;
}

/* The viewers' IDs have 31 bits, and 0 is the idle thread. */
static int32_t id_for(usp_view *view, const usp_host *host, int64_t id)
{
    int64_t limit = host->index ? IDS_OF_A_HOST : HOSTS_WITH_IDS * (int64_t)IDS_OF_A_HOST;
    if (id <= 0 || id >= limit || host->index >= HOSTS_WITH_IDS)
        return make_up_id(view);
    return (int32_t)(id + (int64_t)host->index * IDS_OF_A_HOST);
}

usp_view_owner *usp_view_add_thread(usp_view *view, usp_thread *thread)
{
    usp_view_owner *owner = add_owner(view);
    if (!owner)
        return NULL;
    owner->thread = thread;
    owner->id = id_for(view, thread->host, thread->tid);
    return thread->slots[view->slots[USP_OF_THREAD].index] = owner;
}

usp_view_owner *usp_view_process(usp_view *view, usp_process *process)
{
    usp_view_owner *owner = process->slots[view->slots[USP_OF_PROCESS].index];
    if (owner || !(owner = add_owner(view)))
        return owner;
    owner->process = process;
    owner->id = id_for(view, process->host, process->pid);
    return process->slots[view->slots[USP_OF_PROCESS].index] = owner;
}

static const char *name_on_host(usp_view *view, const usp_host *host, const char *name)
{
    bool several = view->pass->tracker.hosts.count > 1;
    return several ? usp_arena_format(&view->pass->arena, "%s: %s", host->name, name) : name;
}

usp_view_owner *usp_view_cpu(usp_view *view, usp_cpu *cpu)
{
    usp_view_owner *owner = cpu->slots[view->slots[USP_OF_CPU].index];
    if (owner || !(owner = add_owner(view)))
        return owner;
    const char *name = usp_arena_format(&view->pass->arena, "CPU %" PRId64, cpu->number);
    owner->name = name ? name_on_host(view, cpu->host, name) : NULL;
    return cpu->slots[view->slots[USP_OF_CPU].index] = owner;
}

static usp_view_owner *add_owner_to(usp_view *view, usp_map *map, size_t index)
{
    usp_view_owner *owner = add_owner(view);
    view->pass->out_of_memory |= owner && !usp_map_put(map, index, owner);
    return owner;
}

usp_view_owner *usp_view_stream(usp_view *view, const unspool_stream *stream)
{
    const unspool_stream_info *info = &stream->info;
    usp_view_owner *owner = usp_map_get(&view->streams, info->index);
    if (owner || !(owner = add_owner_to(view, &view->streams, info->index)))
        return owner;
    const char *about = info->description;
    bool several = unspool_source_count(view->pass->trace) > 1;
    owner->name = usp_arena_format(&view->pass->arena, "%s%s%s%s%s",
                                   several ? info->source->info.name : "", several ? ": " : "",
                                   usp_file_name(info->name), about ? " " : "", about ? about : "");
    return owner;
}

usp_view_owner *usp_view_place(usp_view *view, const usp_host *host, const char *name)
{
    usp_buffer *key = &view->scratch;
    key->size = 0;
    usp_append_format(key, "%zu %s", host ? host->index + 1 : 0, name);
    usp_view_owner *owner =
        key->failed ? NULL : usp_name_map_get(&view->places, key->data, key->size);
    if (owner || key->failed || !(owner = add_owner(view)))
        return owner;
    view->pass->out_of_memory |= !usp_name_map_put(&view->places, key->data, key->size, owner);
    name = usp_arena_string(&view->pass->arena, name);
    owner->name = host && name ? name_on_host(view, host, name) : name;
    return owner;
}

/* Holds the threads of a host whose process the trace does not tell. */
static usp_view_owner *host_as_process(usp_view *view, const usp_host *host)
{
    usp_view_owner *owner = usp_map_get(&view->hosts, host->index);
    if (owner || !(owner = add_owner_to(view, &view->hosts, host->index)))
        return owner;
    owner->id = make_up_id(view);
    owner->name = *host->name ? host->name : "threads";
    return owner;
}

usp_view_owner *usp_view_parent(usp_view *view, usp_view_owner *thread)
{
    usp_process *process = thread->thread->process;
    if (USP_LIKELY(thread->parent && thread->parent->process == process))
        return thread->parent;
    thread->former_parent = thread->parent;
    thread->parent =
        process ? usp_view_process(view, process) : host_as_process(view, thread->thread->host);
    return thread->parent;
}

usp_row *usp_view_add_row(usp_view *view, usp_view_owner *owner, const usp_track *track)
{
    usp_row *row = malloc(sizeof *row), **end = &owner->rows;
    if (!row) {
        view->pass->out_of_memory = true;
        return NULL;
    }
    if (!view->started)
        usp_view_start(view, view->latest);
    *row = (usp_row){track, owner, .busy_until = INT64_MIN,
                     .uuid = owner->thread && !track ? owner->uuid : ++view->last_uuid};
    view->format->add_row(view, row);
    while (*end)
        end = &(*end)->next;
    return *end = row;
}

static void append_name(usp_buffer *text, const char *name)
{
    if (name)
        usp_append_utf8(text, name, strlen(name));
}

static usp_text scratch_text(usp_view *view)
{
    const char *bytes = usp_buffer_string(&view->scratch);
    return (usp_text){bytes, view->scratch.failed ? 0 : view->scratch.size};
}

usp_text usp_view_owner_name(usp_view *view, const usp_view_owner *owner)
{
    const usp_process *process = owner->process;
    view->scratch.size = 0;
    if (process && view->pass->tracker.hosts.count > 1) {
        append_name(&view->scratch, process->host->name);
        usp_append_string(&view->scratch, ": ");
    }
    const usp_thread *namesake = process ? process->leader : owner->thread;
    append_name(&view->scratch, namesake ? namesake->name : owner->name);
    return scratch_text(view);
}

usp_text usp_view_row_name(usp_view *view, const usp_row *row, bool in_full)
{
    view->scratch.size = 0;
    if (in_full)
        usp_view_owner_name(view, row->owner);
    if (view->scratch.size && row->track)
        usp_append_char(&view->scratch, ' ');
    append_name(&view->scratch, row->track ? row->track->title : NULL);
    return scratch_text(view);
}

/* ---- Owners that are complete ---- */

void usp_view_close_rows(usp_view *view, usp_view_owner *owner)
{
    for (usp_row *row = owner->rows; row; row = row->next) {
        usp_view_close_pairs(view, row);
        usp_view_release_held(view, row);
    }
}

static bool is_shown(const usp_view_owner *owner)
{
    return owner->id && owner->first_time != INT64_MAX;
}

static void touch_parent(usp_view *view, usp_view_owner *thread, int64_t lead)
{
    if (is_shown(thread) && usp_view_parent(view, thread))
        usp_view_touch(thread->parent, thread->first_time - lead);
}

void usp_view_describe_owners(usp_view *view)
{
    for (usp_view_owner *owner = view->first_owner; owner; owner = owner->next)
        if (owner->thread)
            touch_parent(view, owner, 0);
    /* The processes first: to Perfetto, one with a used ID also ends the thread of that ID. */
    for (int threads = 0; threads < 2 && !view->pass->out_of_memory; threads++)
        for (const usp_view_owner *owner = view->first_owner; owner; owner = owner->next)
            if (is_shown(owner) && (owner->thread != NULL) == threads)
                view->format->describe(view, owner);
}

static void free_owner(usp_view *view, usp_view_owner *owner)
{
    *(owner->previous ? &owner->previous->next : &view->first_owner) = owner->next;
    *(owner->next ? &owner->next->previous : &view->last_owner) = owner->previous;
    usp_view_free_cpu(owner->cpu);
    for (usp_row *row = owner->rows, *next; row; row = next) {
        next = row->next;
        usp_buffer_free(&row->held);
        usp_buffer_free(&row->entries);
        free(row->groups.items);
        free(row->open.items);
        free(row);
    }
    free(owner);
}

/* A thread's process may still be at work, so the thread leaves it an earlier time to be described
 * at. */
static void forget_thread(usp_view *view, usp_view_owner *owner, int64_t lead)
{
    usp_view_close_rows(view, owner);
    touch_parent(view, owner, lead);
    if (owner->is_awaited)
        usp_view_write(view, 0);
    usp_drop_thread(view->pass, owner->waker);
}

static void describe_and_free(usp_view *view, usp_view_owner *owner)
{
    if (is_shown(owner) && !view->pass->out_of_memory)
        view->format->describe(view, owner);
    free_owner(view, owner);
}

static void release_thread(void *state, void *owner)
{
    usp_view *view = state;
    if (view->closing)
        return;
    forget_thread(view, owner, 1);
    /* A leader goes just after its process, which had no owner until now. */
    usp_thread *thread = ((usp_view_owner *)owner)->thread;
    usp_view_owner *parent = ((usp_view_owner *)owner)->parent;
    bool ends_process = parent && parent->process && parent->process->leader == thread;
    if (ends_process && is_shown(parent))
        view->format->describe(view, parent);
    describe_and_free(view, owner);
    if (ends_process)
        free_owner(view, parent);
}

/* Its leader is the last of its threads, and is freed just after it. */
static void release_process(void *state, void *data)
{
    usp_view *view = state;
    usp_view_owner *owner = data;
    if (view->closing)
        return;
    usp_thread *leader = owner->process->leader;
    void **slot = leader && leader->process == owner->process
                      ? &leader->slots[view->slots[USP_OF_THREAD].index]
                      : NULL;
    usp_view_owner *last = slot ? *slot : NULL;
    if (last)
        forget_thread(view, last, 0);
    usp_view_close_rows(view, owner);
    if (is_shown(owner))
        view->format->describe(view, owner);
    if (last) {
        describe_and_free(view, last);
        *slot = NULL;
    }
    free_owner(view, owner);
}

void usp_view_add_slots(usp_view *view)
{
    usp_pass *pass = view->pass;
    view->slots[USP_OF_THREAD] =
        usp_add_slot(pass, USP_OF_THREAD, (usp_slot_kind){0, release_thread, view, true});
    view->slots[USP_OF_PROCESS] =
        usp_add_slot(pass, USP_OF_PROCESS, (usp_slot_kind){0, release_process, view, true});
    view->slots[USP_OF_CPU] = usp_add_slot(pass, USP_OF_CPU, (usp_slot_kind){.lasts = true});
}

void usp_view_free_rows(usp_view *view)
{
    while (view->first_owner)
        free_owner(view, view->first_owner);
    usp_map_free(&view->names);
    usp_map_free(&view->streams);
    usp_map_free(&view->hosts);
    usp_name_map_free(&view->places);
}
