/* Follows each message from its publishing to the callbacks that handle it. */
#ifndef USP_ANALYSES_ROS2_MESSAGES_H
#define USP_ANALYSES_ROS2_MESSAGES_H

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

/* Its state is a ros_messages. */
extern const usp_part ros_messages_part;

extern const unspool_table_info ros_delivery_table;
extern const usp_track ros_delivery_track;

#endif
