/* CTF 2's metadata stream: a JSON text sequence of fragments. */
#include <inttypes.h>
#include <json_tokener.h>

#include "formats/ctf/metadata/json.h"

/* A structure takes three levels of JSON for each level of types. */
#define MAX_JSON_DEPTH (3 * USP_MAX_NESTING + 16)
#define DIGITS "0123456789"
#define JSON_SPACE " \t\r\n"

typedef struct parser {
    ctf_builder *builder;
    json_tokener *tokener;
    json_object *fragment;
    usp_buffer copy; /* of a fragment that has to be changed for json-c */
    bool has_preamble, has_trace_class;
} parser;

static usp_identity read_identity(ctf2_object *object)
{
    usp_identity identity;
    identity.name_space = ctf2_kept_text(object, ctf2_any(object, "namespace"));
    identity.name = ctf2_kept_text(object, ctf2_any(object, "name"));
    identity.uid = ctf2_kept_text(object, ctf2_any(object, "uid"));
    return identity;
}

static unspool_type *read_scope(ctf2_object *fragment, ctf_scope scope)
{
    ctf_draft *draft = ctf2_field_class(fragment, ctf2_scope_properties[scope]);
    return draft ? ctf_scope_type(fragment->builder, draft, scope, fragment->at) : NULL;
}

static void read_preamble(ctf2_object *fragment)
{
    ctf_schema *schema = fragment->builder->schema;
    uint64_t version = ctf2_required_unsigned(fragment, "version");
    if (version != 2)
        ctf_refuse(fragment->builder, UNSPOOL_ERROR_UNSUPPORTED, fragment->at,
                   "the trace is of CTF version %" PRIu64 ", not 2", version);
    /* Extensions are checked first, since an unsupported one would be the cause of any other
     * unknown property. */
    ctf2_check_extensions(fragment);
    json_object *uuid = ctf2_optional(fragment, "uuid", json_type_array);
    schema->has_uuid = uuid != NULL;
    for (size_t i = 0; uuid && i < sizeof schema->uuid; i++) {
        json_object *byte = json_object_array_get_idx(uuid, i);
        if (json_object_array_length(uuid) != sizeof schema->uuid ||
            !json_object_is_type(byte, json_type_int) ||
            (uint64_t)json_object_get_int64(byte) > UINT8_MAX)
            ctf2_invalid(fragment, "`uuid` must be an array of 16 bytes");
        schema->uuid[i] = (uint8_t)json_object_get_int64(byte);
    }
}

static void read_environment(ctf2_object *fragment, json_object *environment)
{
    ctf_builder *builder = fragment->builder;
    CTF2_FOR_EACH(entry, environment)
    {
        const char *key = json_object_iter_peek_name(&entry);
        ctf_name *name = ctf_intern(builder, key, strlen(key), fragment->at);
        json_object *value = json_object_iter_peek_value(&entry);
        if (json_object_is_type(value, json_type_string))
            ctf_set_env(builder, name, ctf2_kept_text(fragment, value), 0);
        else if (!json_object_is_type(value, json_type_int))
            ctf2_invalid(fragment, "the environment's `%s` must be a string or a 64-bit integer",
                         key);
        else if (json_object_get_int64(value) < 0)
            ctf_set_env(builder, name, NULL, json_object_get_int64(value));
        else
            ctf_set_env(builder, name, NULL, (int64_t)json_object_get_uint64(value));
    }
}

static void read_trace_class(ctf2_object *fragment)
{
    ctf_builder *builder = fragment->builder;
    if (builder->streams.count)
        ctf2_invalid(fragment, "it must come before every data-stream-class");
    builder->trace_at = fragment->at;
    builder->schema->identity = read_identity(fragment);
    builder->schema->packet_header = read_scope(fragment, CTF_PACKET_HEADER);
    json_object *environment = ctf2_optional(fragment, "environment", json_type_object);
    if (environment)
        read_environment(fragment, environment);
}

static void read_origin(ctf2_object *fragment, usp_clock *clock)
{
    static const char *const known[] = {"unix-epoch"};
    json_object *json = ctf2_any(fragment, "origin");
    if (json_object_is_type(json, json_type_string)) {
        ctf2_choose(fragment, "origin", ctf2_text(fragment, json), known, USP_COUNT(known));
        clock->from_epoch = true;
    } else if (json) {
        ctf2_object origin = ctf2_open(fragment, json, "origin");
        clock->origin = read_identity(&origin);
        if (!clock->origin.name || !clock->origin.uid)
            ctf2_invalid(&origin, "it needs a `name` and a `uid`");
        ctf2_close(&origin);
    }
}

static void read_offset(ctf2_object *fragment, usp_clock *clock)
{
    json_object *json = ctf2_any(fragment, "offset-from-origin");
    if (!json)
        return;
    ctf2_object offset = ctf2_open(fragment, json, "offset-from-origin");
    json_object *seconds = ctf2_optional(&offset, "seconds", json_type_int);
    clock->offset_seconds = json_object_get_int64(seconds);
    if (json_object_get_uint64(seconds) > INT64_MAX)
        ctf2_invalid(&offset, "`seconds` must be a signed integer of 64 bits");
    clock->offset_cycles = ctf2_unsigned(&offset, "cycles", 0);
    if (clock->offset_cycles >= clock->frequency)
        ctf2_invalid(&offset, "`cycles` must be below the clock's frequency");
    ctf2_close(&offset);
}

static void read_clock_class(ctf2_object *fragment)
{
    usp_clock *clock = CTF_NEW(fragment->builder, usp_clock);
    ctf_name *id = ctf2_name(fragment, ctf2_required(fragment, "id", json_type_string));
    clock->frequency = ctf2_required_unsigned(fragment, "frequency");
    if (!clock->frequency)
        ctf2_invalid(fragment, "`frequency` must be 1 or more");
    clock->identity = read_identity(fragment);
    clock->description = ctf2_kept_text(fragment, ctf2_any(fragment, "description"));
    clock->has_precision = ctf2_any(fragment, "precision") != NULL;
    clock->precision = ctf2_unsigned(fragment, "precision", 0);
    clock->has_accuracy = ctf2_any(fragment, "accuracy") != NULL;
    clock->accuracy = ctf2_unsigned(fragment, "accuracy", 0);
    read_origin(fragment, clock);
    read_offset(fragment, clock);
    ctf_add_clock(fragment->builder, id, clock, fragment->at);
}

static void read_stream_class(ctf2_object *fragment)
{
    ctf_stream_draft *stream = CTF_NEW(fragment->builder, ctf_stream_draft);
    ctf_stream_class *made = &stream->made;
    stream->at = fragment->at;
    made->id = ctf2_unsigned(fragment, "id", 0);
    read_identity(fragment);
    const ctf_name *clock = ctf2_name(fragment, ctf2_any(fragment, "default-clock-class-id"));
    stream->default_clock = clock ? ctf_find_clock(fragment->builder, clock) : NULL;
    if (clock && !stream->default_clock)
        ctf2_invalid(fragment, "the clock `%s` is not declared before its use", clock->text);
    made->packet_context = read_scope(fragment, CTF_PACKET_CONTEXT);
    made->event_header = read_scope(fragment, CTF_EVENT_HEADER);
    made->common_context = read_scope(fragment, CTF_COMMON_CONTEXT);
    ctf_add_stream(fragment->builder, stream);
}

/* A string among the attributes that Babeltrace and LTTng define, or NULL. */
static json_object *known_attribute(json_object *attributes, const char *name)
{
    static const char *const spaces[] = {"babeltrace.org,2020", "lttng.org,2009"};
    for (size_t i = 0; attributes && i < USP_COUNT(spaces); i++) {
        json_object *value =
            json_object_object_get(json_object_object_get(attributes, spaces[i]), name);
        if (json_object_is_type(value, json_type_string))
            return value;
    }
    return NULL;
}

static int log_level(const char *name)
{
    for (int level = 0; name && level <= CTF_MAX_LOG_LEVEL; level++)
        if (strcmp(ctf2_log_levels[level], name) == 0)
            return level;
    return -1;
}

static void read_event_class(ctf2_object *fragment)
{
    ctf_event_draft *event = ctf_add_event(fragment->builder, fragment->at);
    unspool_class *made = &event->made;
    uint64_t stream_id = ctf2_unsigned(fragment, "data-stream-class-id", 0);
    event->stream = usp_map_get(&fragment->builder->streams_by_id, stream_id);
    if (!event->stream)
        ctf2_invalid(fragment, "no data-stream-class before it has the ID %" PRIu64, stream_id);
    made->info.id = ctf2_unsigned(fragment, "id", 0);
    made->info.name = read_identity(fragment).name;
    json_object *attributes = ctf2_optional(fragment, "attributes", json_type_object);
    made->info.log_level = log_level(ctf2_text(fragment, known_attribute(attributes, "log-level")));
    made->info.emf_uri = ctf2_kept_text(fragment, known_attribute(attributes, "emf-uri"));
    made->scopes[UNSPOOL_SCOPE_SPECIFIC_CONTEXT] = read_scope(fragment, CTF_SPECIFIC_CONTEXT);
    made->scopes[UNSPOOL_SCOPE_PAYLOAD] = read_scope(fragment, CTF_PAYLOAD);
}

static void read_fragment(parser *p, size_t at)
{
    enum {
        EVENT_CLASS,
        PREAMBLE,
        TRACE_CLASS
    };
    static const char *const types[] = {"event-record-class", "preamble",
                                        "trace-class",        "clock-class",
                                        "data-stream-class",  "field-class-alias"};
    static void (*const readers[])(ctf2_object *) = {read_event_class,  read_preamble,
                                                     read_trace_class,  read_clock_class,
                                                     read_stream_class, ctf2_add_alias};
    ctf2_object fragment =
        ctf2_open(&(ctf2_object){.builder = p->builder, .at = at}, p->fragment, "fragment");
    const char *name = ctf2_text(&fragment, ctf2_required(&fragment, "type", json_type_string));
    size_t type = ctf2_choose(&fragment, "type", name, types, USP_COUNT(types));
    fragment.what = types[type];
    if (type != PREAMBLE && !p->has_preamble)
        ctf2_invalid(&fragment, "the first fragment must be the preamble");
    if ((type == PREAMBLE && p->has_preamble) || (type == TRACE_CLASS && p->has_trace_class))
        ctf2_invalid(&fragment, "there can be only one");
    p->has_preamble = true;
    p->has_trace_class |= type == TRACE_CLASS;
    readers[type](&fragment);
    ctf2_close_extensible(&fragment);
}

/* A JSON value takes far more memory than its text, so a long fragment's are counted first. */
static void check_value_count(ctf_builder *builder, size_t at, size_t end)
{
    const char *text = builder->schema->text;
    size_t count = 0;
    bool in_string = false;
    for (size_t i = at; end - at > CTF_MAX_FRAGMENT_VALUES && i < end; i++) {
        if (text[i] == '\\')
            i++;
        else if (text[i] == '"')
            in_string = !in_string;
        else if (!in_string && (text[i] == ',' || text[i] == '[' || text[i] == '{') &&
                 ++count > CTF_MAX_FRAGMENT_VALUES)
            ctf_refuse(builder, UNSPOOL_ERROR_LIMIT, at,
                       "this fragment is past the limit of %u JSON values",
                       CTF_MAX_FRAGMENT_VALUES);
    }
}

static bool is_past_64_bits(const char *digits, size_t count)
{
    const char *most = digits[-1] == '-' ? "9223372036854775808" : "18446744073709551615";
    return count > strlen(most) || (count == strlen(most) && memcmp(digits, most, count) > 0);
}

/* json-c silently clamps an integer that does not fit 64 bits. This returns the fragment with an
 * exponent written over the last digits of each such integer. It then parses as a float, which is
 * refused where an integer is needed and accepted in attributes. */
static const char *without_wide_integers(parser *p, size_t at, size_t end)
{
    const char *text = p->builder->schema->text;
    bool in_string = false;
    p->copy.size = 0;
    for (size_t i = at; i < end; i++) {
        if (text[i] == '\\' || text[i] == '"') {
            in_string ^= text[i] == '"';
            i += text[i] == '\\';
        } else if (!in_string && text[i] >= '0' && text[i] <= '9') {
            size_t digits = strspn(text + i, DIGITS), size = strspn(text + i, DIGITS ".eE+-");
            if (size == digits && is_past_64_bits(text + i, digits)) {
                if (!p->copy.size)
                    usp_append(&p->copy, text + at, end - at);
                if (p->copy.failed)
                    ctf_out_of_memory(p->builder);
                memcpy(p->copy.data + (i - at) + digits - 2, "e2", 2);
            }
            i += size - 1;
        }
    }
    return p->copy.size ? p->copy.data : text + at;
}

/* Returns false if the last fragment is cut short and the earlier ones are usable without it. */
static bool parse_json(parser *p, size_t at, size_t end)
{
    ctf_builder *builder = p->builder;
    check_value_count(builder, at, end);
    json_object_put(p->fragment);
    json_tokener_reset(p->tokener);
    p->fragment =
        json_tokener_parse_ex(p->tokener, without_wide_integers(p, at, end), (int)(end - at));
    enum json_tokener_error problem = json_tokener_get_error(p->tokener);
    size_t stop = at + json_tokener_get_parse_end(p->tokener);
    if (problem == json_tokener_error_depth)
        ctf_check_depth(builder, USP_MAX_NESTING + 1, stop);
    if (problem == json_tokener_continue && end == builder->schema->text_size &&
        builder->events.count)
        return false;
    if (problem == json_tokener_continue)
        ctf_invalid(builder, at, "this fragment is cut short");
    if (problem != json_tokener_success)
        ctf_invalid(builder, stop, "invalid JSON: %s", json_tokener_error_desc(problem));
    if (stop < end)
        ctf_invalid(builder, stop, "expected the byte 0x1E before more text");
    return true;
}

static void parse(void *context)
{
    parser *p = context;
    const char *text = p->builder->schema->text;
    size_t size = p->builder->schema->text_size;
    for (size_t at = 0; (at += strspn(text + at, JSON_SPACE "\x1E")) < size;) {
        const char *next = memchr(text + at, CTF_RECORD_SEPARATOR, size - at);
        size_t end = next ? (size_t)(next - text) : size;
        if (parse_json(p, at, end))
            read_fragment(p, at);
        else
            ctf_report_cut(p->builder, at);
        at = end;
    }
    if (!p->builder->streams.count)
        ctf_invalid(p->builder, size, "the metadata has no data-stream-class");
}

unspool_status ctf_parse_json(ctf_builder *builder)
{
    parser p = {.builder = builder, .tokener = json_tokener_new_ex(MAX_JSON_DEPTH)};
    if (!p.tokener)
        return usp_fail_memory(builder->error);
    json_tokener_set_flags(p.tokener, JSON_TOKENER_STRICT | JSON_TOKENER_ALLOW_TRAILING_CHARS);
    unspool_status status = ctf_guard(builder, parse, &p);
    json_object_put(p.fragment);
    json_tokener_free(p.tokener);
    usp_buffer_free(&p.copy);
    return status;
}
