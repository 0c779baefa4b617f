/* What the sending and the receiving of messages share. */
#ifndef USP_ANALYSES_ROS2_TRANSIT_H
#define USP_ANALYSES_ROS2_TRANSIT_H

#include "analyses/ros2/executors.h"

typedef struct ros_messages {
    usp_pass *pass;
    ros_graph *graph;
    ros_topics topics;
    ros_paths paths;
    usp_slot slot;
    USP_VECTOR(ros_executor *) executors;
    USP_VECTOR(struct ros_buffer *) buffers;
    uint64_t message_count;
    uint64_t unmatched; /* calls of subscriptions whose message is not known */
    bool crosses_hosts; /* some delivery does */
    uint64_t ownerless; /* events whose thread is not known */
} ros_messages;

/* The messages that wait for one subscription within their process, by index. */
typedef struct ros_buffer {
    USP_VECTOR(ros_message) slots;
} ros_buffer;

typedef enum ros_sending_stage {
    ROS_NOT_SENDING,
    ROS_PUBLISHED_WITHIN, /* it may yet go to other processes too */
    ROS_PUBLISHED,
    ROS_POSTED
} ros_sending_stage;

typedef struct ros_thread {
    ros_executor executor;

    int64_t prepared_at; /* of a publish that has not named its publisher yet, or UNSPOOL_NO_TIME */
    uint64_t prepared_address;
    ros_sending_stage stage;
    ros_message outgoing;
    uint64_t address, place; /* of that; the second among its topic's, once it is posted */

    ros_message incoming;    /* for the next callback */
    const ros_entity *taker; /* which must serve this, unless it is NULL */
    int64_t taken_at;
} ros_thread;

typedef struct ros_step_fields {
    usp_ros_step step;
    usp_thread_fields thread;
    const unspool_field *handle, *taker, *buffer, *index, *callback, *message, *copy, *stamp,
        *taken, *longest_wait;
    bool sends_later;     /* the source has an event for the handing on */
    bool is_found_within; /* its receivers name a message by its address */
} ros_step_fields;

USP_INLINE uint64_t ros_read_field(const unspool_event *event, const unspool_field *field)
{
    return (uint64_t)usp_optional_integer(event, field);
}

#endif
