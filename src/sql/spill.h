/* An indexed copy of the columns that a plan uses. SQLite builds no automatic index on a virtual
 * table, so this lives in a temporary database of its own, which goes to disk once it is large. */
#ifndef USP_SQL_SPILL_H
#define USP_SQL_SPILL_H

#include "sql/plan.h"

typedef struct sql_spill sql_spill;

/* Copies all the scan's rows. Errors go to the session. Close the copy whatever the result. */
unspool_status sql_spill_open(const sql_plan *plan, sql_scan *scan, sql_spill **spill);
/* Takes NULL. */
void sql_spill_close(sql_spill *spill);

/* Starts on the rows that meet the plan's terms with these values, in the plan's order. */
unspool_status sql_spill_find(sql_spill *spill, sqlite3_value **values);
/* Moves to the first or the next of them, or gives UNSPOOL_END. */
unspool_status sql_spill_next(sql_spill *spill);
sqlite3_value *sql_spill_value(const sql_spill *spill, int column);
/* The row's number in the whole table, or 0 if the scan skipped events. */
int64_t sql_spill_row(const sql_spill *spill);

#endif
