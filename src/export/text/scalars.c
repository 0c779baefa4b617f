#include "export/text/scalars.h"

#include "base/json.h"
#include "base/text.h"
#include "model/value.h"

const usp_byte_vector usp_special_bytes[] = {USP_REPEATED(' '), USP_REPEATED(0x7F),
                                             USP_REPEATED('"'), USP_REPEATED('\''),
                                             USP_REPEATED('?'), USP_REPEATED('\\')};

static char *put_c_string(char *out, const char *bytes, size_t size, bool for_terminal)
{
    static const char escapes[128] = {
        ['\\'] = '\\', ['\''] = '\'', ['"'] = '"',  ['?'] = '?',  ['\a'] = 'a', ['\b'] = 'b',
        [0x1B] = 'e',  ['\f'] = 'f',  ['\n'] = 'n', ['\r'] = 'r', ['\t'] = 't', ['\v'] = 'v'};
    *out++ = '"';
    for (size_t i = 0; i < size; i++) {
        uint8_t byte = (uint8_t)bytes[i];
        size_t length;
        if (byte < 128 && escapes[byte]) {
            *out++ = '\\';
            *out++ = escapes[byte];
        } else if (byte < 128 ? byte >= ' ' && byte != 0x7F : !for_terminal) {
            *out++ = (char)byte;
        } else if ((length = usp_printable_length(bytes + i, size - i))) {
            out = mempcpy(out, bytes + i, length);
            i += length - 1;
        } else {
            out = usp_put_hex_byte(USP_PUT(out, "\\x"), byte);
        }
    }
    *out++ = '"';
    return out;
}

void usp_append_quoted(usp_buffer *text, const usp_style *style, const char *bytes, size_t size)
{
    char *out = usp_buffer_reserve(text, 6 * size + 2);
    if (out)
        usp_buffer_commit(
            text, (style->json ? usp_put_json(out, bytes, size)
                               : put_c_string(out, bytes, size, style->options.for_terminal)));
}

static void append_string(usp_buffer *text, const usp_style *style, const unspool_value *value)
{
    if (value->type->encoding == USP_UTF8) {
        usp_append_quoted(text, style, value->as.bytes, value->size);
        return;
    }
    usp_buffer converted = {0};
    usp_append_value_text(&converted, value);
    usp_append_quoted(text, style, converted.data, converted.size);
    text->failed |= converted.failed;
    usp_buffer_free(&converted);
}

static void append_blob(usp_buffer *text, bool json, const uint8_t *bytes, size_t size)
{
    char *out = usp_buffer_reserve(text, 3 * size + sizeof "{ }");
    if (!out)
        return;
    out = stpcpy(out, json ? "\"" : "{ ");
    for (size_t i = 0; i < size; i++) {
        out = usp_put_hex_byte(out, bytes[i]);
        if (!json)
            *out++ = ' ';
    }
    usp_buffer_commit(text, stpcpy(out, json ? "\"" : "}"));
}

/* A negative number shows its two's complement, in as many whole digits as its size needs. */
static uint64_t in_whole_digits(const unspool_value *value, unsigned digit_bits)
{
    unsigned bits = (value->type->bits + digit_bits - 1) / digit_bits * digit_bits;
    return value->as.u & usp_low_mask(USP_MIN(bits, 64));
}

static char *put_integer(char *out, bool json, const unspool_value *value)
{
    unsigned base = json ? 10 : value->kind == UNSPOOL_BITS ? 16 : value->type->base;
    if (base == 16)
        return usp_put_hexadecimal(USP_PUT(out, "0x"), in_whole_digits(value, 4));
    if (base == 8)
        return usp_put_padded(USP_PUT(out, "0"), in_whole_digits(value, 3), 8, 1);
    if (base == 2)
        return usp_put_padded(USP_PUT(out, "0b"), in_whole_digits(value, 1), 2, value->type->bits);
    return value->kind == UNSPOOL_SIGNED ? usp_put_signed(out, value->as.i)
                                         : usp_put_unsigned(out, value->as.u);
}

static char *put_number(char *out, bool json, const unspool_value *value)
{
    if (value->kind == UNSPOOL_BOOLEAN)
        return stpcpy(out, value->as.u ? "true" : "false");
    if (value->kind != UNSPOOL_FLOAT)
        return put_integer(out, json, value);
    return json ? usp_put_json_float(out, value->as.f, value->type->bits)
                : usp_put_float(out, value->as.f);
}

void usp_append_scalar(usp_buffer *text, const usp_style *style, const unspool_value *value)
{
    if (value->kind == UNSPOOL_STRING) {
        append_string(text, style, value);
    } else if (value->kind == UNSPOOL_BLOB) {
        append_blob(text, style->json, value->as.bytes, value->size);
    } else {
        char *out = usp_buffer_reserve(text, USP_DIGITS_ROOM + sizeof "0x");
        if (out)
            usp_buffer_commit(text, put_number(out, style->json, value));
    }
}
