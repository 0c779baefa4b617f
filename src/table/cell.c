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

/* With the fewest of 15 to 17 digits that give the value back, whatever the caller's locale. */
static void append_float(usp_buffer *buffer, double value)
{
    if (!isfinite(value)) {
        usp_append_string(buffer, isnan(value) ? "NaN" : value < 0 ? "-Infinity" : "Infinity");
        return;
    }
    char *out = usp_buffer_reserve(buffer, USP_DIGITS_ROOM);
    if (out)
        usp_buffer_commit(buffer, usp_put_exact_float(out, value, 64));
}

static void append_fixed(usp_buffer *buffer, double value, int decimals)
{
    uint64_t scale = decimals == 2 ? 100 : decimals ? 10 : 1;
    uint64_t scaled = (uint64_t)(value * (double)scale + 0.5);
    append_digits(buffer, scaled / scale, true);
    if (decimals)
        usp_append_format(buffer, ".%0*" PRIu64, decimals, scaled % scale);
}

/* Three digits, in the greatest unit that keeps one of them before the point. */
static void append_scaled(usp_buffer *buffer, uint64_t amount, double step,
                          const char *const *units)
{
    double value = (double)amount;
    size_t unit = 0;
    for (; value >= step - 0.5 && units[unit + 1]; unit++)
        value /= step;
    append_fixed(buffer, value, !unit || value >= 99.95 ? 0 : value >= 9.995 ? 1 : 2);
    usp_append_format(buffer, " %s", units[unit]);
}

static void append_integer(usp_buffer *buffer, uint64_t value, unspool_unit unit)
{
    static const char *const durations[] = {"ns", "us", "ms", "s", NULL};
    static const char *const sizes[] = {"B", "KiB", "MiB", "GiB", "TiB", NULL};
    switch (unit) {
    case UNSPOOL_UNIT_DURATION:
        append_scaled(buffer, value, 1000, durations);
        break;
    case UNSPOOL_UNIT_BYTES:
        append_scaled(buffer, value, 1024, sizes);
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

void usp_append_cell(usp_buffer *buffer, const unspool_cell *cell, unspool_unit unit)
{
    if (cell->kind == UNSPOOL_CELL_NULL) {
        usp_append_char(buffer, '-');
    } else if (cell->kind == UNSPOOL_CELL_TEXT) {
        usp_append_printable(buffer, cell->as.text, strlen(cell->as.text));
    } else if (cell->kind != UNSPOOL_CELL_FLOAT) {
        append_integer(buffer, append_sign(buffer, cell), unit);
    } else if (unit == UNSPOOL_UNIT_PERCENT && cell->as.f >= 0 && cell->as.f < 1e15) {
        append_fixed(buffer, cell->as.f, 1);
        usp_append_char(buffer, '%');
    } else {
        append_float(buffer, cell->as.f);
    }
}

/* A spreadsheet takes a leading apostrophe as "this is text". */
static void append_csv_text(usp_buffer *buffer, const char *text)
{
    const char *end = text + strlen(text);
    char *out = usp_buffer_reserve(buffer, 4 * (size_t)(end - text) + sizeof "\"'\"");
    if (!out)
        return;
    bool quoted = !*text || strpbrk(text, ",;\"\t\n");
    *out = '"';
    out += quoted;
    char first = text[strspn(text, " \t\n")];
    if (first == '=' || first == '+' || first == '-' || first == '@')
        *out++ = '\'';
    while (text < end) {
        uint8_t byte = (uint8_t)*text;
        size_t length = 1;
        if (USP_LIKELY(byte >= ' ' && byte < 0x7F) || byte == '\t' || byte == '\n') {
            out[0] = out[1] = (char)byte;
            out += 1 + (byte == '"');
        } else if ((length = usp_printable_length(text, (size_t)(end - text)))) {
            out = mempcpy(out, text, length);
        } else {
            out = usp_put_hex_byte(USP_PUT(out, "\\x"), byte);
        }
        text += length ? length : 1;
    }
    *out = '"';
    usp_buffer_commit(buffer, out + quoted);
}

static void append_csv_integer(usp_buffer *buffer, const unspool_cell *cell)
{
    uint64_t size = append_sign(buffer, cell);
    char *out = usp_buffer_reserve(buffer, USP_DIGITS_ROOM);
    if (out)
        usp_buffer_commit(buffer, usp_put_unsigned(out, size));
}

void usp_append_csv_cell(usp_buffer *buffer, const unspool_cell *cell)
{
    if (cell->kind == UNSPOOL_CELL_TEXT)
        append_csv_text(buffer, cell->as.text);
    else if (cell->kind == UNSPOOL_CELL_FLOAT)
        append_float(buffer, cell->as.f);
    else if (cell->kind != UNSPOOL_CELL_NULL)
        append_csv_integer(buffer, cell);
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
