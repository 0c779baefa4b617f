/* The table `changes` for people: a part for each unit, with only what changed. */
#ifndef USP_COMPARE_TEXT_H
#define USP_COMPARE_TEXT_H

#include "table/results.h"

unspool_status usp_write_changes(usp_output *out, const unspool_results *results);

#endif
