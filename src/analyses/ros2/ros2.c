/* ros2: callbacks, topics, timers, paths and executors. */
#include <inttypes.h>

#include "analyses/ros2/dot.h"
#include "analyses/ros2/messages.h"

enum {
    CALLBACKS,
    TOPICS,
    TIMERS,
    PATHS,
    EXECUTORS
};

static const unspool_table_info *const all_tables[] = {
    &ros_callback_table, &ros_topic_table, &ros_timer_table,    &ros_path_table,
    &ros_executor_table, &usp_gaps_table,  &ros_delivery_table, &ros_call_table,
};
static const usp_track *const tracks[] = {&ros_call_track, &ros_delivery_track};
static const unspool_parameter_info *const parameters[] = {&ros_path_parameter};
static const unspool_format_info *const formats[] = {&ros_dot_format.info};

static void advise(const ros_messages *self, const unspool_table *executors)
{
    usp_pass *pass = self->pass;
    if (self->graph->unnamed_events)
        usp_advise(pass,
                   "%" PRIu64 " events name handles whose init events are missing, so their "
                   "callbacks have no node and "
                   "their messages no topic; tracing must start before the nodes%s",
                   self->graph->unnamed_events, usp_advice(pass->trace, USP_RECORD_ROS_NODES));
    if (self->unmatched)
        usp_advise(pass,
                   "%" PRIu64 " calls handle a message that the trace does not show being sent "
                   "(see the column unmatched of topics): "
                   "its publisher was not traced, events were lost, the hosts' clocks need --align "
                   "network, or it stayed within a process before Iron",
                   self->unmatched);
    if (self->crosses_hosts && !pass->trace->aligned_clocks)
        usp_advise(pass, "latencies between hosts include the difference of their clocks; with a "
                         "kernel trace of each, --align network takes it out");
    if (self->ownerless || self->graph->unknown_process)
        usp_advise(
            pass,
            "some events do not name their thread or their process, so addresses may be mistaken%s",
            usp_advice(pass->trace, USP_RECORD_PROCESSES));
    bool has_waits = false;
    for (size_t i = 0; i < self->executors.count; i++)
        has_waits |= self->executors.items[i]->has_waited;
    if (!has_waits && executors->cells.count && !usp_wants_table(pass, &ros_callback_table))
        usp_advise(pass, "the trace does not show the executors' waits%s",
                   usp_advice(pass->trace, USP_RECORD_ROS_EXECUTORS));
}

static uint64_t count_gaps(const void *topics, const char *name)
{
    const ros_topic *topic = usp_map_get(&((const ros_topics *)topics)->by_name, (uintptr_t)name);
    return topic ? topic->gaps : 0;
}

static unspool_status fill(void *state, unspool_table *tables)
{
    ros_messages *self = *(ros_messages **)state;
    for (size_t i = 0; i < self->executors.count; i++)
        ros_close_calls(self->pass, self->executors.items[i]);
    ros_add_callbacks(self->graph, &tables[CALLBACKS], &tables[TIMERS]);
    ros_add_topics(&self->topics, self->graph, &tables[TOPICS]);
    ros_add_paths(&self->paths, (ros_gap_counter){count_gaps, &self->topics}, &tables[PATHS]);
    for (size_t i = 0; i < self->executors.count; i++)
        ros_add_executor(self->pass, self->executors.items[i], &tables[EXECUTORS]);
    advise(self, &tables[EXECUTORS]);
    return UNSPOOL_OK;
}

static bool uses(const unspool_class *event_class)
{
    return usp_means(event_class, USP_MEANS_ROS_STEP);
}

static unspool_status start(void *state, usp_pass *pass)
{
    *(ros_messages **)state = usp_require(pass, &ros_messages_part);
    return UNSPOOL_OK;
}

const usp_analysis usp_ros2_analysis = {
    .info = {.name = "ros2",
             .summary = "ROS 2 callbacks, message latency, timers and paths",
             .purpose = "show where a ROS 2 system's latency comes from",
             .description = "Gives the time in each callback, the latency and the drops between "
                            "each publisher and subscriber, "
                            "the jitter of timers, the latency along chains of topics, and how "
                            "busy the executors were, from a "
                            "trace of ros2_tracing or CARET.",
             USP_TABLES(all_tables),
             USP_PARAMETERS(parameters),
             USP_FORMATS(formats)},
    USP_TRACKS(tracks),
    .needs = "the events of ROS 2",
    .advice = USP_RECORD_ROS_NODES,
    .loss_effect = "calls and messages that reach into a gap are not timed, and the rows with a "
                   "count of gaps may be too low",
    .narrows = true,
    .uses = uses,
    .part = {.state_size = sizeof(ros_messages *), .start = start},
    .fill = fill,
};
