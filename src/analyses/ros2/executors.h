/* The threads that run callbacks: how long each call takes, and what they do in between. */
#ifndef USP_ANALYSES_ROS2_EXECUTORS_H
#define USP_ANALYSES_ROS2_EXECUTORS_H

#include "analyses/ros2/topics.h"

#define ROS_MAX_NESTING 8

typedef enum ros_activity {
    ROS_UNKNOWN_ACTIVITY,
    ROS_BUSY,
    ROS_WAITING,
    ROS_OVERHEAD,
    ROS_ACTIVITY_COUNT
} ros_activity;

/* The figures of one subscription, timer or service. */
typedef struct ros_calls {
    usp_distribution durations;
    uint64_t untimed;
    /* Of a timer. */
    usp_distribution periods, jitter;
    uint64_t starts;
    int64_t last_start;
} ros_calls;

typedef struct ros_open_call {
    uint64_t address;
    ros_entity *served;
    int64_t begin;
    bool matched; /* its start passed the filter */
    bool has_cause;
    ros_lineage cause; /* of the message that it handles */
} ros_open_call;

typedef struct ros_executor {
    usp_thread *thread;
    ros_process *process;
    ros_activity activity;
    int64_t since;
    uint64_t time[ROS_ACTIVITY_COUNT], calls;
    bool has_waited;
    ros_open_call stack[ROS_MAX_NESTING];
    size_t depth;
    struct ros_busy_time *history; /* a ring of its latest outermost calls */
    uint64_t history_count;
} ros_executor;

USP_INLINE bool ros_lost_since(const ros_executor *executor, int64_t time)
{
    return usp_origin_lost_since(executor->process->origin, time);
}

extern const unspool_table_info ros_callback_table, ros_timer_table, ros_executor_table,
    ros_call_table;
extern const usp_track ros_call_track;

/* The executor's own steps. One that `polls` only looks for work, and does not wait for it. */
void ros_wait_for_work(usp_pass *pass, ros_executor *executor, bool polls, int64_t time);
void ros_choose_work(usp_pass *pass, ros_executor *executor, int64_t time);
void ros_execute(usp_pass *pass, ros_executor *executor, int64_t time);
/* Gives the call, or NULL when out of memory. */
ros_open_call *ros_begin_call(usp_pass *pass, ros_executor *executor, ros_entity *served,
                              uint64_t address, const unspool_event *event);
void ros_end_call(ros_graph *graph, ros_executor *executor, uint64_t address,
                  const unspool_event *event);
/* The innermost one, unless a gap may have hidden its end. */
const ros_open_call *ros_current_call(const ros_executor *executor);

/* How long it has been in calls from `begin` to `end`, which is now. Gives false if that reaches
 * back further than it remembers. */
bool ros_busy_time(const ros_executor *executor, int64_t begin, int64_t end, uint64_t *busy);

/* Before the tables are filled: gives up the calls that outlast the trace, and warns of one that
 * seems to hang. */
void ros_close_calls(usp_pass *pass, ros_executor *executor);
void ros_add_callbacks(const ros_graph *graph, unspool_table *callbacks, unspool_table *timers);
void ros_add_executor(usp_pass *pass, const ros_executor *executor, unspool_table *table);
void ros_free_calls(const ros_graph *graph);

#endif
