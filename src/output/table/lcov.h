/* The coverage analysis's results as an lcov tracefile. */
#ifndef USP_OUTPUT_TABLE_LCOV_H
#define USP_OUTPUT_TABLE_LCOV_H

#include <unspool/analysis.h>

#include "base/buffer.h"

/* Gives false when out of memory. */
bool usp_append_lcov(usp_buffer *buffer, const unspool_results *results);

#endif
