#include "state/file_calls.h"

#include <stdio.h>
#include <stdlib.h>

#include "state/descriptors.h"
#include "state/keeper.h"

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
    USES,   /* FIRST, and may wait for it */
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
    {" fsync fdatasync sync_file_range syncfs fallocate ftruncate flock ioctl getdents getdents64 "
     "connect sendmmsg recvmmsg ",
     USES,
     {1}},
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

struct usp_file_calls {
    usp_pass *pass;
    usp_descriptors *descriptors;
    usp_slot given; /* a thread's arguments */
    usp_syscall_listener listener;
    usp_file_listener *listeners;
    USP_VECTOR(const rule *) rules; /* by the call's index */
    usp_map fields;                 /* of call_fields, by the class's index */
};

static const rule *find_rule(const char *name)
{
    char word[32];
    snprintf(word, sizeof word, " %s ", name);
    const rule *found = rules;
    while (found->effect != NOTHING && !strstr(found->names, word))
        found++;
    return found;
}

static const rule *rule_of(usp_file_calls *calls, const usp_syscall *call)
{
    if (call->index >= calls->rules.count && !USP_RESIZE(&calls->rules, call->index + 1)) {
        calls->pass->out_of_memory = true;
        return &rules[USP_COUNT(rules) - 1];
    }
    if (!calls->rules.items[call->index])
        calls->rules.items[call->index] = find_rule(call->name);
    return calls->rules.items[call->index];
}

static const call_fields *fields_of(usp_file_calls *calls, const unspool_event *event)
{
    call_fields *fields = usp_map_get(&calls->fields, event->class_index);
    if (fields ||
        !(fields = usp_entry(calls->pass, &calls->fields, event->class_index, sizeof *fields)))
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

static void keep_path(const usp_file_calls *calls, usp_thread *thread, arguments *given,
                      usp_text path)
{
    int32_t folder_fd = given->rule->places[FIRST] ? (int32_t)given->values[FIRST] : WORKING_FOLDER;
    const char *folder = path.size && path.bytes[0] != '/' && folder_fd != WORKING_FOLDER
                             ? usp_descriptor_path(calls->descriptors, thread, folder_fd)
                             : NULL;
    given->path.size = 0;
    /* Past Linux's PATH_MAX the call went through a loop, such as "..", that need not be kept. */
    if (folder && strlen(folder) < 4096)
        usp_append_format(&given->path, "%s%s", folder, strcmp(folder, "/") == 0 ? "" : "/");
    usp_append(&given->path, path.bytes, path.size);
    calls->pass->out_of_memory |= given->path.failed;
}

static void on_enter(usp_syscall_listener *listener, usp_thread *thread,
                     const usp_open_syscall *open, const unspool_event *event)
{
    usp_file_calls *calls = USP_CONTAINER(listener, usp_file_calls, listener);
    usp_pass *pass = calls->pass;
    arguments *given = usp_slot_in(pass, thread->slots, calls->given);
    if (!given)
        return;
    given->rule = rule_of(calls, open->meant);
    effect does = given->rule->effect;
    const call_fields *fields = does != NOTHING ? fields_of(calls, event) : NULL;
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
        given->files[FIRST] = usp_descriptor_label(calls->descriptors, thread, first);
    if (does == MOVES)
        given->files[SECOND] =
            usp_descriptor_label(calls->descriptors, thread, (int32_t)given->values[SECOND]);
    else if (does == OPENS)
        keep_path(calls, thread, given, usp_optional_text(event, fields->path));
    else if (does == CLOSES) /* now, since another thread may get the number before the exit */
        usp_close_descriptors(calls->descriptors, thread, (uint32_t)first, (uint32_t)first);
}

static void tell_moved(const usp_file_calls *calls, usp_thread *thread, const char *label,
                       bool written, const usp_open_syscall *open, const unspool_event *event)
{
    for (usp_file_listener *each = calls->listeners; each && label && open->result;
         each = each->next)
        each->moved(each, thread, label, written, open, event);
}

static void open_pair(usp_file_calls *calls, usp_thread *thread, const unspool_event *event,
                      usp_text name, bool closes_on_exec)
{
    const call_fields *fields = fields_of(calls, event);
    for (size_t i = 0; fields && i < 2 && fields->pair[i]; i++)
        usp_open_descriptor(calls->descriptors, thread,
                            (int32_t)usp_read_integer(event, fields->pair[i]), name,
                            closes_on_exec);
}

static void control(const usp_file_calls *calls, usp_thread *thread, const int64_t *values,
                    int32_t result)
{
    int32_t fd = (int32_t)values[FIRST], command = (int32_t)values[SECOND];
    if (command == CONTROL_DUPLICATE || command == CONTROL_DUPLICATE_CLOEXEC)
        usp_copy_descriptor(calls->descriptors, thread, fd, result,
                            command == CONTROL_DUPLICATE_CLOEXEC);
    else if (command == CONTROL_SET_FLAGS)
        usp_set_close_on_exec(calls->descriptors, thread, (uint32_t)fd, (uint32_t)fd,
                              values[FLAGS] & 1);
}

static void on_leave(usp_syscall_listener *listener, usp_thread *thread,
                     const usp_open_syscall *open, const unspool_event *event)
{
    static const usp_text socket_name = {"socket", 6}, pipe_name = {"pipe", 4};
    usp_file_calls *calls = USP_CONTAINER(listener, usp_file_calls, listener);
    arguments *given = thread->slots[calls->given.index];
    if (!given || !given->rule || open->result < 0)
        return;
    const int64_t *values = given->values;
    int32_t result = (int32_t)open->result;
    bool closes_on_exec = values[FLAGS] & USP_O_CLOEXEC;
    switch (given->rule->effect) {
    case READS:
    case WRITES:
        tell_moved(calls, thread, given->files[FIRST], given->rule->effect == WRITES, open, event);
        break;
    case MOVES:
        tell_moved(calls, thread, given->files[FIRST], false, open, event);
        tell_moved(calls, thread, given->files[SECOND], true, open, event);
        break;
    case OPENS:
        usp_open_descriptor(calls->descriptors, thread, result,
                            (usp_text){given->path.data, given->path.size}, closes_on_exec);
        break;
    case MAKES_SOCKET:
        usp_open_descriptor(calls->descriptors, thread, result, socket_name, closes_on_exec);
        break;
    case MAKES_SOCKET_PAIR:
        open_pair(calls, thread, event, socket_name, closes_on_exec);
        break;
    case MAKES_PIPE:
        open_pair(calls, thread, event, pipe_name, closes_on_exec);
        break;
    case DUPLICATES:
        usp_copy_descriptor(calls->descriptors, thread, (int32_t)values[FIRST], result,
                            closes_on_exec);
        break;
    case CONTROLS:
        control(calls, thread, values, result);
        break;
    case CLOSES_RANGE:
        if (values[FLAGS] & RANGE_SETS_CLOEXEC)
            usp_set_close_on_exec(calls->descriptors, thread, (uint32_t)values[FIRST],
                                  (uint32_t)values[SECOND], true);
        else
            usp_close_descriptors(calls->descriptors, thread, (uint32_t)values[FIRST],
                                  (uint32_t)values[SECOND]);
        break;
    default:
        break;
    }
}

const char *usp_current_file(const usp_file_calls *calls, usp_thread *thread)
{
    const arguments *given = thread->slots[calls->given.index];
    switch (given && given->rule ? given->rule->effect : NOTHING) {
    case READS:
    case WRITES:
    case MOVES:
        return given->files[FIRST];
    case USES:
    case CONTROLS:
        return usp_descriptor_label(calls->descriptors, thread, (int32_t)given->values[FIRST]);
    case OPENS:
        return given->path.size
                   ? usp_intern(calls->pass, (usp_text){given->path.data, given->path.size})
                   : NULL;
    default:
        return NULL;
    }
}

static void release_arguments(void *state, void *given)
{
    (void)state;
    usp_buffer_free(&((arguments *)given)->path);
}

static unspool_status start(void *state, usp_pass *pass)
{
    usp_file_calls *calls = state;
    calls->pass = pass;
    calls->given = usp_add_slot(pass, USP_OF_THREAD,
                                (usp_slot_kind){sizeof(arguments), .release = release_arguments});
    calls->listener = (usp_syscall_listener){.enter = on_enter, .leave = on_leave};
    usp_follow_syscalls(pass, &calls->listener);
    calls->descriptors = usp_require(pass, &usp_descriptors_part);
    return UNSPOOL_OK;
}

static void destroy(void *state)
{
    usp_file_calls *calls = state;
    free(calls->rules.items);
    usp_map_free(&calls->fields);
}

static void keep_rule(usp_keeper *keeper, arguments *given)
{
    size_t number = usp_keep_number(keeper, given->rule ? (size_t)(given->rule - rules) + 1 : 0);
    given->rule = number ? &rules[number - 1] : NULL;
}

static USP_KEEPER(keep_arguments, arguments, USP_KEPT_BY(rule, keep_rule), USP_KEPT_ARRAY(values),
                  USP_KEPT_ARRAY(files), USP_INNER(path, usp_keep_buffer));

static USP_KEEPER(keep, usp_file_calls, USP_SETUP(pass), USP_SETUP(descriptors),
                  USP_KEPT_SLOT(given, keep_arguments), USP_SETUP(listener), USP_SETUP(listeners),
                  USP_SETUP(rules), USP_SETUP(fields));

static const usp_part part = {
    .state_size = sizeof(usp_file_calls),
    .lets_threads_go = true,
    .start = start,
    .destroy = destroy,
    .keep = keep,
};

const usp_file_calls *usp_follow_file_calls(usp_pass *pass, usp_file_listener *listener)
{
    usp_file_calls *calls = usp_require(pass, &part);
    if (calls && listener) {
        listener->next = calls->listeners;
        calls->listeners = listener;
    }
    return calls;
}
