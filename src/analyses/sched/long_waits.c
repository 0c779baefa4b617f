#include "analyses/sched/long_waits.h"

#include "state/chosen.h"
#include "state/keeper.h"
#include "state/tracker.h"

typedef struct last_sleep {
    int64_t end;
    const char *state;
} last_sleep;

/* For a thread whose wait ends. */
static usp_long_wait wait_of(const usp_long_waits *waits, const usp_thread *thread)
{
    usp_long_wait wait = {.thread = thread,
                          .begin = thread->since,
                          .after = thread->preempted ? "preempted" : "woken",
                          .cpu = thread->cpu,
                          .holder = usp_longest_runner(waits->runs, thread->cpu, thread->since)};
    if (thread->preempted)
        return wait;
    const usp_waker *waker = usp_last_waker(waits->wakers, thread);
    wait.waker = waker ? waker->thread : NULL;
    wait.interrupt = waker ? waker->interrupt : NULL;
    const last_sleep *sleep = thread->slots[waits->slot.index];
    if (sleep && sleep->end == thread->since)
        wait.after = sleep->state;
    return wait;
}

static void on_state(usp_scheduling_listener *listener, usp_thread *thread, int64_t end)
{
    usp_long_waits *waits = USP_CONTAINER(listener, usp_long_waits, listener);
    usp_pass *pass = waits->pass;
    if (thread->state == USP_STATE_RUNNING)
        return;
    if (thread->state != USP_STATE_RUNNABLE) {
        last_sleep *sleep = usp_slot_in(pass, thread->slots, waits->slot);
        if (sleep)
            *sleep = (last_sleep){end, usp_state_name(thread->state)};
    } else if (usp_wait_counts(pass, thread->since, end) && usp_selects_thread(pass, thread)) {
        usp_long_wait *kept = usp_worst_offer(waits->longest, usp_clip(pass, thread->since, end));
        if (kept)
            *kept = wait_of(waits, thread);
    }
}

static unspool_status start(void *state, usp_pass *pass)
{
    usp_long_waits *waits = state;
    waits->pass = pass;
    waits->wakers = usp_require(pass, &usp_wakers_part);
    waits->runs = usp_require(pass, &usp_recent_runs_part);
    waits->slot = usp_add_slot(pass, USP_OF_THREAD, (usp_slot_kind){.size = sizeof(last_sleep)});
    waits->listener.was = on_state;
    usp_follow_scheduling(pass, USP_FOLLOW_STATES, &waits->listener);
    return UNSPOOL_OK;
}

static USP_KEEPER(keep_sleep, last_sleep, USP_KEPT(end), USP_KEPT(state));
static USP_KEEPER(keep, usp_long_waits, USP_SETUP(pass), USP_SETUP(listener), USP_SETUP(wakers),
                  USP_SETUP(runs), USP_KEPT_SLOT(slot, keep_sleep), USP_FIGURE(longest));

const usp_part usp_long_waits_part = {
    .state_size = sizeof(usp_long_waits),
    .start = start,
    .keep = keep,
};
