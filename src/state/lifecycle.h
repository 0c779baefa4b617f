/* The part that follows the state dump, fork, exec and exit. Every pass has it. */
#ifndef USP_STATE_LIFECYCLE_H
#define USP_STATE_LIFECYCLE_H

#include "state/pass.h"

extern const usp_part usp_lifecycle_part;

#endif
