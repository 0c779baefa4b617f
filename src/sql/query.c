/* Running statements, whose rows go to the table writer. */
#include <stdlib.h>

#include "export/arrow/names.h"
#include "sql/catalog.h"
#include "sql/mistakes.h"
#include "sql/plan.h"
#include "sql/spaces.h"
#include "sql/spill.h"
#include "table/writer.h"

typedef struct output {
    unspool_table_options options;
    unspool_write_fn *write;
    void *context;
    const unspool_sql *sql;
    bool has_table; /* an earlier statement wrote one */
} output;

/* The cells of the present row. */
typedef struct row {
    sqlite3_stmt *statement;
    int count;
    unspool_cell *cells;
    usp_arena digits; /* of its BLOBs */
} row;

static USP_NOINLINE const char *hexadecimal(sqlite3_value *value, usp_arena *arena)
{
    const uint8_t *bytes = sqlite3_value_blob(value);
    size_t size = (size_t)sqlite3_value_bytes(value);
    char *digits = usp_arena_alloc(arena, size + 1, 2);
    for (size_t i = 0; digits && i < size; i++)
        usp_put_hex_byte(digits + 2 * i, bytes[i]);
    return digits;
}

/* Gives false when out of memory. */
USP_INLINE bool read_row(row *present)
{
    if (USP_UNLIKELY(present->digits.blocks))
        usp_arena_free(&present->digits);
    unspool_cell *cell = present->cells;
    for (int i = 0; i < present->count; i++, cell++) {
        /* One thread at a time uses the connection, so this may be read as a protected value. It
         * is valid only until the next step. */
        sqlite3_value *value = sqlite3_column_value(present->statement, i);
        int type = sqlite3_value_type(value);
        if (type == SQLITE_INTEGER) {
            cell->kind = UNSPOOL_CELL_INTEGER;
            cell->as.i = sqlite3_value_int64(value);
        } else if (type == SQLITE_FLOAT) {
            cell->kind = UNSPOOL_CELL_FLOAT;
            cell->as.f = sqlite3_value_double(value);
        } else if (type == SQLITE_NULL) {
            cell->kind = UNSPOOL_CELL_NULL;
        } else {
            cell->kind = UNSPOOL_CELL_TEXT;
            cell->as.text = type == SQLITE_TEXT ? (const char *)sqlite3_value_text(value)
                                                : hexadecimal(value, &present->digits);
            if (!cell->as.text)
                return false;
        }
    }
    return true;
}

/* A JSON object would keep only one of two columns with the same name, so it needs `unique` ones.
 */
static bool name_columns(sqlite3_stmt *statement, unspool_column *columns, bool unique,
                         usp_arena *arena)
{
    int count = sqlite3_column_count(statement);
    usp_name_map keys = {0};
    bool named = true;
    for (int i = 0; named && i < count; i++) {
        columns[i].name = sqlite3_column_name(statement, i);
        named = columns[i].name &&
                (!unique || usp_reserve_name(&keys, arena, columns[i].name, &columns[i]));
    }
    for (int i = 0; unique && named && i < count; i++) {
        columns[i].name = usp_claim_name(&keys, arena, columns[i].name, &columns[i]);
        named = columns[i].name != NULL;
    }
    usp_name_map_free(&keys);
    return named;
}

static unspool_status hand_rows(row *present, int *code, const output *out,
                                const unspool_column *columns, unspool_error *error)
{
    size_t count = (size_t)present->count;
    bool wanted = out->sql->take_row(out->context, columns, NULL, count);
    while (*code == SQLITE_ROW) {
        if (!read_row(present))
            return usp_fail_memory(error);
        wanted = wanted && out->sql->take_row(out->context, columns, present->cells, count);
        *code = wanted ? sqlite3_step(present->statement) : SQLITE_DONE;
    }
    return UNSPOOL_OK;
}

static unspool_status write_rows(row *present, int *code, output *out,
                                 const unspool_column *columns, unspool_error *error)
{
    bool set_apart = out->has_table && out->options.format == UNSPOOL_TABLE_TEXT;
    int failure = set_apart ? out->write(out->context, "\n", 1) : 0;
    if (failure)
        return usp_fail_system(error, failure, NULL, "write");
    out->has_table = true;
    usp_row_writer *writer;
    USP_TRY(usp_row_writer_open(out->options.format, columns, (size_t)present->count, out->write,
                                out->context, &writer, error));
    usp_row_writer_share(writer, usp_jobs_of(out->sql->trace, &out->sql->selection),
                         &out->sql->names);
    unspool_status status = UNSPOOL_OK;
    for (size_t rows = 1; *code == SQLITE_ROW && status == UNSPOOL_OK; rows++) {
        status = read_row(present) ? usp_row_writer_add(writer, present->cells, error)
                                   : usp_fail_memory(error);
        *code = rows == out->options.top ? SQLITE_DONE : sqlite3_step(present->statement);
    }
    if (status == UNSPOOL_OK)
        status = usp_row_writer_finish(writer, error);
    usp_row_writer_close(writer);
    return status;
}

/* `*code` is the outcome of the last step, and the first has been taken. */
static unspool_status deliver_rows(sqlite3_stmt *statement, int *code, output *out,
                                   unspool_error *error)
{
    usp_arena arena = {0};
    int count = sqlite3_column_count(statement);
    unspool_column *columns = USP_NEW_ARRAY(&arena, unspool_column, (size_t)count);
    row present = {statement, count, USP_NEW_ARRAY(&arena, unspool_cell, (size_t)count)};
    bool is_named =
        !arena.failed &&
        name_columns(statement, columns, out->options.format == UNSPOOL_TABLE_JSON, &arena);
    unspool_status status = !is_named            ? usp_fail_memory(error)
                            : out->sql->take_row ? hand_rows(&present, code, out, columns, error)
                                                 : write_rows(&present, code, out, columns, error);
    usp_arena_free(&present.digits);
    usp_arena_free(&arena);
    return status;
}

/* The plans last until their statement is finalised. */
static void free_plans(unspool_sql *sql)
{
    for (size_t i = 0; i < sql->plans.count; i++) {
        sql_spill_close(sql->plans.items[i]->spill);
        free(sql->plans.items[i]);
    }
    sql->plans.count = 0;
}

static bool is_one_reading(unspool_sql *sql, sqlite3_stmt *statement, const char *rest)
{
    sqlite3_stmt *second = NULL;
    bool is_last = sqlite3_prepare_v2(sql->db, rest, -1, &second, NULL) == SQLITE_OK && !second;
    sqlite3_finalize(second);
    return is_last && sqlite3_stmt_readonly(statement);
}

/* Runs the statement at `*next`, within `text`, and moves past it. */
static unspool_status run_one(unspool_sql *sql, const char *text, const char **next, output *out,
                              unspool_error *error)
{
    const char *start = *next;
    sqlite3_stmt *statement;
    sql->status = UNSPOOL_OK;
    int code = sqlite3_prepare_v2(sql->db, start, -1, &statement, next);
    unspool_status status = UNSPOOL_OK;
    if (statement && sql->only_reads && !is_one_reading(sql, statement, *next)) {
        status = usp_fail(error, UNSPOOL_ERROR_USAGE, USP_NOWHERE,
                          "here a query is one statement, which only reads");
    } else if (statement) {
        code = sqlite3_step(statement);
        if (sqlite3_column_count(statement) && (code == SQLITE_ROW || code == SQLITE_DONE))
            status = deliver_rows(statement, &code, out, error);
    }
    if (status == UNSPOOL_OK && code != SQLITE_OK && code != SQLITE_DONE)
        status = sql_explain_failure(sql, code, text, start, error);
    sqlite3_finalize(statement);
    free_plans(sql);
    return status;
}

unspool_status unspool_sql_run(unspool_sql *sql, const char *statements,
                               const unspool_table_options *options, unspool_write_fn *write,
                               void *context, unspool_error *error)
{
    output out = {.write = write, .context = context, .sql = sql};
    USP_TRY(usp_copy_options(&out.options, sizeof out.options, options, error));
    if (out.options.format > UNSPOOL_TABLE_JSON)
        return usp_fail(error, UNSPOOL_ERROR_USAGE, USP_NOWHERE,
                        "the rows of a query are written as text, CSV or JSON");
    char *text = sql_with_plain_spaces(statements);
    unspool_status status =
        text && sql_register_tables(sql, text) ? UNSPOOL_OK : usp_fail_memory(error);
    atomic_store(&sql->interrupted, false);
    sql->takes_members = strstr(statements, "->>");
    for (const char *next = text; status == UNSPOOL_OK && next && *next;)
        status = run_one(sql, text, &next, &out, error);
    free(text);
    return status;
}

bool unspool_sql_is_complete(const char *text)
{
    char *plain = sql_with_plain_spaces(text);
    bool is_complete = sqlite3_complete(plain ? plain : text);
    free(plain);
    return is_complete;
}
