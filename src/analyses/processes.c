/* processes: who started whom, when each ran, and how it ended. */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "engine/analysis.h"
#include "state/open_syscalls.h"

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

typedef enum task_kind {
    KIND_UNKNOWN,
    KIND_PROCESS,
    KIND_THREAD
} task_kind;

/* A signal or an exit code. */
typedef struct moment {
    int64_t time;
    int value;
    bool happened;
} moment;

/* What the trace tells of one thread. Its process may be told late, so rows are made at the end. */
typedef struct task {
    usp_thread *parent, *reaper; /* or NULL */
    struct family *family;
    const char *command;
    moment exec, exit, reaping;
    moment exit_call, group_exit_call;
    moment sent, handled, fatal, killed; /* signals */
    task_kind kind;
    task_kind next_child; /* as its call that makes one tells */
    bool matched;
} task;

/* One row: a process with its threads. */
typedef struct family {
    const usp_thread *leader;
    task sum; /* the moments of its threads that decide */
    int64_t begin, last_unkilled_exit;
    uint64_t threads;
    bool has_leader, has_living, is_chosen, is_listed;
    struct family *parent, *first_child, *last_child, *next_sibling, *next;
} family;

typedef struct call_fields {
    const unspool_field *clone_flags, *exit_code;
} call_fields;

typedef struct processes_analysis {
    usp_pass *pass;
    usp_slot slot, process_slot; /* of task; a process's family */
    usp_syscall_listener listener;
    const usp_open_syscalls *calls;
    USP_VECTOR(call_fields) classes; /* by index */
    bool tells_group_exits;
    family *first_family, *last_family;
    uint64_t unknown_forks;
} processes_analysis;

/* ---- Events ---- */

typedef struct event_fields {
    usp_thread_fields thread;
    usp_subject subject;
    const unspool_field *first, *second;
} event_fields;

static task *task_of(const processes_analysis *analysis, usp_thread *thread,
                     const unspool_event *event)
{
    task *own =
        thread && !thread->idle ? usp_slot_in(analysis->pass, thread->slots, analysis->slot) : NULL;
    if (own)
        own->matched |= usp_matches(analysis->pass, event);
    return own;
}

static moment moment_of(const unspool_event *event, int64_t value)
{
    return (moment){event->time, (int)value, true};
}

static task_kind kind_by_flags(int64_t flags)
{
    return flags & CLONE_THREAD_FLAG ? KIND_THREAD : KIND_PROCESS;
}

/* `first` is the parent's ID. */
static void on_fork(void *state, void *binding, const unspool_event *event)
{
    processes_analysis *analysis = state;
    const event_fields *fields = binding;
    usp_pass *pass = analysis->pass;
    usp_event_thread(pass, &fields->thread, event);
    usp_thread *parent = usp_read_subject(pass, &(usp_subject){fields->first, NULL}, event);
    task *maker = task_of(analysis, parent, event);
    task *child = task_of(analysis, usp_read_subject(pass, &fields->subject, event), event);
    if (!child || !maker)
        return;
    child->parent = parent;
    child->kind = maker->next_child;
    maker->next_child = KIND_UNKNOWN;
}

/* `first` is the flags. It comes just before the fork. */
static void on_clone(void *state, void *binding, const unspool_event *event)
{
    processes_analysis *analysis = state;
    const event_fields *fields = binding;
    task *maker =
        task_of(analysis, usp_event_thread(analysis->pass, &fields->thread, event), event);
    if (maker)
        maker->next_child = kind_by_flags(usp_optional_integer(event, fields->first));
}

/* `first` is the parent's ID. */
static void on_dump(void *state, void *binding, const unspool_event *event)
{
    processes_analysis *analysis = state;
    const event_fields *fields = binding;
    usp_pass *pass = analysis->pass;
    task *own = task_of(analysis, usp_read_subject(pass, &fields->subject, event), event);
    if (own && !own->parent)
        own->parent = usp_read_subject(pass, &(usp_subject){fields->first, NULL}, event);
}

/* `first` is the path. */
static void on_exec(void *state, void *binding, const unspool_event *event)
{
    processes_analysis *analysis = state;
    const event_fields *fields = binding;
    usp_pass *pass = analysis->pass;
    task *own = task_of(analysis, usp_read_subject(pass, &fields->subject, event), event);
    if (!own)
        return;
    own->exec = moment_of(event, 0);
    own->command = fields->first ? usp_intern(pass, usp_read_text(event, fields->first)) : NULL;
}

static void on_exit_event(void *state, void *binding, const unspool_event *event)
{
    processes_analysis *analysis = state;
    const event_fields *fields = binding;
    usp_event_thread(analysis->pass, &fields->thread, event);
    task *own = task_of(analysis, usp_read_subject(analysis->pass, &fields->subject, event), event);
    if (own)
        own->exit = moment_of(event, 0);
}

static bool is_deadly(int64_t signal)
{
    return signal > 0 && signal <= 64 && (signal > 31 || !(HARMLESS_SIGNALS & SIGNAL_BIT(signal)));
}

/* `first` is the signal, and `second` is not 0 if it was dropped. */
static void on_signal_sent(void *state, void *binding, const unspool_event *event)
{
    processes_analysis *analysis = state;
    const event_fields *fields = binding;
    int64_t signal = usp_optional_integer(event, fields->first);
    if (!is_deadly(signal) || usp_optional_integer(event, fields->second))
        return;
    task *own = task_of(analysis, usp_read_subject(analysis->pass, &fields->subject, event), event);
    if (own)
        own->sent = moment_of(event, signal);
}

/* `first` is the signal, and `second` its handler. */
static void on_signal_taken(void *state, void *binding, const unspool_event *event)
{
    processes_analysis *analysis = state;
    const event_fields *fields = binding;
    int64_t signal = usp_optional_integer(event, fields->first);
    usp_thread *thread =
        is_deadly(signal) ? usp_event_thread(analysis->pass, &fields->thread, event) : NULL;
    task *own = task_of(analysis, thread, event);
    if (!own)
        return;
    *(usp_optional_integer(event, fields->second) ? &own->handled
      : signal == KILL_SIGNAL                     ? &own->killed
                                                  : &own->fatal) = moment_of(event, signal);
}

static void on_enter(usp_syscall_listener *listener, usp_thread *thread,
                     const usp_open_syscall *open, const unspool_event *event)
{
    processes_analysis *analysis = USP_CONTAINER(listener, processes_analysis, listener);
    const char *name = open->meant->name;
    bool exits = strncmp(name, "exit", 4) == 0, clones = strncmp(name, "clone", 5) == 0;
    if (!exits && !clones && strcmp(name + (name[0] == 'v'), "fork") != 0)
        return;
    task *own = task_of(analysis, thread, event);
    if (!own || event->class_index >= analysis->classes.count)
        return;
    const call_fields *fields = &analysis->classes.items[event->class_index];
    if (exits && fields->exit_code)
        *(name[4] ? &own->group_exit_call : &own->exit_call) =
            moment_of(event, usp_optional_integer(event, fields->exit_code) & 0xFF);
    else if (clones) /* clone3() has its flags behind a pointer */
        own->next_child = !name[5] && fields->clone_flags
                              ? kind_by_flags(usp_optional_integer(event, fields->clone_flags))
                              : KIND_UNKNOWN;
    else if (!exits)
        own->next_child = KIND_PROCESS;
}

/* A wait gives the status behind a pointer, but tells whose child has ended. */
static void on_leave(usp_syscall_listener *listener, usp_thread *thread,
                     const usp_open_syscall *open, const unspool_event *event)
{
    processes_analysis *analysis = USP_CONTAINER(listener, processes_analysis, listener);
    const char *name = open->meant->name;
    if (name[0] != 'w' || open->result <= 0 ||
        (strcmp(name, "wait4") != 0 && strcmp(name, "waitpid") != 0))
        return;
    const usp_thread *child = usp_map_get(&thread->host->threads, (uint64_t)open->result);
    task *own = child ? child->slots[analysis->slot.index] : NULL;
    if (own && own->exit.happened && !own->reaping.happened && task_of(analysis, thread, event)) {
        own->reaper = thread;
        own->reaping = moment_of(event, 0);
    }
}

static void bind_call(processes_analysis *analysis, const usp_meaning *meaning)
{
    size_t index = meaning->event_class->info.index;
    usp_text name = meaning->name;
    const usp_dialect *dialect = meaning->dialect;
    analysis->tells_group_exits |=
        name.size ? name.size == 10 && memcmp(name.bytes, "exit_group", 10) == 0
                  : dialect->syscall_numbering &&
                        dialect->syscall_numbering(meaning->event_class) != USP_NUMBERS_UNKNOWN;
    if (index < analysis->classes.count || USP_RESIZE(&analysis->classes, index + 1))
        analysis->classes.items[index] = (call_fields){usp_role_field(meaning, USP_AS_CLONE_FLAGS),
                                                       usp_role_field(meaning, USP_AS_EXIT_CODE)};
    else
        analysis->pass->out_of_memory = true;
}

static void bind_class(void *state, const unspool_class *event_class)
{
    static const struct {
        usp_handler *handler;
        usp_event_role first, second;
    } hooks[USP_MEANING_COUNT] = {
        [USP_MEANS_FORK] = {on_fork, USP_AS_PARENT_TID, USP_NO_ROLE},
        [USP_MEANS_CLONE] = {on_clone, USP_AS_CLONE_FLAGS, USP_NO_ROLE},
        [USP_MEANS_DUMPED_THREAD] = {on_dump, USP_AS_PARENT_PID, USP_NO_ROLE},
        [USP_MEANS_EXEC] = {on_exec, USP_AS_PATH, USP_NO_ROLE},
        [USP_MEANS_EXIT] = {on_exit_event, USP_NO_ROLE, USP_NO_ROLE},
        [USP_MEANS_SIGNAL_SENT] = {on_signal_sent, USP_AS_SIGNAL, USP_AS_FAILURE},
        [USP_MEANS_SIGNAL_TAKEN] = {on_signal_taken, USP_AS_SIGNAL, USP_AS_HANDLER},
    };
    processes_analysis *analysis = state;
    if (!analysis->calls)
        return;
    usp_meaning meaning = usp_meaning_of(event_class);
    if (meaning.kind == USP_MEANS_SYSCALL_ENTRY)
        bind_call(analysis, &meaning);
    usp_handler *handler = hooks[meaning.kind].handler;
    event_fields *fields =
        handler ? usp_hook(analysis->pass, handler, state, sizeof *fields) : NULL;
    if (fields)
        *fields = (event_fields){usp_bind_thread(event_class),
                                 meaning.kind == USP_MEANS_FORK ? usp_bind_fork(&meaning).child
                                                                : usp_bind_subject(&meaning),
                                 usp_role_field(&meaning, hooks[meaning.kind].first),
                                 usp_role_field(&meaning, hooks[meaning.kind].second)};
}

/* ---- From threads to processes ---- */

static family *family_of(const processes_analysis *analysis, const usp_thread *thread)
{
    const task *own = thread ? thread->slots[analysis->slot.index] : NULL;
    if (own)
        return own->family;
    return thread && thread->process ? thread->process->slots[analysis->process_slot.index] : NULL;
}

/* A process ends by exit_group(), and a thread by exit(). */
static task_kind kind_of(const usp_thread *thread, const task *own)
{
    if (thread->process || own->reaping.happened)
        return KIND_PROCESS;
    return !own->kind && own->exit_call.happened && own->parent ? KIND_THREAD : own->kind;
}

static family *find_family(processes_analysis *analysis, const usp_thread *thread, const task *own)
{
    void **slot = thread->process ? &thread->process->slots[analysis->process_slot.index] : NULL;
    task_kind kind = kind_of(thread, own);
    family *found = slot ? *slot : kind == KIND_THREAD ? family_of(analysis, own->parent) : NULL;
    if (found || !(found = usp_pass_alloc(analysis->pass, sizeof *found)))
        return found;
    *found = (family){.leader = thread,
                      .sum.kind = kind,
                      .begin = UNSPOOL_NO_TIME,
                      .last_unkilled_exit = INT64_MIN};
    if (slot)
        *slot = found;
    *(analysis->last_family ? &analysis->last_family->next : &analysis->first_family) = found;
    return analysis->last_family = found;
}

static bool is_after(moment a, moment b)
{
    return a.happened && (!b.happened || a.time >= b.time);
}

static void keep_latest(moment *kept, moment offered)
{
    if (is_after(offered, *kept))
        *kept = offered;
}

static void keep_earliest(moment *kept, moment offered)
{
    if (offered.happened && !(kept->happened && kept->time <= offered.time))
        *kept = offered;
}

static void join_family(usp_pass *pass, family *into, usp_thread *thread, const task *own)
{
    task *sum = &into->sum;
    bool leads = thread->process ? thread->tid == thread->process->pid : thread == into->leader;
    if (leads && !into->has_leader) {
        into->begin = own->parent ? thread->birth : UNSPOOL_NO_TIME;
        sum->parent = own->parent;
    }
    /* An exec by another thread makes a new leader, which is no new thread. */
    into->threads += !(leads && into->has_leader);
    into->has_leader |= leads;
    into->leader = leads ? thread : into->leader;
    into->has_living |= !thread->exiting && !thread->replaced;
    into->is_chosen |= usp_selects_thread(pass, thread);
    sum->matched |= own->matched;
    if (is_after(own->exec, sum->exec))
        sum->command = own->command;
    if (own->reaping.happened) {
        sum->reaper = own->reaper;
        sum->reaping = own->reaping;
    }
    if (own->exit.happened && !own->killed.happened)
        into->last_unkilled_exit = USP_MAX(into->last_unkilled_exit, own->exit.time);
    keep_latest(&sum->exec, own->exec);
    keep_latest(&sum->exit, own->exit);
    keep_latest(&sum->exit_call, own->exit_call);
    keep_latest(&sum->sent, own->sent);
    keep_latest(&sum->handled, own->handled);
    keep_latest(&sum->killed, own->killed);
    /* The first process of a PID namespace takes such a signal and lives on. */
    if (own->exit.happened && !own->group_exit_call.happened)
        keep_earliest(&sum->fatal, own->fatal);
    keep_earliest(&sum->group_exit_call, own->group_exit_call);
}

/* Linux starts its own threads from this one. */
static bool is_kernels_root(const family *row)
{
    const usp_thread *leader = row->leader;
    return leader->tid == 2 && leader->name && strcmp(leader->name, "kthreadd") == 0;
}

/* A machine has hundreds of them, so each has a row only if threads are chosen. */
static void gather_kernel_threads(const processes_analysis *analysis)
{
    for (family *each = analysis->first_family; each && !analysis->pass->chosen;
         each = each->next) {
        if (!each->parent || !is_kernels_root(each->parent) || each->sum.exec.happened ||
            each->first_child)
            continue;
        each->is_chosen = false;
        each->parent->threads += each->threads;
        each->parent->sum.matched |= each->sum.matched;
    }
}

static void make_families(processes_analysis *analysis)
{
    usp_pass *pass = analysis->pass;
    for (usp_thread *thread = pass->tracker.first_thread; thread; thread = thread->next) {
        task *own = thread->slots[analysis->slot.index];
        if (own && (own->family = find_family(analysis, thread, own)))
            join_family(pass, own->family, thread, own);
    }
    for (family *each = analysis->first_family; each; each = each->next) {
        family *reaper = family_of(analysis, each->sum.reaper);
        family *parent = each->sum.parent ? family_of(analysis, each->sum.parent) : reaper;
        if (!parent || parent == each)
            continue;
        each->parent = parent;
        *(parent->last_child ? &parent->last_child->next_sibling : &parent->first_child) = each;
        parent->last_child = each;
    }
}

/* ---- Rows ---- */

static bool has_ended(const family *row)
{
    return row->has_leader && !row->has_living && is_after(row->sum.exit, row->sum.exec);
}

static const char *signal_name(usp_pass *pass, int signal)
{
    const char *known = sigabbrev_np(signal);
    char name[16];
    int size = known ? snprintf(name, sizeof name, "SIG%s", known)
                     : snprintf(name, sizeof name, "SIG%d", signal);
    return usp_intern(pass, (usp_text){name, (size_t)size});
}

typedef struct ending {
    unspool_cell status, signal;
} ending;

static ending ending_of(const processes_analysis *analysis, const family *row)
{
    usp_pass *pass = analysis->pass;
    const task *sum = &row->sum;
    ending result = {usp_null_cell(), usp_null_cell()};
    if (!has_ended(row))
        return result;
    bool called_exit = is_after(sum->group_exit_call, sum->exec);
    bool was_killed = is_after(sum->killed, sum->exec);
    bool was_handled = sum->handled.value == sum->sent.value && is_after(sum->handled, sum->sent);
    if (sum->fatal.happened && !(called_exit && is_after(sum->fatal, sum->group_exit_call)))
        result.signal = usp_text_cell(signal_name(pass, sum->fatal.value));
    else if (called_exit)
        result.status = usp_integer_cell(sum->group_exit_call.value);
    /* Most fatal signals reach every thread as SIGKILL, just as exit_group() reaches all but its
     * caller. So only the signal that was sent tells which it was. */
    else if (was_killed && sum->sent.happened && !was_handled &&
             row->last_unkilled_exit < sum->sent.time)
        result.signal = usp_text_cell(signal_name(pass, sum->sent.value));
    else if (was_killed && analysis->tells_group_exits && !pass->tracker.gaps.count)
        result.signal = usp_text_cell("unknown");
    else if (row->threads == 1 && sum->exit_call.happened)
        result.status = usp_integer_cell(sum->exit_call.value);
    return result;
}

static int64_t pid_of(const family *row)
{
    return row->leader->process ? row->leader->process->pid : row->leader->tid;
}

static bool is_shown(const usp_pass *pass, const family *row)
{
    return row->is_chosen && row->sum.matched &&
           !(has_ended(row) && row->sum.exit.time < pass->begin);
}

static void add_row(processes_analysis *analysis, unspool_table *table, const family *row,
                    size_t depth)
{
    const task *sum = &row->sum;
    int64_t end = has_ended(row) ? sum->exit.time : UNSPOOL_NO_TIME;
    ending result = ending_of(analysis, row);
    analysis->unknown_forks += sum->kind != KIND_PROCESS && sum->parent;
    USP_ADD_ROW(table, usp_integer_cell(pid_of(row)),
                row->parent ? usp_integer_cell(pid_of(row->parent)) : usp_null_cell(),
                usp_comm_cell(row->leader), usp_time_cell(row->begin), usp_time_cell(end),
                usp_amount_cell_if(row->begin != UNSPOOL_NO_TIME && end != UNSPOOL_NO_TIME,
                                   usp_elapsed(row->begin, end)),
                result.status, result.signal, usp_amount_cell(row->threads),
                usp_text_cell(sum->command),
                usp_text_cell(sum->kind == KIND_PROCESS ? "process" : "process or thread"),
                usp_time_cell(sum->reaping.happened ? sum->reaping.time : UNSPOOL_NO_TIME),
                usp_amount_cell(depth), usp_host_cell(row->leader->host));
}

/* Without recursion, since a chain of forks may be as long as the trace. */
static void add_tree(processes_analysis *analysis, unspool_table *table, family *root)
{
    size_t depth = 0;
    for (family *row = root;;) {
        bool is_new = !row->is_listed;
        row->is_listed = true;
        if (is_new && is_shown(analysis->pass, row))
            add_row(analysis, table, row, depth++);
        family *child = row->first_child;
        if (child) {
            row->first_child = child->next_sibling;
            row = child->is_listed ? row : child;
        } else if (row == root) {
            return;
        } else {
            depth -= is_shown(analysis->pass, row);
            row = row->parent;
        }
    }
}

static unspool_status fill(void *state, unspool_table *tables)
{
    processes_analysis *analysis = state;
    if (!analysis->calls)
        return UNSPOOL_OK;
    make_families(analysis);
    gather_kernel_threads(analysis);
    for (family *each = analysis->first_family; each; each = each->next)
        if (!each->parent)
            add_tree(analysis, tables, each);
    /* A damaged trace may make processes each other's parents. */
    for (family *each = analysis->first_family; each; each = each->next)
        if (!each->is_listed)
            add_tree(analysis, tables, each);
    if (analysis->unknown_forks)
        usp_advise(analysis->pass,
                   "forks of which the trace does not tell whether they made a process or a "
                   "thread: %" PRIu64 "%s",
                   analysis->unknown_forks, usp_advice(analysis->pass->trace, USP_RECORD_CLONES));
    return UNSPOOL_OK;
}

static bool uses(const unspool_class *event_class)
{
    usp_meaning_kind kind = usp_meaning_of(event_class).kind;
    return kind == USP_MEANS_FORK || kind == USP_MEANS_EXEC || kind == USP_MEANS_EXIT ||
           kind == USP_MEANS_DUMPED_THREAD;
}

static unspool_status start(void *state, usp_pass *pass)
{
    processes_analysis *analysis = state;
    analysis->pass = pass;
    if (!pass->wants_tables)
        return UNSPOOL_OK;
    pass->holds_threads = true;
    analysis->slot =
        usp_add_slot(pass, USP_OF_THREAD, (usp_slot_kind){sizeof(task), .lasts = true});
    analysis->process_slot = usp_add_slot(pass, USP_OF_PROCESS, (usp_slot_kind){0});
    analysis->listener = (usp_syscall_listener){.enter = on_enter, .leave = on_leave};
    analysis->calls = usp_follow_syscalls(pass, &analysis->listener);
    return UNSPOOL_OK;
}

static void destroy(void *state)
{
    free(((processes_analysis *)state)->classes.items);
}

static USP_KEEPER(keep_moment, moment, USP_KEPT(time), USP_KEPT(value), USP_KEPT(happened));

static USP_KEEPER(keep_task, task, USP_KEPT(parent), USP_KEPT(reaper), USP_FIGURE(family),
                  USP_KEPT(command), USP_INNER(exec, keep_moment), USP_INNER(exit, keep_moment),
                  USP_INNER(reaping, keep_moment), USP_INNER(exit_call, keep_moment),
                  USP_INNER(group_exit_call, keep_moment), USP_INNER(sent, keep_moment),
                  USP_INNER(handled, keep_moment), USP_INNER(fatal, keep_moment),
                  USP_INNER(killed, keep_moment), USP_KEPT(kind), USP_KEPT(next_child),
                  USP_KEPT(matched));

static void keep_tasks(usp_keeper *keeper, const processes_analysis *analysis)
{
    if (analysis->calls)
        usp_keep_slot(keeper, analysis->slot, keep_task);
}

static USP_KEEPER(keep, processes_analysis, USP_SETUP(pass), USP_KEPT_BY(slot, keep_tasks),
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
    .part = {.state_size = sizeof(processes_analysis),
             .lets_threads_go = true, /* unless it fills its table */
             .start = start,
             .keep = keep,
             .bind = bind_class,
             .destroy = destroy},
    .fill = fill,
};
