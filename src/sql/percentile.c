/* median() and the percentiles, with the conventions of SQLite's percentile extension.
 *
 * The values up to the wanted rank lie in one heap, and the rest in another. So a window takes
 * logarithmic time for each row, however wide it is. */
#include <math.h>
#include <stdlib.h>

#include "base/buffer.h"
#include "sql/functions.h"

typedef struct percentile_kind {
    const char *name;
    int argument_count;
    int whole;     /* the second argument that asks for the maximum */
    bool discrete; /* it gives the value below, and not one between two */
} percentile_kind;

typedef USP_VECTOR(double) heap; /* the least is first */

/* A value that leaves a window stays in `values` until it comes to the top. */
typedef struct side {
    heap values, gone;
} side;

typedef struct ranking {
    side lower; /* negated, so that its top is the greatest */
    side upper;
    double fraction;
    bool has_fraction;
} ranking;

static bool push(heap *values, double value)
{
    if (!USP_PUSH(values, value))
        return false;
    size_t at = values->count - 1;
    for (; at && value < values->items[(at - 1) / 2]; at = (at - 1) / 2)
        values->items[at] = values->items[(at - 1) / 2];
    values->items[at] = value;
    return true;
}

static void pop(heap *values)
{
    double *items = values->items, last = items[--values->count];
    size_t at = 0;
    for (size_t child; (child = 2 * at + 1) < values->count; at = child) {
        child += child + 1 < values->count && items[child + 1] < items[child];
        if (last <= items[child])
            break;
        items[at] = items[child];
    }
    items[at] = last;
}

static size_t size_of(const side *part)
{
    return part->values.count - part->gone.count;
}

/* The side is not empty. */
static double top(side *part)
{
    while (part->gone.count && part->gone.items[0] == part->values.items[0]) {
        pop(&part->gone);
        pop(&part->values);
    }
    return part->values.items[0];
}

static bool move_top(side *from, side *to)
{
    if (!push(&to->values, -top(from)))
        return false;
    pop(&from->values);
    return true;
}

static void change(sqlite3_context *context, ranking *ranks, sqlite3_value *argument, bool leaves)
{
    const percentile_kind *kind = sqlite3_user_data(context);
    if (!sql_takes_number(context, kind->name, argument))
        return;
    double value = sqlite3_value_double(argument);
    bool is_low = size_of(&ranks->lower) && value <= -top(&ranks->lower);
    side *part = is_low ? &ranks->lower : &ranks->upper;
    if (!push(leaves ? &part->gone : &part->values, is_low ? -value : value))
        sqlite3_result_error_nomem(context);
}

/* Negative if the argument is not a number within its range. */
static double fraction_of(const percentile_kind *kind, sqlite3_value *argument)
{
    int type = sqlite3_value_numeric_type(argument);
    double fraction = sqlite3_value_double(argument) / kind->whole;
    return (type == SQLITE_INTEGER || type == SQLITE_FLOAT) && fraction <= 1 ? fraction : -1;
}

static void add_row(sqlite3_context *context, int count, sqlite3_value **arguments)
{
    const percentile_kind *kind = sqlite3_user_data(context);
    ranking *ranks = sqlite3_aggregate_context(context, sizeof *ranks);
    double fraction = count == 1 ? 0.5 : fraction_of(kind, arguments[1]);
    if (!ranks) {
        sqlite3_result_error_nomem(context);
    } else if (fraction < 0) {
        sql_function_fail(context, "the second argument of %s() must be a number from 0 to %d",
                          kind->name, kind->whole);
    } else if (ranks->has_fraction && fabs(fraction - ranks->fraction) * kind->whole >= 0.001) {
        sql_function_fail(context, "the second argument of %s() must be the same in every row",
                          kind->name);
    } else {
        ranks->fraction = ranks->has_fraction ? ranks->fraction : fraction;
        ranks->has_fraction = true;
        change(context, ranks, arguments[0], false);
    }
}

static void remove_row(sqlite3_context *context, int count, sqlite3_value **arguments)
{
    (void)count;
    change(context, sqlite3_aggregate_context(context, 0), arguments[0], true);
}

static void give_value(sqlite3_context *context)
{
    const percentile_kind *kind = sqlite3_user_data(context);
    ranking *ranks = sqlite3_aggregate_context(context, 0);
    size_t count = ranks ? size_of(&ranks->lower) + size_of(&ranks->upper) : 0;
    if (!count)
        return;
    double place = ranks->fraction * (double)(count - 1);
    size_t rank = (size_t)place;
    while (size_of(&ranks->lower) != rank + 1) {
        if (!(size_of(&ranks->lower) > rank ? move_top(&ranks->lower, &ranks->upper)
                                            : move_top(&ranks->upper, &ranks->lower))) {
            sqlite3_result_error_nomem(context);
            return;
        }
    }
    double value = -top(&ranks->lower), beyond = place - (double)rank;
    if (!kind->discrete && beyond > 0)
        value += (top(&ranks->upper) - value) * beyond;
    sqlite3_result_double(context, value);
}

static void finish(sqlite3_context *context)
{
    give_value(context);
    ranking *ranks = sqlite3_aggregate_context(context, 0);
    if (!ranks)
        return;
    free(ranks->lower.values.items);
    free(ranks->lower.gone.items);
    free(ranks->upper.values.items);
    free(ranks->upper.gone.items);
}

bool sql_add_percentiles(sqlite3 *db)
{
    static const percentile_kind kinds[] = {{"median", 1, 1, false},
                                            {"percentile", 2, 100, false},
                                            {"percentile_cont", 2, 1, false},
                                            {"percentile_disc", 2, 1, true}};
    for (const percentile_kind *kind = kinds; kind < kinds + USP_COUNT(kinds); kind++)
        if (sqlite3_create_window_function(db, kind->name, kind->argument_count, SQL_PURE_FUNCTION,
                                           (void *)kind, add_row, finish, give_value, remove_row,
                                           NULL) != SQLITE_OK)
            return false;
    return true;
}
