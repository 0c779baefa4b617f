#include "analyses/ros2/executors.h"

#include <inttypes.h>

#include "model/clock.h"
#include "table/cell.h"

#define REMEMBERED_CALLS 256
/* A call that outlasts the trace gets a warning if it is older than this, and the longest yet. */
#define SHORTEST_HANG USP_NS_PER_SECOND

struct ros_busy_time {
    int64_t begin, end;
};

/* clang-format off */
#define PERCENTILE_COLUMNS(suffix) \
    USP_NS_COLUMN("p50" suffix, USP_PERCENTILE(50)), \
    USP_NS_COLUMN("p90" suffix, UNSPOOL_SHOW_ON_REQUEST | USP_PERCENTILE(90)), \
    USP_NS_COLUMN("p99" suffix, USP_PERCENTILE(99))
#define PLACE_COLUMNS \
    USP_COUNT_COLUMN("gaps", UNSPOOL_SHOW_IF_VARIED | USP_NO_MEASURE), \
    USP_ID_COLUMN("pid", UNSPOOL_SHOW_ON_REQUEST), USP_HOST_COLUMN
/* clang-format on */

static const unspool_column callback_columns[] = {
    USP_TEXT_COLUMN("node", USP_NAME(1)),
    USP_TEXT_COLUMN("kind", USP_NAME(2)),
    USP_TEXT_COLUMN("source", USP_NAME(3)),
    USP_COUNT_COLUMN("calls", 0),
    USP_NS_COLUMN("total_ns", 0),
    USP_NS_COLUMN("mean_ns", UNSPOOL_SHOW_ON_REQUEST | USP_MEAN),
    USP_NS_COLUMN("max_ns", USP_LARGEST),
    USP_NS_COLUMN("min_ns", UNSPOOL_SHOW_ON_REQUEST | USP_LEAST),
    PERCENTILE_COLUMNS("_ns"),
    USP_TEXT_COLUMN("symbol", 0),
    USP_COUNT_COLUMN("untimed_calls", UNSPOOL_SHOW_IF_VARIED | USP_NO_MEASURE),
    PLACE_COLUMNS,
};

static const unspool_column timer_columns[] = {
    USP_TEXT_COLUMN("node", USP_NAME(1)),
    USP_NS_COLUMN("period_ns", USP_NAME(2)),
    USP_COUNT_COLUMN("calls", 0),
    USP_NS_COLUMN("mean_period_ns", USP_MEAN),
    USP_NS_COLUMN("max_jitter_ns", USP_LARGEST),
    PERCENTILE_COLUMNS("_jitter_ns"),
    USP_TEXT_COLUMN("symbol", UNSPOOL_SHOW_ON_REQUEST),
    PLACE_COLUMNS,
};

static const unspool_column executor_columns[] = {
    USP_ID_COLUMN("tid", 0),
    USP_TEXT_COLUMN("comm", USP_NAME(1)),
    USP_COUNT_COLUMN("calls", 0),
    USP_NS_COLUMN("busy_ns", 0),
    USP_NS_COLUMN("waiting_ns", USP_NO_MEASURE),
    USP_NS_COLUMN("overhead_ns", 0),
    USP_NS_COLUMN("unknown_ns", USP_NO_MEASURE),
    USP_PERCENT_COLUMN("busy_percent", UNSPOOL_SHOW_BAR),
    USP_ID_COLUMN("pid", UNSPOOL_SHOW_ON_REQUEST),
    USP_HOST_COLUMN,
};

static const unspool_column call_columns[] = {
    USP_INTERVAL_COLUMNS,         USP_TEXT_COLUMN("node", 0),
    USP_TEXT_COLUMN("kind", 0),   USP_TEXT_COLUMN("source", 0),
    USP_TEXT_COLUMN("symbol", 0), USP_ID_COLUMN("tid", 0),
    USP_ID_COLUMN("pid", 0),      USP_HOST_COLUMN,
};

static const unspool_column call_values[] = {
    USP_TEXT_COLUMN("kind", 0),   USP_TEXT_COLUMN("source", UNSPOOL_SHOW_ON_REQUEST),
    USP_TEXT_COLUMN("symbol", 0), USP_TEXT_COLUMN("node", UNSPOOL_SHOW_ON_REQUEST),
    USP_ID_COLUMN("tid", 0),
};

const unspool_table_info ros_callback_table =
    USP_TABLE("callbacks", "Time in each callback", callback_columns, .order = "-total_ns");
const unspool_table_info ros_timer_table =
    USP_TABLE("timers", "How evenly the timers fired", timer_columns, .order = "-max_jitter_ns");
const unspool_table_info ros_executor_table = USP_TABLE(
    "executors", "What each thread that runs callbacks did", executor_columns, .order = "-busy_ns");
const unspool_table_info ros_call_table =
    USP_TABLE("calls", "Each call of a callback", call_columns, .show = UNSPOOL_SHOW_ON_REQUEST,
              .streamed = true);

const usp_track ros_call_track = {"callbacks",
                                  "callbacks",
                                  USP_BY_PLACE,
                                  USP_OVERLAPPING,
                                  USP_VALUES(call_values),
                                  .counts_whole = true,
                                  .table = &ros_call_table,
                                  .noun = "callback",
                                  .group = "nodes",
                                  .heading = "ROS 2 nodes",
                                  .is_main = true};

static unspool_cell kind_cell(const ros_entity *served)
{
    static const char *const names[ROS_UNNAMED + 1] = {
        [ROS_SUBSCRIPTION] = "subscription", [ROS_TIMER] = "timer", [ROS_SERVICE] = "service"};
    return usp_text_cell(names[served->kind]);
}

static void add_value(usp_pass *pass, usp_distribution *distribution, uint64_t value)
{
    if (pass->wants_tables)
        pass->out_of_memory |= !usp_distribution_add(distribution, value);
}

/* ---- Following a thread ---- */

static void switch_to(usp_pass *pass, ros_executor *executor, ros_activity activity, int64_t time)
{
    if (executor->since != UNSPOOL_NO_TIME)
        executor->time[ros_lost_since(executor, executor->since) ? ROS_UNKNOWN_ACTIVITY
                                                                 : executor->activity] +=
            usp_clip(pass, executor->since, time);
    executor->activity = activity;
    executor->since = time;
}

/* Gives up the calls above `depth`, whose ends are missing. */
static void abandon(usp_pass *pass, ros_executor *executor, size_t depth, int64_t time)
{
    for (; executor->depth > depth; executor->depth--)
        executor->stack[executor->depth - 1].served->calls->untimed +=
            time >= pass->begin && usp_selects_thread(pass, executor->thread);
}

static void forget_calls_before_gaps(usp_pass *pass, ros_executor *executor, int64_t time)
{
    if (executor->depth && !ros_current_call(executor))
        abandon(pass, executor, 0, time);
}

static void turn_to(usp_pass *pass, ros_executor *executor, ros_activity activity, int64_t time)
{
    forget_calls_before_gaps(pass, executor, time);
    if (!executor->depth)
        switch_to(pass, executor, activity, time);
}

/* A program polls from a loop of its own, in which it may sleep or do anything else. */
void ros_wait_for_work(usp_pass *pass, ros_executor *executor, bool polls, int64_t time)
{
    if (polls && executor->activity == ROS_OVERHEAD)
        executor->activity = ROS_UNKNOWN_ACTIVITY;
    executor->has_waited = true;
    turn_to(pass, executor, ROS_WAITING, time);
}

/* Of the threads of one executor, one waits for work. The others wait for that one to end its wait,
 * with no event of their own. */
void ros_choose_work(usp_pass *pass, ros_executor *executor, int64_t time)
{
    ros_process *process = executor->process;
    if (executor->activity == ROS_WAITING) {
        process->woken_at = time;
    } else if (executor->activity == ROS_OVERHEAD && process->woken_at > executor->since) {
        executor->activity = ROS_WAITING;
        executor->has_waited = true;
        switch_to(pass, executor, ROS_OVERHEAD, process->woken_at);
    }
    turn_to(pass, executor, ROS_OVERHEAD, time);
}

void ros_execute(usp_pass *pass, ros_executor *executor, int64_t time)
{
    turn_to(pass, executor, ROS_OVERHEAD, time);
}

static void count_start(usp_pass *pass, const ros_executor *executor, const ros_entity *timer,
                        const unspool_event *event)
{
    ros_calls *calls = timer->calls;
    bool counts = usp_counts(pass, event) && usp_selects_thread(pass, executor->thread);
    calls->starts += counts;
    if (counts && calls->last_start != UNSPOOL_NO_TIME &&
        !ros_lost_since(executor, calls->last_start)) {
        uint64_t period = usp_elapsed(calls->last_start, event->time),
                 nominal = (uint64_t)USP_MAX(timer->period, 0);
        add_value(pass, &calls->periods, period);
        add_value(pass, &calls->jitter, period > nominal ? period - nominal : nominal - period);
    }
    calls->last_start = event->time;
}

static ros_calls *calls_of(usp_pass *pass, ros_entity *served)
{
    if (!served->calls && (served->calls = usp_pass_alloc(pass, sizeof *served->calls)))
        served->calls->last_start = UNSPOOL_NO_TIME;
    return served->calls;
}

/* How many open calls there are up to the innermost one of this callback; 0 if there is none. */
static size_t depth_of(const ros_executor *executor, uint64_t address)
{
    size_t depth = executor->depth;
    while (depth && executor->stack[depth - 1].address != address)
        depth--;
    return depth;
}

ros_open_call *ros_begin_call(usp_pass *pass, ros_executor *executor, ros_entity *served,
                              uint64_t address, const unspool_event *event)
{
    if (!executor->history)
        executor->history = usp_pass_alloc(pass, REMEMBERED_CALLS * sizeof *executor->history);
    if (!executor->history || !calls_of(pass, served))
        return NULL;
    forget_calls_before_gaps(pass, executor, event->time);
    /* No callback runs within itself, so an exception left the earlier call, or its process died.
     */
    size_t repeated = depth_of(executor, address);
    if (repeated) {
        executor->activity = repeated == 1 ? ROS_UNKNOWN_ACTIVITY : ROS_BUSY;
        abandon(pass, executor, repeated - 1, event->time);
    }
    if (executor->depth == ROS_MAX_NESTING)
        abandon(pass, executor, 0, event->time);
    if (served->kind == ROS_TIMER)
        count_start(pass, executor, served, event);
    switch_to(pass, executor, ROS_BUSY, event->time);
    ros_open_call *call = &executor->stack[executor->depth++];
    call->address = address;
    call->served = served;
    call->begin = event->time;
    call->matched = usp_matches(pass, event);
    call->has_cause = false;
    return call;
}

static void count_call(usp_pass *pass, ros_executor *executor, const ros_open_call *call,
                       int64_t end)
{
    const ros_entity *served = call->served;
    executor->calls++;
    add_value(pass, &served->calls->durations, usp_elapsed(call->begin, end));
    if (!pass->wants_intervals)
        return;
    const char *node = ros_node_name(served);
    unspool_cell values[] = {kind_cell(served), usp_text_cell(served->name),
                             usp_text_cell(served->symbol), usp_text_cell(node),
                             usp_tid_cell(executor->thread)};
    bool has_telling_name = served->kind == ROS_SUBSCRIPTION || served->kind == ROS_SERVICE;
    usp_emit(pass, &(usp_interval){&ros_call_track, call->begin, end,
                                   .label = has_telling_name ? served->name : served->symbol,
                                   .thread = executor->thread,
                                   .place = node ? node : "unknown node", .values = values});
}

void ros_end_call(ros_graph *graph, ros_executor *executor, uint64_t address,
                  const unspool_event *event)
{
    usp_pass *pass = graph->pass;
    int64_t time = event->time;
    size_t depth = depth_of(executor, address);
    bool chosen = time >= pass->begin && usp_selects_thread(pass, executor->thread);
    if (!depth) {
        ros_entity *served = ros_callback_at(graph, executor->process, address);
        if (served && calls_of(pass, served))
            served->calls->untimed += chosen;
        return;
    }
    const ros_open_call *call = &executor->stack[depth - 1];
    bool is_sound = !ros_lost_since(executor, call->begin);
    abandon(pass, executor, is_sound ? depth : depth - 1, time);
    if (is_sound && chosen && (call->matched || usp_matches(pass, event)))
        count_call(pass, executor, call, time);
    executor->depth = depth - 1;
    if (executor->depth)
        return;
    executor->history[executor->history_count++ % REMEMBERED_CALLS] =
        (struct ros_busy_time){call->begin, time};
    switch_to(pass, executor, executor->has_waited ? ROS_OVERHEAD : ROS_UNKNOWN_ACTIVITY, time);
}

const ros_open_call *ros_current_call(const ros_executor *executor)
{
    const ros_open_call *call = executor->depth ? &executor->stack[executor->depth - 1] : NULL;
    return call && !ros_lost_since(executor, call->begin) ? call : NULL;
}

bool ros_busy_time(const ros_executor *executor, int64_t begin, int64_t end, uint64_t *busy)
{
    *busy = executor->depth ? usp_elapsed(USP_MAX(begin, executor->stack[0].begin), end) : 0;
    for (uint64_t back = 1; back <= executor->history_count; back++) {
        const struct ros_busy_time *call =
            &executor->history[(executor->history_count - back) % REMEMBERED_CALLS];
        if (back > REMEMBERED_CALLS)
            return false;
        if (call->end <= begin)
            break;
        *busy += usp_elapsed(USP_MAX(begin, call->begin), USP_MIN(end, call->end));
    }
    return !ros_lost_since(executor, begin);
}

static void warn_of_hang(usp_pass *pass, const ros_executor *executor, const ros_entity *served,
                         uint64_t age)
{
    usp_buffer text = {0};
    usp_append_amount(&text, age, UNSPOOL_UNIT_DURATION);
    const char *node = ros_node_name(served);
    usp_advise(pass,
               "a call on thread %" PRId64
               " had not returned after %s, when the trace ended, and is in no figure: %s%s%s",
               executor->thread->tid, usp_buffer_string(&text), node ? node : "", node ? " " : "",
               served->symbol ? served->symbol : "");
    pass->out_of_memory |= text.failed;
    usp_buffer_free(&text);
}

void ros_close_calls(usp_pass *pass, ros_executor *executor)
{
    /* A call that reaches past --end belongs to the time after it. */
    if (pass->end != INT64_MAX || !usp_selects_thread(pass, executor->thread))
        return;
    int64_t end = executor->process->origin->host->last_time;
    const ros_open_call *call = ros_current_call(executor);
    uint64_t age = call ? usp_elapsed(call->begin, end) : 0;
    if (age >= SHORTEST_HANG && age > call->served->calls->durations.max)
        warn_of_hang(pass, executor, call->served, age);
    abandon(pass, executor, 0, end);
}

/* ---- The tables ---- */

#define PLACE_CELLS(graph, entity)                                                                 \
    usp_amount_cell(ros_gaps_of(graph, entity)),                                                   \
        (entity)->process->process ? usp_integer_cell((entity)->process->process->pid)             \
                                   : usp_null_cell(),                                              \
        usp_host_cell((entity)->process->host)

void ros_add_callbacks(const ros_graph *graph, unspool_table *callbacks, unspool_table *timers)
{
    for (size_t i = 0; i < graph->entities.count; i++) {
        const ros_entity *served = graph->entities.items[i];
        ros_calls *calls = served->calls;
        if (!calls ||
            (usp_is_overview(graph->pass) && served->name && ros_is_housekeeping(served->name)))
            continue;
        unspool_cell node = usp_text_cell(ros_node_name(served)),
                     symbol = usp_text_cell(served->symbol);
        unspool_cell durations = usp_values_cell(&calls->durations),
                     jitter = usp_values_cell(&calls->jitter);
        if (calls->durations.count || calls->untimed)
            USP_ADD_ROW(callbacks, node, kind_cell(served), usp_text_cell(served->name),
                        usp_amount_cell(calls->durations.count),
                        usp_amount_cell(calls->durations.total), durations, durations, durations,
                        durations, durations, durations, symbol, usp_amount_cell(calls->untimed),
                        PLACE_CELLS(graph, served));
        if (calls->starts)
            USP_ADD_ROW(timers, node, usp_integer_cell(served->period),
                        usp_amount_cell(calls->starts), usp_values_cell(&calls->periods), jitter,
                        jitter, jitter, jitter, symbol, PLACE_CELLS(graph, served));
    }
}

void ros_add_executor(usp_pass *pass, const ros_executor *executor, unspool_table *table)
{
    const uint64_t *time = executor->time;
    uint64_t all = 0;
    for (size_t i = 0; i < ROS_ACTIVITY_COUNT; i++)
        all += time[i];
    usp_thread *thread = executor->thread;
    /* With no event for its waits, only some of the overhead shows. */
    uint64_t unknown = time[ROS_UNKNOWN_ACTIVITY] + (executor->has_waited ? 0 : time[ROS_OVERHEAD]);
    if (all && usp_selects_thread(pass, thread))
        USP_ADD_ROW(table, usp_tid_cell(thread), usp_comm_cell(thread),
                    usp_amount_cell(executor->calls), usp_amount_cell(time[ROS_BUSY]),
                    usp_amount_cell_if(executor->has_waited, time[ROS_WAITING]),
                    usp_amount_cell_if(executor->has_waited, time[ROS_OVERHEAD]),
                    usp_amount_cell(unknown), usp_percent_cell(time[ROS_BUSY], all),
                    usp_pid_cell(thread), usp_host_cell(thread->host));
}

void ros_free_calls(const ros_graph *graph)
{
    for (size_t i = 0; i < graph->entities.count; i++) {
        ros_calls *calls = graph->entities.items[i]->calls;
        if (!calls)
            continue;
        usp_distribution_free(&calls->durations);
        usp_distribution_free(&calls->periods);
        usp_distribution_free(&calls->jitter);
    }
}
