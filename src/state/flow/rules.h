/* What branches, exceptions and gaps do to a core's stack. A branch takes effect only when the core
 * arrives somewhere, since the trace tells most targets no sooner. docs/analyses/calls-from-flow.md
 * gives the rules in words. */
#ifndef USP_STATE_FLOW_RULES_H
#define USP_STATE_FLOW_RULES_H

#include "state/flow/core.h"

/* Afterwards the innermost frame holds the spot, and the caller sets the core's exit. */
void usp_arrive(usp_core *core, usp_spot *spot);
/* `exception` is from cs_read_event(). */
void usp_take_exception(usp_core *core, const cs_packet *exception, cs_code code);
void usp_take_exception_return(usp_core *core);
/* The trace does not show what the core does from here on, though none of it was lost. */
void usp_stop_seeing(usp_core *core, cs_code code);

#endif
