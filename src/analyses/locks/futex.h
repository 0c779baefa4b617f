/* The part that finds waits and releases among Linux's futex calls. */
#ifndef USP_ANALYSES_LOCKS_FUTEX_H
#define USP_ANALYSES_LOCKS_FUTEX_H

#include "state/pass.h"

extern const usp_part usp_futex_part;

/* Whether an event of the class may be the entry of a futex call. */
bool usp_may_enter_futex(const unspool_class *event_class);

#endif
