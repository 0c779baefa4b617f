#include "state/lifecycle.h"

#include "state/departures.h"
#include "state/fields.h"
#include "state/keeper.h"
#include "state/scheduling.h"

#define COMM_LENGTH 15 /* of a thread's name in Linux */

typedef struct lifecycle {
    usp_pass *pass;
    usp_scheduling *scheduling;
} lifecycle;

typedef struct dump_fields {
    const unspool_field *tid, *pid, *name, *status;
    int64_t asleep; /* the status */
} dump_fields;

static void on_dump(void *state, void *binding, const unspool_event *event)
{
    usp_pass *pass = ((lifecycle *)state)->pass;
    const dump_fields *fields = binding;
    int64_t tid = usp_optional_integer(event, fields->tid);
    usp_thread *thread = tid ? usp_thread_of(pass, pass->lane->origin->host, tid) : NULL;
    if (!thread)
        return;
    usp_learn_pid(pass, thread, usp_optional_integer(event, fields->pid));
    usp_name_thread(pass, thread, usp_optional_text(event, fields->name));
    if (thread->state == USP_STATE_UNKNOWN &&
        usp_optional_integer(event, fields->status) == fields->asleep) {
        thread->state = USP_STATE_ASLEEP;
        thread->since = event->time;
        thread->origin = pass->lane->origin;
    }
}

static void bind_dump(lifecycle *life, const usp_meaning *meaning)
{
    dump_fields *fields = usp_hook(life->pass, on_dump, life, sizeof *fields);
    if (fields)
        *fields =
            (dump_fields){usp_role_field(meaning, USP_AS_TID), usp_role_field(meaning, USP_AS_PID),
                          usp_role_field(meaning, USP_AS_DUMPED_NAME),
                          usp_role_field(meaning, USP_AS_STATUS), meaning->dialect->dumped_asleep};
}

static void on_fork(void *state, void *binding, const unspool_event *event)
{
    usp_pass *pass = ((lifecycle *)state)->pass;
    const usp_fork_fields *fields = binding;
    usp_host *host = pass->lane->origin->host;
    usp_thread *parent = usp_read_subject(pass, &fields->parent, event);
    usp_learn_pid(pass, parent, usp_optional_integer(event, fields->parent_pid));
    int64_t tid = usp_optional_integer(event, fields->child.tid);
    usp_thread *child = tid ? usp_new_thread(pass, host, tid) : NULL;
    if (!child)
        return;
    child->birth = event->time;
    usp_name_thread(pass, child, usp_optional_text(event, fields->child.name));
    int64_t pid = usp_optional_integer(event, fields->child_pid);
    if (pid != tid) {
        usp_learn_pid(pass, child, pid);
        return;
    }
    usp_join_process(child, usp_new_process(pass, host, pid));
    if (child->process)
        child->process->birth = event->time;
    if (child->process && parent)
        child->process->parent = usp_hold_process(parent->process);
}

static void bind_fork(lifecycle *life, const usp_meaning *meaning)
{
    usp_fork_fields *fields = usp_hook(life->pass, on_fork, life, sizeof *fields);
    if (fields)
        *fields = usp_bind_fork(meaning);
    life->pass->origin->tells_forks = true;
}

static void mark_exiting(usp_thread *thread)
{
    if (thread->process && !thread->exiting)
        thread->process->live_threads--;
    thread->exiting = true;
}

typedef struct exec_fields {
    usp_subject subject;
    const unspool_field *old_tid, *path;
} exec_fields;

static void name_after_program(usp_pass *pass, usp_thread *thread, usp_text path)
{
    const char *slash = path.size ? memrchr(path.bytes, '/', path.size) : NULL;
    size_t start = slash ? (size_t)(slash + 1 - path.bytes) : 0;
    usp_name_thread(pass, thread,
                    (usp_text){path.bytes + start, USP_MIN(path.size - start, COMM_LENGTH)});
}

static void on_exec(void *state, void *binding, const unspool_event *event)
{
    usp_pass *pass = ((lifecycle *)state)->pass;
    const exec_fields *fields = binding;
    usp_thread *thread = usp_read_subject(pass, &fields->subject, event);
    if (!thread)
        return;
    usp_learn_pid(pass, thread, thread->tid);

    /* A thread that is not the leader takes the leader's ID, and all the others are gone. */
    int64_t old_tid = usp_optional_integer(event, fields->old_tid);
    if (old_tid && old_tid != thread->tid) {
        usp_process *process = thread->process;
        usp_cpu *cpu = usp_event_cpu(pass, event);
        bool is_current = cpu && cpu->current && cpu->current->tid == old_tid;
        usp_thread *caller = is_current ? cpu->current : usp_thread_of(pass, thread->host, old_tid);
        mark_exiting(thread);
        thread = usp_new_thread(pass, thread->host, thread->tid);
        if (!caller || !thread)
            return;
        thread->birth = event->time;
        usp_join_process(thread, process);
        mark_exiting(caller);
        if (is_current)
            usp_hand_over(((lifecycle *)state)->scheduling, cpu, thread, event->time);
    }
    if (pass->looking_ahead)
        return;
    if (thread->process)
        thread->process->execs++;
    name_after_program(pass, thread, usp_optional_text(event, fields->path));
}

static void bind_exec(lifecycle *life, const usp_meaning *meaning)
{
    exec_fields *fields = usp_hook_ahead(life->pass, on_exec, life, sizeof *fields);
    if (fields)
        *fields = (exec_fields){usp_bind_subject(meaning), usp_role_field(meaning, USP_AS_OLD_TID),
                                usp_role_field(meaning, USP_AS_PATH)};
}

static void on_exit_event(void *state, void *binding, const unspool_event *event)
{
    usp_pass *pass = ((lifecycle *)state)->pass;
    const usp_subject *subject = binding;
    usp_thread *thread = usp_read_subject(pass, subject, event);
    if (!thread)
        return;
    usp_name_thread(pass, thread, usp_optional_text(event, subject->name));
    mark_exiting(thread);
    /* With no switches to tell when it has left its CPU, this is the last that is heard of it. */
    if (!usp_follows_cpus(((lifecycle *)state)->scheduling)) {
        thread->state = USP_STATE_DEAD;
        usp_note_departure(pass, thread);
    }
}

static void bind_exit(lifecycle *life, const usp_meaning *meaning)
{
    usp_subject *subject = usp_hook(life->pass, on_exit_event, life, sizeof *subject);
    if (subject)
        *subject = usp_bind_subject(meaning);
}

typedef struct stopping_fields {
    usp_subject subject;
    usp_thread_state state;
} stopping_fields;

static void on_stopping(void *state, void *binding, const unspool_event *event)
{
    const stopping_fields *fields = binding;
    usp_thread *thread = usp_read_subject(((lifecycle *)state)->pass, &fields->subject, event);
    if (thread && thread->state == USP_STATE_RUNNING) {
        thread->stopping = true;
        thread->stops_as = fields->state;
    } else if (thread && fields->state == USP_STATE_UNKNOWN) {
        thread->state = USP_STATE_UNKNOWN;
        thread->presumed = false;
    }
}

/* A thread that has ended is not called dead, since the next one at its address keeps its row. */
static void bind_stopping(lifecycle *life, const usp_meaning *meaning)
{
    stopping_fields *fields = usp_hook_ahead(life->pass, on_stopping, life, sizeof *fields);
    bool waits = meaning->variant == USP_STOPS_TO_WAIT;
    if (fields)
        *fields = (stopping_fields){usp_bind_subject(meaning),
                                    waits ? USP_STATE_ASLEEP : USP_STATE_UNKNOWN};
}

static void bind_class(void *state, const unspool_class *event_class)
{
    usp_meaning meaning = usp_meaning_of(event_class);
    const unspool_field *cpu = usp_bind_cpu(event_class);
    ((lifecycle *)state)->pass->origin->cpu_varies |= cpu && !cpu->in_packet;
    if (meaning.kind == USP_MEANS_DUMPED_THREAD)
        bind_dump(state, &meaning);
    else if (meaning.kind == USP_MEANS_FORK)
        bind_fork(state, &meaning);
    else if (meaning.kind == USP_MEANS_EXEC)
        bind_exec(state, &meaning);
    else if (meaning.kind == USP_MEANS_EXIT)
        bind_exit(state, &meaning);
    else if (meaning.kind == USP_MEANS_STOPPING &&
             usp_follows_cpus(((lifecycle *)state)->scheduling))
        bind_stopping(state, &meaning);
}

static unspool_status start(void *state, usp_pass *pass)
{
    *(lifecycle *)state = (lifecycle){pass, usp_require(pass, &usp_scheduling_part)};
    return UNSPOOL_OK;
}

static USP_KEEPER(keep, lifecycle, USP_SETUP(pass), USP_SETUP(scheduling));

const usp_part usp_lifecycle_part = {
    .state_size = sizeof(lifecycle),
    .lets_threads_go = true,
    .start = start,
    .bind = bind_class,
    .keep = keep,
};
