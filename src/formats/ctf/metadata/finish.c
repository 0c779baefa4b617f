/* From the parsers' drafts to a schema: binds, checks, sorts and seals. */
#include <inttypes.h>

#include "formats/ctf/metadata/builder.h"

#define CLOCK_ROLES (USP_ROLE_BIT(USP_ROLE_CLOCK) | USP_ROLE_BIT(USP_ROLE_PACKET_END_CLOCK))

static unsigned allowed_roles(const ctf_builder *builder, ctf_scope scope)
{
    switch (scope) {
    case CTF_PACKET_HEADER:
        return USP_ROLE_BIT(USP_ROLE_MAGIC) | USP_ROLE_BIT(USP_ROLE_METADATA_UUID) |
               USP_ROLE_BIT(USP_ROLE_STREAM_CLASS_ID) | USP_ROLE_BIT(USP_ROLE_STREAM_ID);
    case CTF_PACKET_CONTEXT:
        return USP_ROLE_BIT(USP_ROLE_TOTAL_LENGTH) | USP_ROLE_BIT(USP_ROLE_CONTENT_LENGTH) |
               CLOCK_ROLES | USP_ROLE_BIT(USP_ROLE_DISCARDED_EVENTS) |
               USP_ROLE_BIT(USP_ROLE_SEQUENCE_NUMBER);
    case CTF_EVENT_HEADER:
        return USP_ROLE_BIT(USP_ROLE_EVENT_CLASS_ID) | USP_ROLE_BIT(USP_ROLE_CLOCK);
    default:
        return builder->schema->version == 1 ? USP_ROLE_BIT(USP_ROLE_CLOCK) : 0;
    }
}

static unsigned bind_scope(ctf_builder *builder, ctf_stream_draft *stream, ctf_event_draft *event,
                           ctf_scope scope, size_t at)
{
    unsigned roles = ctf_bind(builder, stream, event, scope);
    unsigned misplaced = roles & ~allowed_roles(builder, scope);
    if (misplaced)
        ctf_invalid(builder, at, "the role `%s` is not allowed in the %s",
                    ctf2_role_names[__builtin_ctz(misplaced)], ctf_scope_name(scope));
    return roles;
}

static void bind_packet_header(ctf_builder *builder)
{
    const ctf_schema *schema = builder->schema;
    size_t at = builder->trace_at;
    unsigned roles = bind_scope(builder, NULL, NULL, CTF_PACKET_HEADER, at);
    if (roles & USP_ROLE_BIT(USP_ROLE_MAGIC)) {
        const unspool_type *first = schema->packet_header->members[0].type;
        if (!(first->roles & USP_ROLE_BIT(USP_ROLE_MAGIC)) || first->bits != 32)
            ctf_invalid(builder, at,
                        "the magic number must be the packet header's first member, of 32 bits");
    }
    if ((roles & USP_ROLE_BIT(USP_ROLE_METADATA_UUID)) && !schema->has_uuid)
        ctf_invalid(builder, at, "the packet header holds a UUID, but the preamble has none");
    if (builder->streams.count > 1 && !(roles & USP_ROLE_BIT(USP_ROLE_STREAM_CLASS_ID)))
        ctf_invalid(builder, builder->streams.items[1]->at,
                    "there are several stream classes, but the packet header has no stream class "
                    "ID to choose one");
}

static void bind_stream(ctf_builder *builder, ctf_stream_draft *stream)
{
    if (stream->bound)
        return;
    stream->bound = true;
    for (ctf_scope scope = CTF_PACKET_CONTEXT; scope <= CTF_COMMON_CONTEXT; scope++)
        stream->roles |= bind_scope(builder, stream, NULL, scope, stream->at);
    if ((stream->roles & CLOCK_ROLES) && !stream->default_clock)
        ctf_invalid(builder, stream->at,
                    "a field has a clock role, but the stream class has no default clock");
}

static void bind_event(ctf_builder *builder, ctf_event_draft *event)
{
    ctf_stream_draft *stream = event->stream;
    bind_stream(builder, stream);
    for (ctf_scope scope = CTF_SPECIFIC_CONTEXT; scope <= CTF_PAYLOAD; scope++)
        stream->roles |= bind_scope(builder, stream, event, scope, event->at);
    /* The common context counts once for each event class, since each class compiles its own plan
     * of it. */
    if (stream->made.common_context)
        ctf_count_fields(builder, ctf_draft_of(stream->made.common_context)->fields, event->at);
    if (event->uses_header || stream->context_uses_header)
        ctf_count_fields(builder, ctf_draft_of(stream->made.event_header)->fields, event->at);
    stream->made.event_count++;
}

/* Goes in the order of the text, which keeps the keys of a growing metadata stream stable. */
static void bind_classes(ctf_builder *builder)
{
    size_t next_stream = 0;
    for (size_t i = 0; i < builder->events.count; i++) {
        ctf_event_draft *event = builder->events.items[i];
        while (next_stream < builder->streams.count &&
               builder->streams.items[next_stream]->at < event->at)
            bind_stream(builder, builder->streams.items[next_stream++]);
        bind_event(builder, event);
    }
    while (next_stream < builder->streams.count)
        bind_stream(builder, builder->streams.items[next_stream++]);
}

/* Returns the scope's weight. */
static uint64_t seal_scope(unspool_type *type)
{
    if (!type)
        return 0;
    usp_type_seal(type);
    return type->weight;
}

static uint64_t weight_of(const unspool_type *type)
{
    return type ? type->weight : 0;
}

static void check_weight(ctf_builder *builder, uint64_t weight, const char *what, size_t at)
{
    if (weight > USP_MAX_EVENT_VALUES)
        ctf_refuse(builder, UNSPOOL_ERROR_LIMIT, at, "%s is past the limit of %u values", what,
                   USP_MAX_EVENT_VALUES);
}

static void finish_stream(ctf_builder *builder, ctf_stream_draft *stream)
{
    ctf_stream_class *made = &stream->made;
    check_weight(builder,
                 weight_of(builder->schema->packet_header) + seal_scope(made->packet_context),
                 "the start of a packet", stream->at);
    check_weight(builder, seal_scope(made->event_header) + seal_scope(made->common_context),
                 "the start of an event", stream->at);
    made->clock = stream->roles & CLOCK_ROLES ? stream->default_clock : NULL;
    made->events = CTF_NEW_ARRAY(builder, unspool_class *, made->event_count);
    made->event_count = 0;
}

static void finish_event(ctf_builder *builder, ctf_event_draft *event)
{
    unspool_class *made = &event->made;
    ctf_stream_class *stream = &event->stream->made;
    made->unnamed = !made->info.name;
    if (made->unnamed)
        made->info.name = "<unknown>";
    made->info.stream_class_id = stream->id;
    made->scopes[UNSPOOL_SCOPE_PACKET] = stream->packet_context;
    made->scopes[UNSPOOL_SCOPE_COMMON_CONTEXT] = stream->common_context;
    if (event->uses_header || event->stream->context_uses_header)
        made->header = stream->event_header;
    check_weight(builder,
                 weight_of(stream->event_header) + weight_of(stream->common_context) +
                     seal_scope(made->scopes[UNSPOOL_SCOPE_SPECIFIC_CONTEXT]) +
                     seal_scope(made->scopes[UNSPOOL_SCOPE_PAYLOAD]),
                 "an event", event->at);
    stream->events[stream->event_count++] = made;
}

static size_t event_at(const unspool_class *made)
{
    return USP_CONTAINER(made, ctf_event_draft, made)->at;
}

static int compare_events(const void *a, const void *b)
{
    const unspool_class *left = *(unspool_class *const *)a;
    const unspool_class *right = *(unspool_class *const *)b;
    if (left->info.id != right->info.id)
        return USP_COMPARE(left->info.id, right->info.id);
    return USP_COMPARE(event_at(left), event_at(right));
}

static int compare_streams(const void *a, const void *b)
{
    return USP_COMPARE(((const ctf_stream_class *)a)->id, ((const ctf_stream_class *)b)->id);
}

static void sort_events(ctf_builder *builder, const ctf_stream_draft *stream)
{
    unspool_class **events = stream->made.events;
    size_t count = stream->made.event_count;
    usp_sort(events, count, sizeof(unspool_class *), compare_events);
    for (size_t i = 1; i < count; i++)
        if (events[i]->info.id == events[i - 1]->info.id)
            ctf_invalid(builder, event_at(events[i]),
                        "the event ID %" PRIu64 " is already used by `%s` on line %" PRIu32,
                        events[i]->info.id, events[i - 1]->info.name,
                        ctf_place(builder, event_at(events[i - 1])).line);
    if (count > 1 && !(stream->roles & USP_ROLE_BIT(USP_ROLE_EVENT_CLASS_ID)))
        ctf_invalid(builder, event_at(events[1]),
                    "the stream class has several event classes, but its event header has no ID "
                    "to choose one");
}

static void finish(void *context)
{
    ctf_builder *builder = context;
    ctf_schema *schema = builder->schema;
    bind_packet_header(builder);
    bind_classes(builder);
    schema->packet_key_count = builder->packet_keys.highest;

    /* Sealing comes last, since any event may have put a key into the scopes that it shares. */
    seal_scope(schema->packet_header);
    for (size_t i = 0; i < builder->streams.count; i++)
        finish_stream(builder, builder->streams.items[i]);
    for (size_t i = 0; i < builder->events.count; i++)
        finish_event(builder, builder->events.items[i]);

    schema->stream_count = builder->streams.count;
    schema->streams = CTF_NEW_ARRAY(builder, ctf_stream_class, schema->stream_count);
    for (size_t i = 0; i < schema->stream_count; i++) {
        sort_events(builder, builder->streams.items[i]);
        schema->streams[i] = builder->streams.items[i]->made;
    }
    usp_sort(schema->streams, schema->stream_count, sizeof *schema->streams, compare_streams);

    schema->env_count = builder->env.count;
    schema->env = usp_arena_copy(&schema->arena, builder->env.items,
                                 schema->env_count * sizeof(unspool_env_entry));
    schema->clock_count = builder->clocks.count;
    schema->clocks = usp_arena_copy(&schema->arena, builder->clocks.items,
                                    schema->clock_count * sizeof(usp_clock *));
    if (schema->arena.failed)
        ctf_out_of_memory(builder);
}

unspool_status ctf_finish(ctf_builder *builder)
{
    return ctf_guard(builder, finish, builder);
}
