/* Tells cursors whose each event is, by a pass of its own that follows the scheduler. */
#ifndef USP_STATE_THREAD_FINDER_H
#define USP_STATE_THREAD_FINDER_H

#include "reader/attribution.h"

extern const usp_thread_finder_ops usp_pass_thread_finder;

#endif
