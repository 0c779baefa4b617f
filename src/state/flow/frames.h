/* Changing a core's stack, and keeping the figures of its frames. When memory runs out these leave
 * the stack in any state, also empty, and the caller must stop. */
#ifndef USP_STATE_FLOW_FRAMES_H
#define USP_STATE_FLOW_FRAMES_H

#include "state/flow/core.h"

/* Begins a stretch if there is none. `is_call` counts it as one. */
void usp_enter_frame(usp_core *core, const usp_activation *activation, bool is_call);
/* A stack that this leaves empty needs a frame beneath, or its end. */
void usp_leave_frame(usp_core *core);
/* Adds `count` outer frames, which were there all through the stretch. `found` has the outermost
 * first, and after them the one that was entered from the last. */
void usp_find_frames(usp_core *core, const usp_activation *found, size_t count);
/* Leaves all frames, and ends the stretch, if there is one. */
void usp_end_stretch(usp_core *core);

/* Adds the time and the cycles that were held back to what the core has spent. */
void usp_catch_up(usp_core *core);

/* An outer frame, which stands where `inner` returns to. */
USP_INLINE usp_stack_line usp_line_beneath(const usp_activation *outer, const usp_activation *inner,
                                           int64_t begin)
{
    return (usp_stack_line){outer->function, inner->return_address, begin, outer->space,
                            inner->entry == USP_BY_CALL};
}

#endif
