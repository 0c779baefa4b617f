#include "analyses/ros2/receiving.h"

#define REMEMBERED_ARRIVALS 64

static const unspool_column delivery_columns[] = {
    USP_INTERVAL_COLUMNS,
    USP_TEXT_COLUMN("topic", 0),
    USP_TEXT_COLUMN("publisher", 0),
    USP_TEXT_COLUMN("subscriber", 0),
    USP_NS_COLUMN("publishing_ns", 0),
    USP_NS_COLUMN("transport_ns", 0),
    USP_NS_COLUMN("waiting_ns", 0),
    USP_TEXT_COLUMN("path", 0),
    USP_NS_COLUMN("path_ns", 0),
    USP_ID_COLUMN("tid", 0),
    USP_HOST_COLUMN,
};

static const unspool_column delivery_values[] = {
    USP_TEXT_COLUMN("publisher", 0),
    USP_TEXT_COLUMN("subscriber", 0),
    USP_NS_COLUMN("publishing_ns", 0),
    USP_NS_COLUMN("transport_ns", 0),
    USP_NS_COLUMN("waiting_ns", 0),
    USP_TEXT_COLUMN("path", UNSPOOL_SHOW_ON_REQUEST),
    USP_NS_COLUMN("path_ns", UNSPOOL_SHOW_ON_REQUEST),
};

const unspool_table_info ros_delivery_table =
    USP_INTERVAL_TABLE("Each delivery of a message", delivery_columns);
const usp_track ros_delivery_track = {"messages",
                                      "messages",
                                      USP_BY_PLACE,
                                      USP_ARROWS,
                                      USP_VALUES(delivery_values),
                                      .counts_whole = true,
                                      .table = &ros_delivery_table,
                                      .label_column = "topic",
                                      .noun = "message",
                                      .group = "nodes"};

/* The latest messages that the middleware has announced to a process. */
typedef struct ros_arrivals {
    struct {
        uint64_t stamp;
        int64_t time;
    } ring[REMEMBERED_ARRIVALS];
    size_t count;
} ros_arrivals;

static void hold(ros_thread *thread, const ros_message *message, const ros_entity *taker,
                 int64_t time)
{
    if (message)
        thread->incoming = *message;
    else
        thread->incoming.number = 0;
    thread->taker = taker;
    thread->taken_at = time;
}

void ros_dequeue(ros_thread *thread, const ros_step_fields *fields, const unspool_event *event)
{
    uint64_t index = ros_read_field(event, fields->index);
    const ros_buffer *buffer =
        usp_map_get(&thread->executor.process->buffers, ros_read_field(event, fields->buffer));
    ros_message *slot = buffer && index < buffer->slots.count ? &buffer->slots.items[index] : NULL;
    hold(thread,
         slot && slot->number && !ros_lost_since(&thread->executor, slot->sent) ? slot : NULL, NULL,
         event->time);
    if (slot)
        slot->number = 0;
}

void ros_take(ros_messages *self, ros_thread *thread, ros_entity *taker,
              const ros_step_fields *fields, const unspool_event *event)
{
    bool has_message = taker && taker->kind == ROS_SUBSCRIPTION &&
                       (!fields->taken || usp_read_integer(event, fields->taken));
    ros_endpoint *to = has_message ? ros_endpoint_of(&self->topics, taker) : NULL;
    const ros_message *message = NULL;
    if (to && fields->step == USP_ROS_DISPATCH_WITHIN) {
        message = ros_find_within(taker, ros_read_field(event, fields->message));
        taker->last_within = message ? message->number : taker->last_within;
    } else if (to) {
        message = ros_find_stamped(taker, ros_read_field(event, fields->stamp), event->time);
    }
    hold(thread, message, taker, event->time);
    /* Takes stand in for the deliveries of a subscription that has no callback. */
    if (!message || taker->calls || !usp_counts(self->pass, event) ||
        !usp_selects_thread(self->pass, thread->executor.thread))
        return;
    ros_route *route = ros_route_of(&self->topics, message->publisher->endpoint, to);
    if (route) {
        ros_note_receiver(route, taker, message);
        route->takes++;
        route->counted_takes += message->counts;
    }
}

void ros_arrive(ros_messages *self, ros_process *process, uint64_t stamp, int64_t time)
{
    if (!process->arrivals &&
        !(process->arrivals = usp_pass_alloc(self->pass, sizeof *process->arrivals)))
        return;
    size_t at = process->arrivals->count++ % REMEMBERED_ARRIVALS;
    process->arrivals->ring[at].stamp = stamp;
    process->arrivals->ring[at].time = time;
}

/* How long the message was at its subscriber before the callback began, if that can be told. Stock
 * ROS 2 does not record its arrival, so there this is the time in which the thread ran other
 * callbacks, and that from the take on. */
static bool find_waiting(const ros_thread *thread, int64_t end, uint64_t *waiting)
{
    const ros_message *message = &thread->incoming;
    const ros_arrivals *arrivals = thread->executor.process->arrivals;
    *waiting = usp_elapsed(message->sent, end);
    if (message->is_within)
        return true;
    for (size_t back = 1; arrivals && back <= USP_MIN(arrivals->count, REMEMBERED_ARRIVALS);
         back++) {
        size_t at = (arrivals->count - back) % REMEMBERED_ARRIVALS;
        if (arrivals->ring[at].stamp == message->stamp) {
            *waiting = usp_elapsed(USP_MAX(arrivals->ring[at].time, message->sent), end);
            return true;
        }
    }
    int64_t taken_at = USP_MAX(thread->taken_at, message->sent);
    bool known = ros_busy_time(&thread->executor, message->sent, taken_at, waiting);
    *waiting += usp_elapsed(taken_at, end);
    return known;
}

static void deliver(ros_messages *self, ros_thread *thread, const ros_entity *served, int64_t time)
{
    const ros_endpoint *to = served->endpoint;
    usp_pass *pass = self->pass;
    const ros_message *message = &thread->incoming;
    const ros_endpoint *from = message->publisher->endpoint;
    ros_route *route = ros_route_of(&self->topics, from, to);
    if (!route)
        return;
    uint64_t latency = usp_elapsed(message->begin, time), waiting = 0;
    bool is_split = message->sent != UNSPOOL_NO_TIME && message->sent <= time &&
                    find_waiting(thread, time, &waiting);
    uint64_t publishing = usp_elapsed(message->begin, message->sent);
    uint64_t transport = latency - USP_MIN(latency, publishing + waiting);
    self->crosses_hosts |=
        message->publisher->process->origin->host != thread->executor.process->origin->host;
    ros_note_receiver(route, served, message);
    route->counted_deliveries += message->counts;
    if (pass->wants_tables)
        pass->out_of_memory |=
            !usp_distribution_add(&route->latencies, latency) ||
            (is_split && !(usp_distribution_add(&route->publishing, publishing) &&
                           usp_distribution_add(&route->transport, transport) &&
                           usp_distribution_add(&route->waiting, waiting)));
    int64_t path_begin = time;
    const char *path = ros_count_path(&self->paths, &message->lineage, time, &path_begin);
    if (!pass->wants_intervals)
        return;
    unspool_cell values[] = {usp_text_cell(from->node),
                             usp_text_cell(to->node),
                             usp_amount_cell_if(is_split, publishing),
                             usp_amount_cell_if(is_split, transport),
                             usp_amount_cell_if(is_split, waiting),
                             usp_text_cell(path),
                             usp_amount_cell_if(path, usp_elapsed(path_begin, time))};
    usp_emit(pass, &(usp_interval){&ros_delivery_track, message->begin, time,
                                   .label = to->topic->name, .thread = thread->executor.thread,
                                   .place = from->node ? from->node : "unknown node",
                                   .host = message->publisher->process->host, .values = values,
                                   .to_place = to->node ? to->node : "unknown node",
                                   .to_host = served->process->host});
}

/* Gives whether the call that begins handles the message that the thread holds. */
static bool match(ros_messages *self, ros_thread *thread, ros_entity *served,
                  const unspool_event *event)
{
    ros_endpoint *to =
        served->kind == ROS_SUBSCRIPTION ? ros_endpoint_of(&self->topics, served) : NULL;
    if (!to)
        return false;
    const ros_message *message = &thread->incoming;
    bool matches = message->number && (!thread->taker || thread->taker == served) &&
                   message->publisher->endpoint->topic == to->topic &&
                   !ros_lost_since(&thread->executor, thread->taken_at);
    if (!usp_counts(self->pass, event) || !usp_selects_thread(self->pass, thread->executor.thread))
        return matches;
    if (matches) {
        deliver(self, thread, served, event->time);
    } else {
        to->messages++;
        self->unmatched += !ros_is_housekeeping(to->topic->name);
    }
    return matches;
}

void ros_call(ros_messages *self, ros_thread *thread, uint64_t address, const unspool_event *event)
{
    ros_entity *served = ros_callback_at(self->graph, thread->executor.process, address);
    bool has_cause = served && match(self, thread, served, event);
    ros_open_call *open =
        served ? ros_begin_call(self->pass, &thread->executor, served, address, event) : NULL;
    if (open && has_cause) {
        open->has_cause = true;
        open->cause = thread->incoming.lineage;
    }
    thread->incoming.number = 0;
}
