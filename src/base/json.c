#include "base/json.h"

#include <math.h>

#include "base/text.h"

static char *put_escape(char *out, uint8_t byte)
{
    static const char named[] = "\"\"\\\\\nn\rr\tt\bb\ff";
    *out++ = '\\';
    for (size_t i = 0; named[i]; i += 2) {
        if (byte == (uint8_t)named[i]) {
            *out++ = named[i + 1];
            return out;
        }
    }
    return usp_put_hex_byte(USP_PUT(out, "u00"), byte);
}

USP_INLINE char *put_string(char *out, const uint8_t *text, size_t size, bool in_script)
{
    *out++ = '"';
    for (size_t at = 0; at < size;) {
        uint8_t byte = text[at];
        size_t length = 1;
        if (USP_LIKELY(byte >= 0x20 && byte < 0x7F && byte != '"' && byte != '\\' &&
                       !(in_script && byte == '<')))
            *out++ = (char)byte;
        else if (byte < 0x80)
            out = put_escape(out, byte);
        else if ((length = usp_printable_length(text + at, size - at)))
            out = mempcpy(out, text + at, length);
        else if ((length = usp_utf8_length(text + at, size - at)))
            out = put_escape(out, text[at + 1]); /* U+0080 to U+009F */
        else
            out = USP_PUT(out, USP_REPLACEMENT_CHARACTER);
        at += length ? length : 1;
    }
    *out++ = '"';
    return out;
}

char *usp_put_json(char *out, const void *bytes, size_t size)
{
    return put_string(out, bytes, size, false);
}

char *usp_put_json_float(char *out, double value, unsigned bits)
{
    if (isfinite(value))
        return usp_put_exact_float(out, value, bits);
    return stpcpy(out, isnan(value) ? "\"NaN\"" : value > 0 ? "\"Infinity\"" : "\"-Infinity\"");
}

static void append_string(const usp_json *json, const void *bytes, size_t size)
{
    char *out = usp_buffer_reserve(json->out, 6 * size + 2);
    if (out)
        usp_buffer_commit(json->out, json->in_script ? put_string(out, bytes, size, true)
                                                     : usp_put_json(out, bytes, size));
}

void usp_append_json(usp_buffer *buffer, const void *bytes, size_t size)
{
    append_string(&(usp_json){.out = buffer}, bytes, size);
}

USP_INLINE void punctuate(const usp_json *json, char mark)
{
    usp_append_char(json->out, mark);
    if (json->spaced)
        usp_append_char(json->out, ' ');
}

void usp_json_key(usp_json *json, const char *key)
{
    if (json->follows)
        punctuate(json, ',');
    json->follows = false;
    if (key) {
        append_string(json, key, strlen(key));
        punctuate(json, ':');
    }
}

usp_buffer *usp_json_raw(usp_json *json, const char *key)
{
    usp_json_key(json, key);
    json->follows = true;
    return json->out;
}

void usp_json_open(usp_json *json, const char *key, char bracket)
{
    usp_json_key(json, key);
    usp_append_char(json->out, bracket);
}

void usp_json_close(usp_json *json, char bracket)
{
    usp_append_char(json->out, bracket);
    json->follows = true;
}

void usp_json_new_line(usp_json *json)
{
    usp_append_string(json->out, json->follows ? ",\n" : "\n");
    json->follows = false;
}

void usp_json_string(usp_json *json, const char *key, const void *bytes, size_t size)
{
    usp_json_raw(json, key);
    append_string(json, bytes, size);
}

void usp_json_text(usp_json *json, const char *key, const char *text)
{
    if (text)
        usp_json_string(json, key, text, strlen(text));
    else
        usp_json_null(json, key);
}

void usp_json_cut_text(usp_json *json, const char *key, const char *text, size_t limit)
{
    if (!text || !text[strnlen(text, limit)]) {
        usp_json_text(json, key, text);
        return;
    }
    while (limit && (text[limit] & 0xC0) == 0x80)
        limit--;
    usp_json_string(json, key, text, limit);
    json->out->size -= !json->out->failed; /* the closing quote */
    usp_append_string(json->out, "\\u2026\"");
}

static void add_integer(usp_json *json, const char *key, uint64_t value, bool is_signed,
                        uint64_t limit)
{
    char *out = usp_buffer_reserve(usp_json_raw(json, key), USP_DIGITS_ROOM + 2);
    if (out)
        usp_buffer_commit(json->out, usp_put_json_integer(out, value, is_signed, limit));
}

void usp_json_signed(usp_json *json, const char *key, int64_t value)
{
    add_integer(json, key, (uint64_t)value, true, UINT64_MAX);
}

void usp_json_unsigned(usp_json *json, const char *key, uint64_t value)
{
    add_integer(json, key, value, false, UINT64_MAX);
}

void usp_json_safe_integer(usp_json *json, const char *key, int64_t value)
{
    add_integer(json, key, (uint64_t)value, true, USP_JSON_SAFE_INTEGER);
}

void usp_json_digits(usp_json *json, const char *key, uint64_t value, bool is_signed)
{
    if (value)
        add_integer(json, key, value, is_signed, 0);
    else
        usp_json_text(json, key, "0");
}

void usp_json_float(usp_json *json, const char *key, double value)
{
    char *out = usp_buffer_reserve(usp_json_raw(json, key), USP_DIGITS_ROOM);
    if (out)
        usp_buffer_commit(json->out, usp_put_json_float(out, value, 64));
}

void usp_json_boolean(usp_json *json, const char *key, bool value)
{
    usp_append_string(usp_json_raw(json, key), value ? "true" : "false");
}

void usp_json_null(usp_json *json, const char *key)
{
    usp_append_string(usp_json_raw(json, key), "null");
}
