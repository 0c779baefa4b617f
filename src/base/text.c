#include "base/text.h"

#include <inttypes.h>

#define REPLACEMENT "\xEF\xBF\xBD"

size_t usp_utf8_length(const void *bytes, size_t size)
{
    const uint8_t *at = bytes;
    if (at[0] < 0x80)
        return 1;
    size_t length = at[0] < 0xC2 ? 0 : at[0] < 0xE0 ? 2 : at[0] < 0xF0 ? 3 : at[0] < 0xF5 ? 4 : 0;
    if (!length || length > size)
        return 0;
    /* The second byte's range rules out overlong forms, surrogates and values past U+10FFFF. */
    uint8_t low = at[0] == 0xE0 ? 0xA0 : at[0] == 0xF0 ? 0x90 : 0x80;
    uint8_t high = at[0] == 0xED ? 0x9F : at[0] == 0xF4 ? 0x8F : 0xBF;
    if (at[1] < low || at[1] > high)
        return 0;
    for (size_t i = 2; i < length; i++)
        if ((at[i] & 0xC0) != 0x80)
            return 0;
    return length;
}

void usp_append_utf8(usp_buffer *buffer, const void *bytes, size_t size)
{
    const char *text = bytes;
    size_t start = 0;
    for (size_t at = 0; at < size;) {
        size_t length = usp_utf8_length(text + at, size - at);
        if (!length) {
            usp_append(buffer, text + start, at - start);
            usp_append_string(buffer, REPLACEMENT);
            start = at + 1;
        }
        at += length ? length : 1;
    }
    if (start < size)
        usp_append(buffer, text + start, size - start);
}

size_t usp_printable_length(const void *bytes, size_t size)
{
    const uint8_t *at = bytes;
    size_t length = usp_utf8_length(at, size);
    bool c1_control = length == 2 && at[0] == 0xC2 && at[1] < 0xA0;
    return c1_control || at[0] < 0x20 || at[0] == 0x7F ? 0 : length;
}

void usp_append_printable(usp_buffer *buffer, const void *bytes, size_t size)
{
    const uint8_t *text = bytes;
    for (size_t at = 0; at < size;) {
        size_t length = usp_printable_length(text + at, size - at);
        if (!length) {
            usp_append_format(buffer, "\\x%02x", text[at++]);
        } else {
            usp_append(buffer, text + at, length);
            at += length;
        }
    }
}

void usp_append_printable_lines(usp_buffer *buffer, const char *text, size_t size)
{
    size_t start = 0;
    for (size_t i = 0; i < size; i++) {
        if (text[i] != '\t' && text[i] != '\r' && text[i] != '\n')
            continue;
        usp_append_printable(buffer, text + start, i - start);
        usp_append_char(buffer, text[i]);
        start = i + 1;
    }
    usp_append_printable(buffer, text + start, size - start);
}

static char *put_json_escape(char *out, uint8_t byte)
{
    static const char named[] = "\"\"\\\\\nn\rr\tt\bb\ff";
    *out++ = '\\';
    for (size_t i = 0; named[i]; i += 2) {
        if (byte == (uint8_t)named[i]) {
            *out++ = named[i + 1];
            return out;
        }
    }
    out = mempcpy(out, "u00", 3);
    *out++ = "0123456789abcdef"[byte >> 4];
    *out++ = "0123456789abcdef"[byte & 15];
    return out;
}

char *usp_put_json(char *out, const void *bytes, size_t size)
{
    const uint8_t *text = bytes;
    *out++ = '"';
    for (size_t at = 0; at < size;) {
        uint8_t byte = text[at];
        size_t length = 1;
        if (USP_LIKELY(byte >= 0x20 && byte < 0x7F && byte != '"' && byte != '\\'))
            *out++ = (char)byte;
        else if (byte < 0x80)
            out = put_json_escape(out, byte);
        else if ((length = usp_printable_length(text + at, size - at)))
            out = mempcpy(out, text + at, length);
        else if ((length = usp_utf8_length(text + at, size - at)))
            out = put_json_escape(out, text[at + 1]); /* U+0080 to U+009F */
        else
            out = mempcpy(out, REPLACEMENT, 3);
        at += length ? length : 1;
    }
    *out++ = '"';
    return out;
}

void usp_append_json(usp_buffer *buffer, const void *bytes, size_t size)
{
    char *out = usp_buffer_reserve(buffer, 6 * size + 2);
    if (out)
        usp_buffer_commit(buffer, usp_put_json(out, bytes, size));
}

void usp_append_seconds(usp_buffer *buffer, int64_t time)
{
    const uint64_t second = 1000000000, size = time < 0 ? -(uint64_t)time : (uint64_t)time;
    usp_append_format(buffer, "%s%" PRIu64 ".%09" PRIu64, time < 0 ? "-" : "", size / second,
                      size % second);
}
