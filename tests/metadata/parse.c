#include "parse.h"
#include "formats/ctf/metadata/load.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

static ctf_schema *last_schema;
static usp_buffer last_notices, last_spelling;

static void keep_notice(void *context, const unspool_notice *notice)
{
    usp_append_format(context, "%s: %s\n",
                      notice->kind == UNSPOOL_NOTICE_FAULT ? "fault" : "warning", notice->message);
}

static unspool_status parse(const void *bytes, size_t size, char *message, size_t message_size)
{
    ctf_schema_free(last_schema);
    last_notices.size = 0;
    unspool_error error = {0};
    usp_listener listener = {keep_notice, &last_notices};
    unspool_status status = ctf_schema_parse(bytes, size, "m", &listener, &last_schema, &error);
    unspool_error_text(&error, message, message_size);
    return status;
}

const ctf_schema *accepted_bytes(const void *bytes, size_t size)
{
    char message[2048];
    if (parse(bytes, size, message, sizeof message) < 0)
        fail_msg("%s", message);
    return last_schema;
}

void refused_bytes(unspool_status code, const char *message, const void *bytes, size_t size)
{
    char got[2048];
    unspool_status status = parse(bytes, size, got, sizeof got);
    if (status != code || !strstr(got, message))
        fail_msg("wanted %d \"%s\", got %d \"%s\"", code, message, status, got);
    assert_null(last_schema);
}

static USP_PRINTF(1, 0) char *with_quotes(const char *format, va_list arguments)
{
    char *text;
    assert_true(vasprintf(&text, format, arguments) >= 0);
    for (char *quote = text; (quote = strchr(quote, '\''));)
        *quote = '"';
    return text;
}

const ctf_schema *accepted(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    char *text = with_quotes(format, arguments);
    va_end(arguments);
    accepted_bytes(text, strlen(text));
    free(text);
    return last_schema;
}

void refused(unspool_status code, const char *message, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    char *text = with_quotes(format, arguments);
    va_end(arguments);
    refused_bytes(code, message, text, strlen(text));
    free(text);
}

const char *notices(void)
{
    return usp_buffer_string(&last_notices);
}

static void spell_key(usp_buffer *out, const char *before, usp_key key)
{
    usp_append_format(out, "%s%c%u", before, key & USP_KEY_IN_PACKET ? 'p' : 'k',
                      key & ~USP_KEY_IN_PACKET);
}

static void spell_ranges(usp_buffer *out, usp_ranges ranges)
{
    for (size_t i = 0; i < ranges.count; i++)
        usp_append_format(out, "%c%" PRId64 "..%" PRId64, i ? ',' : '=',
                          (int64_t)ranges.items[i].low, (int64_t)ranges.items[i].high);
}

static void spell_length(usp_buffer *out, const unspool_type *type)
{
    if (type->extent == USP_KEYED)
        spell_key(out, "[", type->key);
    else if (type->extent == USP_FIXED)
        usp_append_format(out, "[%" PRIu64, type->length);
    usp_append_string(out, type->extent == USP_TERMINATED ? "" : "]");
}

static void spell_scalar(usp_buffer *out, const unspool_type *type)
{
    static const char *const kinds[] = {"u", "s", "bool", "bits", "f", "str", "blob"};
    static const char *const encodings[] = {"", "16le", "16be", "32le", "32be"};
    static const char *const roles[] = {"magic", "uuid", "class", "stream",   "total", "content",
                                        "clock", "end",  "lost",  "sequence", "id"};
    usp_append_format(out, "%s%s", kinds[type->kind], encodings[type->encoding]);
    if (!usp_type_is_number(type))
        spell_length(out, type);
    else if (type->extent == USP_LEB128)
        usp_append_string(out, "leb");
    else
        usp_append_format(out, "%u%s%s", type->bits, type->big_endian ? "be" : "",
                          type->bits_reversed ? "~" : "");
    if (type->align != 8)
        usp_append_format(out, "/%u", type->align);
    if (usp_type_is_integer(type) && type->base != 10)
        usp_append_char(out, type->base == 16 ? 'x' : type->base == 8 ? 'o' : 'b');
    for (size_t i = 0; i < type->label_count; i++) {
        usp_append_format(out, "%c%s", i ? ' ' : '(', type->labels[i].name);
        spell_ranges(out, type->labels[i].ranges);
    }
    usp_append_string(out, type->label_count ? ")" : "");
    for (size_t role = 0; role < USP_ROLE_COUNT; role++)
        if (type->roles & USP_ROLE_BIT(role))
            usp_append_format(out, "!%s", roles[role]);
    if (type->stores)
        spell_key(out, ">", type->stores);
}

static void spell(usp_buffer *out, const unspool_type *type)
{
    if (type->kind == UNSPOOL_ARRAY) {
        spell_length(out, type);
        spell(out, type->element);
    } else if (type->kind == UNSPOOL_OPTIONAL) {
        spell_key(out, "?", type->key);
        spell_ranges(out, type->present);
        usp_append_char(out, ':');
        spell(out, type->element);
    } else if (usp_type_is_compound(type)) {
        if (type->key)
            spell_key(out, "<", type->key);
        usp_append_char(out, type->key ? '|' : '{');
        for (size_t i = 0; i < type->member_count; i++) {
            const usp_member *member = &type->members[i];
            usp_append_format(out, "%s%s", i ? " " : "", member->name ? member->name : "");
            spell_ranges(out, member->ranges);
            usp_append_char(out, ':');
            spell(out, member->type);
        }
        usp_append_char(out, type->key ? '>' : '}');
    } else {
        spell_scalar(out, type);
    }
}

const char *spelled(const unspool_type *type)
{
    assert_non_null(type);
    last_spelling.size = 0;
    spell(&last_spelling, type);
    return usp_buffer_string(&last_spelling);
}

const char *payload(const ctf_schema *schema, size_t event)
{
    assert_true(event < schema->streams[0].event_count);
    return spelled(schema->streams[0].events[event]->scopes[UNSPOOL_SCOPE_PAYLOAD]);
}

int forget_all(void **state)
{
    (void)state;
    ctf_schema_free(last_schema);
    usp_buffer_free(&last_notices);
    usp_buffer_free(&last_spelling);
    return 0;
}
