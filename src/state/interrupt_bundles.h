/* Lets the workers sum up interrupts, for an analysis that needs only their totals. */
#ifndef USP_STATE_INTERRUPT_BUNDLES_H
#define USP_STATE_INTERRUPT_BUNDLES_H

#include "state/pass.h"

/* Require it after following the interrupts, with a listener that takes sums. The analysis must
 * hook no interrupt's class itself, and no other hook may ask what a CPU is serving. */
extern const usp_part usp_interrupt_bundles_part;

#endif
