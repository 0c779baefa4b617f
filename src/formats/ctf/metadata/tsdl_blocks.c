/* TSDL's top level: the trace, env, clock, stream, event and callsite blocks. */
#include <inttypes.h>
#include <stdlib.h>

#include "formats/ctf/metadata/tsdl.h"

/* A block being read, with its latest `name = value;` or `name := type;`. */
typedef struct block {
    tsdl_parser *parser;
    size_t at;
    const char *const *known; /* NULL takes any name */
    unsigned seen;
    tsdl_outer outer;

    int index; /* in `known`, or -1 */
    ctf_name *name;
    tsdl_value value;
    ctf_draft *type;
} block;

static block open_block(tsdl_parser *parser, const char *const *known)
{
    block opened = {.parser = parser, .at = parser->token.at, .known = known};
    tsdl_advance(parser);
    opened.outer = tsdl_open_body(parser);
    return opened;
}

/* Gives false once it has closed the block. */
static bool next_entry(block *b)
{
    tsdl_parser *parser = b->parser;
    for (;;) {
        tsdl_keyword keyword = tsdl_keyword_here(parser);
        if (keyword == TSDL_STRUCT || keyword == TSDL_VARIANT || keyword == TSDL_ENUM)
            tsdl_type_declaration(parser);
        else if (!tsdl_alias_declaration(parser))
            break;
    }
    if (parser->token.kind == '}') {
        tsdl_close_body(parser, b->outer);
        tsdl_expect(parser, ';');
        return false;
    }
    size_t at = parser->token.at;
    b->name = tsdl_dotted_name(parser, "an attribute or `}`");
    b->type = NULL;
    if (tsdl_accept(parser, TSDL_TYPE_ASSIGN)) {
        b->value = (tsdl_value){.at = parser->token.at};
        b->type = tsdl_type(parser);
    } else {
        tsdl_expect(parser, '=');
        b->value = tsdl_read_value(parser);
    }
    tsdl_expect(parser, ';');
    b->index = b->known ? tsdl_attribute(parser, b->name, at, b->known, &b->seen) : -1;
    return true;
}

static tsdl_value entry_value(const block *b)
{
    if (b->type)
        ctf_invalid(b->parser->builder, b->value.at, "`%s` takes a value, not a type",
                    b->name->text);
    return b->value;
}

static uint64_t entry_unsigned(const block *b)
{
    return tsdl_unsigned(b->parser, entry_value(b), b->name->text);
}

static int64_t entry_signed(const block *b)
{
    return tsdl_signed(b->parser, entry_value(b), b->name->text);
}

static const char *entry_text(const block *b)
{
    return tsdl_text(b->parser, entry_value(b), b->name->text);
}

static unspool_type *entry_scope(const block *b, ctf_scope scope)
{
    if (!b->type)
        ctf_invalid(b->parser->builder, b->value.at, "`%s` takes a type, after `:=`",
                    b->name->text);
    return ctf_scope_type(b->parser->builder, b->type, scope, b->value.at);
}

static void entry_uuid(const block *b, uint8_t uuid[16])
{
    static const char shape[] = "xxxxxxxx-xxxx-xxxx-xxxx-xxxxxxxxxxxx";
    const char *text = entry_text(b);
    for (size_t i = 0, digits = 0; i < sizeof shape; i++) {
        if (shape[i] == 'x' ? tsdl_digit(text[i]) > 15 : text[i] != shape[i])
            ctf_invalid(b->parser->builder, b->value.at, "a UUID must look like \"%s\"", shape);
        if (shape[i] == 'x') {
            uuid[digits / 2] = (uint8_t)(uuid[digits / 2] << 4 | tsdl_digit(text[i]));
            digits++;
        }
    }
}

static void read_trace(tsdl_parser *parser)
{
    enum {
        MAJOR,
        MINOR,
        UUID,
        ORDER,
        HEADER
    };
    static const char *const known[] = {"major",      "minor",         "uuid",
                                        "byte_order", "packet.header", NULL};
    ctf_builder *builder = parser->builder;
    ctf_schema *schema = builder->schema;
    block b = open_block(parser, known);
    if (parser->has_trace)
        ctf_invalid(builder, b.at, "there is already a `trace` block on line %" PRIu32,
                    ctf_place(builder, builder->trace_at).line);
    builder->trace_at = b.at;
    uint64_t major = 1, minor = 8;
    bool has_order = false;
    while (next_entry(&b)) {
        if (b.index == MAJOR)
            major = entry_unsigned(&b);
        else if (b.index == MINOR)
            minor = entry_unsigned(&b);
        else if (b.index == UUID)
            entry_uuid(&b, schema->uuid);
        else if (b.index == ORDER)
            has_order = tsdl_byte_order(parser, entry_value(&b), &schema->big_endian);
        else if (b.index == HEADER)
            schema->packet_header = entry_scope(&b, CTF_PACKET_HEADER);
    }
    schema->has_uuid = b.seen >> UUID & 1;
    if (major != 1 || minor != 8)
        ctf_refuse(builder, UNSPOOL_ERROR_UNSUPPORTED, b.at,
                   "the trace is of version %" PRIu64 ".%" PRIu64 ", but TSDL is read for 1.8 only",
                   major, minor);
    if (!has_order)
        ctf_invalid(builder, b.at, "the `trace` block needs a `byte_order` of le or be");
    parser->has_trace = true;
}

static void read_env(tsdl_parser *parser)
{
    block b = open_block(parser, NULL);
    while (next_entry(&b)) {
        if (entry_value(&b).kind == TSDL_NUMBER)
            ctf_set_env(parser->builder, b.name, NULL, entry_signed(&b));
        else
            ctf_set_env(parser->builder, b.name, b.value.text, 0);
    }
}

/* Moves the whole seconds out of an offset in cycles. */
static void add_clock_offset(ctf_builder *builder, usp_clock *clock, int64_t cycles, size_t at)
{
    uint64_t magnitude = cycles < 0 ? 0 - (uint64_t)cycles : (uint64_t)cycles;
    uint64_t seconds = magnitude / clock->frequency;
    clock->offset_cycles = magnitude % clock->frequency;
    if (cycles < 0 && clock->offset_cycles) {
        clock->offset_cycles = clock->frequency - clock->offset_cycles;
        seconds++;
    }
    int64_t given = clock->offset_seconds;
    if (cycles < 0 ? __builtin_sub_overflow(given, seconds, &clock->offset_seconds)
                   : __builtin_add_overflow(given, seconds, &clock->offset_seconds))
        ctf_invalid(builder, at, "the clock's offset does not fit in 64 bits of seconds");
}

static void read_clock(tsdl_parser *parser)
{
    enum {
        NAME,
        UUID,
        DESCRIPTION,
        FREQUENCY,
        PRECISION,
        SECONDS,
        CYCLES,
        ABSOLUTE
    };
    static const char *const known[] = {"name",     "uuid",   "description", "freq", "precision",
                                        "offset_s", "offset", "absolute",    NULL};
    ctf_builder *builder = parser->builder;
    usp_clock *clock = CTF_NEW(builder, usp_clock);
    clock->frequency = USP_NS_PER_SECOND;
    uint8_t uuid[16] = {0};
    int64_t cycles = 0;
    block b = open_block(parser, known);
    while (next_entry(&b)) {
        if (b.index == NAME)
            clock->identity.name = entry_text(&b);
        else if (b.index == UUID)
            entry_uuid(&b, uuid);
        else if (b.index == DESCRIPTION)
            clock->description = entry_text(&b);
        else if (b.index == FREQUENCY)
            clock->frequency = entry_unsigned(&b);
        else if (b.index == PRECISION)
            clock->precision = entry_unsigned(&b);
        else if (b.index == SECONDS)
            clock->offset_seconds = entry_signed(&b);
        else if (b.index == CYCLES)
            cycles = entry_signed(&b);
        else if (b.index == ABSOLUTE)
            clock->from_epoch = tsdl_boolean(parser, entry_value(&b), "absolute");
    }
    const char *name = clock->identity.name;
    if (!name)
        ctf_invalid(builder, b.at, "this clock has no `name`");
    if (!clock->frequency)
        ctf_invalid(builder, b.at, "a clock's `freq` must be 1 or more");
    clock->has_precision = b.seen >> PRECISION & 1;
    if (b.seen >> UUID & 1)
        clock->identity.uid = ctf_uuid_text(builder, uuid);
    add_clock_offset(builder, clock, cycles, b.at);
    ctf_add_clock(builder, ctf_intern(builder, name, strlen(name), b.at), clock, b.at);
}

static void read_stream(tsdl_parser *parser)
{
    enum {
        ID,
        PACKET_CONTEXT,
        EVENT_HEADER,
        EVENT_CONTEXT
    };
    static const char *const known[] = {"id", "packet.context", "event.header", "event.context",
                                        NULL};
    ctf_stream_draft *stream = CTF_NEW(parser->builder, ctf_stream_draft);
    block b = open_block(parser, known);
    stream->at = b.at;
    while (next_entry(&b)) {
        if (b.index == ID)
            stream->made.id = entry_unsigned(&b);
        else if (b.index == PACKET_CONTEXT)
            stream->made.packet_context = entry_scope(&b, CTF_PACKET_CONTEXT);
        else if (b.index == EVENT_HEADER)
            stream->made.event_header = entry_scope(&b, CTF_EVENT_HEADER);
        else if (b.index == EVENT_CONTEXT)
            stream->made.common_context = entry_scope(&b, CTF_COMMON_CONTEXT);
    }
    ctf_add_stream(parser->builder, stream);
}

static void read_event(tsdl_parser *parser)
{
    enum {
        NAME,
        ID,
        STREAM_ID,
        FIELDS,
        LOG_LEVEL,
        CONTEXT,
        EMF_URI
    };
    static const char *const known[] = {"name",     "id",      "stream_id",     "fields",
                                        "loglevel", "context", "model.emf.uri", NULL};
    block b = open_block(parser, known);
    ctf_event_draft *event = ctf_add_event(parser->builder, b.at);
    unspool_class *made = &event->made;
    while (next_entry(&b)) {
        if (b.index == NAME)
            made->info.name = entry_text(&b);
        else if (b.index == ID)
            made->info.id = entry_unsigned(&b);
        else if (b.index == STREAM_ID)
            made->info.stream_class_id = entry_unsigned(&b);
        else if (b.index == FIELDS)
            made->scopes[UNSPOOL_SCOPE_PAYLOAD] = entry_scope(&b, CTF_PAYLOAD);
        else if (b.index == CONTEXT)
            made->scopes[UNSPOOL_SCOPE_SPECIFIC_CONTEXT] = entry_scope(&b, CTF_SPECIFIC_CONTEXT);
        else if (b.index == LOG_LEVEL && (uint64_t)entry_signed(&b) <= CTF_MAX_LOG_LEVEL)
            made->info.log_level = (int)b.value.magnitude;
        else if (b.index == EMF_URI && *entry_text(&b))
            made->info.emf_uri = b.value.text;
    }
    event->has_stream_id = b.seen >> STREAM_ID & 1;
}

/* A call site says nothing about the data. */
static void skip_callsite(tsdl_parser *parser)
{
    block b = open_block(parser, NULL);
    while (next_entry(&b))
        entry_value(&b);
}

static void read_declaration(tsdl_parser *parser)
{
    switch (tsdl_keyword_here(parser)) {
    case TSDL_TRACE:
        read_trace(parser);
        break;
    case TSDL_ENV:
        read_env(parser);
        break;
    case TSDL_CLOCK:
        read_clock(parser);
        break;
    case TSDL_STREAM:
        read_stream(parser);
        break;
    case TSDL_EVENT:
        read_event(parser);
        break;
    case TSDL_CALLSITE:
        skip_callsite(parser);
        break;
    default:
        if (parser->token.kind != TSDL_WORD)
            tsdl_expected(parser, "a declaration");
        if (!tsdl_alias_declaration(parser))
            tsdl_type_declaration(parser);
    }
}

static void settle_types(tsdl_parser *parser)
{
    ctf_builder *builder = parser->builder;
    for (size_t i = 0; i < parser->native.count; i++)
        parser->native.items[i]->type.big_endian = builder->schema->big_endian;
    for (size_t i = 0; i < parser->env_lengths.count; i++) {
        const tsdl_env_length *use = &parser->env_lengths.items[i];
        const unspool_env_entry *entry = ctf_find_env(builder, use->entry);
        if (!entry || entry->text || entry->number < 0)
            ctf_invalid(builder, use->at, "the length `env.%s` is not an integer of 0 or more",
                        use->entry->text);
        use->array->type.length = (uint64_t)entry->number;
    }
}

static void settle_streams(ctf_builder *builder)
{
    if (!builder->streams.count)
        ctf_add_stream(builder, CTF_NEW(builder, ctf_stream_draft));
    for (size_t i = 0; i < builder->events.count; i++) {
        ctf_event_draft *event = builder->events.items[i];
        uint64_t id = event->made.info.stream_class_id;
        if (!event->has_stream_id && builder->streams.count > 1)
            ctf_invalid(builder, event->at,
                        "this event needs a `stream_id`, since there are several streams");
        event->stream = event->has_stream_id ? usp_map_get(&builder->streams_by_id, id)
                                             : builder->streams.items[0];
        if (!event->stream)
            ctf_invalid(builder, event->at, "no stream has this event's `stream_id`, %" PRIu64, id);
    }
}

static void settle_identities(ctf_builder *builder)
{
    ctf_schema *schema = builder->schema;
    const unspool_env_entry *tracer =
        ctf_find_env(builder, ctf_intern(builder, "tracer_name", strlen("tracer_name"), 0));
    bool is_lttng = tracer && tracer->text && strncmp(tracer->text, "lttng", strlen("lttng")) == 0;
    schema->identity.name_space = is_lttng ? "lttng.org,2009" : NULL;
    schema->identity.name = "";
    if (schema->has_uuid)
        schema->identity.uid = ctf_uuid_text(builder, schema->uuid);
    /* LTTng's clock counts from the epoch, though it does not say so. */
    for (size_t i = 0; i < builder->clocks.count; i++)
        if (is_lttng && strcmp(builder->clocks.items[i]->id, "monotonic") == 0)
            builder->clocks.items[i]->from_epoch = true;
}

static void read_declarations(void *context)
{
    tsdl_parser *parser = context;
    tsdl_start(parser);
    while (parser->token.kind != TSDL_END) {
        parser->declaration_at = parser->token.at;
        parser->whole_events = parser->builder->events.count;
        read_declaration(parser);
    }
}

/* After a syntax error: leaves the last declaration out, if the text ends inside it. */
static bool drop_cut_declaration(tsdl_parser *parser)
{
    if (!parser->has_trace || !parser->whole_events ||
        memchr(parser->next, ';', (size_t)(parser->end - parser->next)))
        return false;
    parser->builder->events.count = parser->whole_events;
    ctf_report_cut(parser->builder, parser->declaration_at);
    return true;
}

static void settle(void *context)
{
    tsdl_parser *parser = context;
    if (!parser->has_trace)
        ctf_invalid(parser->builder, parser->token.at, "the metadata has no `trace` block");
    settle_types(parser);
    settle_streams(parser->builder);
    settle_identities(parser->builder);
    tsdl_assign_roles(parser->builder);
}

unspool_status ctf_parse_tsdl(ctf_builder *builder, bool packetized)
{
    tsdl_parser parser = {.builder = builder};
    unspool_status status = ctf_guard(builder, read_declarations, &parser);
    /* Packetized metadata comes from a tracer, which may be stopped at any point, so a cut there is
     * tolerated. Plain text may be written by hand, and its author needs the error. */
    if (status == UNSPOOL_OK ||
        (status == UNSPOOL_ERROR_FORMAT && packetized && drop_cut_declaration(&parser)))
        status = ctf_guard(builder, settle, &parser);
    usp_buffer_free(&parser.literal);
    usp_buffer_free(&parser.joined);
    usp_name_map_free(&parser.integers);
    free(parser.bindings.items);
    free(parser.native.items);
    free(parser.env_lengths.items);
    return status;
}
