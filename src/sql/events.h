/* The rows of an event table, batch by batch.
 *
 * SQLite has one thread, so the workers do what they can before it comes to a batch. They test the
 * conditions, and read the columns that it has lately asked for in most rows. Any other value is
 * read when it is asked for. */
#ifndef USP_SQL_EVENTS_H
#define USP_SQL_EVENTS_H

#include "base/cache_lines.h"
#include "sql/value.h"

#define SQL_MAX_PREPARED_COLUMNS 16
#define SQL_FETCH_DISTANCE 2048 /* bytes */

typedef struct sql_column_set {
    size_t count;
    int items[SQL_MAX_PREPARED_COLUMNS];
} sql_column_set;

typedef struct sql_batch {
    const unspool_event *const *events;
    size_t event_count;
    size_t row_count;
    /* The places in `events` of those that meet the conditions; empty if there are no conditions.
     */
    USP_VECTOR(uint32_t) places;
    sql_column_set prepared;
    size_t prepared_rows;         /* the first ones, which have values */
    USP_VECTOR(sql_value) values; /* row by row */
    usp_buffer text;
    size_t text_per_row; /* on average */
} sql_batch;

typedef struct sql_column_use {
    uint32_t asked; /* how often, since the columns were last chosen */
    uint32_t place; /* from 1, among the prepared columns of the present batch; or 0 */
} sql_column_use;

typedef struct sql_events {
    struct sql_reading *reading; /* all that does not change with each row */
    const sql_batch *batch;
    size_t next_row, row_count;
    const sql_value *values; /* of the present row, or NULL if it has none prepared */
    sql_column_use *uses;    /* by column */
    usp_buffer text;
} sql_events;

/* The conditions outlive the rows. Unless the rows are `numbered`, the reader is told to skip what
 * the conditions rule out, and `*skips` says whether it was. Errors go to the session. Close the
 * rows whatever the result. */
unspool_status sql_events_open(sql_events *events, const sql_table *table,
                               const sql_condition *conditions, size_t condition_count,
                               bool numbered, bool with_threads, bool *skips);
/* Closing zeroed rows does nothing. */
void sql_events_close(sql_events *events);

/* The slow part of sql_events_next(). */
unspool_status sql_events_next_batch(sql_events *events);

/* Moves to the first or the next row, or gives UNSPOOL_END. */
USP_INLINE unspool_status sql_events_next(sql_events *events)
{
    if (USP_UNLIKELY(events->next_row == events->row_count)) {
        unspool_status status = sql_events_next_batch(events);
        if (status != UNSPOOL_OK)
            return status;
    }
    const sql_batch *batch = events->batch;
    size_t row = events->next_row++;
    events->values = NULL;
    if (row < batch->prepared_rows) {
        events->values = batch->values.items + row * batch->prepared.count;
        usp_fetch_to_read(events->values, SQL_FETCH_DISTANCE,
                          batch->prepared.count * sizeof(sql_value));
        usp_fetch_to_read(batch->text.data,
                          (ptrdiff_t)(row * batch->text_per_row + SQL_FETCH_DISTANCE),
                          batch->text_per_row);
    }
    return UNSPOOL_OK;
}

/* The present row's value, or NULL if it must be read. */
USP_INLINE const sql_value *sql_events_prepared(sql_events *events, int column)
{
    if (!events->values || !events->uses[column].place)
        return NULL;
    events->uses[column].asked++;
    return &events->values[events->uses[column].place - 1];
}

/* Text is valid until the next call. */
unspool_status sql_events_read(sql_events *events, int column, sql_value *value);

/* The present row's number, from 1, among the events that the reader has given. */
int64_t sql_events_row(const sql_events *events);

#endif
