/* Opening a session, and naming its tables. */
#ifndef USP_SQL_CATALOG_H
#define USP_SQL_CATALOG_H

#include "sql/session.h"

/* Makes the table of this name known to SQLite. Gives false if there is none, or it was known.
 * SQLite takes quadratic time to learn many tables, so it learns only those that it misses. */
bool sql_register_table(unspool_sql *sql, const char *name);

#endif
