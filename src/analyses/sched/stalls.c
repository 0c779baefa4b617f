#include "analyses/sched/stalls.h"

#include "state/open_syscalls.h"

#define REMEMBERED_RUNS 64

/* The latest runs of a CPU. */
typedef struct cpu_history {
    struct run {
        const usp_thread *thread;
        int64_t begin, end;
    } runs[REMEMBERED_RUNS];
    size_t count;
} cpu_history;

typedef struct thread_history {
    int64_t sleep_begin, sleep_end;
    const char *sleep_state;
    const usp_thread *waker;
    const char *interrupt;
    /* Only while a chain is asked for: the waker's at the wake-up, and its own last one. */
    usp_chain *inherited, *chain;
} thread_history;

static thread_history *history_of(usp_pass *pass, usp_thread *thread)
{
    thread_history *history = usp_part(pass, thread->parts, USP_PART_STALLS, sizeof *history);
    if (!history || !pass->options.chain_tid || history->chain)
        return history;
    history->inherited = usp_pass_alloc(pass, sizeof(usp_chain));
    history->chain = history->inherited ? usp_pass_alloc(pass, sizeof(usp_chain)) : NULL;
    return history->chain ? history : NULL;
}

static void remember_run(usp_pass *pass, const usp_interval *run)
{
    cpu_history *history = usp_part(pass, run->cpu->parts, USP_PART_STALLS, sizeof *history);
    if (history)
        history->runs[history->count++ % REMEMBERED_RUNS] =
            (struct run){run->thread, run->begin, run->end};
}

static const usp_thread *holder_of(const usp_stall *stall)
{
    const cpu_history *history = stall->cpu->parts[USP_PART_STALLS];
    const usp_thread *threads[REMEMBERED_RUNS];
    uint64_t times[REMEMBERED_RUNS];
    size_t count = 0, longest = 0;
    for (size_t back = 1; history && back <= USP_MIN(history->count, REMEMBERED_RUNS); back++) {
        const struct run *run = &history->runs[(history->count - back) % REMEMBERED_RUNS];
        if (run->end <= stall->woken)
            break;
        size_t at = 0;
        while (at < count && threads[at] != run->thread)
            at++;
        if (at == count) {
            threads[count] = run->thread;
            times[count++] = 0;
        }
        times[at] += usp_elapsed(USP_MAX(run->begin, stall->woken), run->end);
        if (times[at] > times[longest])
            longest = at;
    }
    return count ? threads[longest] : NULL;
}

/* ---- Wakers ---- */

typedef struct wakeup_fields {
    usp_subject subject;
    usp_thread_fields waker;
    const unspool_field *flags;
    int64_t interrupt_flags;
    usp_wakeup_kind kind;
} wakeup_fields;

/* What interrupted the CPU's thread to make this wake-up, or NULL if that thread made it. */
static const char *waking_interrupt(const usp_stalls *stalls, const wakeup_fields *fields,
                                    const unspool_event *event, const usp_thread *waker,
                                    const char *sleeper_syscall)
{
    const usp_cpu *cpu = usp_event_cpu(stalls->pass, event);
    const usp_interrupt *interrupt = cpu ? usp_current_interrupt(stalls->interrupts, cpu) : NULL;
    if (interrupt)
        return interrupt->label;
    /* The timer's interrupt is seldom recorded, and only it or a signal ends such a sleep. */
    const char *waker_syscall = waker ? usp_current_syscall(waker) : NULL;
    if (sleeper_syscall && strstr(sleeper_syscall, "nanosleep") &&
        !(waker_syscall && (strstr(waker_syscall, "kill") || strstr(waker_syscall, "exit"))))
        return "[timer]";
    if ((waker && waker->idle) ||
        usp_optional_integer(event, fields->flags) & fields->interrupt_flags)
        return "[interrupt]";
    return NULL;
}

static void on_wakeup(void *state, void *binding, const unspool_event *event)
{
    usp_stalls *stalls = state;
    const wakeup_fields *fields = binding;
    usp_pass *pass = stalls->pass;
    usp_thread *thread = usp_read_subject(pass, &fields->subject, event);
    /* Only USP_WAKING is sure to come on the waker's CPU, so a later USP_WAKEUP adds nothing. */
    if (!thread || (fields->kind == USP_WAKEUP && thread->waking))
        return;
    thread_history *history = history_of(pass, thread);
    if (!history)
        return;
    const usp_thread *waker = usp_event_thread(pass, &fields->waker, event);
    history->interrupt =
        waking_interrupt(stalls, fields, event, waker, usp_current_syscall(thread));
    history->waker = history->interrupt || waker == thread ? NULL : waker;
    if (!history->inherited)
        return;
    const thread_history *before = history->waker ? waker->parts[USP_PART_STALLS] : NULL;
    history->inherited->count = before && before->chain ? before->chain->count : 0;
    for (size_t i = 0; i < history->inherited->count; i++)
        history->inherited->stalls[i] = before->chain->stalls[i];
}

/* ---- Waits ---- */

static usp_stall stall_of(const usp_interval *wait, const thread_history *history)
{
    usp_stall stall = {.thread = wait->thread,
                       .begin = wait->begin,
                       .woken = wait->begin,
                       .end = wait->end,
                       .state = wait->thread->preempted ? "preempted" : "woken",
                       .syscall = usp_current_syscall(wait->thread),
                       .cpu = wait->cpu};
    if (wait->thread->preempted)
        return stall;
    stall.waker = history->waker;
    stall.interrupt = history->interrupt;
    if (history->sleep_state && history->sleep_end == wait->begin) {
        stall.begin = history->sleep_begin;
        stall.state = history->sleep_state;
    }
    return stall;
}

/* A waker's stall explains this one only if it ended after this one began. A preemption tells
 * nothing of what the thread had waited for, so it stands in for no sleep of a waker. */
static void extend_chain(usp_stalls *stalls, thread_history *history, const usp_stall *stall)
{
    const usp_pass *pass = stalls->pass;
    usp_chain preemption, *chain = stall->thread->preempted ? &preemption : history->chain;
    chain->stalls[0] = *stall;
    chain->stalls[0].holder = holder_of(stall);
    chain->count = 1;
    for (size_t i = 0; stall->waker && i < history->inherited->count && i + 1 < USP_MAX_CHAIN &&
                       history->inherited->stalls[i].end > stall->begin;
         i++)
        chain->stalls[chain->count++] = history->inherited->stalls[i];

    if (stall->thread->tid != pass->options.chain_tid)
        return;
    const usp_stall *best = &stalls->chain.stalls[0];
    bool better = pass->options.has_at
                      ? stall->begin <= pass->options.at && pass->options.at <= stall->end
                      : usp_clip(pass, stall->begin, stall->end) >
                            (stalls->chain.count ? usp_clip(pass, best->begin, best->end) : 0);
    if (better) {
        stalls->chain.count = chain->count;
        memcpy(stalls->chain.stalls, chain->stalls, chain->count * sizeof *chain->stalls);
    }
}

static void end_wait(usp_stalls *stalls, const usp_interval *wait, thread_history *history)
{
    usp_pass *pass = stalls->pass;
    usp_stall *kept =
        usp_wait_counts(pass, wait)
            ? usp_worst_offer(&stalls->longest, usp_clip(pass, wait->begin, wait->end))
            : NULL;
    if (kept) {
        *kept = stall_of(wait, history);
        kept->holder = holder_of(kept);
    }
    if (history->chain) {
        usp_stall stall = stall_of(wait, history);
        extend_chain(stalls, history, &stall);
    }
}

static void on_interval(void *state, const usp_interval *interval)
{
    usp_stalls *stalls = state;
    if (interval->kind == USP_INTERVAL_RUN) {
        remember_run(stalls->pass, interval);
        return;
    }
    if (interval->value == USP_STATE_RUNNING)
        return;
    thread_history *history = history_of(stalls->pass, interval->thread);
    if (history && interval->value == USP_STATE_RUNNABLE) {
        end_wait(stalls, interval, history);
    } else if (history) {
        history->sleep_begin = interval->begin;
        history->sleep_end = interval->end;
        history->sleep_state = interval->name;
    }
}

static void bind_class(void *state, const unspool_class *event_class)
{
    usp_meaning meaning = usp_meaning_of(event_class);
    if (meaning.kind != USP_MEANS_WAKEUP)
        return;
    wakeup_fields *fields = usp_hook(((usp_stalls *)state)->pass, on_wakeup, state, sizeof *fields);
    if (fields)
        *fields = (wakeup_fields){usp_bind_subject(&meaning), usp_bind_thread(event_class),
                                  usp_role_field(&meaning, USP_AS_CONTEXT_FLAGS),
                                  meaning.dialect->interrupt_flags, meaning.variant};
}

static unspool_status start(void *state, usp_pass *pass)
{
    usp_stalls *stalls = state;
    stalls->pass = pass;
    stalls->longest = (usp_worst){.limit = pass->options.worst, .item_size = sizeof(usp_stall)};
    stalls->interrupts = usp_require(pass, &usp_interrupts_part);
    usp_follow_syscalls(pass, NULL);
    return UNSPOOL_OK;
}

static void destroy(void *state)
{
    usp_worst_free(&((usp_stalls *)state)->longest);
}

const usp_analysis usp_stalls_part = {
    .follows = USP_FOLLOW_STATES,
    .state_size = sizeof(usp_stalls),
    .start = start,
    .bind = bind_class,
    .interval_kinds = USP_INTERVAL_BIT(USP_INTERVAL_RUN) | USP_INTERVAL_BIT(USP_INTERVAL_STATE),
    .interval = on_interval,
    .destroy = destroy,
};
