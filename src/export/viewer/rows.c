/* The timeline's names, its rows, and the threads, processes, CPUs and streams that own them. */
#include <inttypes.h>
#include <stdlib.h>

#include "base/json.h"
#include "base/text.h"
#include "export/viewer/timeline.h"
#include "io/file.h"

#define SECOND 1000000000
/* The viewers know one machine, so each further host's IDs are raised by this. Linux's are less. */
#define IDS_OF_A_HOST 10000000
#define HOSTS_WITH_IDS 200

static usp_text keep_scratch(usp_timeline *view)
{
    usp_buffer *text = &view->scratch;
    const char *bytes = usp_buffer_string(text);
    usp_text kept = {NULL, text->failed ? 0 : text->size};
    kept.bytes = usp_arena_text(&view->pass->arena, bytes, kept.size);
    return kept;
}

usp_view_name *usp_view_add_name(usp_timeline *view, const char *text)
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

void usp_view_start(usp_timeline *view, int64_t time)
{
    const usp_pass *pass = view->pass;
    int64_t earliest = time == UNSPOOL_NO_TIME ? INT64_MAX : time;
    for (size_t i = 0; i < unspool_stream_count(pass->trace); i++) {
        int64_t begin = unspool_stream_at(pass->trace, i)->info.begin;
        if (begin != UNSPOOL_NO_TIME)
            earliest = USP_MIN(earliest, begin);
    }
    view->earliest = earliest == INT64_MAX ? 0 : USP_MAX(earliest, INT64_MIN + SECOND);
    if (view->earliest < 0 || view->format->counts_from_start)
        view->origin = view->earliest - (view->earliest % SECOND + SECOND) % SECOND;
    view->started = true;
    view->format->start(view);
}

static usp_view_owner *add_owner(usp_timeline *view)
{
    usp_view_owner *owner = usp_pass_alloc(view->pass, sizeof *owner);
    if (!owner || !USP_PUSH(&view->owners, owner)) {
        view->pass->out_of_memory = true;
        return NULL;
    }
    *owner = (usp_view_owner){
        .uuid = ++view->last_uuid, .first_time = INT64_MAX, .untimed_at = UNSPOOL_NO_TIME};
    return owner;
}

static int32_t make_up_id(usp_timeline *view)
{
    return USP_VIEW_OTHER_ID - ++view->made_up_ids;
}

/* The viewers' IDs have 31 bits, and 0 is the idle thread. */
static int32_t id_for(usp_timeline *view, const usp_host *host, int64_t id)
{
    int64_t limit = host->index ? IDS_OF_A_HOST : HOSTS_WITH_IDS * (int64_t)IDS_OF_A_HOST;
    if (id <= 0 || id >= limit || host->index >= HOSTS_WITH_IDS)
        return make_up_id(view);
    return (int32_t)(id + (int64_t)host->index * IDS_OF_A_HOST);
}

usp_view_owner *usp_view_add_thread(usp_timeline *view, usp_thread *thread)
{
    usp_view_owner *owner = add_owner(view);
    if (!owner)
        return NULL;
    owner->thread = thread;
    owner->id = id_for(view, thread->host, thread->tid);
    return thread->slots[view->observer.slots[USP_OF_THREAD].index] = owner;
}

usp_view_owner *usp_view_process(usp_timeline *view, usp_process *process)
{
    usp_view_owner *owner = process->slots[view->observer.slots[USP_OF_PROCESS].index];
    if (owner || !(owner = add_owner(view)))
        return owner;
    owner->process = process;
    owner->id = id_for(view, process->host, process->pid);
    return process->slots[view->observer.slots[USP_OF_PROCESS].index] = owner;
}

static const char *name_on_host(usp_timeline *view, const usp_host *host, const char *name)
{
    bool several = view->pass->tracker.hosts.count > 1;
    return several ? usp_arena_format(&view->pass->arena, "%s: %s", host->name, name) : name;
}

usp_view_owner *usp_view_cpu(usp_timeline *view, usp_cpu *cpu)
{
    usp_view_owner *owner = cpu->slots[view->observer.slots[USP_OF_CPU].index];
    if (owner || !(owner = add_owner(view)))
        return owner;
    const char *name = usp_arena_format(&view->pass->arena, "CPU %" PRId64, cpu->number);
    owner->name = name ? name_on_host(view, cpu->host, name) : NULL;
    return cpu->slots[view->observer.slots[USP_OF_CPU].index] = owner;
}

static usp_view_owner *add_owner_to(usp_timeline *view, usp_map *map, size_t index)
{
    usp_view_owner *owner = add_owner(view);
    view->pass->out_of_memory |= owner && !usp_map_put(map, index, owner);
    return owner;
}

usp_view_owner *usp_view_stream(usp_timeline *view, const unspool_stream *stream)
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

/* Holds the threads of a host whose process the trace does not tell. */
static usp_view_owner *host_as_process(usp_timeline *view, const usp_host *host)
{
    usp_view_owner *owner = usp_map_get(&view->hosts, host->index);
    if (owner || !(owner = add_owner_to(view, &view->hosts, host->index)))
        return owner;
    owner->id = make_up_id(view);
    owner->name = *host->name ? host->name : "threads";
    return owner;
}

usp_view_owner *usp_view_parent(usp_timeline *view, usp_view_owner *thread)
{
    usp_process *process = thread->thread->process;
    if (USP_LIKELY(thread->parent && thread->parent->process == process))
        return thread->parent;
    thread->former_parent = thread->parent;
    thread->parent =
        process ? usp_view_process(view, process) : host_as_process(view, thread->thread->host);
    return thread->parent;
}

usp_row *usp_view_add_row(usp_timeline *view, usp_view_owner *owner, usp_row_kind kind)
{
    usp_row *row = usp_pass_alloc(view->pass, sizeof *row);
    if (!row)
        return NULL;
    if (!view->started)
        usp_view_start(view, view->latest);
    bool is_thread = owner->thread && kind == USP_ROW_MAIN;
    *row = (usp_row){
        .kind = kind, .owner = owner, .uuid = is_thread ? owner->uuid : ++view->last_uuid};
    view->format->add_row(view, row);
    return owner->rows[kind] = row;
}

static void append_name(usp_buffer *text, const char *name)
{
    if (name)
        usp_append_utf8(text, name, strlen(name));
}

static usp_text scratch_text(usp_timeline *view)
{
    const char *bytes = usp_buffer_string(&view->scratch);
    return (usp_text){bytes, view->scratch.failed ? 0 : view->scratch.size};
}

usp_text usp_view_owner_name(usp_timeline *view, const usp_view_owner *owner)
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

usp_text usp_view_row_name(usp_timeline *view, const usp_row *row, bool in_full)
{
    static const char *const names[USP_ROW_KINDS] = {
        [USP_ROW_SYSCALLS] = "system calls", [USP_ROW_PAIRS] = "operations",
        [USP_ROW_STATES] = "state",          [USP_ROW_HEAP] = "heap",
        [USP_ROW_INTERRUPTS] = "interrupts", [USP_ROW_GAPS] = "lost events",
    };
    view->scratch.size = 0;
    if (in_full)
        usp_view_owner_name(view, row->owner);
    if (view->scratch.size && names[row->kind])
        usp_append_char(&view->scratch, ' ');
    append_name(&view->scratch, names[row->kind]);
    return scratch_text(view);
}

void usp_view_describe_owners(usp_timeline *view)
{
    for (size_t i = 0; i < view->owners.count; i++) {
        usp_view_owner *owner = view->owners.items[i];
        if (owner->thread && owner->first_time != INT64_MAX && usp_view_parent(view, owner))
            usp_view_touch(owner->parent, owner->first_time);
    }
    /* The processes first: to Perfetto, one with a used ID also ends the thread of that ID. */
    for (int threads = 0; threads < 2 && !view->pass->out_of_memory; threads++) {
        for (size_t i = 0; i < view->owners.count; i++) {
            const usp_view_owner *owner = view->owners.items[i];
            if (owner->id && owner->first_time != INT64_MAX && (owner->thread != NULL) == threads)
                view->format->describe(view, owner);
        }
    }
}

void usp_view_free_rows(usp_timeline *view)
{
    for (size_t i = 0; i < view->owners.count; i++) {
        usp_view_owner *owner = view->owners.items[i];
        usp_view_free_cpu(owner->cpu);
        for (size_t kind = 0; kind < USP_ROW_KINDS; kind++) {
            usp_row *row = owner->rows[kind];
            if (!row)
                continue;
            usp_buffer_free(&row->held);
            usp_buffer_free(&row->entries);
            free(row->groups.items);
            free(row->open.items);
        }
    }
    free(view->owners.items);
    usp_map_free(&view->names);
    usp_map_free(&view->streams);
    usp_map_free(&view->hosts);
}
