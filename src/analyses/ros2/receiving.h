/* The steps by which a message reaches a callback, and the deliveries that they end in. */
#ifndef USP_ANALYSES_ROS2_RECEIVING_H
#define USP_ANALYSES_ROS2_RECEIVING_H

#include "analyses/ros2/transit.h"

extern const unspool_table_info ros_delivery_table;
extern const usp_track ros_delivery_track;

void ros_dequeue(ros_thread *thread, const ros_step_fields *fields, const unspool_event *event);
void ros_take(ros_messages *self, ros_thread *thread, ros_entity *taker,
              const ros_step_fields *fields, const unspool_event *event);
void ros_arrive(ros_messages *self, ros_process *process, uint64_t stamp, int64_t time);
void ros_call(ros_messages *self, ros_thread *thread, uint64_t address, const unspool_event *event);

#endif
