/* The coverage analysis's results as an lcov tracefile. */
#ifndef USP_TABLE_LCOV_H
#define USP_TABLE_LCOV_H

#include <unspool/analysis.h>

#include "base/buffer.h"

/* Fails if the results have no source lines. */
unspool_status usp_append_lcov(usp_buffer *buffer, const unspool_results *results,
                               unspool_error *error);

#endif
