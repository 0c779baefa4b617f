/* What a comparison is about: a table of an analysis, and some of its columns. */
#ifndef USP_COMPARE_COMPARISON_H
#define USP_COMPARE_COMPARISON_H

#include <unspool/compare.h>

#include "table/table.h"

#define USP_MAX_MEASURES 64

typedef struct usp_comparison {
    unspool_compare_options options;
    const unspool_analysis_info *analysis;
    const unspool_table_info *table;
    size_t measures[USP_MAX_MEASURES]; /* the indexes of columns, the one that matters most first */
    size_t measure_count;
} usp_comparison;

/* Fails with UNSPOOL_ERROR_USAGE, and says what there is to choose from. */
unspool_status usp_plan_comparison(const char *name, const unspool_analysis_options *arguments,
                                   const unspool_compare_options *options,
                                   usp_comparison *comparison, unspool_error *error);

static inline const unspool_column *usp_measure_at(const usp_comparison *comparison, size_t index)
{
    return &comparison->table->columns[comparison->measures[index]];
}

#endif
