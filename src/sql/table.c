#include "sql/table.h"

#include <stdlib.h>

static int type_of_field(const unspool_type *type)
{
    if (type->kind == UNSPOOL_VARIANT)
        return SQLITE_NULL;
    if (type->kind == UNSPOOL_FLOAT)
        return SQLITE_FLOAT;
    if (type->kind == UNSPOOL_BLOB)
        return SQLITE_BLOB;
    return usp_type_is_number(type) ? SQLITE_INTEGER : SQLITE_TEXT;
}

/* `context` is the type that the fields so far have in common, or 0. */
static bool merge_type(void *context, const unspool_type *field_type)
{
    int *common = context, type = type_of_field(field_type);
    *common = !*common || type == *common ? type : SQLITE_NULL;
    return true;
}

static int type_of_column(const usp_event_column *column)
{
    if (column->role == USP_COLUMN_THREAD)
        return type_of_field(usp_thread_fact_type(column->fact));
    if (column->role != USP_COLUMN_FIELD)
        return column->role == USP_COLUMN_TIME ? SQLITE_INTEGER : SQLITE_TEXT;
    int common = 0;
    for (size_t i = 0; i < column->slot_count; i++)
        if (column->fields[i])
            usp_each_field_type(column->fields[i], merge_type, &common);
    return common;
}

/* SQLite tells which columns a query uses only for the first 63, and those of the thread are
 * costly, so they come early. */
enum {
    TIME_FIRST,
    THEN_THREAD,
    THEN_SHOWN,
    THEN_HIDDEN,
    RANK_COUNT
};

static int rank_of(const usp_event_column *column)
{
    return column->role == USP_COLUMN_TIME     ? TIME_FIRST
           : column->role == USP_COLUMN_THREAD ? THEN_THREAD
           : column->hidden                    ? THEN_HIDDEN
                                               : THEN_SHOWN;
}

static unspool_status load_event_columns(sql_table *table)
{
    unspool_error *error = &table->sql->error;
    const usp_table_layout *layout = &table->layout;
    USP_TRY(usp_table_layout_init(&table->layout, table->sql->trace, table->event_name, error));
    size_t limit = (size_t)sqlite3_limit(table->sql->db, SQLITE_LIMIT_COLUMN, -1);
    size_t shown = 0;
    for (size_t i = 0; i < layout->columns.count; i++)
        shown += !layout->columns.items[i]->hidden;
    if (shown > limit)
        return usp_fail(error, UNSPOOL_ERROR_LIMIT, USP_NOWHERE,
                        "%s has more than the %zu columns that SQLite allows", table->name, limit);
    size_t room = limit - shown; /* for hidden ones */
    for (int rank = 0; rank < RANK_COUNT; rank++) {
        for (size_t i = 0; i < layout->columns.count; i++) {
            const usp_event_column *source = layout->columns.items[i];
            if (rank_of(source) != rank || (source->hidden && !room))
                continue;
            room -= source->hidden;
            sql_column column = {source->name, type_of_column(source), source};
            if (!USP_PUSH(&table->columns, column))
                return usp_fail_memory(error);
        }
    }
    return UNSPOOL_OK;
}

static unspool_status load_analysis_columns(sql_table *table)
{
    for (size_t i = 0; i < table->info->column_count; i++) {
        const unspool_column *column = &table->info->columns[i];
        int type = column->kind == UNSPOOL_CELL_TEXT    ? SQLITE_TEXT
                   : column->kind == UNSPOOL_CELL_FLOAT ? SQLITE_FLOAT
                                                        : SQLITE_INTEGER;
        if (!USP_PUSH(&table->columns, (sql_column){column->name, type, NULL}))
            return usp_fail_memory(&table->sql->error);
    }
    return UNSPOOL_OK;
}

unspool_status sql_table_load(sql_table *table)
{
    if (table->columns.count)
        return UNSPOOL_OK;
    unspool_status status = table->info ? load_analysis_columns(table) : load_event_columns(table);
    if (status < 0)
        sql_table_unload(table);
    return status;
}

void sql_table_unload(sql_table *table)
{
    usp_table_layout_free(&table->layout);
    free(table->columns.items);
    memset(&table->layout, 0, sizeof table->layout);
    memset(&table->columns, 0, sizeof table->columns);
}

const char *sql_type_name(int type)
{
    static const char *const names[] = {[SQLITE_INTEGER] = "INTEGER",
                                        [SQLITE_FLOAT] = "REAL",
                                        [SQLITE_TEXT] = "TEXT",
                                        [SQLITE_BLOB] = "BLOB",
                                        [SQLITE_NULL] = "BLOB"}; /* which converts nothing */
    return names[type];
}

char *sql_table_declaration(const sql_table *table)
{
    sqlite3_str *text = sqlite3_str_new(NULL);
    sqlite3_str_appendall(text, "CREATE TABLE x");
    for (size_t i = 0; i < table->columns.count; i++) {
        const sql_column *column = &table->columns.items[i];
        const usp_event_column *source = column->source;
        /* Only for a column that is never NULL does SQLite turn min() into one ordered look-up. */
        bool timed = source && source->role == USP_COLUMN_TIME && table->layout.timed;
        sqlite3_str_appendf(text, "%s\"%w\" %s%s%s", i ? ", " : "(", column->name,
                            sql_type_name(column->type), source && source->hidden ? " HIDDEN" : "",
                            timed ? " NOT NULL" : "");
    }
    sqlite3_str_appendall(text, ")");
    return sqlite3_str_finish(text);
}
