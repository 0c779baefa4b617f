/* Parses metadata, and aborts unless the outcome keeps the promises of ctf/metadata/schema.h. */
#ifndef FUZZ_SCHEMA_CHECK_H
#define FUZZ_SCHEMA_CHECK_H

#include <stdlib.h>

#include "formats/ctf/metadata/load.h"
#include "formats/ctf/metadata/schema.h"

typedef struct schema_check {
    const ctf_schema *schema;
    bool stored[2][USP_MAX_KEYS + 1]; /* in the event, and in the packet */
} schema_check;

static inline void require(bool holds)
{
    if (!holds)
        abort();
}

static inline bool *stored_flag(schema_check *check, usp_key key)
{
    bool in_packet = key & USP_KEY_IN_PACKET;
    unsigned number = key & ~USP_KEY_IN_PACKET;
    require(number >= 1 && number <= (in_packet ? check->schema->packet_key_count : USP_MAX_KEYS));
    return &check->stored[in_packet][number];
}

static inline void check_type(schema_check *check, const unspool_type *type, size_t depth)
{
    if (!type)
        return;
    require(depth <= USP_MAX_NESTING && type->weight >= 1);
    require(type->align && !(type->align & (type->align - 1)));
    require(type->align <= check->schema->max_align);
    require(!usp_type_is_number(type) || (type->bits >= 1 && type->bits <= 64));
    if (type->extent == USP_KEYED || type->kind == UNSPOOL_VARIANT ||
        type->kind == UNSPOOL_OPTIONAL)
        require(*stored_flag(check, type->key));
    if (type->stores)
        *stored_flag(check, type->stores) = true;
    check_type(check, type->element, depth + 1);
    for (size_t i = 0; i < type->member_count; i++)
        check_type(check, type->members[i].type, depth + 1);
}

static inline void check_stream_class(const ctf_schema *schema, const ctf_stream_class *stream)
{
    schema_check in_packet = {.schema = schema};
    check_type(&in_packet, schema->packet_header, 1);
    check_type(&in_packet, stream->packet_context, 1);
    schema_check in_header = in_packet;
    check_type(&in_header, stream->event_header, 1);
    for (size_t i = 0; i < stream->event_count; i++) {
        const unspool_class *event = stream->events[i];
        require(event->info.name && (!i || stream->events[i - 1]->info.id < event->info.id));
        schema_check in_event = event->header ? in_header : in_packet;
        for (size_t scope = UNSPOOL_SCOPE_COMMON_CONTEXT; scope < USP_SCOPE_COUNT; scope++)
            check_type(&in_event, event->scopes[scope], 1);
    }
}

static inline void check_metadata(const void *bytes, size_t size)
{
    ctf_schema *schema;
    unspool_error error;
    if (ctf_schema_parse(bytes, size, "metadata", NULL, &schema, &error) < 0) {
        require(!schema && error.message[0]);
        return;
    }
    require(schema->stream_count >= 1);
    for (size_t i = 0; i < schema->stream_count; i++)
        check_stream_class(schema, &schema->streams[i]);
    ctf_schema_free(schema);
}

#endif
