/* One pass over a table's rows: events, an analysis's results, or the events' names alone. */
#ifndef USP_SQL_SCAN_H
#define USP_SQL_SCAN_H

#include "sql/analyses.h"
#include "sql/events.h"

typedef struct sql_scan {
    sql_table *table;
    /* The reader was told to skip events, so a row's number is not that in the whole table. */
    bool skips;
    sql_value read; /* by the latest sql_scan_read() */
    sql_events events;

    /* The rest serves the scans that are not of events. */
    const sql_condition *conditions;
    size_t condition_count;
    int64_t row;
    unspool_rows *stream; /* of a streamed table */
    sql_interval_bounds bounds;
    const unspool_table *results; /* all of a table, or the latest rows of a stream */
    size_t next_result;
    const unspool_cell *cells;
    USP_VECTOR(struct name_count) names; /* those still to come, the next one last */
    const sql_value *name;
} sql_scan;

/* The conditions outlive the scan. With `numbered` it skips nothing. Errors go to the session.
 * Close the scan whatever the result; closing a zeroed one does nothing. */
unspool_status sql_scan_open(sql_scan *scan, sql_table *table, const sql_condition *conditions,
                             size_t count, bool numbered, bool with_threads);
/* The rows of `events` in the order of their names, which is their only column. Counting the events
 * by class is far quicker than letting SQLite sort them. */
unspool_status sql_scan_open_names(sql_scan *scan, sql_table *table, bool descending);
void sql_scan_close(sql_scan *scan);

/* The slow parts of the next two. */
unspool_status sql_scan_next_other(sql_scan *scan);
unspool_status sql_scan_read(sql_scan *scan, int column);

/* Moves to the first or the next row, or gives UNSPOOL_END. */
USP_INLINE unspool_status sql_scan_next(sql_scan *scan)
{
    return scan->events.reading ? sql_events_next(&scan->events) : sql_scan_next_other(scan);
}

/* The value is valid until the next call on the scan. */
USP_INLINE unspool_status sql_scan_value(sql_scan *scan, int column, const sql_value **value)
{
    if ((*value = sql_events_prepared(&scan->events, column)))
        return UNSPOOL_OK;
    *value = &scan->read;
    return sql_scan_read(scan, column);
}

/* From 1. */
int64_t sql_scan_row(const sql_scan *scan);

#endif
