/* The steps of paths in time order: all of them as intervals, and the longest of one as a table. */
#ifndef USP_ANALYSES_WHY_STEPS_H
#define USP_ANALYSES_WHY_STEPS_H

#include "analyses/why/stretches.h"
#include "engine/analysis.h"
#include "state/critical_path.h"

extern const unspool_table_info usp_path_table, usp_step_table;
extern const usp_track usp_path_track, usp_handover_track;

/* A walk gives a path's steps last to first, and a path may be as long as the trace. */
typedef struct usp_step_stack {
    usp_spool spool;
    uint64_t left;        /* that have yet to be emitted */
    usp_thread *previous; /* of the last one that was */
} usp_step_stack;

unspool_status usp_push_step(usp_step_stack *stack, const usp_critical_step *step,
                             unspool_error *error);
/* Emits the earliest step that is left, with the arrow that leads to it. */
unspool_status usp_emit_step(usp_step_stack *stack, usp_pass *pass, const usp_stretch *stretch);

/* Fills a usp_path_table. */
unspool_status usp_add_longest_steps(unspool_table *table, usp_path_walker *walker,
                                     const usp_stretch *stretch);

#endif
