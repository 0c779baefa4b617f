#include "export/report/json.h"

#include "base/digits.h"
#include "base/text.h"

#define MAX_SAFE_INTEGER ((INT64_C(1) << 53) - 1)

static void append_unquoted(usp_buffer *json, const char *text, size_t size)
{
    size_t start = json->size;
    usp_append_json(json, text, size);
    if (json->failed)
        return;
    json->size -= 2;
    memmove(json->data + start, json->data + start + 1, json->size - start);
}

void usp_report_text(usp_buffer *json, const char *text, size_t limit)
{
    if (!text) {
        usp_append_string(json, "null");
        return;
    }
    size_t size = strnlen(text, limit);
    bool cut = text[size];
    while (cut && size && (text[size] & 0xC0) == 0x80)
        size--;
    usp_append_char(json, '"');
    for (const char *end = text + size; text < end;) {
        const char *bracket = memchr(text, '<', (size_t)(end - text));
        append_unquoted(json, text, (size_t)((bracket ? bracket : end) - text));
        usp_append_string(json, bracket ? "\\u003c" : "");
        text = bracket ? bracket + 1 : end;
    }
    usp_append_string(json, cut ? "\\u2026\"" : "\"");
}

void usp_report_integer(usp_buffer *json, int64_t value)
{
    char *out = usp_buffer_reserve(json, USP_DIGITS_ROOM + 2);
    if (!out)
        return;
    bool quoted = value > MAX_SAFE_INTEGER || value < -MAX_SAFE_INTEGER;
    *out = '"';
    out = usp_put_signed(out + quoted, value);
    *out = '"';
    usp_buffer_commit(json, out + quoted);
}

void usp_report_separate(usp_buffer *json)
{
    if (json->size && !strchr("[{", json->data[json->size - 1]))
        usp_append_char(json, ',');
}

/* The size of the character at `text`, or 0 if it could not be copied from a page. */
static size_t visible_size(const char *text)
{
    unsigned char first = (unsigned char)*text;
    bool control = first < ' ' || first == 0x7F || (first == 0xC2 && (text[1] & 0xE0) == 0x80);
    return control ? 0 : usp_utf8_length(text, strnlen(text, 4));
}

static void append_word(usp_buffer *line, const char *word)
{
    static const char plain[] =
        "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-+/.,:@";
    if (*word && !word[strspn(word, plain)]) {
        usp_append_string(line, word);
        return;
    }
    usp_append_char(line, '\'');
    while (*word) {
        size_t size = visible_size(word);
        if (*word == '\'')
            usp_append_string(line, "'\\''");
        else if (size)
            usp_append(line, word, size);
        else
            usp_append_format(line, "'$'\\%03o''", (unsigned char)*word);
        word += USP_MAX(size, 1);
    }
    usp_append_char(line, '\'');
}

void usp_report_words(usp_buffer *json, const char *const *words, size_t count)
{
    usp_buffer line = {0};
    for (size_t i = 0; i < count; i++) {
        usp_append_string(&line, i ? " " : "");
        append_word(&line, words[i]);
    }
    usp_report_text(json, usp_buffer_string(&line), line.size);
    json->failed |= line.failed;
    usp_buffer_free(&line);
}
