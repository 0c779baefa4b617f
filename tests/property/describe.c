/* A sample's metadata, as TSDL and as CTF 2. */
#include "sample.h"

static bool encloses(const shape *outer, const shape *inner)
{
    while (inner && inner != outer)
        inner = inner->parent;
    return inner != NULL;
}

/* The structure that a key's path starts from; NULL for the root of its scope. */
static const shape *path_start(const shape *field)
{
    const shape *start = field->absolute ? NULL : field->parent;
    while (start && !encloses(start, field->key))
        start = start->parent;
    return start;
}

/* Members get a leading underscore, as LTTng gives them; options have their labels' names. */
static const char *tsdl_prefix(const shape *field)
{
    return field->name[0] == 'f' ? "_" : "";
}

static void tsdl_path(const shape *field, const shape *start, usp_buffer *out)
{
    static const char *const roots[] = {"trace.packet.header", "stream.packet.context",
                                        "stream.event.header", "stream.event.context",
                                        "event.context",       "event.fields"};
    if (!field->parent) {
        usp_append_string(out, roots[field->scope]);
        return;
    }
    if (field->parent != start)
        tsdl_path(field->parent, start, out);
    if (field->name)
        usp_append_format(out, "%s%s%s", field->parent == start ? "" : ".", tsdl_prefix(field),
                          field->name);
}

static void tsdl_integer(const sample *s, const shape *field, usp_buffer *out)
{
    usp_append_format(out, "%sinteger { size = %u; align = %u; signed = %d; base = %u;%s",
                      field->choice_count ? "enum : " : "", field->bits, field->align,
                      field->kind == UNSPOOL_SIGNED, field->base,
                      field->big_endian == s->big_endian ? ""
                      : field->big_endian                ? " byte_order = be;"
                                                         : " byte_order = le;");
    bool is_time = field->has_role && field->role == USP_ROLE_CLOCK;
    usp_append_string(out, is_time ? " map = clock.c.value; }" : " }");
    if (!field->choice_count)
        return;
    usp_append_string(out, " {");
    for (const choice *c = field->choices; c < field->choices + field->choice_count; c++)
        for (size_t i = 0; i < c->count; i++)
            usp_append_format(out, " %s = %" PRId64 " ... %" PRId64 ",", c->name, c->ranges[i][0],
                              c->ranges[i][1]);
    usp_append_string(out, " }");
}

static void tsdl_field(const sample *s, const shape *field, usp_buffer *out);

static void tsdl_specifier(const sample *s, const shape *field, usp_buffer *out)
{
    if (field->kind == UNSPOOL_FLOAT) {
        unsigned exponent = field->bits == 16 ? 5 : field->bits == 32 ? 8 : 11;
        usp_append_format(
            out, "floating_point { exp_dig = %u; mant_dig = %u; align = %u; byte_order = %s; }",
            exponent, field->bits - exponent, field->align, field->big_endian ? "be" : "le");
    } else if (field->kind == UNSPOOL_STRING) {
        usp_append_string(out, field->extent == USP_TERMINATED ? "string" : "char");
    } else if (field->kind == UNSPOOL_ARRAY) {
        tsdl_specifier(s, field->children[0], out);
    } else if (field->kind < UNSPOOL_STRUCT) {
        tsdl_integer(s, field, out);
    } else {
        usp_append_string(out, field->key ? "variant <" : "struct");
        if (field->key)
            tsdl_path(field->key, path_start(field), out);
        usp_append_string(out, field->key ? "> {\n" : " {\n");
        for (size_t i = 0; i < field->child_count; i++)
            tsdl_field(s, field->children[i], out);
        usp_append_char(out, '}');
        if (field->align > 1)
            usp_append_format(out, " align(%u)", field->align);
    }
}

static void tsdl_field(const sample *s, const shape *field, usp_buffer *out)
{
    tsdl_specifier(s, field, out);
    usp_append_format(out, " %s%s", tsdl_prefix(field), field->name);
    for (; field && (field->kind == UNSPOOL_ARRAY || field->kind == UNSPOOL_STRING) &&
           field->extent != USP_TERMINATED;
         field = field->children[0]) {
        usp_append_char(out, '[');
        if (field->key)
            tsdl_path(field->key, path_start(field), out);
        else
            usp_append_format(out, "%u", field->length);
        usp_append_char(out, ']');
    }
    usp_append_string(out, ";\n");
}

static void tsdl_scope(const sample *s, const char *name, const shape *root, usp_buffer *out)
{
    if (!root)
        return;
    usp_append_format(out, "%s := ", name);
    tsdl_specifier(s, root, out);
    usp_append_string(out, ";\n");
}

void describe_as_tsdl(const sample *s, usp_buffer *out)
{
    usp_append_format(out,
                      "/* CTF 1.8 */\ntypealias integer { size = 8; encoding = UTF8; } := char;\n"
                      "trace { major = 1; minor = 8; byte_order = %s;\n",
                      s->big_endian ? "be" : "le");
    tsdl_scope(s, "packet.header", s->shared[PACKET_HEADER], out);
    usp_append_string(out, "};\nclock { name = c; };\nstream {\n");
    tsdl_scope(s, "packet.context", s->shared[PACKET_CONTEXT], out);
    tsdl_scope(s, "event.header", s->shared[EVENT_HEADER], out);
    tsdl_scope(s, "event.context", s->shared[COMMON], out);
    usp_append_string(out, "};\n");
    for (size_t i = 0; i < s->class_count; i++) {
        usp_append_format(out, "event { name = e%zu; id = %u;\n", i, s->ids[i]);
        tsdl_scope(s, "context", s->contexts[i], out);
        tsdl_scope(s, "fields", s->payloads[i], out);
        usp_append_string(out, "};\n");
    }
}

static void json_path(const shape *field, const shape *start, usp_buffer *out)
{
    if (field == start || !field->parent)
        return;
    json_path(field->parent, start, out);
    if (field->parent->kind == UNSPOOL_STRUCT)
        usp_append_format(out, "\"%s\",", field->name);
}

/* Replaces a last comma by the closing bracket. */
static void json_close(usp_buffer *out, char bracket)
{
    out->size -= out->data[out->size - 1] == ',';
    usp_append_char(out, bracket);
}

static void json_location(const shape *field, const char *property, usp_buffer *out)
{
    static const char *const origins[] = {"packet-header",
                                          "packet-context",
                                          "event-record-header",
                                          "event-record-common-context",
                                          "event-record-specific-context",
                                          "event-record-payload"};
    const shape *start = path_start(field);
    usp_append_format(out, "\"%s-field-location\":{", property);
    if (!start)
        usp_append_format(out, "\"origin\":\"%s\",", origins[field->key->scope]);
    usp_append_string(out, "\"path\":[");
    for (const shape *up = field->parent; start && up != start; up = up->parent)
        if (up->kind == UNSPOOL_STRUCT)
            usp_append_string(out, "null,");
    json_path(field->key, start, out);
    json_close(out, ']');
    usp_append_string(out, "},");
}

static void json_ranges(const char *property, const choice *c, usp_buffer *out)
{
    usp_append_format(out, "\"%s\":[", property);
    for (size_t i = 0; i < c->count; i++)
        usp_append_format(out, "[%" PRId64 ",%" PRId64 "],", c->ranges[i][0], c->ranges[i][1]);
    json_close(out, ']');
    usp_append_char(out, ',');
}

static void json_number(const shape *field, usp_buffer *out)
{
    static const char *const kinds[] = {"unsigned-integer", "signed-integer", "boolean",
                                        "bit-array", "floating-point-number"};
    static const char *const roles[USP_ROLE_COUNT] = {
        [USP_ROLE_MAGIC] = "packet-magic-number",
        [USP_ROLE_STREAM_ID] = "data-stream-id",
        [USP_ROLE_TOTAL_LENGTH] = "packet-total-length",
        [USP_ROLE_CONTENT_LENGTH] = "packet-content-length",
        [USP_ROLE_CLOCK] = "default-clock-timestamp",
        [USP_ROLE_PACKET_END_CLOCK] = "packet-end-default-clock-timestamp",
        [USP_ROLE_EVENT_CLASS_ID] = "event-record-class-id"};
    bool is_map = field->kind == UNSPOOL_BITS && field->choice_count;
    usp_append_format(out, "\"%s-length-%s\",", field->extent == USP_LEB128 ? "variable" : "fixed",
                      is_map ? "bit-map" : kinds[field->kind]);
    if (field->extent != USP_LEB128)
        usp_append_format(out, "\"length\":%u,\"alignment\":%u,\"byte-order\":\"%s-endian\",",
                          field->bits, field->align, field->big_endian ? "big" : "little");
    if (field->reversed)
        usp_append_format(out, "\"bit-order\":\"%s\",",
                          field->big_endian ? "first-to-last" : "last-to-first");
    if (field->base != 10)
        usp_append_format(out, "\"preferred-display-base\":%u,", field->base);
    if (field->has_role)
        usp_append_format(out, "\"roles\":[\"%s\"],", roles[field->role]);
    if (!field->choice_count)
        return;
    usp_append_format(out, "\"%s\":{", is_map ? "flags" : "mappings");
    for (size_t i = 0; i < field->choice_count; i++)
        json_ranges(field->choices[i].name, &field->choices[i], out);
    json_close(out, '}');
}

static void json_class(const char *property, const shape *field, usp_buffer *out);

static void json_sized(const shape *field, usp_buffer *out)
{
    static const char *const encodings[] = {"8", "16le", "16be", "32le", "32be"};
    const char *kind = field->kind == UNSPOOL_STRING ? "string"
                       : field->kind == UNSPOOL_BLOB ? "blob"
                                                     : "array";
    if (field->extent == USP_TERMINATED) {
        usp_append_string(out, "\"null-terminated-string\",");
    } else if (field->key) {
        usp_append_format(out, "\"dynamic-length-%s\",", kind);
        json_location(field, "length", out);
    } else {
        usp_append_format(out, "\"static-length-%s\",\"length\":%u,", kind, field->length);
    }
    if (field->kind == UNSPOOL_STRING)
        usp_append_format(out, "\"encoding\":\"utf-%s\",", encodings[field->encoding]);
    if (field->kind == UNSPOOL_ARRAY) {
        usp_append_format(out, "\"minimum-alignment\":%u,", field->align);
        json_class("element-field-class", field->children[0], out);
    }
}

static void json_members(const shape *field, usp_buffer *out)
{
    if (field->key) {
        usp_append_string(out, "\"variant\",");
        json_location(field, "selector", out);
        usp_append_string(out, "\"options\":[");
    } else {
        usp_append_format(out, "\"structure\",\"minimum-alignment\":%u,\"member-classes\":[",
                          field->align);
    }
    for (size_t i = 0; i < field->child_count; i++) {
        usp_append_format(out, "\n{\"name\":\"%s\",", field->children[i]->name);
        if (field->key)
            json_ranges("selector-field-ranges", &field->choices[i], out);
        json_class("field-class", field->children[i], out);
        json_close(out, '}');
        usp_append_char(out, ',');
    }
    json_close(out, ']');
}

static void json_class(const char *property, const shape *field, usp_buffer *out)
{
    if (!field)
        return;
    usp_append_format(out, "\"%s\":{\"type\":", property);
    if (field->kind <= UNSPOOL_FLOAT) {
        json_number(field, out);
    } else if (field->kind == UNSPOOL_STRUCT || field->kind == UNSPOOL_VARIANT) {
        json_members(field, out);
    } else if (field->kind == UNSPOOL_OPTIONAL) {
        usp_append_string(out, "\"optional\",");
        json_location(field, "selector", out);
        if (field->choice_count)
            json_ranges("selector-field-ranges", &field->choices[0], out);
        json_class("field-class", field->children[0], out);
    } else {
        json_sized(field, out);
    }
    json_close(out, '}');
    usp_append_char(out, ',');
}

void describe_as_json(const sample *s, usp_buffer *out)
{
    usp_append_string(out, "\x1E{\"type\":\"preamble\",\"version\":2}\n"
                           "\x1E{\"type\":\"clock-class\",\"id\":\"c\",\"frequency\":1000000000}\n"
                           "\x1E{\"type\":\"trace-class\",");
    json_class("packet-header-field-class", s->shared[PACKET_HEADER], out);
    json_close(out, '}');
    usp_append_string(out, "\n\x1E{\"type\":\"data-stream-class\",");
    if (s->has_clock)
        usp_append_string(out, "\"default-clock-class-id\":\"c\",");
    json_class("packet-context-field-class", s->shared[PACKET_CONTEXT], out);
    json_class("event-record-header-field-class", s->shared[EVENT_HEADER], out);
    json_class("event-record-common-context-field-class", s->shared[COMMON], out);
    json_close(out, '}');
    for (size_t i = 0; i < s->class_count; i++) {
        usp_append_format(out,
                          "\n\x1E{\"type\":\"event-record-class\",\"name\":\"e%zu\",\"id\":%u,", i,
                          s->ids[i]);
        json_class("specific-context-field-class", s->contexts[i], out);
        json_class("payload-field-class", s->payloads[i], out);
        json_close(out, '}');
    }
    usp_append_char(out, '\n');
}
