#include "analyses/ros2/sending.h"

#define MAX_BUFFER_INDEX 65535

static bool begin_message(ros_messages *self, ros_thread *thread, ros_entity *publisher,
                          int64_t begin, const unspool_event *event)
{
    ros_endpoint *from = publisher ? ros_endpoint_of(&self->topics, publisher) : NULL;
    thread->stage = ROS_NOT_SENDING;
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
    thread->stage = ROS_POSTED;
}

static void post_within(ros_messages *self, ros_thread *thread, uint64_t address)
{
    thread->outgoing.stamp = address;
    if (address)
        ros_post(&self->topics, &thread->outgoing);
}

void ros_publish_within(ros_messages *self, ros_thread *thread, const ros_step_fields *fields,
                        const unspool_event *event)
{
    ros_entity *publisher =
        ros_publisher_at(thread->executor.process, ros_read_field(event, fields->handle));
    thread->prepared_at = UNSPOOL_NO_TIME;
    self->graph->unnamed_events += !publisher;
    if (!begin_message(self, thread, publisher, event->time, event))
        return;
    thread->stage = ROS_PUBLISHED_WITHIN;
    thread->outgoing.is_within = true;
    thread->outgoing.sent = event->time;
    if (fields->is_found_within)
        post_within(self, thread, ros_read_field(event, fields->message));
}

static ros_sending_stage stage_of(const ros_thread *thread)
{
    return thread->stage == ROS_NOT_SENDING ||
                   ros_lost_since(&thread->executor, thread->outgoing.begin)
               ? ROS_NOT_SENDING
               : thread->stage;
}

void ros_publish(ros_messages *self, ros_thread *thread, const ros_step_fields *fields,
                 const unspool_event *event)
{
    ros_entity *publisher =
        ros_publisher_at(thread->executor.process, ros_read_field(event, fields->handle));
    thread->address = ros_read_field(event, fields->message);
    bool was_prepared = thread->prepared_at != UNSPOOL_NO_TIME &&
                        thread->prepared_address == thread->address &&
                        !ros_lost_since(&thread->executor, thread->prepared_at);
    int64_t begin = was_prepared ? thread->prepared_at : event->time;
    thread->prepared_at = UNSPOOL_NO_TIME;
    /* Galactic logs through a copy of a handle, which no init event names. */
    self->graph->unnamed_events +=
        !publisher && (was_prepared || !thread->executor.process->latest);
    bool is_same =
        stage_of(thread) == ROS_PUBLISHED_WITHIN && thread->outgoing.publisher == publisher;
    if (!is_same && !begin_message(self, thread, publisher, begin, event))
        return;
    thread->stage = ROS_PUBLISHED;
    if (!fields->sends_later)
        post(self, thread, event, 0, false);
}

/* The middleware sends messages of its own too, which have other addresses. */
void ros_send(ros_messages *self, ros_thread *thread, const ros_step_fields *fields,
              const unspool_event *event)
{
    ros_sending_stage stage = stage_of(thread);
    if (fields->message && usp_read_integer(event, fields->message) != thread->address) {
        if (fields->step == USP_ROS_SEND)
            thread->stage = ROS_NOT_SENDING;
    } else if (stage == ROS_PUBLISHED) {
        post(self, thread, event, ros_read_field(event, fields->stamp), true);
    } else if (stage == ROS_POSTED) {
        ros_stamp(thread->outgoing.publisher->endpoint->topic, thread->place,
                  ros_read_field(event, fields->stamp));
    }
}

/* Writing to a slot destroys the message that was there. */
void ros_enqueue(ros_messages *self, ros_thread *thread, const ros_step_fields *fields,
                 const unspool_event *event)
{
    usp_pass *pass = self->pass;
    uint64_t index = ros_read_field(event, fields->index);
    ros_buffer *buffer = usp_entry(pass, &thread->executor.process->buffers,
                                   ros_read_field(event, fields->buffer), sizeof *buffer);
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
    if (stage_of(thread) != ROS_PUBLISHED_WITHIN)
        slot->number = 0;
}

void ros_copy_within(ros_messages *self, ros_thread *thread, uint64_t address)
{
    if (stage_of(thread) == ROS_PUBLISHED_WITHIN)
        post_within(self, thread, address);
}
