/* The part that lets the workers sum up calls for the stacks; see reader/bundles.h. */
#ifndef USP_STATE_CALL_BUNDLES_H
#define USP_STATE_CALL_BUNDLES_H

#include "state/stacks.h"

/* Require it after setting the stacks' `at` and `on_return`, either of which rules it out. */
extern const usp_part usp_call_bundles_part;

#endif
