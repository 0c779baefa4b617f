#include "analyses/processes/families.h"

#include <inttypes.h>
#include <stdio.h>

/* One row: a process with its threads. */
typedef struct usp_family {
    const usp_thread *leader;
    /* The events of its threads that decide. Most processes have one thread, so the sum takes the
     * place of the first one's life. */
    usp_thread_life *sum;
    int64_t begin, last_unkilled_exit;
    uint64_t threads;
    bool has_leader, has_living, is_chosen, is_listed;
    struct usp_family *parent, *first_child, *last_child, *next_sibling, *next;
} family;

/* ---- From threads to processes ---- */

static family *family_of(const usp_processes *analysis, const usp_thread *thread)
{
    const usp_thread_life *own = thread ? thread->slots[analysis->slot.index] : NULL;
    if (own)
        return own->family;
    return thread && thread->process ? thread->process->slots[analysis->process_slot.index] : NULL;
}

/* A process ends by exit_group(), and a thread by exit(). */
static usp_life_kind kind_of(const usp_thread *thread, const usp_thread_life *own)
{
    if (thread->process || own->reaping.happened)
        return USP_KIND_PROCESS;
    return !own->kind && own->exit_call.happened && own->parent ? USP_KIND_THREAD : own->kind;
}

/* A new family empties `own` for its sum. */
static family *find_family(usp_processes *analysis, const usp_thread *thread, usp_thread_life *own)
{
    void **slot = thread->process ? &thread->process->slots[analysis->process_slot.index] : NULL;
    usp_life_kind kind = kind_of(thread, own);
    family *found = slot                      ? *slot
                    : kind == USP_KIND_THREAD ? family_of(analysis, own->parent)
                                              : NULL;
    if (found || !(found = usp_pass_alloc(analysis->pass, sizeof *found)))
        return found;
    *own = (usp_thread_life){.kind = kind};
    *found = (family){
        .leader = thread, .sum = own, .begin = UNSPOOL_NO_TIME, .last_unkilled_exit = INT64_MIN};
    if (slot)
        *slot = found;
    *(analysis->last_family ? &analysis->last_family->next : &analysis->first_family) = found;
    return analysis->last_family = found;
}

static bool is_after(usp_life_event a, usp_life_event b)
{
    return a.happened && (!b.happened || a.time >= b.time);
}

static void keep_latest(usp_life_event *kept, usp_life_event offered)
{
    if (is_after(offered, *kept))
        *kept = offered;
}

static void keep_earliest(usp_life_event *kept, usp_life_event offered)
{
    if (offered.happened && !(kept->happened && kept->time <= offered.time))
        *kept = offered;
}

static void join_family(usp_pass *pass, family *into, usp_thread *thread,
                        const usp_thread_life *own)
{
    usp_thread_life *sum = into->sum;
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
static void gather_kernel_threads(const usp_processes *analysis)
{
    for (family *each = analysis->first_family; each && !analysis->pass->chosen;
         each = each->next) {
        if (!each->parent || !is_kernels_root(each->parent) || each->sum->exec.happened ||
            each->first_child)
            continue;
        each->is_chosen = false;
        each->parent->threads += each->threads;
        each->parent->sum->matched |= each->sum->matched;
    }
}

static void make_families(usp_processes *analysis)
{
    usp_pass *pass = analysis->pass;
    for (usp_thread *thread = pass->tracker.first_thread; thread; thread = thread->next) {
        usp_thread_life *own = thread->slots[analysis->slot.index];
        if (!own)
            continue;
        usp_thread_life life = *own;
        if ((own->family = find_family(analysis, thread, own)))
            join_family(pass, own->family, thread, &life);
    }
    for (family *each = analysis->first_family; each; each = each->next) {
        family *reaper = family_of(analysis, each->sum->reaper);
        family *parent = each->sum->parent ? family_of(analysis, each->sum->parent) : reaper;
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
    return row->has_leader && !row->has_living && is_after(row->sum->exit, row->sum->exec);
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

static ending ending_of(const usp_processes *analysis, const family *row)
{
    usp_pass *pass = analysis->pass;
    const usp_thread_life *sum = row->sum;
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
    return row->is_chosen && row->sum->matched &&
           !(has_ended(row) && row->sum->exit.time < pass->begin);
}

static void add_row(usp_processes *analysis, unspool_table *table, const family *row, size_t depth)
{
    const usp_thread_life *sum = row->sum;
    int64_t end = has_ended(row) ? sum->exit.time : UNSPOOL_NO_TIME;
    ending result = ending_of(analysis, row);
    analysis->unknown_forks += sum->kind != USP_KIND_PROCESS && sum->parent;
    USP_ADD_ROW(table, usp_integer_cell(pid_of(row)),
                row->parent ? usp_integer_cell(pid_of(row->parent)) : usp_null_cell(),
                usp_comm_cell(row->leader), usp_time_cell(row->begin), usp_time_cell(end),
                usp_amount_cell_if(row->begin != UNSPOOL_NO_TIME && end != UNSPOOL_NO_TIME,
                                   usp_elapsed(row->begin, end)),
                result.status, result.signal, usp_amount_cell(row->threads),
                usp_text_cell(sum->command),
                usp_text_cell(sum->kind == USP_KIND_PROCESS ? "process" : "process or thread"),
                usp_time_cell(sum->reaping.happened ? sum->reaping.time : UNSPOOL_NO_TIME),
                usp_amount_cell(depth), usp_host_cell(row->leader->host));
}

/* Without recursion, since a chain of forks may be as long as the trace. */
static void add_tree(usp_processes *analysis, unspool_table *table, family *root)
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

unspool_status usp_fill_processes(void *state, unspool_table *tables)
{
    usp_processes *analysis = state;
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
