/* The tables of calls that sum up by function and by stack, from whichever of the three kinds of
 * trace there are. calls.c declares their columns. */
#ifndef USP_ANALYSES_CALLS_PROFILE_H
#define USP_ANALYSES_CALLS_PROFILE_H

#include "analyses/calls/samples.h"
#include "engine/analysis.h"
#include "state/flow/core.h"

typedef struct usp_calls {
    usp_pass *pass;
    usp_stacks *stacks;
    usp_samples *samples;
    usp_flow *flow;
} usp_calls;

/* Empty in a trace with no samples. */
static inline unspool_cell usp_samples_cell(const usp_calls *self, uint64_t count)
{
    return usp_amount_cell_if(usp_sample_count(self->samples), count);
}

/* Text may not say whose some calls are. */
static inline unspool_cell usp_known_tid_cell(const usp_thread *thread)
{
    return usp_tid_cell(thread->tid < 0 ? NULL : thread);
}

void usp_fill_functions(const usp_calls *self, unspool_table *functions, unspool_table *threads);
void usp_fill_tree(const usp_calls *self, unspool_table *table);
void usp_fill_stacks(const usp_calls *self, unspool_table *table);
unspool_status usp_write_folded(usp_output *out, const unspool_results *results);

#endif
