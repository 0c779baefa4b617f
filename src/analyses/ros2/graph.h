/* What the addresses of each ROS 2 process stand for, as its init events tell. */
#ifndef USP_ANALYSES_ROS2_GRAPH_H
#define USP_ANALYSES_ROS2_GRAPH_H

#include "engine/analysis.h"

typedef enum ros_kind {
    ROS_NODE,
    ROS_PUBLISHER,
    ROS_SUBSCRIPTION,
    ROS_TIMER,
    ROS_SERVICE,
    ROS_UNNAMED /* stands for a callback whose init events are missing */
} ros_kind;

/* One life of a handle. Until its init event has come, it has no name. */
typedef struct ros_entity {
    ros_kind kind;
    bool is_defined;
    bool shows_messages; /* a subscription whose takes or callbacks have events */
    const char *name;    /* of the node, the topic or the service; or the timer's period */
    const char *symbol;
    int64_t period, queue_depth;
    struct ros_entity *node; /* or NULL */
    const struct ros_process *process;
    int64_t since;

    /* The other files keep these. */
    struct ros_calls *calls;
    struct ros_endpoint *endpoint;
    uint64_t last_within; /* the number of the last message that it got by its address */
} ros_entity;

typedef struct ros_process {
    const usp_process *process; /* NULL stands for all those whose ID is not recorded */
    const usp_origin *origin;
    const usp_host *host; /* in a container, that of its PID namespace */
    int64_t woken_at;     /* when one of its executors last ended a wait, or UNSPOOL_NO_TIME */
    usp_map addresses;
    ros_entity *latest; /* that an init event has named */
    usp_map buffers;    /* for messages.c, as is the next */
    struct ros_arrivals *arrivals;
} ros_process;

typedef struct ros_graph {
    usp_pass *pass;
    usp_slot slot;
    USP_VECTOR(ros_process *) processes;
    ros_process *unknown_process;
    USP_VECTOR(ros_entity *) entities;
    uint64_t unnamed_events; /* that name a handle or a callback with no init event */
} ros_graph;

/* Its state is a ros_graph. */
extern const usp_part ros_graph_part;

/* All these give NULL when out of memory. */
ros_process *ros_process_of(ros_graph *graph, const usp_thread *thread);
/* What a callback serves. Never NULL otherwise. */
ros_entity *ros_callback_at(ros_graph *graph, ros_process *process, uint64_t address);
/* These also give NULL if no init event has named the handle. */
ros_entity *ros_publisher_at(const ros_process *process, uint64_t handle);
ros_entity *ros_taker_at(const ros_process *process, uint64_t middleware_handle);

/* Or NULL. */
USP_INLINE const char *ros_node_name(const ros_entity *entity)
{
    return entity->node ? entity->node->name : NULL;
}

/* How many gaps the entity's trace has had in the time range, since it was made. */
uint64_t ros_gaps_of(const ros_graph *graph, const ros_entity *entity);

#endif
