#include "export/report/json.h"

#include "base/text.h"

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

void usp_report_words(usp_json *json, const char *key, const char *const *words, size_t count)
{
    usp_buffer line = {0};
    for (size_t i = 0; i < count; i++) {
        usp_append_string(&line, i ? " " : "");
        append_word(&line, words[i]);
    }
    usp_json_string(json, key, line.data, line.size);
    json->out->failed |= line.failed;
    usp_buffer_free(&line);
}
