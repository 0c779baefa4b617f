#include "analyses/sched/stalls.h"

#include "state/chosen.h"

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
    /* Only while a chain is asked for: the waker's at the wake-up, and its own last one. */
    usp_chain *inherited, *chain;
} thread_history;

static thread_history *history_of(const usp_stalls *stalls, usp_thread *thread)
{
    usp_pass *pass = stalls->pass;
    thread_history *history = usp_slot_in(pass, thread->slots, stalls->of_thread);
    if (!history || !stalls->chain_tid || history->chain)
        return history;
    history->inherited = usp_pass_alloc(pass, sizeof(usp_chain));
    history->chain = history->inherited ? usp_pass_alloc(pass, sizeof(usp_chain)) : NULL;
    return history->chain ? history : NULL;
}

static void remember_run(usp_scheduling_listener *listener, usp_cpu *cpu, int64_t end)
{
    const usp_stalls *stalls = USP_CONTAINER(listener, usp_stalls, listener);
    cpu_history *history = usp_slot_in(stalls->pass, cpu->slots, stalls->of_cpu);
    if (history)
        history->runs[history->count++ % REMEMBERED_RUNS] =
            (struct run){cpu->current, cpu->since, end};
}

static const usp_thread *holder_of(const usp_stalls *stalls, const usp_stall *stall)
{
    const cpu_history *history = stall->cpu->slots[stalls->of_cpu.index];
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

static void inherit_chain(usp_scheduling_listener *listener, const usp_wakeup *wakeup)
{
    const usp_stalls *stalls = USP_CONTAINER(listener, usp_stalls, listener);
    const usp_waker *waker = usp_last_waker(stalls->wakers, wakeup->thread);
    thread_history *history = history_of(stalls, wakeup->thread);
    if (!history || !waker || stalls->pass->looking_ahead)
        return;
    const thread_history *before =
        waker->thread ? waker->thread->slots[stalls->of_thread.index] : NULL;
    history->inherited->count = before && before->chain ? before->chain->count : 0;
    for (size_t i = 0; i < history->inherited->count; i++)
        history->inherited->stalls[i] = before->chain->stalls[i];
}

/* For a thread whose wait ends. */
static usp_stall stall_of(const usp_stalls *stalls, const usp_thread *thread, int64_t end,
                          const thread_history *history)
{
    usp_stall stall = {.thread = thread,
                       .begin = thread->since,
                       .woken = thread->since,
                       .end = end,
                       .state = thread->preempted ? "preempted" : "woken",
                       .syscall = usp_current_syscall(stalls->syscalls, thread),
                       .cpu = thread->cpu};
    stall.holder = holder_of(stalls, &stall);
    if (thread->preempted)
        return stall;
    const usp_waker *waker = usp_last_waker(stalls->wakers, thread);
    stall.waker = waker ? waker->thread : NULL;
    stall.interrupt = waker ? waker->interrupt : NULL;
    if (history->sleep_state && history->sleep_end == thread->since) {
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

    chain->count = 1;
    for (size_t i = 0; stall->waker && i < history->inherited->count && i + 1 < USP_MAX_CHAIN &&
                       history->inherited->stalls[i].end > stall->begin;
         i++)
        chain->stalls[chain->count++] = history->inherited->stalls[i];

    if (stall->thread->tid != stalls->chain_tid)
        return;
    const usp_stall *best = &stalls->chain.stalls[0];
    bool better = stalls->at != UNSPOOL_NO_TIME
                      ? stall->begin <= stalls->at && stalls->at <= stall->end
                      : usp_clip(pass, stall->begin, stall->end) >
                            (stalls->chain.count ? usp_clip(pass, best->begin, best->end) : 0);
    if (better) {
        stalls->chain.count = chain->count;
        memcpy(stalls->chain.stalls, chain->stalls, chain->count * sizeof *chain->stalls);
    }
}

static void end_wait(usp_stalls *stalls, usp_thread *thread, int64_t end, thread_history *history)
{
    usp_pass *pass = stalls->pass;
    usp_stall *kept = usp_wait_counts(pass, thread->since, end) && usp_selects_thread(pass, thread)
                          ? usp_worst_offer(stalls->longest, usp_clip(pass, thread->since, end))
                          : NULL;
    if (kept)
        *kept = stall_of(stalls, thread, end, history);
    if (history->chain) {
        usp_stall stall = stall_of(stalls, thread, end, history);
        extend_chain(stalls, history, &stall);
    }
}

static void on_state(usp_scheduling_listener *listener, usp_thread *thread, int64_t end)
{
    usp_stalls *stalls = USP_CONTAINER(listener, usp_stalls, listener);
    thread_history *history =
        thread->state != USP_STATE_RUNNING ? history_of(stalls, thread) : NULL;
    if (history && thread->state == USP_STATE_RUNNABLE) {
        end_wait(stalls, thread, end, history);
    } else if (history) {
        history->sleep_begin = thread->since;
        history->sleep_end = end;
        history->sleep_state = usp_state_name(thread->state);
    }
}

static unspool_status start(void *state, usp_pass *pass)
{
    usp_stalls *stalls = state;
    stalls->pass = pass;
    stalls->chain_tid = usp_number_argument(pass, "chain", 0);
    stalls->at = usp_number_argument(pass, "at", UNSPOOL_NO_TIME);
    stalls->wakers = usp_require(pass, &usp_wakers_part);
    stalls->syscalls = usp_follow_syscalls(pass, NULL);
    stalls->of_thread =
        usp_add_slot(pass, USP_OF_THREAD, (usp_slot_kind){.size = sizeof(thread_history)});
    stalls->of_cpu = usp_add_slot(pass, USP_OF_CPU, (usp_slot_kind){.size = sizeof(cpu_history)});
    stalls->listener = (usp_scheduling_listener){remember_run, on_state,
                                                 .woken = stalls->chain_tid ? inherit_chain : NULL};
    usp_follow_scheduling(pass, USP_FOLLOW_STATES, &stalls->listener);
    return UNSPOOL_OK;
}

const usp_part usp_stalls_part = {
    .state_size = sizeof(usp_stalls),
    .start = start,
};
