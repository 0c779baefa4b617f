#include "sql/plan.h"

#include <math.h>
#include <stdlib.h>

/* Only their proportions matter, for the order of a join. */
#define ROWS_OF_ALL_EVENTS 1e7
#define ROWS_OF_ONE_NAME 1e6
#define ROWS_OF_ANALYSIS 1e3
#define ROWS_OF_LOOKUP 10

static bool is_lower_bound(unsigned char op)
{
    return op == SQLITE_INDEX_CONSTRAINT_GT || op == SQLITE_INDEX_CONSTRAINT_GE;
}

static bool is_upper_bound(unsigned char op)
{
    return op == SQLITE_INDEX_CONSTRAINT_LT || op == SQLITE_INDEX_CONSTRAINT_LE;
}

/* An IN list would use the plan once for each value, where one pass does for all. */
static bool can_use(const sql_table *table, sqlite3_index_info *info, int index)
{
    const struct sqlite3_index_constraint *constraint = &info->aConstraint[index];
    unsigned char op = constraint->op;
    return constraint->usable && constraint->iColumn >= 0 &&
           (op == SQLITE_INDEX_CONSTRAINT_EQ || is_lower_bound(op) || is_upper_bound(op)) &&
           table->columns.items[constraint->iColumn].type != SQLITE_NULL &&
           !sqlite3_vtab_in(info, index, -1) &&
           sqlite3_stricmp(sqlite3_vtab_collation(info, index), "BINARY") == 0;
}

static void estimate(const sql_plan *plan, sqlite3_index_info *info)
{
    const sql_table *table = plan->table;
    double all = table->info && !table->info->streamed ? ROWS_OF_ANALYSIS
                 : table->info || table->event_name    ? ROWS_OF_ONE_NAME
                                                       : ROWS_OF_ALL_EVENTS;
    double rows = all;
    bool looks_up = false;
    for (int i = 0; i < plan->term_count; i++) {
        const sql_term *term = &plan->terms[i];
        looks_up |= term->varies;
        if (term->op == SQLITE_INDEX_CONSTRAINT_EQ)
            rows = term->varies ? USP_MIN(rows / 2, ROWS_OF_LOOKUP) : rows / 10;
        else
            rows /= term->varies ? 16 : 2;
    }
    info->estimatedRows = (sqlite3_int64)rows + 1;
    /* Two passes with literal bounds, for an OR, must never look cheaper than one with none. */
    info->estimatedCost = looks_up ? rows + ROWS_OF_LOOKUP : plan->term_count ? 0.9 * all : all;
}

static bool counts_names(const sql_plan *plan, const sqlite3_index_info *info)
{
    int column = info->nOrderBy == 1 ? info->aOrderBy->iColumn : -1;
    const usp_event_column *source = column < 0 ? NULL : plan->table->columns.items[column].source;
    return source && source->role == USP_COLUMN_NAME && !plan->term_count &&
           plan->used == (sqlite3_uint64)1 << column;
}

/* The copy's index makes "the next event of this thread" one look-up. A plain scan promises no
 * order, since a trace's time can step back. */
static void take_order(sql_plan *plan, sqlite3_index_info *info)
{
    bool varies = false;
    for (int i = 0; i < plan->term_count; i++)
        varies |= plan->terms[i].varies;
    plan->counts_names = counts_names(plan, info);
    if (!(varies || plan->counts_names) || info->nOrderBy > SQL_MAX_TERMS)
        return;
    for (int i = 0; i < info->nOrderBy; i++) {
        plan->order[i] = info->aOrderBy[i];
        if (plan->order[i].iColumn < 0)
            return;
    }
    plan->order_count = info->nOrderBy;
    info->orderByConsumed = plan->order_count > 0;
}

unspool_status sql_plan_make(sql_table *table, sqlite3_index_info *info)
{
    unspool_sql *sql = table->sql;
    sql_plan *plan = calloc(1, sizeof *plan);
    if (!plan || !USP_PUSH(&sql->plans, plan)) {
        free(plan);
        return usp_fail_memory(&sql->error);
    }
    *plan = (sql_plan){.table = table, .used = info->colUsed};
    for (size_t i = 0; i < table->columns.count; i++) {
        const usp_event_column *source = table->columns.items[i].source;
        plan->uses_threads |=
            source && source->role == USP_COLUMN_THREAD && sql_plan_uses(plan, (int)i);
    }
    for (int i = 0; i < info->nConstraint && plan->term_count < SQL_MAX_TERMS; i++) {
        if (!can_use(table, info, i))
            continue;
        sqlite3_value *literal;
        plan->terms[plan->term_count++] =
            (sql_term){info->aConstraint[i].iColumn, info->aConstraint[i].op,
                       sqlite3_vtab_rhs_value(info, i, &literal) != SQLITE_OK};
        info->aConstraintUsage[i].argvIndex = plan->term_count;
    }
    take_order(plan, info);
    estimate(plan, info);
    info->idxNum = (int)sql->plans.count - 1;
    return UNSPOOL_OK;
}

static int64_t saturate(double value)
{
    return value >= 0x1p63 ? INT64_MAX : value <= -0x1p63 ? INT64_MIN : (int64_t)value;
}

/* The bounds include the value itself, which SQLite drops again for < and >. */
static bool bound(const sql_term *term, sqlite3_value *value, sql_condition *condition)
{
    int type = sqlite3_value_type(value);
    if (type != SQLITE_INTEGER && type != SQLITE_FLOAT)
        return false;
    int64_t near = type == SQLITE_INTEGER ? sqlite3_value_int64(value)
                                          : saturate(floor(sqlite3_value_double(value)));
    *condition = (sql_condition){term->column, is_upper_bound(term->op) ? INT64_MIN : near,
                                 is_lower_bound(term->op) ? INT64_MAX : near, NULL};
    return true;
}

size_t sql_plan_conditions(const sql_plan *plan, sqlite3_value **values, bool literals_only,
                           sql_condition conditions[SQL_MAX_TERMS])
{
    size_t count = 0;
    for (int i = 0; i < plan->term_count; i++) {
        const sql_term *term = &plan->terms[i];
        const sql_column *column = &plan->table->columns.items[term->column];
        if (literals_only && term->varies)
            continue;
        if (column->type == SQLITE_INTEGER) {
            count += bound(term, values[i], &conditions[count]);
        } else if (column->source && column->source->role == USP_COLUMN_NAME &&
                   term->op == SQLITE_INDEX_CONSTRAINT_EQ &&
                   sqlite3_value_type(values[i]) == SQLITE_TEXT) {
            conditions[count] = (sql_condition){
                .column = term->column, .name = (const char *)sqlite3_value_text(values[i])};
            count += conditions[count].name != NULL;
        }
    }
    return count;
}
