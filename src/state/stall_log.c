#include "state/stall_log.h"

#include "io/spool.h"
#include "state/file_calls.h"
#include "state/recent_runs.h"
#include "state/scheduling.h"
#include "state/senders.h"
#include "state/stacks.h"

#define LOG_MEMORY ((size_t)16 << 20)

struct usp_stall_log {
    usp_pass *pass;
    usp_scheduling_listener listener;
    usp_sending_listener sending_listener;
    usp_slot slot; /* of thread_log */
    usp_spool stalls;
    usp_wakers *wakers;
    usp_senders *senders;
    const usp_recent_runs *runs;
    const usp_open_syscalls *syscalls;
    const usp_file_calls *files; /* or NULL */
    const usp_stacks *stacks;    /* likewise */
};

typedef struct wakeup {
    int64_t time, handed_over;
    usp_past waker;
    const char *interrupt;
    usp_cause cause;
    bool happened;
    bool is_early; /* the thread had not been seen to leave its CPU */
} wakeup;

typedef struct thread_log {
    uint64_t latest; /* the number of its last finished stall, or 0 */
    int64_t birth, last_switch;
    bool has_birth, has_switch;

    /* Of the stall that is open, if `is_out`. */
    bool is_out, ran_before, is_new;
    usp_thread_state left_as;
    int64_t left_at;
    usp_site site;
    wakeup woken;
} thread_log;

usp_past usp_past_of(const usp_stall_log *log, usp_thread *thread, int64_t time)
{
    const thread_log *own = thread ? thread->slots[log->slot.index] : NULL;
    if (!own)
        return (usp_past){thread && !thread->idle ? thread : NULL, 0};
    bool ran = own->is_out ? own->ran_before && own->left_at >= time
                           : thread->state == USP_STATE_RUNNING || own->last_switch >= time;
    return (usp_past){thread, own->latest << 1 | ran};
}

usp_life usp_life_of(const usp_stall_log *log, const usp_thread *thread)
{
    const thread_log *own = thread->slots[log->slot.index];
    if (!own)
        return (usp_life){UNSPOOL_NO_TIME, UNSPOOL_NO_TIME};
    bool left_asleep = own->left_as == USP_STATE_ASLEEP || own->left_as == USP_STATE_BLOCKED;
    return (usp_life){own->has_birth ? own->birth : UNSPOOL_NO_TIME,
                      own->has_switch ? own->last_switch : UNSPOOL_NO_TIME,
                      own->is_out && left_asleep && !own->woken.happened && !thread->exiting &&
                          !usp_origin_lost_since(thread->origin, own->left_at),
                      own->site};
}

/* In a snapshot some CPUs have lost their oldest events, which shows only once their streams begin.
 * Until then, a thread that was off one CPU may have run on another. */
static void doubt_if_uncovered(const usp_pass *pass, usp_stall *stall)
{
    const usp_origin *origin = stall->cpu ? pass->tracker.origins.items[stall->source] : NULL;
    if (USP_LIKELY(!origin || stall->begin >= origin->covered_from))
        return;
    const usp_dialect *tracer = usp_tracer_of(origin->source);
    if (stall->begin == INT64_MIN || !tracer->begins_streams_together ||
        !tracer->begins_streams_together(origin->source))
        return;
    stall->cause = USP_CAUSE_UNKNOWN;
    stall->doubt = USP_DOUBT_GAP;
    stall->waker = (usp_past){0};
    if (stall->woken < origin->covered_from)
        stall->woken = stall->end;
}

unspool_status usp_read_stall(usp_stall_log *log, usp_past past, usp_stall *stall)
{
    USP_TRY(usp_spool_read(&log->stalls, ((past.place >> 1) - 1) * sizeof *stall, stall,
                           sizeof *stall, log->pass->error));
    doubt_if_uncovered(log->pass, stall);
    return UNSPOOL_OK;
}

static void add_stall(usp_stall_log *log, thread_log *own, const usp_stall *stall)
{
    usp_pass *pass = log->pass;
    if (pass->failure < 0)
        return;
    unspool_status status = usp_spool_add(&log->stalls, stall, sizeof *stall, pass->error);
    if (status < 0)
        usp_pass_fail(pass, status);
    else
        own->latest = log->stalls.size / sizeof *stall;
}

static thread_log *log_of(const usp_stall_log *log, usp_thread *thread)
{
    return thread && !thread->idle ? usp_slot_in(log->pass, thread->slots, log->slot) : NULL;
}

/* ---- Births ---- */

static void add_birth(usp_stall_log *log, usp_thread *child, usp_thread *parent, int64_t time)
{
    thread_log *own = log_of(log, child);
    if (!own || own->latest || own->has_switch)
        return;
    *own = (thread_log){.birth = time,
                        .has_birth = true,
                        .is_out = true,
                        .is_new = true,
                        .left_as = USP_STATE_RUNNABLE,
                        .left_at = time};
    usp_past past = usp_past_of(log, parent == child ? NULL : parent, time);
    add_stall(log, own,
              &(usp_stall){.begin = INT64_MIN,
                           .woken = time,
                           .end = time,
                           .waker = past,
                           .handed_over = time,
                           .cause = past.thread ? USP_CAUSE_THREAD : USP_CAUSE_UNKNOWN});
}

static void on_fork(void *state, void *binding, const unspool_event *event)
{
    usp_stall_log *log = state;
    const usp_fork_fields *fields = binding;
    usp_pass *pass = log->pass;
    int64_t tid = usp_optional_integer(event, fields->child.tid);
    if (!tid)
        return;
    /* The tracker makes no threads for the forks after the time range. */
    usp_thread *child =
        (pass->looking_ahead ? usp_new_thread : usp_thread_of)(pass, pass->lane->origin->host, tid);
    add_birth(log, child, usp_read_subject(pass, &fields->parent, event), event->time);
}

/* ---- Leaving, waking and coming back ---- */

static const char *open_function(const usp_stall_log *log, const usp_thread *thread)
{
    const usp_stack *stack = thread->slots[log->stacks->slot.index];
    const usp_call_frame *frame = stack ? usp_innermost_frame(stack) : NULL;
    return frame && !usp_origin_lost_since(stack->lane->origin, stack->time)
               ? frame->callee->function->name
               : NULL;
}

static usp_site site_of(const usp_stall_log *log, usp_thread *thread)
{
    if (log->pass->looking_ahead)
        return (usp_site){0};
    const char *syscall = usp_current_syscall(log->syscalls, thread);
    return (usp_site){syscall, syscall && log->files ? usp_current_file(log->files, thread) : NULL,
                      log->stacks ? open_function(log, thread) : NULL};
}

static void on_left(usp_scheduling_listener *listener, usp_thread *thread, bool ran)
{
    usp_stall_log *log = USP_CONTAINER(listener, usp_stall_log, listener);
    thread_log *own = log_of(log, thread);
    if (!own)
        return;
    own->ran_before = ran && !own->is_out;
    own->is_out = own->has_switch = true;
    own->is_new = false;
    own->left_as = thread->state;
    own->left_at = own->last_switch = thread->since;
    own->site = site_of(log, thread);
    own->woken.is_early = true;
}

static void on_woken(usp_scheduling_listener *listener, const usp_wakeup *told)
{
    usp_stall_log *log = USP_CONTAINER(listener, usp_stall_log, listener);
    usp_pass *pass = log->pass;
    const usp_waker *waker = usp_current_waker(log->wakers);
    if (told->kind == USP_WAKEUP_NEW)
        add_birth(log, told->thread, waker->thread, waker->time);
    thread_log *own = log_of(log, told->thread);
    if (!own || (own->woken.happened && !own->woken.is_early &&
                 !usp_origin_lost_since(pass->lane->origin, own->woken.time)))
        return;
    own->woken = (wakeup){.time = waker->time,
                          .handed_over = waker->time,
                          .waker = usp_past_of(log, waker->thread, waker->time),
                          .interrupt = waker->interrupt,
                          .cause = waker->cause,
                          .happened = true,
                          .is_early = told->thread->state == USP_STATE_RUNNING};
    const usp_cpu *cpu =
        waker->cause == USP_CAUSE_NETWORK ? usp_event_cpu(pass, told->event) : NULL;
    if (cpu) {
        usp_sending sending = usp_take_sending(log->senders, cpu);
        own->woken.waker = (usp_past){sending.thread, sending.note};
        own->woken.handed_over = sending.time;
    }
}

static uint64_t note_sending(usp_sending_listener *listener, usp_thread *thread, int64_t time)
{
    return usp_past_of(USP_CONTAINER(listener, usp_stall_log, sending_listener), thread, time)
        .place;
}

/* A wake-up from before the switch out ended this sleep only if the two raced. */
static bool was_woken(const usp_origin *origin, const usp_cpu *cpu, const usp_thread *thread,
                      const thread_log *own)
{
    const wakeup *woken = &own->woken;
    if (!woken->happened || !woken->is_early)
        return woken->happened;
    if (!own->is_out || cpu->has_half_switches)
        return own->is_out && woken->time >= own->left_at;
    return thread->state == USP_STATE_RUNNABLE || (thread->waking && !origin->has_wakeups);
}

/* Fills in the times and the cause of a stall that has its end, and whose cause is unknown so far.
 */
static void explain(const usp_pass *pass, const usp_thread *thread, const thread_log *own,
                    usp_stall *stall)
{
    const usp_origin *origin = pass->lane->origin;
    const usp_cpu *cpu = stall->cpu;
    const wakeup *woken = was_woken(origin, cpu, thread, own) ? &own->woken : NULL;
    /* A thread whose first event is a wake-up has slept since the trace began. */
    bool has_begin = own->is_out || (!own->has_switch && woken);
    if (own->is_out)
        stall->begin = own->left_at;
    else if (has_begin)
        stall->begin = USP_MIN(USP_MAX(origin->covered_from, pass->lane->first_time), woken->time);
    else
        stall->begin = own->has_switch ? own->last_switch : INT64_MIN;
    bool is_lost = usp_origin_lost_since(origin, stall->begin);
    /* Half a switch does not tell the state, so there only a wake-up shows a sleep. */
    bool stayed_runnable =
        own->is_out && (cpu->has_half_switches && !own->is_new
                            ? !woken && origin->has_wakeups && own->left_as != USP_STATE_ASLEEP
                            : own->left_as == USP_STATE_RUNNABLE);
    if (stayed_runnable && !is_lost) {
        stall->woken = stall->begin;
        stall->left_as = own->is_new ? USP_STATE_UNKNOWN : USP_STATE_RUNNABLE;
        return;
    }
    stall->doubt = is_lost ? USP_DOUBT_GAP : has_begin ? USP_DOUBT_WAKEUP : USP_DOUBT_SWITCH;
    if (!woken || usp_origin_lost_since(origin, woken->time))
        return;
    stall->woken = USP_MAX(woken->time, stall->begin);
    stall->interrupt = woken->interrupt;
    if (own->is_out)
        stall->left_as = own->left_as == USP_STATE_BLOCKED ? USP_STATE_BLOCKED : USP_STATE_ASLEEP;
    if (is_lost || !has_begin)
        return;
    stall->cause = (uint8_t)woken->cause;
    stall->doubt = USP_DOUBT_SWITCH; /* that put the waker on its CPU */
    stall->waker = woken->waker;
    stall->handed_over = woken->handed_over;
}

static void on_came(usp_scheduling_listener *listener, usp_cpu *cpu, usp_thread *thread,
                    int64_t time)
{
    usp_stall_log *log = USP_CONTAINER(listener, usp_stall_log, listener);
    /* An exec may give the running thread another ID. */
    if (thread->birth == time && cpu->current && cpu->current->exiting)
        add_birth(log, thread, cpu->current, time);
    thread_log *own = log_of(log, thread);
    if (!own)
        return;
    usp_stall stall = {.before = own->latest << 1 | (own->is_out && own->ran_before),
                       .woken = time,
                       .end = time,
                       .site = own->is_out ? own->site : (usp_site){0},
                       .cpu = cpu,
                       .source = (uint32_t)log->pass->lane->origin->source->index};
    explain(log->pass, thread, own, &stall);
    stall.holder = usp_longest_runner(log->runs, cpu, stall.woken);
    add_stall(log, own, &stall);
    own->is_out = own->is_new = own->woken.happened = false;
    own->has_switch = true;
    own->last_switch = time;
}

/* ---- The part ---- */

static void bind_class(void *state, const unspool_class *event_class)
{
    usp_stall_log *log = state;
    usp_meaning meaning = usp_meaning_of(event_class);
    usp_fork_fields *fields = meaning.kind == USP_MEANS_FORK
                                  ? usp_hook_ahead(log->pass, on_fork, log, sizeof *fields)
                                  : NULL;
    if (fields)
        *fields = usp_bind_fork(&meaning);
}

static unspool_status start(void *state, usp_pass *pass)
{
    usp_stall_log *log = state;
    log->pass = pass;
    log->stalls.memory = LOG_MEMORY;
    log->slot =
        usp_add_slot(pass, USP_OF_THREAD, (usp_slot_kind){sizeof(thread_log), .lasts = true});
    log->wakers = usp_require(pass, &usp_wakers_part);
    if (log->wakers)
        usp_tell_wakers_ahead(log->wakers);
    log->sending_listener.note = note_sending;
    log->senders = usp_follow_senders(pass, &log->sending_listener);
    log->runs = usp_require(pass, &usp_recent_runs_part);
    log->syscalls = usp_follow_syscalls(pass, NULL);
    log->listener = (usp_scheduling_listener){.woken = on_woken, .left = on_left, .came = on_came};
    usp_follow_scheduling(pass, USP_FOLLOW_STATES, &log->listener);
    return UNSPOOL_OK;
}

static void destroy(void *state)
{
    usp_spool_free(&((usp_stall_log *)state)->stalls);
}

static const usp_part part = {
    .state_size = sizeof(usp_stall_log),
    .start = start,
    .bind = bind_class,
    .destroy = destroy,
};

usp_stall_log *usp_follow_stalls(usp_pass *pass, usp_site_detail detail)
{
    usp_stall_log *log = usp_require(pass, &part);
    if (log && detail == USP_SITE_FUNCTION) {
        log->files = usp_follow_file_calls(pass, NULL);
        log->stacks = usp_require(pass, &usp_stacks_part);
    }
    return log;
}
