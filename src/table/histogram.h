/* A distribution as a table. */
#ifndef USP_TABLE_HISTOGRAM_H
#define USP_TABLE_HISTOGRAM_H

#include "table/distribution.h"
#include "table/table.h"

/* The columns of a table that usp_add_histogram() fills: from_ns, below_ns, count. */
extern const unspool_column usp_histogram_columns[3];
/* One row for each power of two from the least value to the greatest. */
void usp_add_histogram(unspool_table *table, const usp_distribution *distribution);

#endif
