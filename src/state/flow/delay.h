/* Holds back the calls that have ended, in order, since a frame that is found beneath them makes
 * them deeper. */
#ifndef USP_STATE_FLOW_DELAY_H
#define USP_STATE_FLOW_DELAY_H

#include "state/flow/core.h"

#define USP_MAX_DELAYED_CALLS 32768

/* Its depth counts from the stretch's first frame. */
void usp_delay_call(usp_core *core, const usp_flow_call *call);
/* Gives up to `most` to on_call(), and tells whether any are left. */
bool usp_publish_calls(usp_flow *flow, size_t most);
void usp_drop_delayed_calls(usp_flow *flow);

#endif
