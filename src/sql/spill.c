#include "sql/spill.h"

#include <stdlib.h>

#define SETTINGS "PRAGMA journal_mode = OFF; PRAGMA cache_size = -16384; BEGIN"

/* The copy is the table t. Its columns are named by number, never by text from the trace. */
struct sql_spill {
    const sql_plan *plan;
    sqlite3 *db;
    sqlite3_stmt *lookup;
    unsigned terms; /* a bit for each term that the look-up tests */
    bool numbered;
    int places[]; /* by the table's column: where a row of t has it */
};

static unspool_status check(const sql_spill *spill, int code)
{
    if (code == SQLITE_OK || code == SQLITE_ROW || code == SQLITE_DONE)
        return UNSPOOL_OK;
    if (code == SQLITE_INTERRUPT)
        return UNSPOOL_CANCELLED;
    return usp_fail(&spill->plan->table->sql->error,
                    code == SQLITE_NOMEM ? UNSPOOL_ERROR_MEMORY : UNSPOOL_ERROR_IO, USP_NOWHERE,
                    "cannot keep a temporary copy of %s: %s", spill->plan->table->name,
                    sqlite3_errstr(code));
}

/* Takes the text over. Runs it at once, unless `statement` asks for it to be kept. */
static unspool_status compile(sql_spill *spill, sqlite3_str *text, sqlite3_stmt **statement)
{
    char *source = sqlite3_str_finish(text);
    int code = !source     ? SQLITE_NOMEM
               : statement ? sqlite3_prepare_v2(spill->db, source, -1, statement, NULL)
                           : sqlite3_exec(spill->db, source, NULL, NULL, NULL);
    sqlite3_free(source);
    return check(spill, code);
}

static void append_columns(sqlite3_str *text, const sql_plan *plan, const char *format)
{
    for (int i = 0; i < (int)plan->table->columns.count; i++)
        if (sql_plan_uses(plan, i))
            sqlite3_str_appendf(text, format, i, sql_type_name(plan->table->columns.items[i].type));
}

static int bind(sqlite3_stmt *statement, int place, const sql_value *value)
{
    switch (value->type) {
    case SQLITE_INTEGER:
        return sqlite3_bind_int64(statement, place, value->integer);
    case SQLITE_FLOAT:
        return sqlite3_bind_double(statement, place, value->real);
    case SQLITE_TEXT:
        return sqlite3_bind_text64(statement, place, value->bytes, value->size, SQLITE_TRANSIENT,
                                   SQLITE_UTF8);
    case SQLITE_BLOB:
        return sqlite3_bind_blob64(statement, place, value->bytes, value->size, SQLITE_TRANSIENT);
    default:
        return sqlite3_bind_null(statement, place);
    }
}

static unspool_status insert_row(sql_spill *spill, sql_scan *scan, sqlite3_stmt *insert)
{
    sqlite3_reset(insert);
    sqlite3_bind_int64(insert, 1, sql_scan_row(scan));
    for (int i = 0; i < (int)scan->table->columns.count; i++) {
        if (!spill->places[i])
            continue;
        const sql_value *value;
        USP_TRY(sql_scan_value(scan, i, &value));
        USP_TRY(check(spill, bind(insert, spill->places[i] + 1, value)));
    }
    return check(spill, sqlite3_step(insert));
}

static unspool_status copy_rows(sql_spill *spill, sql_scan *scan)
{
    sqlite3_str *text = sqlite3_str_new(NULL);
    sqlite3_str_appendall(text, SETTINGS "; CREATE TABLE t(row INTEGER PRIMARY KEY");
    append_columns(text, spill->plan, ", c%d %s");
    sqlite3_str_appendall(text, ")");
    USP_TRY(compile(spill, text, NULL));

    text = sqlite3_str_new(NULL);
    sqlite3_str_appendall(text, "INSERT INTO t VALUES (?");
    append_columns(text, spill->plan, ", ?");
    sqlite3_str_appendall(text, ")");
    sqlite3_stmt *insert = NULL;
    unspool_status status = compile(spill, text, &insert);
    while (status == UNSPOOL_OK && (status = sql_scan_next(scan)) == UNSPOOL_OK)
        status = insert_row(spill, scan, insert);
    sqlite3_finalize(insert);
    return status == UNSPOOL_END ? UNSPOOL_OK : status;
}

/* After the columns that are compared for equality, an index serves one more: the one that orders
 * the rows if it is bounded too, or else one that is bounded by a varying value. */
static int last_key(const sql_plan *plan)
{
    int ordering = plan->order_count ? plan->order[0].iColumn : -1;
    int bounded = -1;
    for (int i = 0; i < plan->term_count; i++) {
        const sql_term *term = &plan->terms[i];
        if (term->varies && term->op != SQLITE_INDEX_CONSTRAINT_EQ &&
            (bounded < 0 || term->column == ordering))
            bounded = term->column;
    }
    return bounded < 0 ? ordering : bounded;
}

static unspool_status add_index(sql_spill *spill)
{
    const sql_plan *plan = spill->plan;
    int keys[SQL_MAX_TERMS + 1], count = 0;
    for (int i = 0; i < plan->term_count; i++)
        if (plan->terms[i].op == SQLITE_INDEX_CONSTRAINT_EQ)
            keys[count++] = plan->terms[i].column;
    keys[count] = last_key(plan);
    count += keys[count] >= 0;
    if (!count)
        return UNSPOOL_OK;
    sqlite3_str *text = sqlite3_str_new(NULL);
    sqlite3_str_appendall(text, "CREATE INDEX i ON t");
    for (int i = 0; i < count; i++)
        sqlite3_str_appendf(text, "%sc%d", i ? ", " : "(", keys[i]);
    sqlite3_str_appendall(text, ")");
    return compile(spill, text, NULL);
}

unspool_status sql_spill_open(const sql_plan *plan, sql_scan *scan, sql_spill **spill)
{
    const sql_table *table = plan->table;
    sql_spill *copy = *spill = calloc(1, sizeof *copy + table->columns.count * sizeof(int));
    if (!copy)
        return usp_fail_memory(&table->sql->error);
    copy->plan = plan;
    copy->numbered = !scan->skips;
    for (int i = 0, place = 1; i < (int)table->columns.count; i++)
        copy->places[i] = sql_plan_uses(plan, i) ? place++ : 0;
    int flags = SQLITE_OPEN_READWRITE | SQLITE_OPEN_CREATE | SQLITE_OPEN_NOMUTEX;
    USP_TRY(check(copy, sqlite3_open_v2("", &copy->db, flags, NULL)));
    unspool_status status = copy_rows(copy, scan);
    sql_watch(table->sql, copy->db);
    return status == UNSPOOL_OK ? add_index(copy) : status;
}

void sql_spill_close(sql_spill *spill)
{
    if (!spill)
        return;
    sqlite3_finalize(spill->lookup);
    sqlite3_close(spill->db);
    free(spill);
}

static const char *operator_text(unsigned char op)
{
    return op == SQLITE_INDEX_CONSTRAINT_GT   ? ">"
           : op == SQLITE_INDEX_CONSTRAINT_GE ? ">="
           : op == SQLITE_INDEX_CONSTRAINT_LT ? "<"
           : op == SQLITE_INDEX_CONSTRAINT_LE ? "<="
                                              : "=";
}

static unspool_status prepare_lookup(sql_spill *spill, unsigned terms)
{
    const sql_plan *plan = spill->plan;
    sqlite3_str *text = sqlite3_str_new(NULL);
    sqlite3_str_appendall(text, "SELECT * FROM t WHERE 1");
    for (int i = 0; i < plan->term_count; i++)
        if (terms >> i & 1)
            sqlite3_str_appendf(text, " AND c%d %s ?%d", plan->terms[i].column,
                                operator_text(plan->terms[i].op), i + 1);
    for (int i = 0; i < plan->order_count; i++)
        sqlite3_str_appendf(text, "%s c%d%s", i ? "," : " ORDER BY", plan->order[i].iColumn,
                            plan->order[i].desc ? " DESC" : "");
    sqlite3_finalize(spill->lookup);
    spill->lookup = NULL;
    spill->terms = terms;
    return compile(spill, text, &spill->lookup);
}

/* How text compares with a number depends on where the number came from, which only the outer
 * statement knows, so it is left to that. */
static bool can_test(const sql_plan *plan, const sql_term *term, sqlite3_value *value)
{
    int type = sqlite3_value_type(value);
    return plan->table->columns.items[term->column].type != SQLITE_TEXT ||
           (type != SQLITE_INTEGER && type != SQLITE_FLOAT);
}

unspool_status sql_spill_find(sql_spill *spill, sqlite3_value **values)
{
    const sql_plan *plan = spill->plan;
    unsigned terms = 0;
    for (int i = 0; i < plan->term_count; i++)
        terms |= (unsigned)can_test(plan, &plan->terms[i], values[i]) << i;
    if (!spill->lookup || terms != spill->terms) {
        unspool_status status = prepare_lookup(spill, terms);
        if (status != UNSPOOL_OK)
            return status;
    }
    sqlite3_reset(spill->lookup);
    for (int i = 0; i < plan->term_count; i++)
        if (terms >> i & 1)
            USP_TRY(check(spill, sqlite3_bind_value(spill->lookup, i + 1, values[i])));
    return UNSPOOL_OK;
}

unspool_status sql_spill_next(sql_spill *spill)
{
    int code = sqlite3_step(spill->lookup);
    return code == SQLITE_DONE ? UNSPOOL_END : check(spill, code);
}

sqlite3_value *sql_spill_value(const sql_spill *spill, int column)
{
    return sqlite3_column_value(spill->lookup, spill->places[column]);
}

int64_t sql_spill_row(const sql_spill *spill)
{
    return spill->numbered ? sqlite3_column_int64(spill->lookup, 0) : 0;
}
