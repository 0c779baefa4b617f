/* Turns SQLite's errors into ours, with a place in the query and a hint. */
#ifndef USP_SQL_MISTAKES_H
#define USP_SQL_MISTAKES_H

#include "sql/session.h"

/* Why the statement that starts at `statement`, within `text`, failed with `code`. */
unspool_status sql_explain_failure(const unspool_sql *sql, int code, const char *text,
                                   const char *statement, unspool_error *error);

#endif
