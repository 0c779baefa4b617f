#include "table/cell.h"

#include <inttypes.h>
#include <math.h>

#include "base/text.h"
#include "model/clock.h"

static void append_digits(usp_buffer *buffer, uint64_t value, bool grouped)
{
    char digits[32];
    char *at = digits + sizeof digits;
    for (unsigned count = 0; !count || value; count++, value /= 10) {
        if (grouped && count && count % 3 == 0)
            *--at = ',';
        *--at = (char)('0' + value % 10);
    }
    usp_append(buffer, at, (size_t)(digits + sizeof digits - at));
}

/* Writes the sign of an integer cell, and gives the rest. */
static uint64_t append_sign(usp_buffer *buffer, const unspool_cell *cell)
{
    if (cell->kind == UNSPOOL_CELL_UNSIGNED || cell->as.i >= 0)
        return cell->as.u;
    usp_append_char(buffer, '-');
    return -cell->as.u;
}

char *usp_put_float_cell(char *out, double value)
{
    if (isfinite(value))
        return usp_put_exact_float(out, value, 64);
    return stpcpy(out, isnan(value) ? "NaN" : value < 0 ? "-Infinity" : "Infinity");
}

static void append_float(usp_buffer *buffer, double value)
{
    char *out = usp_buffer_reserve(buffer, USP_DIGITS_ROOM);
    if (out)
        usp_buffer_commit(buffer, usp_put_float_cell(out, value));
}

static void append_fixed(usp_buffer *buffer, double value, int decimals)
{
    uint64_t scale = 1;
    for (int i = 0; i < decimals; i++)
        scale *= 10;
    uint64_t scaled = (uint64_t)(value * (double)scale + 0.5);
    append_digits(buffer, scaled / scale, true);
    if (decimals)
        usp_append_format(buffer, ".%0*" PRIu64, decimals, scaled % scale);
}

/* Three digits, in the greatest unit that keeps one of them before the point, and up to three more
 * if it takes those to show a difference of `detail`. */
static void append_scaled(usp_buffer *buffer, uint64_t amount, uint64_t detail, double step,
                          const char *const *units)
{
    double value = (double)amount;
    size_t unit = 0;
    for (; value >= step - 0.5 && units[unit + 1]; unit++)
        value /= step;
    int decimals = !unit || value >= 99.95 ? 0 : value >= 9.995 ? 1 : 2;
    int most = USP_MIN(decimals + 3, 3 * (int)unit);
    while (detail && decimals < most &&
           pow(step, (double)unit) / pow(10, decimals) > (double)detail)
        decimals++;
    append_fixed(buffer, value, decimals);
    usp_append_format(buffer, " %s", units[unit]);
}

static void append_integer(usp_buffer *buffer, uint64_t value, uint64_t detail, unspool_unit unit)
{
    static const char *const durations[] = {"ns", "us", "ms", "s", NULL};
    static const char *const sizes[] = {"B", "KiB", "MiB", "GiB", "TiB", NULL};
    switch (unit) {
    case UNSPOOL_UNIT_DURATION:
        append_scaled(buffer, value, detail, 1000, durations);
        break;
    case UNSPOOL_UNIT_BYTES:
        append_scaled(buffer, value, detail, 1024, sizes);
        break;
    case UNSPOOL_UNIT_TIME:
        usp_append_format(buffer, "%" PRIu64 ".%09" PRIu64, value / USP_NS_PER_SECOND,
                          value % USP_NS_PER_SECOND);
        break;
    case UNSPOOL_UNIT_ADDRESS:
        usp_append_format(buffer, "0x%" PRIx64, value);
        break;
    default:
        append_digits(buffer, value, unit == UNSPOOL_UNIT_COUNT);
    }
}

void usp_append_amount(usp_buffer *buffer, uint64_t amount, unspool_unit unit)
{
    append_integer(buffer, usp_amount_cell(amount).as.u, 0, unit);
}

void usp_append_count(usp_buffer *buffer, uint64_t count, const char *noun)
{
    usp_append_amount(buffer, count, UNSPOOL_UNIT_COUNT);
    usp_append_format(buffer, " %s%s", noun, count == 1 ? "" : "s");
}

void usp_append_cell(usp_buffer *buffer, const unspool_cell *cell, unspool_unit unit)
{
    usp_append_detailed_cell(buffer, cell, unit, 0);
}

void usp_append_detailed_cell(usp_buffer *buffer, const unspool_cell *cell, unspool_unit unit,
                              uint64_t detail)
{
    if (cell->kind == UNSPOOL_CELL_NULL) {
        usp_append_char(buffer, '-');
    } else if (cell->kind == UNSPOOL_CELL_TEXT) {
        usp_append_printable(buffer, cell->as.text, strlen(cell->as.text));
    } else if (cell->kind != UNSPOOL_CELL_FLOAT) {
        append_integer(buffer, append_sign(buffer, cell), detail, unit);
    } else if (unit == UNSPOOL_UNIT_PERCENT && fabs(cell->as.f) < 1e15) {
        usp_append_string(buffer, cell->as.f < 0 ? "-" : "");
        append_fixed(buffer, fabs(cell->as.f), 1);
        usp_append_char(buffer, '%');
    } else {
        append_float(buffer, cell->as.f);
    }
}

void usp_json_cell(usp_json *json, const char *key, const unspool_cell *cell)
{
    if (cell->kind == UNSPOOL_CELL_NULL)
        usp_json_null(json, key);
    else if (cell->kind == UNSPOOL_CELL_TEXT)
        usp_json_text(json, key, cell->as.text);
    else if (cell->kind == UNSPOOL_CELL_FLOAT)
        usp_json_float(json, key, cell->as.f);
    else if (cell->kind == UNSPOOL_CELL_UNSIGNED)
        usp_json_unsigned(json, key, cell->as.u);
    else
        usp_json_signed(json, key, cell->as.i);
}
