/* Follows each message from its publishing to the callbacks that handle it. */
#ifndef USP_ANALYSES_ROS2_MESSAGES_H
#define USP_ANALYSES_ROS2_MESSAGES_H

#include "analyses/ros2/receiving.h"

/* Its state is a ros_messages. */
extern const usp_part ros_messages_part;

#endif
