/* The part that counts samples by their call chains, into the callees and the tree of the stacks.
 */
#ifndef USP_ANALYSES_CALLS_SAMPLES_H
#define USP_ANALYSES_CALLS_SAMPLES_H

#include "state/stacks.h"

/* Its state is a usp_samples. */
extern const usp_part usp_samples_part;

typedef struct usp_samples usp_samples;

bool usp_is_sample(const unspool_class *event_class);
/* How many went into the figures. */
uint64_t usp_sample_count(const usp_samples *samples);
/* For fill(): says what the figures lack. */
void usp_advise_on_samples(const usp_samples *samples);

#endif
