#include "analyses/ros2/messages.h"

#include <stdlib.h>

#include "analyses/ros2/sending.h"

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
    const ros_step_fields *fields = binding;
    usp_thread *owner = usp_event_thread(self->pass, &fields->thread, event);
    self->ownerless += !owner;
    ros_thread *thread = owner ? owner->slots[self->slot.index] : NULL;
    if (USP_UNLIKELY(!thread) && !(owner && (thread = add_thread(self, owner))))
        return;
    ros_process *process = thread->executor.process;
    switch (fields->step) {
    case USP_ROS_CALL:
        thread->stage = ROS_NOT_SENDING;
        thread->prepared_at = UNSPOOL_NO_TIME;
        ros_call(self, thread, ros_read_field(event, fields->callback), event);
        break;
    case USP_ROS_RETURN:
        thread->stage = ROS_NOT_SENDING;
        thread->prepared_at = UNSPOOL_NO_TIME;
        ros_end_call(self->graph, &thread->executor, ros_read_field(event, fields->callback),
                     event);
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
        thread->prepared_address = ros_read_field(event, fields->message);
        break;
    case USP_ROS_PUBLISH:
        ros_publish(self, thread, fields, event);
        break;
    case USP_ROS_SEND:
    case USP_ROS_STAMP:
        ros_send(self, thread, fields, event);
        break;
    case USP_ROS_COPY:
        if (ros_read_field(event, fields->message) == thread->address)
            thread->address = ros_read_field(event, fields->copy);
        break;
    case USP_ROS_ARRIVE:
        ros_arrive(self, process, ros_read_field(event, fields->stamp), event->time);
        break;
    case USP_ROS_TAKE:
        ros_take(self, thread, ros_taker_at(process, ros_read_field(event, fields->taker)), fields,
                 event);
        break;
    case USP_ROS_DISPATCH:
    case USP_ROS_DISPATCH_WITHIN:
        ros_take(self, thread,
                 ros_callback_at(self->graph, process, ros_read_field(event, fields->callback)),
                 fields, event);
        break;
    case USP_ROS_PUBLISH_WITHIN:
        ros_publish_within(self, thread, fields, event);
        break;
    case USP_ROS_COPY_WITHIN:
        ros_copy_within(self, thread, ros_read_field(event, fields->copy));
        break;
    case USP_ROS_ENQUEUE:
        ros_enqueue(self, thread, fields, event);
        break;
    case USP_ROS_DEQUEUE:
        ros_dequeue(thread, fields, event);
        break;
    }
}

static void bind(void *state, const unspool_class *event_class)
{
    ros_messages *self = state;
    usp_meaning meaning = usp_meaning_of(event_class);
    ros_step_fields *fields = meaning.kind == USP_MEANS_ROS_STEP
                                  ? usp_hook(self->pass, on_step, self, sizeof *fields)
                                  : NULL;
    if (!fields)
        return;
    usp_mark_drawn(self->pass);
    *fields = (ros_step_fields){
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
