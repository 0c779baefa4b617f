/* The standard deviation, in constant memory.
 *
 * The sums have twice a double's precision, and are of distances from the first value. So neither
 * times, which are large and close together, nor an outlier that has left a window spoil them. */
#include <math.h>

#include "base/compiler.h"
#include "sql/functions.h"

typedef struct deviation_kind {
    const char *name;
    bool of_sample; /* it divides by one less than the count */
} deviation_kind;

/* The number high + low, where `low` is what rounding took from `high`. */
typedef struct wide {
    double high, low;
} wide;

typedef struct moments {
    int64_t count;
    wide origin, sum, squares;
} moments;

static wide exact_sum(double a, double b)
{
    double sum = a + b, from_b = sum - a;
    return (wide){sum, (a - (sum - from_b)) + (b - from_b)};
}

/* a + sign * b */
static wide add(wide a, double sign, wide b)
{
    wide sum = exact_sum(a.high, sign * b.high);
    return exact_sum(sum.high, sum.low + a.low + sign * b.low);
}

static wide multiply(wide a, wide b)
{
    double product = a.high * b.high;
    return exact_sum(product, fma(a.high, b.high, -product) + a.high * b.low + a.low * b.high);
}

static wide wide_of(sqlite3_value *value)
{
    if (sqlite3_value_type(value) == SQLITE_FLOAT)
        return (wide){sqlite3_value_double(value), 0};
    int64_t integer = sqlite3_value_int64(value), rest = integer % 65536;
    return exact_sum((double)(integer - rest), (double)rest);
}

static void change(sqlite3_context *context, sqlite3_value *argument, int sign)
{
    const deviation_kind *kind = sqlite3_user_data(context);
    if (!sql_takes_number(context, kind->name, argument))
        return;
    moments *sums = sqlite3_aggregate_context(context, sizeof *sums);
    if (!sums) {
        sqlite3_result_error_nomem(context);
        return;
    }
    wide value = wide_of(argument);
    if (!sums->count)
        *sums = (moments){.origin = value};
    wide distance = add(value, -1, sums->origin);
    sums->count += sign;
    sums->sum = add(sums->sum, sign, distance);
    sums->squares = add(sums->squares, sign, multiply(distance, distance));
}

static void add_row(sqlite3_context *context, int count, sqlite3_value **arguments)
{
    (void)count;
    change(context, arguments[0], 1);
}

static void remove_row(sqlite3_context *context, int count, sqlite3_value **arguments)
{
    (void)count;
    change(context, arguments[0], -1);
}

static void give_value(sqlite3_context *context)
{
    const deviation_kind *kind = sqlite3_user_data(context);
    const moments *sums = sqlite3_aggregate_context(context, 0);
    if (!sums || sums->count <= kind->of_sample)
        return;
    double count = (double)sums->count;
    wide spread =
        add(multiply((wide){count, 0}, sums->squares), -1, multiply(sums->sum, sums->sum));
    if (isfinite(spread.high))
        sqlite3_result_double(context,
                              sqrt(fmax(spread.high, 0) / count / (count - kind->of_sample)));
    else
        sql_function_fail(context, "the values are too far apart for %s()", kind->name);
}

bool sql_add_deviations(sqlite3 *db)
{
    static const deviation_kind kinds[] = {
        {"stddev", true}, {"stddev_samp", true}, {"stddev_pop", false}};
    for (const deviation_kind *kind = kinds; kind < kinds + USP_COUNT(kinds); kind++)
        if (sqlite3_create_window_function(db, kind->name, 1, SQL_PURE_FUNCTION, (void *)kind,
                                           add_row, give_value, give_value, remove_row,
                                           NULL) != SQLITE_OK)
            return false;
    return true;
}
