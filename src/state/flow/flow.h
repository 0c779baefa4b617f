/* The part of a pass that follows call stacks through CoreSight's instruction flow. */
#ifndef USP_STATE_FLOW_FLOW_H
#define USP_STATE_FLOW_FLOW_H

#include "state/flow/core.h"

/* Past so many pairs of a core and a thread, further threads are not told apart. */
#define USP_MAX_RUNNERS 16384

/* Its state is a usp_flow. After its finish(), usp_publish_calls() gives the last calls. */
extern const usp_part usp_flow_part;

/* Whether the class's events are ranges of instructions. */
bool usp_is_instruction_flow(const unspool_class *event_class);
/* Whether they go into calls that have a time. */
bool usp_times_calls(const unspool_class *event_class);

#endif
