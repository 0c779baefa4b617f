#include "base/text.h"

#include <inttypes.h>

#include "base/bytes.h"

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
        if (size - at >= 8 && !(usp_load_le64(text + at) & UINT64_C(0x8080808080808080))) {
            at += 8;
            continue;
        }
        size_t length = usp_utf8_length(text + at, size - at);
        if (!length) {
            usp_append(buffer, text + start, at - start);
            usp_append_string(buffer, USP_REPLACEMENT_CHARACTER);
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

void usp_append_seconds(usp_buffer *buffer, int64_t time)
{
    const uint64_t second = 1000000000, size = time < 0 ? -(uint64_t)time : (uint64_t)time;
    usp_append_format(buffer, "%s%" PRIu64 ".%09" PRIu64, time < 0 ? "-" : "", size / second,
                      size % second);
}
