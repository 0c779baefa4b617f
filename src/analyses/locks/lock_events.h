/* The part that finds waits and releases among the events that a tracer has for locks. */
#ifndef USP_ANALYSES_LOCKS_LOCK_EVENTS_H
#define USP_ANALYSES_LOCKS_LOCK_EVENTS_H

#include "state/pass.h"

extern const usp_part usp_lock_events_part;

/* Whether the class's events begin a wait for a lock, or may. */
bool usp_asks_for_lock(const unspool_class *event_class);

#endif
