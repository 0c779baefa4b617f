/* The results of coverage as an lcov tracefile. */
#ifndef USP_ANALYSES_COVERAGE_LCOV_H
#define USP_ANALYSES_COVERAGE_LCOV_H

#include "table/results.h"

/* It fails if the results have no source lines. */
extern const usp_format usp_lcov_format;

#endif
