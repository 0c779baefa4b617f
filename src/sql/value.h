/* The value of one column in one row, as SQLite takes it. */
#ifndef USP_SQL_VALUE_H
#define USP_SQL_VALUE_H

#include "sql/table.h"

typedef struct sql_value {
    union {
        int64_t integer;
        double real;
        const void *bytes; /* text is terminated */
    };
    uint32_t size; /* saturates, which is past SQLite's limit */
    uint8_t type;  /* SQLITE_INTEGER and so on */
    bool lasts;    /* the text is valid as long as the session */
} sql_value;

/* What a row must meet. SQLite tests each row again, so a scan may let too many through. */
typedef struct sql_condition {
    int column;
    int64_t low, high; /* inclusive, for an integer column */
    const char *name;  /* or, for the event's name, what it must be */
} sql_condition;

USP_INLINE bool sql_is_within(const sql_value *value, const sql_condition *condition)
{
    return value->type == SQLITE_INTEGER && value->integer >= condition->low &&
           value->integer <= condition->high;
}

/* Sets the session's names, which sql_read_values() needs. Errors go to the session. */
unspool_status sql_load_names(unspool_sql *sql);

/* Safe on any thread. Text that does not last is appended to `text` with its NUL, and moves if that
 * grows. A BLOB is valid as long as the event. The values mean nothing if `text` has failed. */
void sql_read_values(const sql_table *table, const int *columns, size_t count,
                     const unspool_event *event, usp_buffer *text, sql_value *values);

/* Text is valid as long as the cell's. */
void sql_cell_value(const unspool_cell *cell, sql_value *value);

#endif
