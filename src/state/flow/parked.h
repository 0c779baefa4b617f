/* The stacks that a core has left, and finding which of them it has come back to.
 *
 * Several tasks often stop at one address, and the trace may never have shown one of them. So a
 * stretch only takes note of the stacks that fit its first address, drops those that its returns
 * contradict, and takes their outer frames as late as it can. */
#ifndef USP_STATE_FLOW_PARKED_H
#define USP_STATE_FLOW_PARKED_H

#include "state/flow/core.h"

#define USP_MAX_PARKED_STACKS 256 /* of one core */

/* Ends the stretch, and keeps its stack, which goes on at `address` if that is known. With
 * `may_return`, it may also come back by a return from its innermost frame. */
void usp_park(usp_core *core, uint64_t address, bool may_return);
/* For a loss, in which any of them may have run. */
void usp_forget_parked(usp_core *core);

bool usp_is_parked_at(const usp_core *core, uint64_t address);
/* For a stretch that begins at `address`; and for one whose outermost frame has returned to it.
 * These give the function that the fitting stacks agree on for that place, or NULL. */
usp_flow_function *usp_choose_candidates(usp_core *core, uint64_t address);
usp_flow_function *usp_narrow_candidates(usp_core *core, uint64_t address);
/* Puts the outer frames of the candidates beneath the stack, if they all have the same. */
void usp_settle(usp_core *core);

#endif
