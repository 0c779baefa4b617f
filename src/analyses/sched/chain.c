#include "analyses/sched/chain.h"

#include <inttypes.h>

#include "engine/analysis.h"
#include "state/recent_runs.h"
#include "state/scheduling.h"
#include "state/stall_log.h"

#define MAX_DEPTH 16

static const unspool_column columns[] = {
    USP_ID_COLUMN("depth", 0),     USP_ID_COLUMN("tid", 0),     USP_TEXT_COLUMN("comm", 0),
    USP_TIME_COLUMN("begin", 0),   USP_TEXT_COLUMN("state", 0), USP_TEXT_COLUMN("syscall", 0),
    USP_NS_COLUMN("asleep_ns", 0), USP_NS_COLUMN("wait_ns", 0), USP_BLAME_COLUMNS,
};

const unspool_table_info usp_chain_table =
    USP_TABLE("chain", "One thread's wait, and those of its wakers", columns,
              .show = UNSPOOL_SHOW_ALL_ROWS, .parameter = "chain");

/* A stall, and the part of it that the stall above it in the chain waited for. */
typedef struct chain_link {
    const usp_thread *thread; /* NULL if there is none */
    usp_stall stall;
    int64_t begin, end;
} chain_link;

struct usp_chain {
    usp_pass *pass;
    usp_scheduling_listener listener;
    usp_stall_log *log;
    int64_t tid, at;
    chain_link first;
};

static bool is_birth(const usp_stall *stall)
{
    return !stall->cpu;
}

/* A sleep counts only if it is known not to hide a run. */
static int64_t known_begin(const usp_stall *stall)
{
    bool is_known = stall->cause != USP_CAUSE_UNKNOWN ||
                    (stall->doubt != USP_DOUBT_GAP && stall->left_as != USP_STATE_UNKNOWN);
    return is_known ? stall->begin : stall->woken;
}

/* Called as the thread's wait for a CPU ends, when the log has just taken the stall. */
static void on_state(usp_scheduling_listener *listener, usp_thread *thread, int64_t end)
{
    usp_chain *chain = USP_CONTAINER(listener, usp_chain, listener);
    usp_pass *pass = chain->pass;
    if (thread->tid != chain->tid || thread->state != USP_STATE_RUNNABLE || pass->failure < 0)
        return;
    usp_past past = usp_past_of(chain->log, thread, end);
    chain_link found = {thread};
    unspool_status status =
        usp_has_stall(past) ? usp_read_stall(chain->log, past, &found.stall) : UNSPOOL_END;
    if (status < 0)
        usp_pass_fail(pass, status);
    if (status != UNSPOOL_OK || found.stall.end != end || is_birth(&found.stall))
        return;
    found.begin = known_begin(&found.stall);
    found.end = end;
    const chain_link *best = &chain->first;
    if (chain->at != UNSPOOL_NO_TIME
            ? found.begin <= chain->at && chain->at <= end
            : usp_clip(pass, found.begin, end) > usp_clip(pass, best->begin, best->end))
        chain->first = found;
}

/* Replaces the link with its waker's stall that takes up most of its sleep, or with none. */
static unspool_status follow(const usp_chain *chain, chain_link *above)
{
    usp_past past = above->stall.waker;
    int64_t begin = above->begin, end = USP_MIN(above->end, above->stall.handed_over);
    *above = (chain_link){0};
    while (usp_has_stall(past)) {
        chain_link each = {past.thread};
        USP_TRY(usp_read_stall(chain->log, past, &each.stall));
        if (each.stall.end <= begin)
            break;
        each.begin = USP_MAX(known_begin(&each.stall), begin);
        each.end = USP_MIN(each.stall.end, end);
        if (usp_elapsed(each.begin, each.end) > usp_elapsed(above->begin, above->end))
            *above = each;
        past.place = each.stall.before;
    }
    return UNSPOOL_OK;
}

static const char *state_of(const usp_stall *stall)
{
    if (is_birth(stall))
        return "unborn";
    if (stall->left_as == USP_STATE_RUNNABLE)
        return "preempted";
    bool is_seen = stall->left_as != USP_STATE_UNKNOWN && known_begin(stall) == stall->begin;
    return is_seen ? usp_state_name(stall->left_as) : "woken";
}

static void add_link(unspool_table *table, size_t depth, const chain_link *each)
{
    const usp_stall *stall = &each->stall;
    int64_t begin = is_birth(stall) ? each->begin : known_begin(stall);
    /* A packet's sender is the waker only if it sent that during the sleep. */
    const usp_thread *waker = stall->cause == USP_CAUSE_THREAD || stall->handed_over > each->begin
                                  ? stall->waker.thread
                                  : NULL;
    USP_ADD_ROW(table, usp_amount_cell(depth), usp_tid_cell(each->thread),
                usp_comm_cell(each->thread), usp_time_cell(begin), usp_text_cell(state_of(stall)),
                usp_text_cell(stall->site.syscall),
                usp_amount_cell(usp_elapsed(begin, stall->woken)),
                usp_amount_cell(usp_elapsed(stall->woken, stall->end)), usp_tid_cell(waker),
                waker ? usp_comm_cell(waker) : usp_text_cell(stall->interrupt),
                stall->cpu ? usp_integer_cell(stall->cpu->number) : usp_null_cell(),
                usp_runner_tid_cell(stall->holder), usp_runner_cell(stall->holder),
                usp_host_cell(each->thread->host));
}

unspool_status usp_add_chain(usp_chain *chain, unspool_table *table)
{
    chain_link each = chain->first;
    if (!each.thread)
        usp_advise(chain->pass, "thread %" PRId64 " has no complete wait %s", chain->tid,
                   chain->at != UNSPOOL_NO_TIME ? "at that time" : "in the selected events");
    for (size_t depth = 0; each.thread && depth < MAX_DEPTH; depth++) {
        add_link(table, depth, &each);
        USP_TRY(follow(chain, &each));
    }
    return UNSPOOL_OK;
}

static unspool_status start(void *state, usp_pass *pass)
{
    usp_chain *chain = state;
    chain->pass = pass;
    chain->tid = usp_number_argument(pass, "chain", 0);
    chain->at = usp_number_argument(pass, "at", UNSPOOL_NO_TIME);
    chain->log = usp_follow_stalls(pass, USP_SITE_SYSCALL);
    chain->listener.was = on_state;
    usp_follow_scheduling(pass, USP_FOLLOW_STATES, &chain->listener);
    return UNSPOOL_OK;
}

const usp_part usp_chain_part = {
    .state_size = sizeof(usp_chain),
    .start = start,
};
