/* What changed between two runs, by any analysis. docs/compare.md has the rules. */
#ifndef UNSPOOL_COMPARE_H
#define UNSPOOL_COMPARE_H

#include <unspool/analysis.h>

#ifdef __cplusplus
extern "C" {
#endif

/* One side of a comparison. Each has its own selection and arguments, since times differ. */
typedef struct unspool_run_options {
    size_t size;
    unspool_trace *trace;
    const unspool_selection *selection;       /* or NULL */
    const unspool_analysis_options *analysis; /* or NULL; its `table` is ignored */
} unspool_run_options;

typedef struct unspool_compare_options {
    size_t size;
    /* Of the analysis. NULL is the one that an argument is for, or the first that can be compared.
     */
    const char *table;
    const char *const *measures; /* columns of that table; none is all that are measures */
    size_t measure_count;
    bool has_fail_over;
    double fail_over;      /* a measure fails if it grew by more than this many percent, */
    uint64_t ignore_under; /* and by at least this much, in its own unit */
} unspool_compare_options;

/* The columns of the table `changes`. Later versions may add more. */
enum {
    UNSPOOL_CHANGE_NAME,
    UNSPOOL_CHANGE_MEASURE,
    UNSPOOL_CHANGE_BEFORE, /* NULL if that run has no such row, or cannot tell */
    UNSPOOL_CHANGE_AFTER,
    UNSPOOL_CHANGE_PERCENT, /* NULL if one of those is, or for growth from 0 */
    UNSPOOL_CHANGE_AMOUNT,  /* after minus before; a missing row has a total of 0 */
    UNSPOOL_CHANGE_UNIT,    /* "ns", "bytes" or "count" */
    UNSPOOL_CHANGE_ONLY_IN, /* "before", "after" or NULL */
    UNSPOOL_CHANGE_FAILS    /* 1 or 0; NULL without `fail_over` */
};

/* Whether the rows of an analysis's table have names to be matched by, and measures. */
UNSPOOL_API bool unspool_table_can_compare(const unspool_table_info *table);
/* Whether a column of such a table is a measure. */
UNSPOOL_API bool unspool_column_is_measure(const unspool_column *column);

/* As unspool_analysis_check(), and for the comparison's own options too. */
UNSPOOL_API unspool_status unspool_compare_check(const char *name,
                                                 const unspool_analysis_options *analysis,
                                                 const unspool_compare_options *options,
                                                 unspool_error *error);

/* Runs the analysis on one trace and then on the other. The results have the one table `changes`.
 * The message of a notice or an error begins with "before: " or "after: ". There are results only
 * with UNSPOOL_OK, since a part of one run says nothing about the whole of another. */
UNSPOOL_API unspool_status unspool_compare(const char *name, const unspool_run_options *before,
                                           const unspool_run_options *after,
                                           const unspool_compare_options *options,
                                           unspool_results **results, unspool_error *error);

#ifdef __cplusplus
}
#endif

#endif
