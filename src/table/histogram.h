/* The values of some distributions, counted by powers of two, as a table. */
#ifndef USP_TABLE_HISTOGRAM_H
#define USP_TABLE_HISTOGRAM_H

#include "table/distribution.h"
#include "table/table.h"

/* The columns of a table that usp_add_histogram() fills: from_ns, below_ns, count. */
extern const unspool_column usp_histogram_columns[3];

/* A zeroed one is empty. */
typedef struct usp_histogram {
    uint64_t counts[65]; /* by the values' number of bits */
    uint64_t count;
} usp_histogram;

void usp_count_in_histogram(usp_histogram *histogram, const usp_distribution *distribution);
/* One row for each power of two from the least value to the greatest. */
void usp_add_histogram(unspool_table *table, const usp_histogram *histogram);

#endif
