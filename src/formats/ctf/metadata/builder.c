#include "formats/ctf/metadata/builder.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#define MAX_WARNINGS 10

unspool_status ctf_guard(ctf_builder *builder, void (*step)(void *context), void *context)
{
    jmp_buf escape;
    builder->escape = &escape;
    builder->status = UNSPOOL_OK;
    if (!setjmp(escape))
        step(context);
    builder->escape = NULL;
    return builder->status;
}

void ctf_builder_free(ctf_builder *builder)
{
    usp_map_free(&builder->names);
    usp_name_map_free(&builder->relations);
    usp_map_free(&builder->streams_by_id);
    free(builder->members.items);
    free(builder->ranges.items);
    free(builder->streams.items);
    free(builder->events.items);
    free(builder->clocks.items);
    free(builder->env.items);
}

usp_place ctf_place(const ctf_builder *builder, size_t at)
{
    const char *text = builder->schema->text;
    uint32_t line = 1;
    size_t line_start = 0;
    for (size_t i = 0; i < at; i++) {
        if (text[i] == '\n' || (text[i] == '\r' && text[i + 1] != '\n')) {
            line++;
            line_start = i + 1;
        }
    }
    return USP_AT_LINE(builder->path, line, (uint32_t)(at - line_start + 1));
}

void ctf_refuse(ctf_builder *builder, unspool_status code, size_t at, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    builder->status = usp_vfail(builder->error, code, ctf_place(builder, at), format, arguments);
    va_end(arguments);
    longjmp(*builder->escape, 1);
}

void ctf_out_of_memory(ctf_builder *builder)
{
    builder->status = usp_fail_memory(builder->error);
    longjmp(*builder->escape, 1);
}

void ctf_warn(ctf_builder *builder, size_t at, const char *format, ...)
{
    if (++builder->warnings > MAX_WARNINGS)
        return;
    char message[512];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    usp_notify(builder->listener, UNSPOOL_NOTICE_WARNING, ctf_place(builder, at), "%s%s", message,
               builder->warnings == MAX_WARNINGS ? " (later warnings are left out)" : "");
}

void ctf_report_cut(ctf_builder *builder, size_t at)
{
    usp_notify(builder->listener, UNSPOOL_NOTICE_FAULT, ctf_place(builder, at),
               "the metadata breaks off in this declaration, which is left out");
}

void *ctf_allocate(ctf_builder *builder, size_t count, size_t size)
{
    void *memory = usp_arena_alloc(&builder->schema->arena, count, size);
    if (!memory)
        ctf_out_of_memory(builder);
    return memory;
}

char *ctf_copy_text(ctf_builder *builder, const char *text, size_t size)
{
    return memcpy(ctf_allocate(builder, size + 1, 1), text, size);
}

void ctf_count_declaration(ctf_builder *builder, size_t at)
{
    if (++builder->declarations > CTF_MAX_DECLARATIONS)
        ctf_refuse(builder, UNSPOOL_ERROR_LIMIT, at,
                   "the metadata is past the limit of %u names, types, members and labels",
                   CTF_MAX_DECLARATIONS);
}

void ctf_count_fields(ctf_builder *builder, uint64_t count, size_t at)
{
    builder->fields += count;
    if (builder->fields > CTF_MAX_FIELDS)
        ctf_refuse(builder, UNSPOOL_ERROR_LIMIT, at,
                   "with its aliases expanded, the metadata is past the limit of %u fields",
                   CTF_MAX_FIELDS);
}

void ctf_check_depth(ctf_builder *builder, size_t depth, size_t at)
{
    if (depth > USP_MAX_NESTING)
        ctf_refuse(builder, UNSPOOL_ERROR_LIMIT, at, "types are nested past the limit of %d levels",
                   USP_MAX_NESTING);
}

uint32_t ctf_check_alignment(ctf_builder *builder, uint64_t bits, size_t at)
{
    if (!bits || (bits & (bits - 1)))
        ctf_invalid(builder, at, "an alignment must be a power of two, not %" PRIu64, bits);
    if (bits > USP_MAX_ALIGNMENT)
        ctf_refuse(builder, UNSPOOL_ERROR_LIMIT, at,
                   "an alignment of %" PRIu64 " bits is past the limit of %u", bits,
                   USP_MAX_ALIGNMENT);
    return (uint32_t)bits;
}

ctf_name *ctf_intern(ctf_builder *builder, const char *text, size_t size, size_t at)
{
    uint64_t hash = usp_hash_bytes(text, size);
    ctf_name *first = usp_map_get(&builder->names, hash);
    for (ctf_name *name = first; name; name = name->same_hash)
        if (name->size == size && memcmp(name->text, text, size) == 0)
            return name;
    ctf_count_declaration(builder, at);
    ctf_name *name = ctf_allocate(builder, 1, offsetof(ctf_name, text) + size + 1);
    name->same_hash = first;
    name->size = (uint32_t)size;
    memcpy(name->text, text, size);
    if (!usp_map_put(&builder->names, hash, name))
        ctf_out_of_memory(builder);
    return name;
}

bool ctf_name_repeats(ctf_name *name, uint32_t list, size_t position)
{
    if (name->list == list)
        return true;
    name->list = list;
    name->position = (uint32_t)position;
    return false;
}

void *ctf_related(const ctf_builder *builder, const void *owner, const ctf_name *name)
{
    const void *pair[] = {owner, name};
    return usp_name_map_get(&builder->relations, pair, sizeof pair);
}

void ctf_relate(ctf_builder *builder, const void *owner, const ctf_name *name, void *value)
{
    const void *pair[] = {owner, name};
    if (!usp_name_map_put(&builder->relations, pair, sizeof pair, value))
        ctf_out_of_memory(builder);
}

void ctf_set_env(ctf_builder *builder, ctf_name *name, const char *text, int64_t number)
{
    unspool_env_entry entry = {name->text, text, number};
    size_t *index = ctf_related(builder, &builder->env, name);
    if (index) {
        builder->env.items[*index] = entry;
        return;
    }
    index = CTF_NEW(builder, size_t);
    *index = builder->env.count;
    ctf_relate(builder, &builder->env, name, index);
    CTF_PUSH(builder, &builder->env, entry);
}

const unspool_env_entry *ctf_find_env(const ctf_builder *builder, const ctf_name *name)
{
    const size_t *index = ctf_related(builder, &builder->env, name);
    return index ? &builder->env.items[*index] : NULL;
}

void ctf_add_clock(ctf_builder *builder, ctf_name *id, usp_clock *clock, size_t at)
{
    if (ctf_find_clock(builder, id))
        ctf_invalid(builder, at, "the clock `%s` is declared twice", id->text);
    ctf_count_declaration(builder, at);
    clock->id = id->text;
    ctf_relate(builder, &builder->clocks, id, clock);
    CTF_PUSH(builder, &builder->clocks, clock);
}

usp_clock *ctf_find_clock(const ctf_builder *builder, const ctf_name *id)
{
    return ctf_related(builder, &builder->clocks, id);
}

void ctf_add_stream(ctf_builder *builder, ctf_stream_draft *stream)
{
    const ctf_stream_draft *earlier = usp_map_get(&builder->streams_by_id, stream->made.id);
    if (earlier)
        ctf_invalid(builder, stream->at,
                    "the stream class ID %" PRIu64 " is already used on line %" PRIu32,
                    stream->made.id, ctf_place(builder, earlier->at).line);
    if (builder->streams.count == USP_MAX_STREAMS)
        ctf_refuse(builder, UNSPOOL_ERROR_LIMIT, stream->at,
                   "the metadata is past the limit of %d stream classes", USP_MAX_STREAMS);
    if (!usp_map_put(&builder->streams_by_id, stream->made.id, stream))
        ctf_out_of_memory(builder);
    CTF_PUSH(builder, &builder->streams, stream);
}

ctf_event_draft *ctf_add_event(ctf_builder *builder, size_t at)
{
    ctf_count_declaration(builder, at);
    ctf_event_draft *event = CTF_NEW(builder, ctf_event_draft);
    event->at = at;
    event->made.info.log_level = -1;
    CTF_PUSH(builder, &builder->events, event);
    return event;
}

unspool_type *ctf_scope_type(ctf_builder *builder, ctf_draft *draft, ctf_scope scope, size_t at)
{
    if (draft->type.kind != UNSPOOL_STRUCT)
        ctf_invalid(builder, at, "the %s must be a structure", ctf_scope_name(scope));
    ctf_count_fields(builder, draft->fields, at);
    uint32_t align = USP_MAX(draft->max_align, draft->type.align);
    builder->schema->max_align = USP_MAX(builder->schema->max_align, align);
    return &draft->type;
}

unspool_type **ctf_scope_slot(ctf_builder *builder, ctf_stream_draft *stream,
                              ctf_event_draft *event, ctf_scope scope)
{
    switch (scope) {
    case CTF_PACKET_HEADER:
        return &builder->schema->packet_header;
    case CTF_PACKET_CONTEXT:
        return stream ? &stream->made.packet_context : NULL;
    case CTF_EVENT_HEADER:
        return stream ? &stream->made.event_header : NULL;
    case CTF_COMMON_CONTEXT:
        return stream ? &stream->made.common_context : NULL;
    case CTF_SPECIFIC_CONTEXT:
        return event ? &event->made.scopes[UNSPOOL_SCOPE_SPECIFIC_CONTEXT] : NULL;
    default:
        return event ? &event->made.scopes[UNSPOOL_SCOPE_PAYLOAD] : NULL;
    }
}

const char *ctf_uuid_text(ctf_builder *builder, const uint8_t uuid[16])
{
    char *text = CTF_NEW_ARRAY(builder, char, CTF_UUID_TEXT_ROOM);
    ctf_format_uuid(text, uuid);
    return text;
}
