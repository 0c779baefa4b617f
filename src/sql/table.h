/* The columns of a virtual table: those of an event name, of all events, or of an analysis. */
#ifndef USP_SQL_TABLE_H
#define USP_SQL_TABLE_H

#include "export/arrow/layout.h"
#include "sql/session.h"

typedef struct sql_column {
    const char *name;
    int type; /* SQLITE_INTEGER and so on, or SQLITE_NULL if it differs from row to row */
    const usp_event_column *source; /* NULL in an analysis's table */
} sql_column;

typedef struct sql_table {
    unspool_sql *sql;
    const char *name;
    const char *event_name; /* NULL for `events` and for analyses */
    const unspool_analysis_info *analysis;
    const unspool_table_info *info;
    const unspool_table_info *compared; /* the analysis's table, if this holds its changes */
    const unspool_table *changes;       /* those, once they are known */

    bool registered; /* SQLite knows it */

    /* Empty until sql_table_load(). */
    usp_table_layout layout;
    USP_VECTOR(sql_column) columns;
} sql_table;

unspool_status sql_table_load(sql_table *table);
void sql_table_unload(sql_table *table);

/* The CREATE TABLE statement, for sqlite3_free(); NULL when out of memory. */
char *sql_table_declaration(const sql_table *table);
/* How a column of this type is declared. */
const char *sql_type_name(int type);

#endif
