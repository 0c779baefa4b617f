/* An SQL session: a connection whose virtual tables read one trace. */
#ifndef USP_SQL_SESSION_H
#define USP_SQL_SESSION_H

#include <sqlite3.h>
#include <stdatomic.h>
#include <unspool/sql.h>

#include "base/buffer.h"
#include "base/error.h"
#include "base/map.h"

struct unspool_sql {
    sqlite3 *db;
    unspool_trace *trace;
    unspool_selection selection; /* the caller's, with the session's callbacks */
    unspool_selection given;
    unspool_analysis_options analysis_options;
    struct {
        unspool_trace *trace; /* or NULL */
        unspool_selection selection;
        unspool_analysis_options analysis_options;
    } before; /* the run that the session's is compared with */
    usp_arena arena;
    usp_name_map taken;                    /* the tables' names */
    usp_name_map noticed;                  /* the notices passed on so far */
    USP_VECTOR(struct sql_table *) tables; /* those that are listed come first */
    size_t listed;
    USP_VECTOR(unspool_results *) results; /* of the analyses that have run */
    /* These are empty until sql_load_names(). The values, by index, point into `names`. */
    usp_buffer names;
    const struct sql_value *class_names, *stream_names, *trace_names;
    atomic_bool interrupted;
    uint64_t scans; /* passes over the trace's events, analyses aside */

    bool only_reads; /* it runs one statement at a time, and only one that changes nothing */
    /* If set, it takes the rows in place of the writer, with that one's context, until it gives
     * false. The first call has no cells. */
    bool (*take_row)(void *context, const unspool_column *columns, const unspool_cell *cells,
                     size_t count);

    /* Of the statement that is running. */
    USP_VECTOR(struct sql_plan *) plans;
    bool takes_members;    /* its text may have the operator ->> */
    unspool_status status; /* why a table stopped it, or UNSPOOL_OK */
    unspool_error error;
};

/* Makes the connection's statements stop when the session is interrupted or the trace cancelled. */
void sql_watch(unspool_sql *sql, sqlite3 *db);

/* Fills `selection` from `given`, with callbacks that pass each notice on once. */
void sql_forward_callbacks(unspool_sql *sql);

/* Turns the outcome of a table's work into SQLite's, and keeps it for the statement's end. */
static inline int sql_outcome(unspool_sql *sql, unspool_status status)
{
    if (status == UNSPOOL_OK || status == UNSPOOL_END)
        return SQLITE_OK;
    sql->status = status;
    return SQLITE_ERROR;
}

#endif
