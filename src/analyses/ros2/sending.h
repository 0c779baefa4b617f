/* The steps by which a thread publishes a message, each for the event of its name. */
#ifndef USP_ANALYSES_ROS2_SENDING_H
#define USP_ANALYSES_ROS2_SENDING_H

#include "analyses/ros2/transit.h"

void ros_publish_within(ros_messages *self, ros_thread *thread, const ros_step_fields *fields,
                        const unspool_event *event);
void ros_publish(ros_messages *self, ros_thread *thread, const ros_step_fields *fields,
                 const unspool_event *event);
void ros_send(ros_messages *self, ros_thread *thread, const ros_step_fields *fields,
              const unspool_event *event);
void ros_enqueue(ros_messages *self, ros_thread *thread, const ros_step_fields *fields,
                 const unspool_event *event);
void ros_copy_within(ros_messages *self, ros_thread *thread, uint64_t address);

#endif
