/* LTTng's clock is CLOCK_MONOTONIC with an offset to the epoch. A kernel recording on the same
 * clock has no such offset, and takes it from an LTTng trace that is opened with it. */
#ifndef USP_READER_MONOTONIC_H
#define USP_READER_MONOTONIC_H

#include "model/feed.h"

/* Gives true if it has warned of a recording that cannot be put on LTTng's clock. */
bool usp_join_monotonic_clocks(const usp_opening *opening);

#endif
