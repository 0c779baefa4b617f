#include "sql/module.h"

#include <stdlib.h>

#include "sql/functions.h"
#include "sql/spill.h"

typedef struct virtual_table {
    sqlite3_vtab base;
    sql_table *table;
} virtual_table;

typedef struct row_cursor {
    sqlite3_vtab_cursor base;
    unspool_sql *sql;
    sql_plan *plan;
    sqlite3_value *values[SQL_MAX_TERMS]; /* copies of the terms' values */
    sql_condition conditions[SQL_MAX_TERMS];
    sql_scan scan;     /* unless the plan has a spill */
    uint64_t steps;    /* taken since the start */
    int marked_column; /* whose values get SQL_PAYLOAD_SUBTYPE, or -1 */
    bool ended;
} row_cursor;

static int connect_table(sqlite3 *db, void *data, int count, const char *const *arguments,
                         sqlite3_vtab **connected, char **message)
{
    (void)count, (void)arguments, (void)message;
    sql_table *table = data;
    int code = sql_outcome(table->sql, sql_table_load(table));
    if (code != SQLITE_OK)
        return code;
    char *declaration = sql_table_declaration(table);
    code = declaration ? sqlite3_declare_vtab(db, declaration) : SQLITE_NOMEM;
    sqlite3_free(declaration);
    if (code != SQLITE_OK)
        return code;
    virtual_table *made = calloc(1, sizeof *made);
    if (!made)
        return SQLITE_NOMEM;
    made->table = table;
    *connected = &made->base;
    return SQLITE_OK;
}

static int disconnect_table(sqlite3_vtab *connected)
{
    free(connected);
    return SQLITE_OK;
}

static int plan_table(sqlite3_vtab *connected, sqlite3_index_info *info)
{
    sql_table *table = ((virtual_table *)connected)->table;
    return sql_outcome(table->sql, sql_plan_make(table, info));
}

static int open_cursor(sqlite3_vtab *connected, sqlite3_vtab_cursor **opened)
{
    row_cursor *cursor = calloc(1, sizeof *cursor);
    if (!cursor)
        return SQLITE_NOMEM;
    const sql_table *table = ((virtual_table *)connected)->table;
    cursor->sql = table->sql;
    cursor->marked_column = -1;
    for (size_t i = 0; table->sql->takes_members && i < table->columns.count; i++) {
        const usp_event_column *source = table->columns.items[i].source;
        if (source && source->role == USP_COLUMN_PAYLOAD)
            cursor->marked_column = (int)i;
    }
    *opened = &cursor->base;
    return SQLITE_OK;
}

static void stop(row_cursor *cursor)
{
    sql_scan_close(&cursor->scan);
    for (size_t i = 0; i < SQL_MAX_TERMS && cursor->values[i]; i++) {
        sqlite3_value_free(cursor->values[i]);
        cursor->values[i] = NULL;
    }
}

static int close_cursor(sqlite3_vtab_cursor *base)
{
    stop((row_cursor *)base);
    free(base);
    return SQLITE_OK;
}

static void drop_spill(sql_plan *plan)
{
    sql_spill_close(plan->spill);
    plan->spill = NULL;
}

/* Puts the cursor before its first row. */
static unspool_status start(row_cursor *cursor)
{
    sql_plan *plan = cursor->plan;
    bool repeated = plan->uses > 1;
    cursor->steps = 0;
    if (plan->counts_names && !repeated && !plan->numbered)
        return sql_scan_open_names(&cursor->scan, plan->table, plan->order[0].desc);
    if (!plan->spill) {
        size_t count = sql_plan_conditions(plan, cursor->values, repeated, cursor->conditions);
        unspool_status status = sql_scan_open(&cursor->scan, plan->table, cursor->conditions, count,
                                              plan->numbered, plan->uses_threads);
        if (status != UNSPOOL_OK || (!repeated && !plan->order_count))
            return status;
        status = sql_spill_open(plan, &cursor->scan, &plan->spill);
        sql_scan_close(&cursor->scan);
        if (status != UNSPOOL_OK)
            return status;
    }
    return sql_spill_find(plan->spill, cursor->values);
}

USP_INLINE unspool_status step(row_cursor *cursor)
{
    sql_spill *spill = cursor->plan->spill;
    unspool_status status = spill ? sql_spill_next(spill) : sql_scan_next(&cursor->scan);
    cursor->steps++;
    cursor->ended = status != UNSPOOL_OK;
    /* Another table's scan may be about to need the memory. */
    if (cursor->ended && !spill)
        sql_scan_close(&cursor->scan);
    return status;
}

static int filter_rows(sqlite3_vtab_cursor *base, int plan_index, const char *plan_text, int count,
                       sqlite3_value **values)
{
    (void)plan_text;
    row_cursor *cursor = (row_cursor *)base;
    stop(cursor);
    cursor->plan = cursor->sql->plans.items[plan_index];
    for (int i = 0; i < count; i++)
        if (!(cursor->values[i] = sqlite3_value_dup(values[i])))
            return SQLITE_NOMEM;
    /* A copy that was made only to sort the first use's rows has no others. */
    if (++cursor->plan->uses == 2)
        drop_spill(cursor->plan);
    unspool_status status = start(cursor);
    return sql_outcome(cursor->sql, status == UNSPOOL_OK ? step(cursor) : status);
}

static int next_row(sqlite3_vtab_cursor *base)
{
    row_cursor *cursor = (row_cursor *)base;
    return sql_outcome(cursor->sql, step(cursor));
}

static int has_ended(sqlite3_vtab_cursor *base)
{
    return ((row_cursor *)base)->ended;
}

static int give_column(sqlite3_vtab_cursor *base, sqlite3_context *context, int column)
{
    row_cursor *cursor = (row_cursor *)base;
    const sql_value *value = sql_events_prepared(&cursor->scan.events, column);
    if (!value && cursor->plan->spill) {
        sqlite3_result_value(context, sql_spill_value(cursor->plan->spill, column));
        return SQLITE_OK;
    }
    unspool_status status = value ? UNSPOOL_OK : sql_scan_value(&cursor->scan, column, &value);
    if (status != UNSPOOL_OK)
        return sql_outcome(cursor->sql, status);
    if (value->type == SQLITE_INTEGER)
        sqlite3_result_int64(context, value->integer);
    else if (value->type == SQLITE_FLOAT)
        sqlite3_result_double(context, value->real);
    else if (value->type ==
             SQLITE_TEXT) /* Given a size, SQLite would copy again to terminate it. */
        sqlite3_result_text(context, value->bytes, -1,
                            value->lasts ? SQLITE_STATIC : SQLITE_TRANSIENT);
    else if (value->type == SQLITE_BLOB)
        sqlite3_result_blob64(context, value->bytes, value->size, SQLITE_TRANSIENT);
    if (column == cursor->marked_column)
        sqlite3_result_subtype(context, SQL_PAYLOAD_SUBTYPE);
    return SQLITE_OK;
}

static int64_t row_number(const row_cursor *cursor)
{
    if (cursor->plan->spill)
        return sql_spill_row(cursor->plan->spill);
    return cursor->scan.skips ? 0 : sql_scan_row(&cursor->scan);
}

/* A rowid must name the same event in every plan, as OR and RIGHT JOIN rely on. A scan that skips
 * events cannot count them, so it starts again without skipping and comes back to its row. */
static int give_rowid(sqlite3_vtab_cursor *base, sqlite3_int64 *rowid)
{
    row_cursor *cursor = (row_cursor *)base;
    unspool_status status = UNSPOOL_OK;
    if (!row_number(cursor)) {
        uint64_t steps = cursor->steps;
        cursor->plan->numbered = true;
        drop_spill(cursor->plan);
        sql_scan_close(&cursor->scan);
        status = start(cursor);
        while (status == UNSPOOL_OK && cursor->steps < steps)
            status = step(cursor);
    }
    if (status == UNSPOOL_END)
        status = usp_fail(&cursor->sql->error, UNSPOOL_ERROR_IO, USP_NOWHERE,
                          "the trace changed while the query ran");
    *rowid = status == UNSPOOL_OK ? row_number(cursor) : 0;
    return sql_outcome(cursor->sql, status);
}

const sqlite3_module sql_module = {
    .xConnect = connect_table,
    .xBestIndex = plan_table,
    .xDisconnect = disconnect_table,
    .xOpen = open_cursor,
    .xClose = close_cursor,
    .xFilter = filter_rows,
    .xNext = next_row,
    .xEof = has_ended,
    .xColumn = give_column,
    .xRowid = give_rowid,
};
