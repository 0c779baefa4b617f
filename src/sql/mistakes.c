#include "sql/mistakes.h"

#include "base/nearest.h"
#include "sql/table.h"

static const char *after_prefix(const char *text, const char *prefix)
{
    return strncmp(text, prefix, strlen(prefix)) == 0 ? text + strlen(prefix) : NULL;
}

static void hint_table(const unspool_sql *sql, const char *name, unspool_error *error)
{
    usp_nearest nearest = {.wanted = name};
    for (size_t i = 0; i < sql->listed; i++)
        usp_nearest_offer(&nearest, sql->tables.items[i]->name);
    usp_nearest_fail(&nearest, "table", error);
}

/* Offers the columns of the tables that the text mentions. */
static void hint_column(const unspool_sql *sql, const char *text, const char *name,
                        unspool_error *error)
{
    const char *dot = strrchr(name, '.');
    usp_nearest nearest = {.wanted = dot ? dot + 1 : name};
    for (size_t i = 0; i < sql->tables.count; i++) {
        const sql_table *table = sql->tables.items[i];
        for (size_t j = 0; j < table->columns.count && strcasestr(text, table->name); j++) {
            const sql_column *column = &table->columns.items[j];
            if (column->source && column->source->hidden && strcasecmp(column->name, name) == 0) {
                usp_fail(error, UNSPOOL_ERROR_USAGE, USP_NOWHERE,
                         "no such column: %s; did you mean \"%s\", in double quotes?", name, name);
                return;
            }
            if (!column->source || !column->source->hidden)
                usp_nearest_offer(&nearest, column->name);
        }
    }
    nearest.wanted = name;
    usp_nearest_fail(&nearest, "column", error);
}

static usp_place place_in_query(const char *text, const char *at)
{
    usp_place place = USP_AT_LINE("query", 1, 1);
    for (; text < at && *text; text++) {
        place.line += *text == '\n';
        place.column = *text == '\n' ? 1 : place.column + ((*text & 0xC0) != 0x80);
    }
    return place;
}

unspool_status sql_explain_failure(const unspool_sql *sql, int code, const char *text,
                                   const char *statement, unspool_error *error)
{
    if (sql->status < 0 && error)
        *error = sql->error;
    if (sql->status != UNSPOOL_OK)
        return sql->status;
    if (code == SQLITE_INTERRUPT)
        return UNSPOOL_CANCELLED;
    if (code == SQLITE_NOMEM)
        return usp_fail_memory(error);
    const char *message = sqlite3_errmsg(sql->db), *name;
    if (code == SQLITE_IOERR || code == SQLITE_FULL || code == SQLITE_CANTOPEN)
        return usp_fail(error, UNSPOOL_ERROR_IO, USP_NOWHERE, "%s", message);

    unspool_error hinted;
    if ((name = after_prefix(message, "no such table: ")))
        hint_table(sql, name, &hinted);
    else if ((name = after_prefix(message, "no such column: ")))
        hint_column(sql, text, name, &hinted);
    else if (after_prefix(message, "near \":") || after_prefix(message, "unrecognized token: \":"))
        usp_fail(&hinted, UNSPOOL_ERROR_USAGE, USP_NOWHERE,
                 "%s; a name with a colon goes in double quotes", message);
    else
        usp_fail(&hinted, UNSPOOL_ERROR_USAGE, USP_NOWHERE, "%s", message);
    int offset = sqlite3_error_offset(sql->db);
    return usp_fail(error, UNSPOOL_ERROR_USAGE,
                    offset < 0 ? USP_NOWHERE : place_in_query(text, statement + offset), "%s",
                    hinted.message);
}
