/* SQL over a trace's events and analyses, on SQLite. docs/sql.md describes the tables. */
#ifndef UNSPOOL_SQL_H
#define UNSPOOL_SQL_H

#include <unspool/analysis.h>
#include <unspool/compare.h>
#include <unspool/unspool.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Keeps views, temporary tables and the results of analyses. It serves one thread at a time. */
typedef struct unspool_sql unspool_sql;

/* The selection narrows every table, and may not have a limit. Each notice is reported once,
 * however often its place is read. What the selection and the options point to must outlive the
 * session. A live trace is refused. */
UNSPOOL_API unspool_status unspool_sql_open(unspool_trace *trace,
                                            const unspool_selection *selection,
                                            const unspool_analysis_options *options,
                                            unspool_sql **sql, unspool_error *error);
UNSPOOL_API void unspool_sql_close(unspool_sql *sql);

/* Names an earlier run, once, and so opens the tables COMMAND_TABLE_changes. What `before` points
 * to must outlive the session, whose callbacks serve both traces. */
UNSPOOL_API unspool_status unspool_sql_compare_with(unspool_sql *sql,
                                                    const unspool_run_options *before,
                                                    unspool_error *error);

/* Runs each statement, and writes its rows as they come; `options->table` is ignored. A wrong
 * statement is UNSPOOL_ERROR_USAGE, with its place in the file "query" if that is known. */
UNSPOOL_API unspool_status unspool_sql_run(unspool_sql *sql, const char *statements,
                                           const unspool_table_options *options,
                                           unspool_write_fn *write, void *context,
                                           unspool_error *error);
/* Makes the present unspool_sql_run() end with UNSPOOL_CANCELLED. Safe in a signal handler. */
UNSPOOL_API void unspool_sql_interrupt(unspool_sql *sql);

/* The names of `events`, the tables of the analyses that apply, and the event tables. An index
 * past the end gives NULL. */
UNSPOOL_API const char *unspool_sql_table_at(const unspool_sql *sql, size_t index);
/* Whether the text ends with the semicolon of a statement, so that a prompt may run it. */
UNSPOOL_API bool unspool_sql_is_complete(const char *text);

#ifdef __cplusplus
}
#endif

#endif
