/* processes: who started whom, when each ran, and how it ended. */
#include <stdlib.h>

#include "analyses/processes/families.h"

#define CLONE_THREAD_FLAG 0x10000
#define KILL_SIGNAL 9
#define SIGNAL_BIT(number) (1u << (number))
/* Those whose default action is to go on or to stop: CHLD to TTOU, URG and WINCH. */
#define HARMLESS_SIGNALS ((SIGNAL_BIT(24) - SIGNAL_BIT(17)) | SIGNAL_BIT(28))

static const unspool_column columns[] = {
    USP_ID_COLUMN("pid", 0),
    USP_ID_COLUMN("ppid", 0),
    USP_TEXT_COLUMN("comm", UNSPOOL_SHOW_INDENTED | USP_NAME(1)),
    USP_TIME_COLUMN("begin", 0),
    USP_TIME_COLUMN("end", 0),
    USP_NS_COLUMN("duration_ns", 0),
    USP_ID_COLUMN("status", 0),
    USP_TEXT_COLUMN("signal", 0),
    USP_COUNT_COLUMN("threads", 0),
    USP_TEXT_COLUMN("command", 0),
    USP_TEXT_COLUMN("kind", UNSPOOL_SHOW_IF_VARIED),
    USP_TIME_COLUMN("reaped", UNSPOOL_SHOW_ON_REQUEST),
    USP_ID_COLUMN("depth", UNSPOOL_SHOW_ON_REQUEST),
    USP_HOST_COLUMN,
};

static const unspool_table_info process_table = USP_TABLE(
    "processes", "Processes, each under its parent", columns, .show = UNSPOOL_SHOW_ALL_ROWS);
static const unspool_table_info *const all_tables[] = {&process_table, &usp_gaps_table};

/* ---- Events ---- */

typedef struct event_fields {
    usp_thread_fields thread;
    usp_subject subject;
    const unspool_field *parent, *clone_flags, *path, *signal, *dropped, *handler;
} event_fields;

static usp_thread_life *life_of(const usp_processes *analysis, usp_thread *thread,
                                const unspool_event *event)
{
    usp_thread_life *own =
        thread && !thread->idle ? usp_slot_in(analysis->pass, thread->slots, analysis->slot) : NULL;
    if (own)
        own->matched |= usp_matches(analysis->pass, event);
    return own;
}

static usp_life_event happening(const unspool_event *event, int64_t value)
{
    return (usp_life_event){event->time, (int)value, true};
}

static usp_life_kind kind_by_flags(int64_t flags)
{
    return flags & CLONE_THREAD_FLAG ? USP_KIND_THREAD : USP_KIND_PROCESS;
}

static void on_fork(void *state, void *binding, const unspool_event *event)
{
    usp_processes *analysis = state;
    const event_fields *fields = binding;
    usp_pass *pass = analysis->pass;
    usp_event_thread(pass, &fields->thread, event);
    usp_thread *parent = usp_read_subject(pass, &(usp_subject){fields->parent, NULL}, event);
    usp_thread_life *maker = life_of(analysis, parent, event);
    usp_thread_life *child =
        life_of(analysis, usp_read_subject(pass, &fields->subject, event), event);
    if (!child || !maker)
        return;
    child->parent = parent;
    child->kind = maker->next_child;
    maker->next_child = USP_KIND_UNKNOWN;
}

/* It comes just before the fork. */
static void on_clone(void *state, void *binding, const unspool_event *event)
{
    usp_processes *analysis = state;
    const event_fields *fields = binding;
    usp_thread_life *maker =
        life_of(analysis, usp_event_thread(analysis->pass, &fields->thread, event), event);
    if (maker)
        maker->next_child = kind_by_flags(usp_optional_integer(event, fields->clone_flags));
}

static void on_dump(void *state, void *binding, const unspool_event *event)
{
    usp_processes *analysis = state;
    const event_fields *fields = binding;
    usp_pass *pass = analysis->pass;
    usp_thread_life *own =
        life_of(analysis, usp_read_subject(pass, &fields->subject, event), event);
    if (own && !own->parent)
        own->parent = usp_read_subject(pass, &(usp_subject){fields->parent, NULL}, event);
}

static void on_exec(void *state, void *binding, const unspool_event *event)
{
    usp_processes *analysis = state;
    const event_fields *fields = binding;
    usp_pass *pass = analysis->pass;
    usp_thread_life *own =
        life_of(analysis, usp_read_subject(pass, &fields->subject, event), event);
    if (!own)
        return;
    own->exec = happening(event, 0);
    own->command = fields->path ? usp_intern(pass, usp_read_text(event, fields->path)) : NULL;
}

static void on_exit_event(void *state, void *binding, const unspool_event *event)
{
    usp_processes *analysis = state;
    const event_fields *fields = binding;
    usp_event_thread(analysis->pass, &fields->thread, event);
    usp_thread_life *own =
        life_of(analysis, usp_read_subject(analysis->pass, &fields->subject, event), event);
    if (own)
        own->exit = happening(event, 0);
}

static bool is_deadly(int64_t signal)
{
    return signal > 0 && signal <= 64 && (signal > 31 || !(HARMLESS_SIGNALS & SIGNAL_BIT(signal)));
}

static void on_signal_sent(void *state, void *binding, const unspool_event *event)
{
    usp_processes *analysis = state;
    const event_fields *fields = binding;
    int64_t signal = usp_optional_integer(event, fields->signal);
    if (!is_deadly(signal) || usp_optional_integer(event, fields->dropped))
        return;
    usp_thread_life *own =
        life_of(analysis, usp_read_subject(analysis->pass, &fields->subject, event), event);
    if (own)
        own->sent = happening(event, signal);
}

static void on_signal_taken(void *state, void *binding, const unspool_event *event)
{
    usp_processes *analysis = state;
    const event_fields *fields = binding;
    int64_t signal = usp_optional_integer(event, fields->signal);
    usp_thread *thread =
        is_deadly(signal) ? usp_event_thread(analysis->pass, &fields->thread, event) : NULL;
    usp_thread_life *own = life_of(analysis, thread, event);
    if (!own)
        return;
    *(usp_optional_integer(event, fields->handler) ? &own->handled
      : signal == KILL_SIGNAL                      ? &own->killed
                                                   : &own->fatal) = happening(event, signal);
}

static void on_enter(usp_syscall_listener *listener, usp_thread *thread,
                     const usp_open_syscall *open, const unspool_event *event)
{
    usp_processes *analysis = USP_CONTAINER(listener, usp_processes, listener);
    const char *name = open->meant->name;
    bool exits = strncmp(name, "exit", 4) == 0, clones = strncmp(name, "clone", 5) == 0;
    if (!exits && !clones && strcmp(name + (name[0] == 'v'), "fork") != 0)
        return;
    usp_thread_life *own = life_of(analysis, thread, event);
    if (!own || event->class_index >= analysis->classes.count)
        return;
    const usp_life_call_fields *fields = &analysis->classes.items[event->class_index];
    if (exits && fields->exit_code)
        *(name[4] ? &own->group_exit_call : &own->exit_call) =
            happening(event, usp_optional_integer(event, fields->exit_code) & 0xFF);
    else if (clones) /* clone3() has its flags behind a pointer */
        own->next_child = !name[5] && fields->clone_flags
                              ? kind_by_flags(usp_optional_integer(event, fields->clone_flags))
                              : USP_KIND_UNKNOWN;
    else if (!exits)
        own->next_child = USP_KIND_PROCESS;
}

/* A wait gives the status behind a pointer, but tells whose child has ended. */
static void on_leave(usp_syscall_listener *listener, usp_thread *thread,
                     const usp_open_syscall *open, const unspool_event *event)
{
    usp_processes *analysis = USP_CONTAINER(listener, usp_processes, listener);
    const char *name = open->meant->name;
    if (name[0] != 'w' || open->result <= 0 ||
        (strcmp(name, "wait4") != 0 && strcmp(name, "waitpid") != 0))
        return;
    const usp_thread *child = usp_map_get(&thread->host->threads, (uint64_t)open->result);
    usp_thread_life *own = child ? child->slots[analysis->slot.index] : NULL;
    if (own && own->exit.happened && !own->reaping.happened && life_of(analysis, thread, event)) {
        own->reaper = thread;
        own->reaping = happening(event, 0);
    }
}

static void bind_call(usp_processes *analysis, const usp_meaning *meaning)
{
    size_t index = meaning->event_class->info.index;
    usp_text name = meaning->name;
    const usp_dialect *dialect = meaning->dialect;
    analysis->tells_group_exits |=
        name.size ? name.size == 10 && memcmp(name.bytes, "exit_group", 10) == 0
                  : dialect->syscall_numbering &&
                        dialect->syscall_numbering(meaning->event_class) != USP_NUMBERS_UNKNOWN;
    if (index < analysis->classes.count || USP_RESIZE(&analysis->classes, index + 1))
        analysis->classes.items[index] = (usp_life_call_fields){
            usp_role_field(meaning, USP_AS_CLONE_FLAGS), usp_role_field(meaning, USP_AS_EXIT_CODE)};
    else
        analysis->pass->out_of_memory = true;
}

static void bind_class(void *state, const unspool_class *event_class)
{
    static usp_handler *const handlers[USP_MEANING_COUNT] = {
        [USP_MEANS_FORK] = on_fork,
        [USP_MEANS_CLONE] = on_clone,
        [USP_MEANS_DUMPED_THREAD] = on_dump,
        [USP_MEANS_EXEC] = on_exec,
        [USP_MEANS_EXIT] = on_exit_event,
        [USP_MEANS_SIGNAL_SENT] = on_signal_sent,
        [USP_MEANS_SIGNAL_TAKEN] = on_signal_taken,
    };
    usp_processes *analysis = state;
    if (!analysis->calls)
        return;
    usp_meaning meaning = usp_meaning_of(event_class);
    if (meaning.kind == USP_MEANS_SYSCALL_ENTRY)
        bind_call(analysis, &meaning);
    bool is_fork = meaning.kind == USP_MEANS_FORK;
    usp_handler *handler = handlers[meaning.kind];
    event_fields *fields =
        handler ? usp_hook(analysis->pass, handler, state, sizeof *fields) : NULL;
    if (fields)
        *fields = (event_fields){
            .thread = usp_bind_thread(event_class),
            .subject = is_fork ? usp_bind_fork(&meaning).child : usp_bind_subject(&meaning),
            .parent = usp_role_field(&meaning, is_fork ? USP_AS_PARENT_TID : USP_AS_PARENT_PID),
            .clone_flags = usp_role_field(&meaning, USP_AS_CLONE_FLAGS),
            .path = usp_role_field(&meaning, USP_AS_PATH),
            .signal = usp_role_field(&meaning, USP_AS_SIGNAL),
            .dropped = usp_role_field(&meaning, USP_AS_FAILURE),
            .handler = usp_role_field(&meaning, USP_AS_HANDLER),
        };
}

static bool uses(const unspool_class *event_class)
{
    usp_meaning_kind kind = usp_meaning_of(event_class).kind;
    return kind == USP_MEANS_FORK || kind == USP_MEANS_EXEC || kind == USP_MEANS_EXIT ||
           kind == USP_MEANS_DUMPED_THREAD;
}

static unspool_status start(void *state, usp_pass *pass)
{
    usp_processes *analysis = state;
    analysis->pass = pass;
    if (!pass->wants_tables)
        return UNSPOOL_OK;
    pass->holds_threads = true;
    analysis->slot =
        usp_add_slot(pass, USP_OF_THREAD, (usp_slot_kind){sizeof(usp_thread_life), .lasts = true});
    analysis->process_slot = usp_add_slot(pass, USP_OF_PROCESS, (usp_slot_kind){0});
    analysis->listener = (usp_syscall_listener){.enter = on_enter, .leave = on_leave};
    analysis->calls = usp_follow_syscalls(pass, &analysis->listener);
    return UNSPOOL_OK;
}

static void destroy(void *state)
{
    free(((usp_processes *)state)->classes.items);
}

static USP_KEEPER(keep_life_event, usp_life_event, USP_KEPT(time), USP_KEPT(value),
                  USP_KEPT(happened));

static USP_KEEPER(keep_life, usp_thread_life, USP_KEPT(parent), USP_KEPT(reaper),
                  USP_FIGURE(family), USP_KEPT(command), USP_INNER(exec, keep_life_event),
                  USP_INNER(exit, keep_life_event), USP_INNER(reaping, keep_life_event),
                  USP_INNER(exit_call, keep_life_event),
                  USP_INNER(group_exit_call, keep_life_event), USP_INNER(sent, keep_life_event),
                  USP_INNER(handled, keep_life_event), USP_INNER(fatal, keep_life_event),
                  USP_INNER(killed, keep_life_event), USP_KEPT(kind), USP_KEPT(next_child),
                  USP_KEPT(matched));

static void keep_lives(usp_keeper *keeper, const usp_processes *analysis)
{
    if (analysis->calls)
        usp_keep_slot(keeper, analysis->slot, keep_life);
}

static USP_KEEPER(keep, usp_processes, USP_SETUP(pass), USP_KEPT_BY(slot, keep_lives),
                  USP_FIGURE(process_slot), USP_SETUP(listener), USP_SETUP(calls),
                  USP_SETUP(classes), USP_SETUP(tells_group_exits), USP_FIGURE(first_family),
                  USP_FIGURE(last_family), USP_FIGURE(unknown_forks));

const usp_analysis usp_processes_analysis = {
    .info = {.name = "processes",
             .summary = "the tree of processes, with their commands and how they ended",
             .purpose = "show the tree of processes",
             .description =
                 "Lists each process under its parent, with its start, its end, the "
                 "program that it ran, and its exit status or the signal that killed it.",
             USP_TABLES(all_tables)},
    .needs = "forks, execs or exits",
    .advice = USP_RECORD_LIVES,
    .loss_effect = "processes, their ends and their statuses may be missing",
    .keeps_all_threads = true,
    .uses = uses,
    .part = {.state_size = sizeof(usp_processes),
             .lets_threads_go = true, /* unless it fills its table */
             .start = start,
             .keep = keep,
             .bind = bind_class,
             .destroy = destroy},
    .fill = usp_fill_processes,
};
