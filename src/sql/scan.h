/* One pass over a table's rows. A column is decoded only when it is asked for. */
#ifndef USP_SQL_SCAN_H
#define USP_SQL_SCAN_H

#include "sql/analyses.h"

/* What a row must meet. SQLite tests each row again, so a scan may let too many through. */
typedef struct sql_condition {
    int column;
    int64_t low, high; /* inclusive, for an integer column */
    const char *name;  /* or, for the event's name, what it must be */
} sql_condition;

/* Text, which is terminated, and bytes are valid until the next call on the scan. */
typedef struct sql_value {
    int type; /* SQLITE_INTEGER and so on */
    int64_t integer;
    double real;
    const void *bytes;
    size_t size;
    bool lasts; /* the text is valid as long as the trace */
} sql_value;

typedef struct sql_scan {
    sql_table *table;
    const sql_condition *conditions;
    size_t condition_count;
    /* The reader was told to skip events, so `row` is not a row's number in the whole table. */
    bool skips;
    int64_t row; /* from 1 */

    unspool_cursor *cursor;
    const unspool_event *const *next, *const *end;
    const unspool_event *event;
    unspool_rows *stream; /* of a streamed table */
    sql_interval_bounds bounds;
    const unspool_table *results; /* all of a table, or the latest rows of a stream */
    size_t next_result;
    const unspool_cell *cells;
    USP_VECTOR(struct name_count) names; /* those still to come, the next one last */
    usp_buffer text;
    /* Some names that were found to be UTF-8, by their column's role and class or stream. */
    struct sql_known_name {
        uint64_t key; /* 0 if free */
        usp_text text;
    } valid_names[512];
} sql_scan;

/* The conditions outlive the scan. With `numbered` it skips nothing. Errors go to the session.
 * Close the scan whatever the result; closing a zeroed one does nothing. */
unspool_status sql_scan_open(sql_scan *scan, sql_table *table, const sql_condition *conditions,
                             size_t count, bool numbered, bool with_threads);
/* The rows of `events` in the order of their names, which is their only column. Counting the events
 * by class is far quicker than letting SQLite sort them. */
unspool_status sql_scan_open_names(sql_scan *scan, sql_table *table, bool descending);
void sql_scan_close(sql_scan *scan);

/* Moves to the first or the next row, or gives UNSPOOL_END. */
unspool_status sql_scan_next(sql_scan *scan);
unspool_status sql_scan_value(sql_scan *scan, int column, sql_value *value);

#endif
