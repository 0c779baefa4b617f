/* Running the analyses behind their tables. Errors go to the session. */
#ifndef USP_SQL_ANALYSES_H
#define USP_SQL_ANALYSES_H

#include "sql/table.h"

/* Refuses an argument of the session that no analysis takes. */
unspool_status sql_check_arguments(const unspool_sql *sql, unspool_error *error);

/* For a table that is not streamed. The analysis runs the first time, and its results are kept. */
unspool_status sql_analysis_table(sql_table *table, const unspool_table **rows);

/* What a query asks of a streamed table's `begin` and `tid`. */
typedef struct sql_interval_bounds {
    int64_t first_begin, last_begin; /* inclusive */
    int64_t tid;
    bool has_tid;
} sql_interval_bounds;

/* Starts the analysis of a streamed table. Where it can, it leaves out rows that are outside the
 * bounds, which outlive it, and then sets `*skips`. */
unspool_status sql_analysis_rows(const sql_table *table, const sql_interval_bounds *bounds,
                                 unspool_rows **rows, bool *skips);

#endif
