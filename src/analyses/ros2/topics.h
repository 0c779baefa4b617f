/* Each topic's latest messages, and what went between each pair of its nodes. */
#ifndef USP_ANALYSES_ROS2_TOPICS_H
#define USP_ANALYSES_ROS2_TOPICS_H

#include "analyses/ros2/graph.h"
#include "analyses/ros2/paths.h"

typedef struct ros_message {
    uint64_t number; /* from 1, among all; 0 stands for no message */
    ros_entity *publisher;
    int64_t begin;    /* of its publishing */
    int64_t sent;     /* when it was handed on, or UNSPOOL_NO_TIME */
    int64_t recorded; /* the same by its host's own clock */
    uint64_t stamp;   /* the sender's, or 0 while unknown; within a process, its address */
    bool is_within;   /* it stays in its process */
    bool counts;
    ros_lineage lineage;
} ros_message;

/* The publishers, or the subscriptions, that the nodes of one name have on a topic. */
typedef struct ros_endpoint {
    struct ros_topic *topic;
    const char *node;
    const ros_entity *first;
    size_t index;
    uint64_t messages;             /* published; or handled, with no publish to match */
    int64_t first_time, last_time; /* of those published */
    uint64_t gaps;
    struct ros_endpoint *next;
} ros_endpoint;

typedef struct ros_topic {
    const char *name;
    ros_endpoint *publishers, *subscribers;
    ros_message *recent; /* a ring, in which message i of the topic is at i % capacity */
    size_t capacity, limit;
    uint64_t posted;
    uint64_t *stamps; /* those of `recent` again, close together for a quick search */
    bool has_unstamped;
    uint64_t gaps; /* the most that one of its endpoints has, once the table is filled */
} ros_topic;

/* What one endpoint got from another. */
typedef struct ros_route {
    usp_distribution latencies, publishing, transport, waiting;
    uint64_t takes;
    uint64_t counted_takes, counted_deliveries; /* of the messages whose publishing counts */
    uint64_t newest;                            /* the highest number of a message received */
    const ros_entity *newest_receiver;
    bool is_shared; /* several subscriptions got the same messages, so the counts hide drops */
} ros_route;

typedef struct ros_topics {
    usp_pass *pass;
    usp_map by_name, routes;
    USP_VECTOR(ros_topic *) all;
    size_t endpoint_count;
} ros_topics;

extern const unspool_table_info ros_topic_table;

void ros_topics_free(ros_topics *topics);

/* These give NULL when out of memory. The entity is a publisher or a subscription with a name. */
ros_endpoint *ros_join_topic(ros_topics *topics, ros_entity *entity);
USP_INLINE ros_endpoint *ros_endpoint_of(ros_topics *topics, ros_entity *entity)
{
    return USP_LIKELY(entity->endpoint) ? entity->endpoint : ros_join_topic(topics, entity);
}
ros_route *ros_route_of(ros_topics *topics, const ros_endpoint *from, const ros_endpoint *to);

USP_INLINE void ros_note_receiver(ros_route *route, const ros_entity *subscription,
                                  const ros_message *message)
{
    if (message->number > route->newest) {
        route->newest = message->number;
        route->newest_receiver = subscription;
    } else {
        route->is_shared |= subscription != route->newest_receiver;
    }
}

/* Keeps a message for its receivers to find, and forgets the oldest that no queue can still hold.
 * Gives its place among the topic's. */
uint64_t ros_post(ros_topics *topics, const ros_message *message);
/* Tells the stamp of a message that was posted, unless it has one or is forgotten. */
void ros_stamp(ros_topic *topic, uint64_t place, uint64_t stamp);

/* These give NULL if the trace does not tell. The result is valid until the next message. */
const ros_message *ros_find_stamped(const ros_entity *subscription, uint64_t stamp, int64_t now);
const ros_message *ros_find_within(const ros_entity *subscription, uint64_t address);

void ros_add_topics(ros_topics *topics, const ros_graph *graph, unspool_table *table);

#endif
