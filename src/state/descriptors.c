#include "state/descriptors.h"

#include <stdio.h>
#include <stdlib.h>

typedef struct descriptor {
    bool closes_on_exec;
    const char *label; /* interned only once bytes move, so that mere opens cost nothing lasting */
    char path[];
} descriptor;

typedef struct descriptors {
    usp_pass *pass;
    usp_map dumped; /* the process behind each file table's address */
} descriptors;

static void free_table(usp_map *table)
{
    if (!table)
        return;
    for (size_t i = 0; i < table->capacity; i++)
        free(table->entries[i].value);
    usp_map_free(table);
}

/* A table belongs to the process, and to the thread only while its process is not known. */
static void **parts_of(usp_thread *thread)
{
    if (!thread->process)
        return thread->parts;
    void **shared = thread->process->parts;
    if (!shared[USP_PART_DESCRIPTORS]) {
        shared[USP_PART_DESCRIPTORS] = thread->parts[USP_PART_DESCRIPTORS];
        thread->parts[USP_PART_DESCRIPTORS] = NULL;
    }
    return shared;
}

static usp_map *table_of(usp_thread *thread)
{
    return parts_of(thread)[USP_PART_DESCRIPTORS];
}

static descriptor *find(usp_thread *thread, int32_t fd)
{
    const usp_map *table = table_of(thread);
    return table ? usp_map_get(table, (uint32_t)fd) : NULL;
}

static void put(usp_pass *pass, void **parts, int32_t fd, usp_text path, bool closes_on_exec)
{
    usp_map *table = usp_part(pass, parts, USP_PART_DESCRIPTORS, sizeof *table);
    if (!table)
        return;
    descriptor *added = path.size ? malloc(sizeof *added + path.size + 1) : NULL;
    if (added) {
        *added = (descriptor){.closes_on_exec = closes_on_exec};
        memcpy(added->path, path.bytes, path.size);
        added->path[path.size] = '\0';
    }
    free(usp_map_remove(table, (uint32_t)fd));
    if (path.size && (!added || !usp_map_put(table, (uint32_t)fd, added))) {
        free(added);
        pass->out_of_memory = true;
    }
}

static usp_text path_of(const descriptor *file)
{
    return file ? (usp_text){file->path, strlen(file->path)} : (usp_text){"", 0};
}

void usp_open_descriptor(usp_pass *pass, usp_thread *thread, int32_t fd, usp_text path,
                         bool closes_on_exec)
{
    put(pass, parts_of(thread), fd, path, closes_on_exec);
}

void usp_copy_descriptor(usp_pass *pass, usp_thread *thread, int32_t from, int32_t to,
                         bool closes_on_exec)
{
    if (from != to)
        put(pass, parts_of(thread), to, path_of(find(thread, from)), closes_on_exec);
}

static void close_some(usp_map *table, uint32_t first, uint32_t last, bool only_on_exec)
{
    /* Removing moves a later entry into the hole, so the same place is looked at again. */
    for (size_t i = 0; table && i < table->capacity;) {
        const usp_map_entry *entry = &table->entries[i];
        const descriptor *file = entry->value;
        if (file && entry->key >= first && entry->key <= last &&
            (!only_on_exec || file->closes_on_exec))
            free(usp_map_remove(table, entry->key));
        else
            i++;
    }
}

void usp_close_descriptors(usp_thread *thread, uint32_t first, uint32_t last)
{
    usp_map *table = table_of(thread);
    if (table && first == last)
        free(usp_map_remove(table, first));
    else
        close_some(table, first, last, false);
}

void usp_set_close_on_exec(usp_thread *thread, uint32_t first, uint32_t last, bool closes)
{
    descriptor *file = find(thread, (int32_t)first);
    if (file)
        file->closes_on_exec = closes;
    const usp_map *table = first < last ? table_of(thread) : NULL;
    for (size_t i = 0; table && i < table->capacity; i++) {
        file = table->entries[i].value;
        if (file && table->entries[i].key >= first && table->entries[i].key <= last)
            file->closes_on_exec = closes;
    }
}

const char *usp_descriptor_path(usp_thread *thread, int32_t fd)
{
    const descriptor *file = find(thread, fd);
    return file ? file->path : NULL;
}

const char *usp_descriptor_label(usp_pass *pass, usp_thread *thread, int32_t fd)
{
    descriptor *file = find(thread, fd);
    if (!file) {
        char label[16];
        int size = snprintf(label, sizeof label, "fd:%d", (int)fd);
        return usp_intern(pass, (usp_text){label, (size_t)size});
    }
    if (!file->label)
        file->label = usp_intern(pass, path_of(file));
    return file->label;
}

/* ---- The state dump, which from LTTng 2.12 on names a file table in place of a process ---- */

typedef struct dump_fields {
    const unspool_field *pid, *table, *fd, *flags, *path;
} dump_fields;

static uint64_t table_key(const usp_pass *pass, const unspool_event *event,
                          const dump_fields *fields)
{
    return usp_read_integer(event, fields->table) ^ (uint64_t)pass->lane->origin->host->index << 48;
}

static void on_dumped_process(void *state, void *binding, const unspool_event *event)
{
    descriptors *all = state;
    const dump_fields *fields = binding;
    usp_pass *pass = all->pass;
    if (!fields->table)
        return;
    usp_process *process =
        usp_process_of(pass, pass->lane->origin->host, usp_optional_integer(event, fields->pid));
    pass->out_of_memory |=
        !process || !usp_map_put(&all->dumped, table_key(pass, event, fields), process);
}

static void on_dumped_descriptor(void *state, void *binding, const unspool_event *event)
{
    descriptors *all = state;
    const dump_fields *fields = binding;
    usp_pass *pass = all->pass;
    usp_process *process = fields->table ? usp_map_get(&all->dumped, table_key(pass, event, fields))
                                         : usp_process_of(pass, pass->lane->origin->host,
                                                          usp_optional_integer(event, fields->pid));
    if (process)
        put(pass, process->parts, (int32_t)usp_optional_integer(event, fields->fd),
            usp_optional_text(event, fields->path),
            usp_optional_integer(event, fields->flags) & USP_O_CLOEXEC);
}

static void bind_dump(descriptors *all, const unspool_class *event_class, usp_handler *handler)
{
    dump_fields *fields = usp_hook(all->pass, handler, all, sizeof *fields);
    if (fields)
        *fields = (dump_fields){USP_INTEGER_FIELD(event_class, "fields.pid"),
                                USP_INTEGER_FIELD(event_class, "fields.file_table_address"),
                                USP_INTEGER_FIELD(event_class, "fields.fd"),
                                USP_INTEGER_FIELD(event_class, "fields.flags"),
                                USP_TEXT_FIELD(event_class, "fields.filename")};
}

/* ---- Fork, exec and exit ---- */

static void on_fork(void *state, void *binding, const unspool_event *event)
{
    usp_pass *pass = ((descriptors *)state)->pass;
    const usp_fork_fields *fields = binding;
    usp_thread *parent = usp_read_subject(pass, &fields->parent, event);
    usp_thread *child = usp_read_subject(pass, &fields->child, event);
    const usp_map *table = parent && child ? table_of(parent) : NULL;
    if (!table || table == table_of(child))
        return;
    for (size_t i = 0; i < table->capacity; i++) {
        const descriptor *file = table->entries[i].value;
        if (file)
            put(pass, parts_of(child), (int32_t)table->entries[i].key, path_of(file),
                file->closes_on_exec);
    }
}

static void on_exec(void *state, void *binding, const unspool_event *event)
{
    usp_thread *thread = usp_read_subject(((descriptors *)state)->pass, binding, event);
    if (thread)
        close_some(table_of(thread), 0, UINT32_MAX, true);
}

static void on_exit_event(void *state, void *binding, const unspool_event *event)
{
    usp_thread *thread = usp_read_subject(((descriptors *)state)->pass, binding, event);
    if (!thread)
        return;
    const usp_process *process = thread->process;
    if (process && !process->live_threads && process->leader->tid == process->pid)
        free_table(table_of(thread));
    free_table(thread->parts[USP_PART_DESCRIPTORS]);
}

static void bind_class(void *state, const unspool_class *event_class)
{
    descriptors *all = state;
    const char *name = usp_kernel_name(event_class);
    bool is_exec = strcmp(name, "sched_process_exec") == 0;
    if (strcmp(name, "lttng_statedump_process_state") == 0) {
        bind_dump(all, event_class, on_dumped_process);
    } else if (strcmp(name, "lttng_statedump_file_descriptor") == 0) {
        bind_dump(all, event_class, on_dumped_descriptor);
    } else if (strcmp(name, "sched_process_fork") == 0) {
        usp_fork_fields *fields = usp_hook(all->pass, on_fork, all, sizeof *fields);
        if (fields)
            *fields = usp_bind_fork(event_class);
    } else if (is_exec || strcmp(name, "sched_process_exit") == 0) {
        usp_subject *subject =
            usp_hook(all->pass, is_exec ? on_exec : on_exit_event, all, sizeof *subject);
        if (subject)
            *subject = usp_bind_subject(event_class);
    }
}

static unspool_status start(void *state, usp_pass *pass)
{
    ((descriptors *)state)->pass = pass;
    return UNSPOOL_OK;
}

static void destroy(void *state)
{
    descriptors *all = state;
    const usp_tracker *tracker = &all->pass->tracker;
    for (size_t i = 0; i < tracker->threads.count; i++)
        free_table(tracker->threads.items[i]->parts[USP_PART_DESCRIPTORS]);
    for (size_t i = 0; i < tracker->processes.count; i++)
        free_table(tracker->processes.items[i]->parts[USP_PART_DESCRIPTORS]);
    usp_map_free(&all->dumped);
}

const usp_analysis usp_descriptors_part = {
    .state_size = sizeof(descriptors),
    .start = start,
    .bind = bind_class,
    .destroy = destroy,
};
