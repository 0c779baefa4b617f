/* Keeps a core's stack, and the instructions before it, at a fault, at a time or at the end. */
#ifndef USP_STATE_FLOW_SNAPSHOTS_H
#define USP_STATE_FLOW_SNAPSHOTS_H

#include "state/flow/core.h"

#define USP_MAX_HISTORY 10000 /* instructions */

/* For each range, if the flow has a history. */
void usp_note_step(usp_core *core, usp_flow_step step);
void usp_note_fault(usp_core *core, uint32_t exception);
/* NULL when out of memory. */
usp_snapshot *usp_take_snapshot(usp_core *core, usp_snapshots *list);
/* After the last stretch: drops the earliest of a list that has too many rows. */
void usp_complete_snapshots(usp_snapshots *list);
void usp_snapshots_free(usp_snapshots *list);

/* These count from the outermost frame that the trace has shown, also after the snapshot. */
size_t usp_snapshot_depth(const usp_snapshot *snapshot);
const usp_stack_line *usp_snapshot_line(const usp_snapshot *snapshot, size_t depth);

#endif
