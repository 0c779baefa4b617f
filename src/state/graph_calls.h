/* The part that puts on the stacks the calls of a tracer that names each function itself and states
 * its depth, as ftrace's function_graph does. The depth says which frames are gone, and which one
 * an exit closes. */
#ifndef USP_STATE_GRAPH_CALLS_H
#define USP_STATE_GRAPH_CALLS_H

#include "state/pass.h"

extern const usp_part usp_graph_calls_part;

#endif
