#include "state/critical_path.h"

#include <stdlib.h>

/* The part of one thread's time that is yet to be explained. A stall leads only to older ones, so
 * every walk ends, whatever the trace's times are. */
struct usp_path_frame {
    usp_past past;
    int64_t begin, end;
    const usp_thread *waiter;
    usp_site waiter_site;
};

typedef struct walk {
    struct usp_path_frame *frame;
    usp_step_fn *take;
    void *context;
} walk;

/* Gives what is left of the frame from `since` on as one step. */
USP_INLINE unspool_status give(const walk *now, int64_t since, usp_critical_step *step)
{
    struct usp_path_frame *frame = now->frame;
    step->begin = USP_MAX(since, frame->begin);
    step->end = frame->end;
    if (step->begin >= step->end)
        return UNSPOOL_OK;
    frame->end = step->begin;
    step->thread = frame->past.thread;
    step->waiter = frame->waiter;
    step->waiter_site = frame->waiter_site;
    return now->take(now->context, step);
}

/* Gives the steps from the frame's end back to where the stall is owed to its waker. */
static unspool_status give_own_steps(const walk *now, const usp_stall *stall, usp_doubt doubt)
{
    usp_critical_step run = {.cause = USP_CAUSE_RUNNING, .cpu = stall->cpu};
    if (!usp_ran_since_stall(now->frame->past))
        run = (usp_critical_step){.doubt = doubt};
    USP_TRY(give(now, stall->end, &run));
    if (now->frame->end <= now->frame->begin)
        return UNSPOOL_OK;
    USP_TRY(give(now, stall->woken,
                 &(usp_critical_step){.cause = USP_CAUSE_RUNNABLE,
                                      .cpu = stall->cpu,
                                      .holder = stall->holder,
                                      .site = stall->site}));
    if (stall->cause == USP_CAUSE_THREAD)
        return UNSPOOL_OK;
    return give(now, stall->waker.thread ? USP_MAX(stall->handed_over, stall->begin) : stall->begin,
                &(usp_critical_step){.cause = stall->cause,
                                     .doubt = stall->doubt,
                                     .interrupt = stall->interrupt,
                                     .site = stall->site});
}

/* Why the time of a thread is unknown where the log has no run for it. */
static usp_doubt doubt_of(const usp_pass *pass, const struct usp_path_frame *frame, int64_t since)
{
    const usp_thread *thread = frame->past.thread;
    if (usp_ran_since_stall(frame->past) || !thread || !pass->tracker.gaps.count ||
        pass->tracker.gaps.items[0].begin >= frame->end)
        return USP_DOUBT_SWITCH;
    for (size_t i = 0; i < pass->tracker.origins.count; i++) {
        const usp_origin *origin = pass->tracker.origins.items[i];
        if (origin && origin->is_kernel && origin->host == thread->host &&
            usp_origin_lost_since(origin, since))
            return USP_DOUBT_GAP;
    }
    return USP_DOUBT_SWITCH;
}

/* Explains the innermost frame back to the beginning of its latest stall. */
static unspool_status step_back(usp_path_walker *walker, const walk *now)
{
    struct usp_path_frame *frame = now->frame;
    if (!usp_has_stall(frame->past)) {
        frame->past.place = 0;
        return give(now, INT64_MIN,
                    &(usp_critical_step){.doubt = doubt_of(walker->pass, frame, frame->begin)});
    }
    usp_stall stall;
    USP_TRY(usp_read_stall(walker->log, frame->past, &stall));
    USP_TRY(give_own_steps(now, &stall, doubt_of(walker->pass, frame, stall.end)));
    frame->past.place = stall.before;
    struct usp_path_frame inner = {stall.waker, USP_MAX(stall.begin, frame->begin), frame->end,
                                   frame->past.thread, stall.site};
    if (inner.begin >= inner.end)
        return UNSPOOL_OK;
    frame->end = inner.begin;
    return USP_PUSH(&walker->frames, inner) ? UNSPOOL_OK : usp_fail_memory(walker->pass->error);
}

unspool_status usp_walk_path(usp_path_walker *walker, usp_past past, int64_t begin, int64_t end,
                             usp_step_fn *take, void *context)
{
    walker->frames.count = 0;
    if (!USP_PUSH(&walker->frames, (struct usp_path_frame){past, begin, end}))
        return usp_fail_memory(walker->pass->error);
    while (walker->frames.count) {
        walk now = {&walker->frames.items[walker->frames.count - 1], take, context};
        if (now.frame->begin >= now.frame->end) {
            walker->frames.count--;
            continue;
        }
        unspool_status status = step_back(walker, &now);
        if (status != UNSPOOL_OK)
            return status;
    }
    return UNSPOOL_OK;
}

void usp_path_walker_free(usp_path_walker *walker)
{
    free(walker->frames.items);
    *walker = (usp_path_walker){0};
}

const char *usp_cause_name(usp_cause cause)
{
    static const char *const names[USP_CAUSE_COUNT] = {"unknown", "running", "runnable", "timer",
                                                       "disk",    "network", "interrupt"};
    return names[cause];
}
