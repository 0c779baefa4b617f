/* Opening a session, and naming its tables. */
#ifndef USP_SQL_CATALOG_H
#define USP_SQL_CATALOG_H

#include "sql/session.h"

/* Makes known to SQLite the tables that these statements may name. It takes quadratic time to learn
 * many tables, so it does not learn them all. Gives false when out of memory. */
bool sql_register_tables(unspool_sql *sql, const char *statements);

#endif
