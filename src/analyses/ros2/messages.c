#include "analyses/ros2/messages.h"

#include <stdlib.h>

#define MAX_BUFFER_INDEX 65535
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

/* The messages that wait for one subscription within their process, by index. */
typedef struct ros_buffer {
    USP_VECTOR(ros_message) slots;
} ros_buffer;

/* The latest messages that the middleware has announced to a process. */
typedef struct ros_arrivals {
    struct {
        uint64_t stamp;
        int64_t time;
    } ring[REMEMBERED_ARRIVALS];
    size_t count;
} ros_arrivals;

typedef enum sending_stage {
    NOT_SENDING,
    PUBLISHED_WITHIN, /* it may yet go to other processes too */
    PUBLISHED,
    POSTED
} sending_stage;

typedef struct ros_thread {
    ros_executor executor;

    int64_t prepared_at; /* of a publish that has not named its publisher yet, or UNSPOOL_NO_TIME */
    uint64_t prepared_address;
    sending_stage stage;
    ros_message outgoing;
    uint64_t address, place; /* of that; the second among its topic's, once it is posted */

    ros_message incoming;    /* for the next callback */
    const ros_entity *taker; /* which must serve this, unless it is NULL */
    int64_t taken_at;
} ros_thread;

typedef struct step_fields {
    usp_ros_step step;
    usp_thread_fields thread;
    const unspool_field *handle, *taker, *buffer, *index, *callback, *message, *copy, *stamp,
        *taken, *longest_wait;
    bool sends_later;     /* the source has an event for the handing on */
    bool is_found_within; /* its receivers name a message by its address */
} step_fields;

USP_INLINE uint64_t read_field(const unspool_event *event, const unspool_field *field)
{
    return (uint64_t)usp_optional_integer(event, field);
}

/* ---- Sending ---- */

static bool begin_message(ros_messages *self, ros_thread *thread, ros_entity *publisher,
                          int64_t begin, const unspool_event *event)
{
    ros_endpoint *from = publisher ? ros_endpoint_of(&self->topics, publisher) : NULL;
    thread->stage = NOT_SENDING;
    if (!from)
        return false;
    ros_message *message = &thread->outgoing;
    message->number = ++self->message_count;
    message->publisher = publisher;
    message->begin = begin;
    message->counts = usp_counts(self->pass, event);
    if (message->counts) {
        from->first_time = from->messages++ ? from->first_time : begin;
        from->last_time = begin;
    }
    const ros_open_call *call = ros_current_call(&thread->executor);
    ros_extend_lineage(&self->paths, call && call->has_cause ? &call->cause : NULL,
                       from->topic->name, begin, &message->lineage);
    return true;
}

static void post(ros_messages *self, ros_thread *thread, const unspool_event *event, uint64_t stamp,
                 bool is_sent)
{
    ros_message *message = &thread->outgoing;
    message->is_within = false;
    message->sent = is_sent ? event->time : UNSPOOL_NO_TIME;
    message->recorded = stamp ? event->time : usp_recorded_time(event);
    message->stamp = stamp;
    thread->place = ros_post(&self->topics, message);
    thread->stage = POSTED;
}

static void post_within(ros_messages *self, ros_thread *thread, uint64_t address)
{
    thread->outgoing.stamp = address;
    if (address)
        ros_post(&self->topics, &thread->outgoing);
}

static void publish_within(ros_messages *self, ros_thread *thread, const step_fields *fields,
                           const unspool_event *event)
{
    ros_entity *publisher =
        ros_publisher_at(thread->executor.process, read_field(event, fields->handle));
    thread->prepared_at = UNSPOOL_NO_TIME;
    self->graph->unnamed_events += !publisher;
    if (!begin_message(self, thread, publisher, event->time, event))
        return;
    thread->stage = PUBLISHED_WITHIN;
    thread->outgoing.is_within = true;
    thread->outgoing.sent = event->time;
    if (fields->is_found_within)
        post_within(self, thread, read_field(event, fields->message));
}

static bool lost_since(const ros_thread *thread, int64_t time)
{
    return usp_origin_lost_since(thread->executor.process->origin, time);
}

static sending_stage stage_of(const ros_thread *thread)
{
    return thread->stage == NOT_SENDING || lost_since(thread, thread->outgoing.begin)
               ? NOT_SENDING
               : thread->stage;
}

static void publish(ros_messages *self, ros_thread *thread, const step_fields *fields,
                    const unspool_event *event)
{
    ros_entity *publisher =
        ros_publisher_at(thread->executor.process, read_field(event, fields->handle));
    thread->address = read_field(event, fields->message);
    bool was_prepared = thread->prepared_at != UNSPOOL_NO_TIME &&
                        thread->prepared_address == thread->address &&
                        !lost_since(thread, thread->prepared_at);
    int64_t begin = was_prepared ? thread->prepared_at : event->time;
    thread->prepared_at = UNSPOOL_NO_TIME;
    /* Galactic logs through a copy of a handle, which no init event names. */
    self->graph->unnamed_events +=
        !publisher && (was_prepared || !thread->executor.process->latest);
    bool is_same = stage_of(thread) == PUBLISHED_WITHIN && thread->outgoing.publisher == publisher;
    if (!is_same && !begin_message(self, thread, publisher, begin, event))
        return;
    thread->stage = PUBLISHED;
    if (!fields->sends_later)
        post(self, thread, event, 0, false);
}

/* The middleware sends messages of its own too, which have other addresses. */
static void send(ros_messages *self, ros_thread *thread, const step_fields *fields,
                 const unspool_event *event)
{
    sending_stage stage = stage_of(thread);
    if (fields->message && usp_read_integer(event, fields->message) != thread->address) {
        if (fields->step == USP_ROS_SEND)
            thread->stage = NOT_SENDING;
    } else if (stage == PUBLISHED) {
        post(self, thread, event, read_field(event, fields->stamp), true);
    } else if (stage == POSTED) {
        ros_stamp(thread->outgoing.publisher->endpoint->topic, thread->place,
                  read_field(event, fields->stamp));
    }
}

/* Writing to a slot destroys the message that was there. */
static void enqueue(ros_messages *self, ros_thread *thread, const step_fields *fields,
                    const unspool_event *event)
{
    usp_pass *pass = self->pass;
    uint64_t index = read_field(event, fields->index);
    ros_buffer *buffer = usp_entry(pass, &thread->executor.process->buffers,
                                   read_field(event, fields->buffer), sizeof *buffer);
    if (!buffer || index > MAX_BUFFER_INDEX)
        return;
    if (index >= buffer->slots.count &&
        ((!buffer->slots.count && !USP_PUSH(&self->buffers, buffer)) ||
         !USP_RESIZE(&buffer->slots, index + 1))) {
        pass->out_of_memory = true;
        return;
    }
    ros_message *slot = &buffer->slots.items[index];
    *slot = thread->outgoing;
    slot->sent = event->time;
    if (stage_of(thread) != PUBLISHED_WITHIN)
        slot->number = 0;
}

/* ---- Receiving ---- */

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

static void dequeue(ros_thread *thread, const step_fields *fields, const unspool_event *event)
{
    uint64_t index = read_field(event, fields->index);
    const ros_buffer *buffer =
        usp_map_get(&thread->executor.process->buffers, read_field(event, fields->buffer));
    ros_message *slot = buffer && index < buffer->slots.count ? &buffer->slots.items[index] : NULL;
    hold(thread, slot && slot->number && !lost_since(thread, slot->sent) ? slot : NULL, NULL,
         event->time);
    if (slot)
        slot->number = 0;
}

static void take(ros_messages *self, ros_thread *thread, ros_entity *taker,
                 const step_fields *fields, const unspool_event *event)
{
    bool has_message = taker && taker->kind == ROS_SUBSCRIPTION &&
                       (!fields->taken || usp_read_integer(event, fields->taken));
    ros_endpoint *to = has_message ? ros_endpoint_of(&self->topics, taker) : NULL;
    const ros_message *message = NULL;
    if (to && fields->step == USP_ROS_DISPATCH_WITHIN) {
        message = ros_find_within(taker, read_field(event, fields->message));
        taker->last_within = message ? message->number : taker->last_within;
    } else if (to) {
        message = ros_find_stamped(taker, read_field(event, fields->stamp), event->time);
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

static void arrive(ros_messages *self, ros_process *process, uint64_t stamp, int64_t time)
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
                   !lost_since(thread, thread->taken_at);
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

static void call(ros_messages *self, ros_thread *thread, uint64_t address,
                 const unspool_event *event)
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

/* ---- Events ---- */

static USP_NOINLINE ros_thread *add_thread(ros_messages *self, usp_thread *owner)
{
    ros_process *process = ros_process_of(self->graph, owner);
    ros_thread *thread = process ? usp_pass_alloc(self->pass, sizeof *thread) : NULL;
    if (!thread || !USP_PUSH(&self->executors, &thread->executor)) {
        self->pass->out_of_memory = true;
        return NULL;
    }
    thread->executor.thread = owner;
    thread->executor.process = process;
    thread->executor.since = thread->prepared_at = UNSPOOL_NO_TIME;
    return owner->slots[self->slot.index] = thread;
}

static void on_step(void *state, void *binding, const unspool_event *event)
{
    ros_messages *self = state;
    const step_fields *fields = binding;
    usp_thread *owner = usp_event_thread(self->pass, &fields->thread, event);
    self->ownerless += !owner;
    ros_thread *thread = owner ? owner->slots[self->slot.index] : NULL;
    if (USP_UNLIKELY(!thread) && !(owner && (thread = add_thread(self, owner))))
        return;
    ros_process *process = thread->executor.process;
    switch (fields->step) {
    case USP_ROS_CALL:
        thread->stage = NOT_SENDING;
        thread->prepared_at = UNSPOOL_NO_TIME;
        call(self, thread, read_field(event, fields->callback), event);
        break;
    case USP_ROS_RETURN:
        thread->stage = NOT_SENDING;
        thread->prepared_at = UNSPOOL_NO_TIME;
        ros_end_call(self->graph, &thread->executor, read_field(event, fields->callback), event);
        break;
    case USP_ROS_WAIT:
        ros_wait_for_work(self->pass, &thread->executor,
                          fields->longest_wait && !usp_read_integer(event, fields->longest_wait),
                          event->time);
        break;
    case USP_ROS_CHOOSE:
        ros_choose_work(self->pass, &thread->executor, event->time);
        break;
    case USP_ROS_EXECUTE:
        ros_execute(self->pass, &thread->executor, event->time);
        break;
    case USP_ROS_PREPARE:
        thread->prepared_at = event->time;
        thread->prepared_address = read_field(event, fields->message);
        break;
    case USP_ROS_PUBLISH:
        publish(self, thread, fields, event);
        break;
    case USP_ROS_SEND:
    case USP_ROS_STAMP:
        send(self, thread, fields, event);
        break;
    case USP_ROS_COPY:
        if (read_field(event, fields->message) == thread->address)
            thread->address = read_field(event, fields->copy);
        break;
    case USP_ROS_ARRIVE:
        arrive(self, process, read_field(event, fields->stamp), event->time);
        break;
    case USP_ROS_TAKE:
        take(self, thread, ros_taker_at(process, read_field(event, fields->taker)), fields, event);
        break;
    case USP_ROS_DISPATCH:
    case USP_ROS_DISPATCH_WITHIN:
        take(self, thread,
             ros_callback_at(self->graph, process, read_field(event, fields->callback)), fields,
             event);
        break;
    case USP_ROS_PUBLISH_WITHIN:
        publish_within(self, thread, fields, event);
        break;
    case USP_ROS_COPY_WITHIN:
        if (stage_of(thread) == PUBLISHED_WITHIN)
            post_within(self, thread, read_field(event, fields->copy));
        break;
    case USP_ROS_ENQUEUE:
        enqueue(self, thread, fields, event);
        break;
    case USP_ROS_DEQUEUE:
        dequeue(thread, fields, event);
        break;
    }
}

static void bind(void *state, const unspool_class *event_class)
{
    ros_messages *self = state;
    usp_meaning meaning = usp_meaning_of(event_class);
    step_fields *fields = meaning.kind == USP_MEANS_ROS_STEP
                              ? usp_hook(self->pass, on_step, self, sizeof *fields)
                              : NULL;
    if (!fields)
        return;
    usp_mark_drawn(self->pass);
    *fields = (step_fields){
        .step = meaning.variant,
        .thread = usp_bind_thread(event_class),
        .handle = usp_role_field(&meaning, USP_AS_HANDLE),
        .taker = usp_role_field(&meaning, USP_AS_MIDDLEWARE_HANDLE),
        .buffer = usp_role_field(&meaning, USP_AS_OBJECT),
        .index = usp_role_field(&meaning, USP_AS_QUEUE_INDEX),
        .callback = usp_role_field(&meaning, USP_AS_CALLBACK),
        .message = usp_role_field(&meaning, USP_AS_MESSAGE),
        .copy = usp_role_field(&meaning, USP_AS_MESSAGE_COPY),
        .stamp = usp_role_field(&meaning, USP_AS_STAMP),
        .taken = usp_role_field(&meaning, USP_AS_TAKEN),
        .longest_wait = usp_role_field(&meaning, USP_AS_LONGEST_WAIT),
        .sends_later = usp_source_tells_variant(event_class, USP_MEANS_ROS_STEP, USP_ROS_SEND),
        .is_found_within =
            usp_source_tells_variant(event_class, USP_MEANS_ROS_STEP, USP_ROS_DISPATCH_WITHIN),
    };
}

static unspool_status start(void *state, usp_pass *pass)
{
    ros_messages *self = state;
    self->pass = self->topics.pass = pass;
    self->graph = usp_require(pass, &ros_graph_part);
    self->slot = usp_add_slot(pass, USP_OF_THREAD, (usp_slot_kind){.lasts = true});
    return ros_paths_start(&self->paths, pass);
}

static void destroy(void *state)
{
    ros_messages *self = state;
    if (self->graph)
        ros_free_calls(self->graph);
    for (size_t i = 0; i < self->buffers.count; i++) {
        free(self->buffers.items[i]->slots.items);
        self->buffers.items[i]->slots.items = NULL;
    }
    free(self->buffers.items);
    free(self->executors.items);
    ros_topics_free(&self->topics);
    ros_paths_free(&self->paths);
}

const usp_part ros_messages_part = {
    .state_size = sizeof(ros_messages), .start = start, .bind = bind, .destroy = destroy};
