/* How one use of a table in a statement is read.
 *
 * The first time, rows stream from the trace. If SQLite asks again, as it does for each outer row
 * of a join or a correlated subquery, the columns in use are read once more into an indexed copy
 * (spill.h), which answers from then on. A plan lasts as long as its statement. */
#ifndef USP_SQL_PLAN_H
#define USP_SQL_PLAN_H

#include "sql/scan.h"

#define SQL_MAX_TERMS 16

/* "column op value", where the value comes with each use. */
typedef struct sql_term {
    int column;
    unsigned char op; /* SQLITE_INDEX_CONSTRAINT_EQ, _GT, _GE, _LT or _LE */
    bool varies;      /* the value is no literal */
} sql_term;

typedef struct sql_plan {
    sql_table *table;
    sqlite3_uint64 used; /* a bit for each column; the last stands for all the others too */
    sql_term terms[SQL_MAX_TERMS];
    int term_count;
    struct sqlite3_index_orderby order[SQL_MAX_TERMS]; /* that the rows must come in */
    int order_count;
    bool uses_threads; /* some column of the events' threads */
    bool counts_names; /* it uses the name in `events` alone, and groups or sorts by it */

    uint64_t uses;
    bool numbered; /* SQLite tells the rows apart by their rowid */
    struct sql_spill *spill;
} sql_plan;

/* Answers xBestIndex with a new plan, whose index in the session is idxNum. */
unspool_status sql_plan_make(sql_table *table, sqlite3_index_info *info);

static inline bool sql_plan_uses(const sql_plan *plan, int column)
{
    return plan->used >> USP_MIN(column, 63) & 1;
}

/* What a scan can do with the terms, or with the literal ones alone. Returns how many conditions it
 * wrote; they point into `values`. */
size_t sql_plan_conditions(const sql_plan *plan, sqlite3_value **values, bool literals_only,
                           sql_condition conditions[SQL_MAX_TERMS]);

#endif
