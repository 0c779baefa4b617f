/* The part that emits an interval on usp_pair_track for each two halves. The exports pair them
 * themselves, since they keep the events' fields, and place events that have no time. */
#ifndef USP_TIMELINE_PAIRS_H
#define USP_TIMELINE_PAIRS_H

#include "state/pass.h"

/* Require it after the analyses, so that it leaves out what they draw. */
extern const usp_part usp_pairs_part;

#endif
