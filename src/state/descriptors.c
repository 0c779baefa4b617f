#include "state/descriptors.h"

#include <stdio.h>

#include "state/departures.h"
#include "state/descriptor_table.h"
#include "state/keeper.h"

struct usp_descriptors {
    usp_pass *pass;
    usp_slot of_thread, of_process; /* of usp_descriptor_table */
    usp_map dumped;                 /* the process behind each file table's address */
};

/* Where the thread's table is kept. It belongs to the process, and to the thread only while its
 * process is not known. */
static void **place_of(const usp_descriptors *all, usp_thread *thread)
{
    void **own = &thread->slots[all->of_thread.index];
    if (!thread->process)
        return own;
    void **shared = &thread->process->slots[all->of_process.index];
    if (!*shared) {
        *shared = *own;
        *own = NULL;
    }
    return shared;
}

static usp_descriptor_table *table_of(const usp_descriptors *all, usp_thread *thread)
{
    return *place_of(all, thread);
}

/* Makes it if there is none. */
static usp_descriptor_table *table_for(const usp_descriptors *all, usp_thread *thread)
{
    usp_descriptor_table *table = table_of(all, thread);
    if (table)
        return table;
    return thread->process ? usp_slot_in(all->pass, thread->process->slots, all->of_process)
                           : usp_slot_in(all->pass, thread->slots, all->of_thread);
}

static usp_open_file *find(const usp_descriptors *all, usp_thread *thread, int32_t fd)
{
    const usp_descriptor_table *table = table_of(all, thread);
    return table ? usp_descriptor_table_get(table, (uint32_t)fd) : NULL;
}

static void put(usp_pass *pass, usp_descriptor_table *table, int32_t fd, usp_text path,
                bool closes_on_exec)
{

    if (!table)
        return;
    if (!path.size) {
        pass->out_of_memory |= !usp_descriptor_table_close(table, (uint32_t)fd, (uint32_t)fd);
        return;
    }
    usp_open_file *file = usp_new_open_file(path);
    pass->out_of_memory |=
        !file || !usp_descriptor_table_put(table, (uint32_t)fd, file, closes_on_exec);
}

static usp_text path_of(const usp_open_file *file)
{
    return file ? (usp_text){file->path, strlen(file->path)} : (usp_text){"", 0};
}

void usp_open_descriptor(usp_descriptors *all, usp_thread *thread, int32_t fd, usp_text path,
                         bool closes_on_exec)
{
    put(all->pass, table_for(all, thread), fd, path, closes_on_exec);
}

void usp_copy_descriptor(usp_descriptors *all, usp_thread *thread, int32_t from, int32_t to,
                         bool closes_on_exec)
{
    if (from != to)
        put(all->pass, table_for(all, thread), to, path_of(find(all, thread, from)),
            closes_on_exec);
}

void usp_close_descriptors(usp_descriptors *all, usp_thread *thread, uint32_t first, uint32_t last)
{
    usp_descriptor_table *table = table_of(all, thread);
    all->pass->out_of_memory |= table && !usp_descriptor_table_close(table, first, last);
}

void usp_set_close_on_exec(usp_descriptors *all, usp_thread *thread, uint32_t first, uint32_t last,
                           bool closes)
{
    usp_descriptor_table *table = table_of(all, thread);
    all->pass->out_of_memory |= table && !usp_descriptor_table_mark(table, first, last, closes);
}

const char *usp_descriptor_path(usp_descriptors *all, usp_thread *thread, int32_t fd)
{
    const usp_open_file *file = find(all, thread, fd);
    return file ? file->path : NULL;
}

const char *usp_descriptor_label(usp_descriptors *all, usp_thread *thread, int32_t fd)
{
    usp_open_file *file = find(all, thread, fd);
    if (!file) {
        char label[16];
        int size = snprintf(label, sizeof label, "fd:%d", (int)fd);
        return usp_intern(all->pass, (usp_text){label, (size_t)size});
    }
    if (!file->label)
        file->label = usp_intern(all->pass, path_of(file));
    return file->label;
}

/* ---- The state dump, which may name a file table in place of a process ---- */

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
    usp_descriptors *all = state;
    const dump_fields *fields = binding;
    usp_pass *pass = all->pass;
    if (!fields->table)
        return;
    usp_process *process =
        usp_process_of(pass, pass->lane->origin->host, usp_optional_integer(event, fields->pid));
    pass->out_of_memory |= !process || !usp_map_put(&all->dumped, table_key(pass, event, fields),
                                                    usp_hold_process(process));
}

static void on_dumped_descriptor(void *state, void *binding, const unspool_event *event)
{
    usp_descriptors *all = state;
    const dump_fields *fields = binding;
    usp_pass *pass = all->pass;
    usp_process *process = fields->table ? usp_map_get(&all->dumped, table_key(pass, event, fields))
                                         : usp_process_of(pass, pass->lane->origin->host,
                                                          usp_optional_integer(event, fields->pid));
    if (process)
        put(pass, usp_slot_in(pass, process->slots, all->of_process),
            (int32_t)usp_optional_integer(event, fields->fd),
            usp_optional_text(event, fields->path),
            usp_optional_integer(event, fields->flags) & USP_O_CLOEXEC);
}

static void bind_dump(usp_descriptors *all, const usp_meaning *meaning, usp_handler *handler)
{
    dump_fields *fields = usp_hook(all->pass, handler, all, sizeof *fields);
    if (fields)
        *fields = (dump_fields){
            usp_role_field(meaning, USP_AS_PID), usp_role_field(meaning, USP_AS_FILE_TABLE),
            usp_role_field(meaning, USP_AS_FD), usp_role_field(meaning, USP_AS_FLAGS),
            usp_role_field(meaning, USP_AS_PATH)};
}

/* ---- Fork, exec and exit ---- */

static void on_fork(void *state, void *binding, const unspool_event *event)
{
    usp_descriptors *all = state;
    usp_pass *pass = all->pass;
    const usp_fork_fields *fields = binding;
    usp_thread *parent = usp_read_subject(pass, &fields->parent, event);
    usp_thread *child = usp_read_subject(pass, &fields->child, event);
    const usp_descriptor_table *table = parent && child ? table_of(all, parent) : NULL;
    usp_descriptor_table *copy = table ? table_for(all, child) : NULL;
    /* A new thread of a known process already has that process's table. */
    bool joins_process = child && child->process && child->process->leader != child;
    if (copy && (!joins_process || (!copy->trees[0] && !copy->trees[1])))
        usp_descriptor_table_copy(copy, table);
}

static void on_exec(void *state, void *binding, const unspool_event *event)
{
    usp_descriptors *all = state;
    usp_thread *thread = usp_read_subject(all->pass, binding, event);
    if (thread && table_of(all, thread))
        usp_descriptor_table_exec(table_of(all, thread));
}

static void on_exit_event(void *state, void *binding, const unspool_event *event)
{
    usp_descriptors *all = state;
    usp_thread *thread = usp_read_subject(all->pass, binding, event);
    if (!thread)
        return;
    const usp_process *process = thread->process;
    if (process && !process->live_threads && process->leader->tid == process->pid)
        usp_descriptor_table_free(table_of(all, thread));
    usp_descriptor_table_free(thread->slots[all->of_thread.index]);
}

static void bind_class(void *state, const unspool_class *event_class)
{
    usp_descriptors *all = state;
    usp_meaning meaning = usp_meaning_of(event_class);
    bool is_exec = meaning.kind == USP_MEANS_EXEC;
    if (meaning.kind == USP_MEANS_DUMPED_THREAD) {
        bind_dump(all, &meaning, on_dumped_process);
    } else if (meaning.kind == USP_MEANS_DUMPED_DESCRIPTOR) {
        bind_dump(all, &meaning, on_dumped_descriptor);
    } else if (meaning.kind == USP_MEANS_FORK) {
        usp_fork_fields *fields = usp_hook(all->pass, on_fork, all, sizeof *fields);
        if (fields)
            *fields = usp_bind_fork(&meaning);
    } else if (is_exec || meaning.kind == USP_MEANS_EXIT) {
        usp_subject *subject =
            usp_hook(all->pass, is_exec ? on_exec : on_exit_event, all, sizeof *subject);
        if (subject)
            *subject = usp_bind_subject(&meaning);
    }
}

static void release_table(void *state, void *table)
{
    (void)state;
    usp_descriptor_table_free(table);
}

static unspool_status start(void *state, usp_pass *pass)
{
    usp_descriptors *all = state;
    usp_slot_kind tables = {sizeof(usp_descriptor_table), .release = release_table};
    all->pass = pass;
    all->of_thread = usp_add_slot(pass, USP_OF_THREAD, tables);
    all->of_process = usp_add_slot(pass, USP_OF_PROCESS, tables);
    return UNSPOOL_OK;
}

static void destroy(void *state)
{
    usp_map_free(&((usp_descriptors *)state)->dumped);
}

static USP_KEEPER(keep, usp_descriptors, USP_SETUP(pass),
                  USP_KEPT_SLOT(of_thread, usp_keep_descriptor_table),
                  USP_KEPT_SLOT(of_process, usp_keep_descriptor_table),
                  USP_KEPT_MAP(dumped, usp_process, NULL));

const usp_part usp_descriptors_part = {
    .state_size = sizeof(usp_descriptors),
    .lets_threads_go = true,
    .start = start,
    .bind = bind_class,
    .destroy = destroy,
    .keep = keep,
};
