/* io: the bytes that system calls moved, by file, and block requests. */
#include <stdio.h>
#include <stdlib.h>

#include "analyses/io/block.h"
#include "state/descriptors.h"
#include "state/open_syscalls.h"

enum {
    FILES,
    DEVICES
};

static const unspool_column file_columns[] = {
    USP_ID_COLUMN("tid", 0),
    USP_TEXT_COLUMN("path", 0),
    USP_BYTES_COLUMN("read_bytes", 0),
    USP_BYTES_COLUMN("written_bytes", 0),
    USP_BYTES_COLUMN("total_bytes", UNSPOOL_SHOW_ON_REQUEST),
    USP_COUNT_COLUMN("reads", 0),
    USP_COUNT_COLUMN("writes", 0),
    USP_NS_COLUMN("total_ns", 0),
    USP_TEXT_COLUMN("comm", 0),
    USP_ID_COLUMN("pid", UNSPOOL_SHOW_ON_REQUEST),
    USP_HOST_COLUMN,
};

static const unspool_table_info file_table =
    USP_TABLE("files", "Bytes by thread and file", file_columns, .order = "-total_bytes");
static const unspool_table_info *const all_tables[] = {&file_table,
                                                       &usp_block_devices_table,
                                                       &usp_block_requests_table,
                                                       &usp_block_histogram_table,
                                                       &usp_gaps_table,
                                                       &usp_block_interval_table};
static const usp_track *const tracks[] = {&usp_block_track};

/* The traced kernel's constants. */
enum {
    WORKING_FOLDER = -100,
    CONTROL_DUPLICATE = 0,
    CONTROL_SET_FLAGS = 2,
    CONTROL_DUPLICATE_CLOEXEC = 1030,
    RANGE_SETS_CLOEXEC = 4
};

typedef enum effect {
    NOTHING,
    READS,  /* from FIRST */
    WRITES, /* to FIRST */
    MOVES,  /* from FIRST to SECOND */
    OPENS,  /* a path, in the folder FIRST */
    MAKES_SOCKET,
    MAKES_SOCKET_PAIR,
    MAKES_PIPE,
    DUPLICATES, /* FIRST */
    CONTROLS,   /* FIRST, by the command SECOND with the argument FLAGS */
    CLOSES,     /* FIRST */
    CLOSES_RANGE
} effect;

enum {
    FIRST,
    SECOND,
    FLAGS,
    ARGUMENT_COUNT
};

typedef struct rule {
    const char *names; /* between spaces */
    effect effect;
    /* Where each argument is for a tracer that does not name them, from 1; 0 if there is none. */
    uint8_t places[ARGUMENT_COUNT];
} rule;

/* sendmmsg and recvmmsg are missing because they return a count of messages, not of bytes. */
static const rule rules[] = {
    {" read pread pread64 readv preadv preadv2 recv recvfrom recvmsg ", READS, {1}},
    {" write pwrite pwrite64 writev pwritev pwritev2 send sendto sendmsg ", WRITES, {1}},
    {" splice copy_file_range ", MOVES, {1, 3}},
    {" sendfile sendfile64 ", MOVES, {2, 1}},
    {" open ", OPENS, {0, 0, 2}},
    {" creat ", OPENS, {0}},
    {" openat ", OPENS, {1, 0, 3}},
    {" openat2 ", OPENS, {1}},
    {" socket ", MAKES_SOCKET, {0, 0, 2}},
    {" accept ", MAKES_SOCKET, {0}},
    {" accept4 ", MAKES_SOCKET, {0, 0, 4}},
    {" socketpair ", MAKES_SOCKET_PAIR, {0, 0, 2}},
    {" pipe ", MAKES_PIPE, {0}},
    {" pipe2 ", MAKES_PIPE, {0, 0, 2}},
    {" dup dup2 ", DUPLICATES, {1}},
    {" dup3 ", DUPLICATES, {1, 0, 3}},
    {" fcntl fcntl64 ", CONTROLS, {1, 2, 3}},
    {" close ", CLOSES, {1}},
    {" close_range ", CLOSES_RANGE, {1, 2, 3}},
    {"", NOTHING, {0}},
};

#define RAW_ARGUMENTS 4

/* Of an entry or an exit; bound when the first event of the class is met. */
typedef struct call_fields {
    const unspool_field *named[ARGUMENT_COUNT], *raw[RAW_ARGUMENTS], *path, *pair[2];
} call_fields;

/* What a thread's open call was given. */
typedef struct arguments {
    const rule *rule;
    int64_t values[ARGUMENT_COUNT];
    /* Named at the entry, since another thread may close the descriptor before the exit. */
    const char *files[2];
    usp_buffer path;

} arguments;

typedef struct file_row {
    const char *label;
    uint64_t read_bytes, written_bytes, reads, writes, time;
} file_row;

typedef struct io_analysis {
    usp_pass *pass;
    void *block;
    usp_descriptors *descriptors;
    usp_slot given; /* a thread's arguments */
    usp_slot rows;  /* a thread's usp_map of file_row, by the label's address */
    usp_syscall_listener listener;
    USP_VECTOR(const rule *) rules; /* by the call's index */
    bool has_dump;
    usp_map fields; /* of call_fields, by the class's index */
} io_analysis;

static const rule *find_rule(const char *name)
{
    char word[32];
    snprintf(word, sizeof word, " %s ", name);
    const rule *found = rules;
    while (found->effect != NOTHING && !strstr(found->names, word))
        found++;
    return found;
}

static const rule *rule_of(io_analysis *io, const usp_syscall *call)
{
    if (call->index >= io->rules.count && !USP_RESIZE(&io->rules, call->index + 1)) {
        io->pass->out_of_memory = true;
        return &rules[USP_COUNT(rules) - 1];
    }
    if (!io->rules.items[call->index])
        io->rules.items[call->index] = find_rule(call->name);
    return io->rules.items[call->index];
}

static const call_fields *fields_of(io_analysis *io, const unspool_event *event)
{
    call_fields *fields = usp_map_get(&io->fields, event->class_index);
    if (fields || !(fields = usp_entry(io->pass, &io->fields, event->class_index, sizeof *fields)))
        return fields;
    usp_meaning meaning = usp_meaning_of(usp_event_class(event));
    *fields = (call_fields){
        .named = {usp_role_field(&meaning, USP_AS_FD),
                  usp_role_field(&meaning, USP_AS_SECOND_ARGUMENT),
                  usp_role_field(&meaning, USP_AS_FLAGS)},
        .raw = {usp_role_field(&meaning, USP_AS_ARGUMENT_0),
                usp_role_field(&meaning, USP_AS_ARGUMENT_1),
                usp_role_field(&meaning, USP_AS_ARGUMENT_2),
                usp_role_field(&meaning, USP_AS_ARGUMENT_3)},
        .path = usp_role_field(&meaning, USP_AS_PATH),
        .pair = {usp_role_field(&meaning, USP_AS_FIRST_NEW_FD),
                 usp_role_field(&meaning, USP_AS_SECOND_NEW_FD)},
    };
    return fields;
}

static void keep_path(const io_analysis *io, usp_thread *thread, arguments *given, usp_text path)
{
    int32_t folder_fd = given->rule->places[FIRST] ? (int32_t)given->values[FIRST] : WORKING_FOLDER;
    const char *folder = path.size && path.bytes[0] != '/' && folder_fd != WORKING_FOLDER
                             ? usp_descriptor_path(io->descriptors, thread, folder_fd)
                             : NULL;
    given->path.size = 0;
    /* Past Linux's PATH_MAX the call went through a loop, such as "..", that need not be kept. */
    if (folder && strlen(folder) < 4096)
        usp_append_format(&given->path, "%s%s", folder, strcmp(folder, "/") == 0 ? "" : "/");
    usp_append(&given->path, path.bytes, path.size);
    io->pass->out_of_memory |= given->path.failed;
}

static void on_enter(usp_syscall_listener *listener, usp_thread *thread,
                     const usp_open_syscall *open, const unspool_event *event)
{
    io_analysis *io = USP_CONTAINER(listener, io_analysis, listener);
    usp_pass *pass = io->pass;
    arguments *given = usp_slot_in(pass, thread->slots, io->given);
    if (!given)
        return;
    given->rule = rule_of(io, open->meant);
    effect does = given->rule->effect;
    const call_fields *fields = does != NOTHING ? fields_of(io, event) : NULL;
    if (!fields) {
        given->rule = NULL;
        return;
    }
    for (size_t i = 0; i < ARGUMENT_COUNT; i++) {
        unsigned place = given->rule->places[i];
        const unspool_field *field = !place           ? NULL
                                     : fields->raw[0] ? fields->raw[place - 1]
                                                      : fields->named[i];
        given->values[i] = usp_optional_integer(event, field);
    }

    int32_t first = (int32_t)given->values[FIRST];
    if (does == READS || does == WRITES || does == MOVES)
        given->files[FIRST] = usp_descriptor_label(io->descriptors, thread, first);
    if (does == MOVES)
        given->files[SECOND] =
            usp_descriptor_label(io->descriptors, thread, (int32_t)given->values[SECOND]);
    else if (does == OPENS)
        keep_path(io, thread, given, usp_optional_text(event, fields->path));
    else if (does == CLOSES) /* now, since another thread may get the number before the exit */
        usp_close_descriptors(io->descriptors, thread, (uint32_t)first, (uint32_t)first);
}

static void count_bytes(io_analysis *io, usp_thread *thread, const char *label, bool written,
                        const usp_open_syscall *open, const unspool_event *event)
{
    if (!open->counts || !open->result || !label)
        return;
    usp_map *rows = usp_slot_in(io->pass, thread->slots, io->rows);
    file_row *row = rows ? usp_entry(io->pass, rows, (uintptr_t)label, sizeof *row) : NULL;
    if (!row)
        return;
    row->label = label;
    uint64_t *bytes = written ? &row->written_bytes : &row->read_bytes;
    *bytes = usp_add_saturating(*bytes, (uint64_t)open->result);
    ++*(written ? &row->writes : &row->reads);
    row->time += usp_elapsed(open->begin, event->time);
}

static void open_pair(io_analysis *io, usp_thread *thread, const unspool_event *event,
                      usp_text name, bool closes_on_exec)
{
    const call_fields *fields = fields_of(io, event);
    for (size_t i = 0; fields && i < 2 && fields->pair[i]; i++)
        usp_open_descriptor(io->descriptors, thread,
                            (int32_t)usp_read_integer(event, fields->pair[i]), name,
                            closes_on_exec);
}

static void control(const io_analysis *io, usp_thread *thread, const int64_t *values,
                    int32_t result)
{
    int32_t fd = (int32_t)values[FIRST], command = (int32_t)values[SECOND];
    if (command == CONTROL_DUPLICATE || command == CONTROL_DUPLICATE_CLOEXEC)
        usp_copy_descriptor(io->descriptors, thread, fd, result,
                            command == CONTROL_DUPLICATE_CLOEXEC);
    else if (command == CONTROL_SET_FLAGS)
        usp_set_close_on_exec(io->descriptors, thread, (uint32_t)fd, (uint32_t)fd,
                              values[FLAGS] & 1);
}

static void on_leave(usp_syscall_listener *listener, usp_thread *thread,
                     const usp_open_syscall *open, const unspool_event *event)
{
    static const usp_text socket_name = {"socket", 6}, pipe_name = {"pipe", 4};
    io_analysis *io = USP_CONTAINER(listener, io_analysis, listener);
    arguments *given = thread->slots[io->given.index];
    if (!given || !given->rule || open->result < 0)
        return;
    const int64_t *values = given->values;
    int32_t result = (int32_t)open->result;
    bool closes_on_exec = values[FLAGS] & USP_O_CLOEXEC;
    switch (given->rule->effect) {
    case READS:
    case WRITES:
        count_bytes(io, thread, given->files[FIRST], given->rule->effect == WRITES, open, event);
        break;
    case MOVES:
        count_bytes(io, thread, given->files[FIRST], false, open, event);
        count_bytes(io, thread, given->files[SECOND], true, open, event);
        break;
    case OPENS:
        usp_open_descriptor(io->descriptors, thread, result,
                            (usp_text){given->path.data, given->path.size}, closes_on_exec);
        break;
    case MAKES_SOCKET:
        usp_open_descriptor(io->descriptors, thread, result, socket_name, closes_on_exec);
        break;
    case MAKES_SOCKET_PAIR:
        open_pair(io, thread, event, socket_name, closes_on_exec);
        break;
    case MAKES_PIPE:
        open_pair(io, thread, event, pipe_name, closes_on_exec);
        break;
    case DUPLICATES:
        usp_copy_descriptor(io->descriptors, thread, (int32_t)values[FIRST], result,
                            closes_on_exec);
        break;
    case CONTROLS:
        control(io, thread, values, result);
        break;
    case CLOSES_RANGE:
        if (values[FLAGS] & RANGE_SETS_CLOEXEC)
            usp_set_close_on_exec(io->descriptors, thread, (uint32_t)values[FIRST],
                                  (uint32_t)values[SECOND], true);
        else
            usp_close_descriptors(io->descriptors, thread, (uint32_t)values[FIRST],
                                  (uint32_t)values[SECOND]);
        break;
    default:
        break;
    }
}

static unspool_status fill(void *state, unspool_table *tables)
{
    io_analysis *io = state;
    for (const usp_thread *thread = io->pass->tracker.first_thread; thread; thread = thread->next) {
        const usp_map *rows = thread->slots[io->rows.index];
        for (size_t i = 0; rows && i < rows->capacity; i++) {
            const file_row *row = rows->entries[i].value;
            if (row)
                USP_ADD_ROW(
                    &tables[FILES], usp_tid_cell(thread), usp_text_cell(row->label),
                    usp_amount_cell(row->read_bytes), usp_amount_cell(row->written_bytes),
                    usp_amount_cell(usp_add_saturating(row->read_bytes, row->written_bytes)),
                    usp_amount_cell(row->reads), usp_amount_cell(row->writes),
                    usp_amount_cell(row->time), usp_comm_cell(thread), usp_pid_cell(thread),
                    usp_host_cell(thread->host));
        }
    }
    usp_add_block_tables(io->block, &tables[DEVICES]);
    /* A tracer with no advice cannot name files at all. */
    const char *advice = usp_advice(io->pass->trace, USP_RECORD_OPEN_FILES);
    if (tables[FILES].cells.count && !io->has_dump && *advice)
        usp_advise(io->pass, "files that were open before the trace began have no names%s", advice);
    return UNSPOOL_OK;
}

static void bind_class(void *state, const unspool_class *event_class)
{
    io_analysis *io = state;
    io->has_dump |= usp_means(event_class, USP_MEANS_DUMPED_DESCRIPTOR);
}

static bool uses(const unspool_class *event_class)
{
    return usp_means(event_class, USP_MEANS_SYSCALL_ENTRY) ||
           usp_means(event_class, USP_MEANS_BLOCK_COMPLETE);
}

static void release_arguments(void *state, void *given)
{
    (void)state;
    usp_buffer_free(&((arguments *)given)->path);
}

static void release_rows(void *state, void *rows)
{
    (void)state;
    usp_map_free(rows);
}

static void follow_files(io_analysis *io, usp_pass *pass)
{
    io->given = usp_add_slot(pass, USP_OF_THREAD,
                             (usp_slot_kind){sizeof(arguments), .release = release_arguments});
    io->listener = (usp_syscall_listener){.enter = on_enter, .leave = on_leave};
    usp_follow_syscalls(pass, &io->listener);
    io->descriptors = usp_require(pass, &usp_descriptors_part);
}

static unspool_status start(void *state, usp_pass *pass)
{
    io_analysis *io = state;
    io->pass = pass;
    io->rows = usp_add_slot(pass, USP_OF_THREAD,
                            (usp_slot_kind){sizeof(usp_map), release_rows, .lasts = true});
    if (usp_wants_table(pass, &file_table))
        follow_files(io, pass);
    io->block = usp_require(pass, &usp_block_part);
    return UNSPOOL_OK;
}

static void destroy(void *state)
{
    io_analysis *io = state;
    free(io->rules.items);
    usp_map_free(&io->fields);
}

const usp_analysis usp_io_analysis = {
    .info = {.name = "io",
             .summary = "bytes by file, and block request latency by device",
             .purpose = "show the bytes moved by file, and disk latency",
             .description = "Gives the bytes that system calls read and wrote, by thread and by "
                            "file, and the latency of block requests by device.",
             USP_TABLES(all_tables)},
    USP_TRACKS(tracks),
    .needs = "system calls or block requests",
    .advice = USP_RECORD_IO,
    .loss_effect = "calls and requests that span a gap are left out, so bytes and counts are too "
                   "low, and a descriptor that was reopened in a gap keeps its old path",
    .uses = uses,
    .part = {.state_size = sizeof(io_analysis),
             .lets_threads_go = true,
             .start = start,
             .bind = bind_class,
             .destroy = destroy},
    .fill = fill,
};
