/* The functions that a session adds to SQLite's. Each of these gives false when out of memory. */
#ifndef USP_SQL_FUNCTIONS_H
#define USP_SQL_FUNCTIONS_H

#include <sqlite3.h>
#include <stdbool.h>

#define SQL_PURE_FUNCTION (SQLITE_UTF8 | SQLITE_DETERMINISTIC | SQLITE_INNOCUOUS)

/* The subtype of an event's `fields`, which is sound JSON with no spaces and no needless escapes.
 */
#define SQL_PAYLOAD_SUBTYPE 'P'

/* All of them. */
bool sql_add_functions(sqlite3 *db);
bool sql_add_percentiles(sqlite3 *db);
bool sql_add_deviations(sqlite3 *db);
bool sql_add_member_operator(sqlite3 *db);

/* Whether an aggregate counts the value. It leaves NULL out, and fails the statement on what is no
 * finite number. */
bool sql_takes_number(sqlite3_context *context, const char *function, sqlite3_value *value);
/* Fails the statement with a message in the format of sqlite3_mprintf(). */
void sql_function_fail(sqlite3_context *context, const char *format, ...);

#endif
