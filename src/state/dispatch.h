/* Driving a pass: from a cursor's classes and records to the parts. */
#ifndef USP_STATE_DISPATCH_H
#define USP_STATE_DISPATCH_H

#include "state/pass.h"

/* Prepares a pass over the whole trace, with no parts. Free it whatever comes after. */
void usp_pass_init(usp_pass *pass, unspool_trace *trace, unspool_error *error);
/* Destroys the parts and the tracker, and closes the cursor if there is one. The arena stays. */
void usp_pass_stop(usp_pass *pass);
/* Stops it if that was not done. */
void usp_pass_free(usp_pass *pass);

/* Shows a class to the parts, unless they have seen it. Gives whether any of them hooked it. */
bool usp_bind_class(usp_pass *pass, const unspool_class *event_class);

/* Takes a batch of a cursor that gives marks, and whose classes were bound. */
void usp_dispatch(usp_pass *pass, const unspool_batch *batch);
/* The same for the records after the time range, which only the hooks that look ahead get. */
void usp_dispatch_ahead(usp_pass *pass, const unspool_batch *batch);

#endif
