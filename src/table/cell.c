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

#define BLOCK sizeof(usp_byte_vector)

/* The bytes that are not printable ASCII. Those from 0x80 on are negative here. */
USP_INLINE usp_byte_vector unusual_in(usp_byte_vector block)
{
    return (block < ' ') | (block == 0x7F);
}

USP_INLINE uint32_t copy_word(char *out, const char *text, size_t at)
{
    uint32_t word = usp_load_le32(text + at);
    usp_store_le32(out + at, word);
    return word;
}

/* Copies a text of 4 bytes or more, and tells whether it is printable ASCII that needs no quotes.
 */
static bool copy_plain_text(char *out, const char *text, size_t size)
{
    typedef uint32_t words __attribute__((vector_size(BLOCK)));
    for (size_t at = 0; at < size; at += BLOCK) {
        /* The last loads overlap earlier ones, so that none passes the text's end. */
        usp_byte_vector block;
        if (size >= BLOCK) {
            at = USP_MIN(at, size - BLOCK);
            memcpy(&block, text + at, BLOCK);
            memcpy(out + at, &block, BLOCK);
        } else {
            size_t step = size / 8 * 4, last = size - 4;
            block = (usp_byte_vector)(words){copy_word(out, text, 0), copy_word(out, text, step),
                                             copy_word(out, text, last - step),
                                             copy_word(out, text, last)};
        }
        if (usp_match_bits(unusual_in(block) | (block == ',') | (block == ';') | (block == '"')))
            return false;
    }
    return true;
}

/* Copies whole blocks of printable ASCII, with their quotes doubled. It reads one block further. */
USP_INLINE char *put_csv_blocks(char *out, const char **text, const char *end)
{
    const char *at = *text;
    for (; (size_t)(end - at) >= BLOCK; at += BLOCK) {
        usp_byte_vector block;
        memcpy(&block, at, BLOCK);
        if (usp_match_bits(unusual_in(block)))
            break;
        unsigned quotes = usp_match_bits(block == '"');
        memcpy(out, &block, BLOCK);
        /* Copying again from each quote on, one place further, doubles it. */
        for (; quotes; quotes &= quotes - 1) {
            int place = __builtin_ctz(quotes);
            memcpy(++out + place, at + place, BLOCK);
        }
        out += BLOCK;
    }
    *text = at;
    return out;
}

/* The same for as much of a text as is printable ASCII, give or take a block. */
static char *put_csv_ascii(char *out, const char **text, const char *end)
{
    if ((size_t)(end - *text) > BLOCK)
        out = put_csv_blocks(out, text, end - BLOCK);
    size_t left = (size_t)(end - *text);
    if (left >= 2 * BLOCK)
        return out;
    char padded[3 * BLOCK];
    const char *at = memcpy(memset(padded, ' ', sizeof padded), *text, left);
    out = put_csv_blocks(out, &at, padded + usp_align_up(left, BLOCK));
    size_t done = (size_t)(at - padded), padding = done - USP_MIN(done, left);
    *text += done - padding;
    return out - padding;
}

/* A spreadsheet takes a leading apostrophe as "this is text". */
static void append_csv_text(usp_buffer *buffer, const char *text)
{
    size_t size = strlen(text);
    const char *end = text + size;
    char *out = usp_buffer_reserve(buffer, 4 * size + sizeof "\"'\"" + 2 * BLOCK);
    if (!out)
        return;
    char first = text[(uint8_t)*text > ' ' ? 0 : strspn(text, " \t\n")];
    bool is_formula = first == '=' || first == '+' || first == '-' || first == '@';
    if (!is_formula && size >= 4 && copy_plain_text(out, text, size)) {
        usp_buffer_commit(buffer, out + size);
        return;
    }
    bool quoted = !*text || strpbrk(text, ",;\"\t\n");
    *out = '"';
    out += quoted;
    *out = '\'';
    out += is_formula;
    out = put_csv_ascii(out, &text, end);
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
