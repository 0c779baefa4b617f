/* Opens a perf.data file, or perf's output on a pipe, unless it holds CoreSight trace. */
#ifndef USP_FORMATS_PERF_OPEN_H
#define USP_FORMATS_PERF_OPEN_H

#include "model/feed.h"

usp_open_fn perf_open;

#endif
