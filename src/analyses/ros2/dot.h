/* The graph of nodes and topics, for Graphviz. */
#ifndef USP_ANALYSES_ROS2_DOT_H
#define USP_ANALYSES_ROS2_DOT_H

#include "table/results.h"

extern const usp_format ros_dot_format;

#endif
