/* How single values must read. */
#include "sample.h"

static uint64_t low_bits(uint64_t value, unsigned bits)
{
    return bits < 64 ? value & (((uint64_t)1 << bits) - 1) : value;
}

static void append_in_base(usp_buffer *out, const shape *field, const char *decimal)
{
    if (field->base == 16 || field->kind == UNSPOOL_BITS) {
        usp_append_format(out, "0x%" PRIX64, low_bits(field->value, (field->bits + 3) / 4 * 4));
    } else if (field->base == 8) {
        usp_append_format(out, "0%" PRIo64, low_bits(field->value, (field->bits + 2) / 3 * 3));
    } else if (field->base == 2) {
        usp_append_string(out, "0b");
        for (unsigned bit = field->bits; bit-- > 0;)
            usp_append_char(out, field->value >> bit & 1 ? '1' : '0');
    } else {
        usp_append_string(out, decimal);
    }
}

static bool label_applies(const shape *field, const choice *label)
{
    if (field->kind != UNSPOOL_BITS)
        return (field->kind == UNSPOOL_SIGNED || field->value <= INT64_MAX) &&
               choice_holds(label, (int64_t)field->value);
    for (unsigned bit = 0; bit < field->bits; bit++)
        if ((field->value >> bit & 1) && choice_holds(label, bit))
            return true;
    return false;
}

static void expect_labels(reading *r, const shape *field, const char *decimal, usp_buffer *token)
{
    usp_buffer list = {0};
    size_t count = 0;
    for (size_t i = 0; i < field->choice_count; i++) {
        if (label_applies(field, &field->choices[i])) {
            usp_append_format(&list, "%s\"%s\"", count++ ? ", " : "", field->choices[i].name);
            usp_append_format(token, "|%s", field->choices[i].name);
        }
    }
    const char *labels = usp_buffer_string(&list);
    usp_append_format(&r->json[field->scope], "{\"value\":%s,\"labels\":[%s]}", decimal, labels);
    if (field->kind == UNSPOOL_BITS) {
        append_in_base(&r->text, field, decimal);
        if (count)
            usp_append_format(&r->text, " { %s }", labels);
    } else {
        usp_append_format(&r->text, "( %s%s%s : container = ", count > 1 ? "{ " : "",
                          count ? labels : "<unknown>", count > 1 ? " }" : "");
        append_in_base(&r->text, field, decimal);
        usp_append_string(&r->text, " )");
    }
    usp_buffer_free(&list);
}

void expect_number(reading *r, const shape *field, usp_buffer *token)
{
    char decimal[24];
    if (field->kind == UNSPOOL_SIGNED)
        snprintf(decimal, sizeof decimal, "%" PRId64, (int64_t)field->value);
    else if (field->kind == UNSPOOL_BOOLEAN)
        snprintf(decimal, sizeof decimal, "%s", field->value ? "true" : "false");
    else
        snprintf(decimal, sizeof decimal, "%" PRIu64, field->value);
    usp_append_string(token, decimal);
    if (field->choice_count) {
        expect_labels(r, field, decimal, token);
    } else {
        usp_append_string(&r->json[field->scope], decimal);
        append_in_base(&r->text, field, decimal);
    }
}

void expect_float(reading *r, const shape *field, double value, usp_buffer *token)
{
    usp_append_format(token, "%a", value);
    usp_append_format(&r->text, "%g", value);
    usp_append_format(&r->json[field->scope], "%g", value);
}

void expect_string(reading *r, const shape *field, const char *text, usp_buffer *token)
{
    usp_buffer *json = &r->json[field->scope];
    usp_append_format(token, "'%s'", text);
    usp_append_char(&r->text, '"');
    usp_append_char(json, '"');
    for (; *text; text++) {
        if (*text == '\n' || *text == '\1') {
            usp_append_string(&r->text, *text == '\n' ? "\\n" : "\\x01");
            usp_append_format(json, "\\u%04x", *text);
            continue;
        }
        if (strchr("\\\"'?", *text))
            usp_append_char(&r->text, '\\');
        if (strchr("\\\"", *text))
            usp_append_char(json, '\\');
        usp_append_char(&r->text, *text);
        usp_append_char(json, *text);
    }
    usp_append_char(&r->text, '"');
    usp_append_char(json, '"');
}

void expect_blob(reading *r, const shape *field, const uint8_t *bytes, size_t size,
                 usp_buffer *token)
{
    usp_append_char(&r->text, '{');
    for (size_t i = 0; i < size; i++) {
        usp_append_format(&r->text, " %02x", bytes[i]);
        usp_append_format(token, "%02x", bytes[i]);
    }
    usp_append_string(&r->text, " }");
    usp_append_format(&r->json[field->scope], "\"%s\"", usp_buffer_string(token));
}
