#include "analyses/ros2/topics.h"

#include <math.h>
#include <stdlib.h>

#include "model/clock.h"

/* A topic keeps this many messages, and twice its deepest queue. */
#define MESSAGES_UNDER_WAY 256
#define DEEPEST_QUEUE 4096 /* also stands for one that keeps all */
/* How long after its publishing a message may get its stamp. */
#define LONGEST_STAMPING USP_NS_PER_SECOND

static const unspool_column columns[] = {
    USP_TEXT_COLUMN("topic", USP_NAME(1)),
    USP_TEXT_COLUMN("publisher", USP_NAME(2)),
    USP_TEXT_COLUMN("subscriber", USP_NAME(3)),
    USP_COUNT_COLUMN("published", 0),
    USP_COUNT_COLUMN("received", 0),
    USP_NS_COLUMN("mean_ns", USP_MEAN),
    USP_NS_COLUMN("max_ns", USP_LARGEST),
    USP_COUNT_COLUMN("dropped", UNSPOOL_SHOW_IF_VARIED),
    USP_NS_COLUMN("min_ns", UNSPOOL_SHOW_ON_REQUEST | USP_LEAST),
    USP_NS_COLUMN("p50_ns", UNSPOOL_SHOW_ON_REQUEST | USP_PERCENTILE(50)),
    USP_NS_COLUMN("p90_ns", UNSPOOL_SHOW_ON_REQUEST | USP_PERCENTILE(90)),
    USP_NS_COLUMN("p99_ns", USP_PERCENTILE(99)),
    USP_NS_COLUMN("publishing_ns", UNSPOOL_SHOW_ON_REQUEST | USP_MEAN),
    USP_NS_COLUMN("transport_ns", UNSPOOL_SHOW_ON_REQUEST | USP_MEAN),
    USP_NS_COLUMN("waiting_ns", USP_MEAN),
    {"hz", UNSPOOL_CELL_FLOAT, UNSPOOL_UNIT_NONE, UNSPOOL_SHOW_ON_REQUEST},
    USP_COUNT_COLUMN("unmatched", UNSPOOL_SHOW_IF_VARIED | USP_NO_MEASURE),
    USP_COUNT_COLUMN("gaps", UNSPOOL_SHOW_IF_VARIED | USP_NO_MEASURE),
};

const unspool_table_info ros_topic_table = USP_TABLE(
    "topics", "From each publish to the callback that handles it", columns, .order = "-mean_ns");

void ros_topics_free(ros_topics *topics)
{
    for (size_t i = 0; i < topics->all.count; i++) {
        free(topics->all.items[i]->recent);
        free(topics->all.items[i]->stamps);
    }
    for (size_t i = 0; i < topics->routes.capacity; i++) {
        ros_route *route = topics->routes.entries[i].value;
        if (!route)
            continue;
        usp_distribution_free(&route->latencies);
        usp_distribution_free(&route->publishing);
        usp_distribution_free(&route->transport);
        usp_distribution_free(&route->waiting);
    }
    free(topics->all.items);
    usp_map_free(&topics->by_name);
    usp_map_free(&topics->routes);
}

/* ---- Endpoints ---- */

static ros_topic *topic_named(ros_topics *topics, const char *name)
{
    ros_topic *topic = usp_entry(topics->pass, &topics->by_name, (uintptr_t)name, sizeof *topic);
    if (!topic || topic->name)
        return topic;
    topic->name = name;
    if (USP_PUSH(&topics->all, topic))
        return topic;
    topic->name = NULL;
    topics->pass->out_of_memory = true;
    return NULL;
}

ros_endpoint *ros_join_topic(ros_topics *topics, ros_entity *entity)
{
    ros_topic *topic = entity->name ? topic_named(topics, entity->name) : NULL;
    if (!topic)
        return NULL;
    int64_t depth =
        entity->queue_depth > 0 ? USP_MIN(entity->queue_depth, DEEPEST_QUEUE) : DEEPEST_QUEUE;
    topic->limit = USP_MAX(topic->limit, MESSAGES_UNDER_WAY + 2 * (size_t)depth);
    const char *node = ros_node_name(entity);
    ros_endpoint **link = entity->kind == ROS_PUBLISHER ? &topic->publishers : &topic->subscribers;
    while (*link && (*link)->node != node)
        link = &(*link)->next;
    if (!*link && (*link = usp_pass_alloc(topics->pass, sizeof **link)))
        **link = (ros_endpoint){topic, node, entity, topics->endpoint_count++};
    return entity->endpoint = *link;
}

static uint64_t route_key(const ros_endpoint *from, const ros_endpoint *to)
{
    return (uint64_t)from->index << 32 | to->index;
}

ros_route *ros_route_of(ros_topics *topics, const ros_endpoint *from, const ros_endpoint *to)
{
    return usp_entry(topics->pass, &topics->routes, route_key(from, to), sizeof(ros_route));
}

/* ---- Messages ---- */

USP_INLINE ros_message *message_at(const ros_topic *topic, uint64_t place)
{
    return &topic->recent[place & (topic->capacity - 1)];
}

/* The place of the oldest message. The ring has holes after it has grown. */
USP_INLINE uint64_t oldest_place(const ros_topic *topic)
{
    return topic->posted - USP_MIN(topic->posted, topic->capacity);
}

USP_INLINE uint64_t *stamp_at(const ros_topic *topic, uint64_t place)
{
    return &topic->stamps[place & (topic->capacity - 1)];
}

static bool grow(ros_topic *topic)
{
    ros_topic old = *topic;
    topic->capacity = old.capacity ? 2 * old.capacity : 4;
    topic->recent = calloc(topic->capacity, sizeof *topic->recent);
    topic->stamps = calloc(topic->capacity, sizeof *topic->stamps);
    bool grown = topic->recent && topic->stamps;
    for (uint64_t place = oldest_place(&old); grown && place < old.posted; place++) {
        *message_at(topic, place) = *message_at(&old, place);
        *stamp_at(topic, place) = *stamp_at(&old, place);
    }
    free(grown ? old.recent : topic->recent);
    free(grown ? old.stamps : topic->stamps);
    if (!grown)
        *topic = old;
    return grown;
}

uint64_t ros_post(ros_topics *topics, const ros_message *message)
{
    ros_topic *topic = message->publisher->endpoint->topic;
    if (topic->capacity < topic->limit && topic->posted >= topic->capacity && !grow(topic)) {
        topics->pass->out_of_memory = true;
        return UINT64_MAX;
    }
    uint64_t place = topic->posted++;
    *message_at(topic, place) = *message;
    *stamp_at(topic, place) = message->is_within ? 0 : message->stamp;
    topic->has_unstamped |= !message->stamp;
    /* Many topics take turns, which the processor does not foresee. */
    __builtin_prefetch(message_at(topic, place + 1), 1);
    __builtin_prefetch(&message_at(topic, place + 1)->lineage.named_begins[ROS_MAX_NAMED_PATHS - 1],
                       1);
    return place;
}

void ros_stamp(ros_topic *topic, uint64_t place, uint64_t stamp)
{
    if (!stamp || place >= topic->posted || place < oldest_place(topic))
        return;
    ros_message *message = message_at(topic, place);
    if (!message->number || message->stamp)
        return;
    *stamp_at(topic, place) = message->stamp = stamp;
}

static bool is_after_loss(const ros_message *message)
{
    return usp_origin_lost_since(message->publisher->process->origin, message->begin);
}

/* A receiver whose clock is behind may seem to take a message before it was sent. The stamp then
 * lies ahead of what the sender's clock shows now, and its message is yet to come. */
static bool is_ahead(const ros_message *message, const ros_entity *subscription, uint64_t stamp,
                     int64_t now)
{
    return message->publisher->process->origin->host != subscription->process->origin->host &&
           usp_elapsed(message->recorded, (int64_t)stamp) > usp_elapsed(message->begin, now);
}

/* The sender reads its clock just after it hands the message on. If the last such message has
 * another stamp, or a later one may be lost, the stamp's own message is not in the trace. */
static const ros_message *find_by_time(const ros_entity *subscription, uint64_t stamp, int64_t now)
{
    ros_topic *topic = subscription->endpoint->topic;
    for (uint64_t place = topic->posted; place-- > oldest_place(topic);) {
        const ros_message *message = message_at(topic, place);
        if (message->is_within || message->recorded > (int64_t)stamp)
            continue;
        if (!message->number || message->stamp || is_after_loss(message) ||
            usp_elapsed(message->recorded, (int64_t)stamp) > LONGEST_STAMPING ||
            is_ahead(message, subscription, stamp, now))
            break;
        ros_stamp(topic, place, stamp);
        return message;
    }
    return NULL;
}

const ros_message *ros_find_stamped(const ros_entity *subscription, uint64_t stamp, int64_t now)
{
    const ros_topic *topic = subscription->endpoint->topic;
    for (uint64_t place = topic->posted, oldest = oldest_place(topic); stamp && place-- > oldest;)
        if (*stamp_at(topic, place) == stamp)
            return message_at(topic, place);
    return stamp && topic->has_unstamped ? find_by_time(subscription, stamp, now) : NULL;
}

/* A subscription gets its messages in order, so an older one at the address is not the one. */
const ros_message *ros_find_within(const ros_entity *subscription, uint64_t address)
{
    const ros_topic *topic = subscription->endpoint->topic;
    for (uint64_t place = topic->posted; place-- > oldest_place(topic);) {
        const ros_message *message = message_at(topic, place);
        if (message->is_within && message->stamp == address &&
            message->publisher->process == subscription->process)
            return message->number > subscription->last_within && !is_after_loss(message) ? message
                                                                                          : NULL;
    }
    return NULL;
}

/* ---- The table ---- */

static unspool_cell rate_cell(const ros_endpoint *from)
{
    uint64_t time = usp_elapsed(from->first_time, from->last_time);
    if (!time)
        return usp_null_cell();
    double hundredths = 100.0 * USP_NS_PER_SECOND * (double)(from->messages - 1) / (double)time;
    return (unspool_cell){UNSPOOL_CELL_FLOAT, {.f = round(hundredths) / 100}};
}

static void add_route(const ros_topics *topics, unspool_table *table, const ros_endpoint *from,
                      const ros_endpoint *to)
{
    const usp_pass *pass = topics->pass;
    ros_route none = {0}, *route = to ? usp_map_get(&topics->routes, route_key(from, to)) : NULL;
    route = route ? route : &none;
    /* A node may take its messages with no callback, as one in Python seems to. */
    bool has_calls = route->latencies.count;
    uint64_t received = has_calls ? route->latencies.count : route->takes;
    if (!received && (!from->messages || pass->chosen))
        return;
    uint64_t counted = has_calls ? route->counted_deliveries : route->counted_takes;
    bool shares_trace = to && to->first->process->origin == from->first->process->origin;
    uint64_t gaps = !to            ? from->gaps
                    : shares_trace ? USP_MAX(from->gaps, to->gaps)
                                   : from->gaps + to->gaps;
    bool is_shown = to && to->first->shows_messages;
    bool knows_all =
        is_shown && !to->messages && !gaps && !route->is_shared && !pass->filtered && !pass->chosen;
    unspool_cell latencies = usp_values_cell(&route->latencies);
    USP_ADD_ROW(table, usp_text_cell(from->topic->name), usp_text_cell(from->node),
                usp_text_cell(to ? to->node : NULL), usp_amount_cell(from->messages),
                usp_amount_cell_if(is_shown || received, received), latencies, latencies,
                usp_amount_cell_if(knows_all, from->messages - USP_MIN(from->messages, counted)),
                latencies, latencies, latencies, latencies, usp_values_cell(&route->publishing),
                usp_values_cell(&route->transport), usp_values_cell(&route->waiting),
                rate_cell(from), usp_amount_cell_if(to, to ? to->messages : 0),
                usp_amount_cell(gaps));
}

/* For a subscriber whose messages all come from senders that the trace does not show. */
static void add_orphan(unspool_table *table, const ros_endpoint *to)
{
    unspool_cell row[USP_COUNT(columns)] = {usp_text_cell(to->topic->name), usp_null_cell(),
                                            usp_text_cell(to->node)};
    row[usp_column_index(table->info, "unmatched")] = usp_amount_cell(to->messages);
    row[usp_column_index(table->info, "gaps")] = usp_amount_cell(to->gaps);
    usp_table_add(table, row, USP_COUNT(row));
}

static void add_topic(const ros_topics *topics, unspool_table *table, const ros_topic *topic)
{
    uint64_t published = 0;
    for (const ros_endpoint *from = topic->publishers; from; from = from->next) {
        published += from->messages;
        if (!topic->subscribers)
            add_route(topics, table, from, NULL);
        for (const ros_endpoint *to = topic->subscribers; to; to = to->next)
            add_route(topics, table, from, to);
    }
    for (const ros_endpoint *to = topic->subscribers; to && !published; to = to->next)
        if (to->messages)
            add_orphan(table, to);
}

void ros_add_topics(ros_topics *topics, const ros_graph *graph, unspool_table *table)
{
    for (size_t i = 0; i < graph->entities.count; i++) {
        ros_entity *entity = graph->entities.items[i];
        bool joins = entity->kind == ROS_SUBSCRIPTION || entity->endpoint;
        ros_endpoint *endpoint = joins ? ros_endpoint_of(topics, entity) : NULL;
        if (!endpoint)
            continue;
        endpoint->gaps = USP_MAX(endpoint->gaps, ros_gaps_of(graph, entity));
        endpoint->topic->gaps = USP_MAX(endpoint->topic->gaps, endpoint->gaps);
    }
    for (size_t i = 0; i < topics->all.count; i++)
        if (!usp_is_overview(topics->pass) || !ros_is_housekeeping(topics->all.items[i]->name))
            add_topic(topics, table, topics->all.items[i]);
}
