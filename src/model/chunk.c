#include "model/chunk.h"

#include <stdio.h>
#include <stdlib.h>

#include "base/buffer.h"

usp_chunk *usp_chunk_create(size_t byte_capacity, size_t record_capacity)
{
    usp_chunk *chunk = calloc(1, sizeof *chunk);
    if (chunk && usp_chunk_grow_bytes(chunk, byte_capacity) &&
        usp_chunk_grow_records(chunk, record_capacity))
        return chunk;
    usp_chunk_destroy(chunk);
    return NULL;
}

void usp_chunk_destroy(usp_chunk *chunk)
{
    if (!chunk)
        return;
    usp_arena_free(&chunk->arena);
    free(chunk->records);
    free(chunk->bytes);
    free(chunk);
}

void usp_chunk_destroy_all(usp_chunk *first)
{
    while (first) {
        usp_chunk *next = first->next;
        usp_chunk_destroy(first);
        first = next;
    }
}

bool usp_chunk_grow_bytes(usp_chunk *chunk, size_t byte_capacity)
{
    if (byte_capacity <= chunk->byte_capacity)
        return true;
    uint8_t *bytes = aligned_alloc(64, usp_align_up(byte_capacity + USP_SLACK, 64));
    if (!bytes)
        return false;
    free(chunk->bytes);
    chunk->bytes = bytes;
    chunk->byte_capacity = byte_capacity;
    return true;
}

bool usp_chunk_grow_records(usp_chunk *chunk, size_t more)
{
    return usp_vector_reserve(&chunk->records, &chunk->capacity, chunk->count + more,
                              sizeof *chunk->records);
}

static void add_record(usp_chunk *chunk, unspool_event record)
{
    if (usp_chunk_grow_records(chunk, 1))
        chunk->records[chunk->count++] = record;
    else
        chunk->arena.failed = true;
}

void usp_chunk_mark(usp_chunk *chunk, enum usp_mark mark, int64_t time, const usp_packet *packet)
{
    add_record(chunk, (unspool_event){.time = time, .packet = packet, .class_index = mark});
}

unspool_notice *usp_chunk_notice(usp_chunk *chunk, unspool_notice_kind kind, int64_t time,
                                 const unspool_stream *stream, usp_place place, const char *format,
                                 ...)
{
    char message[1024];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    unspool_notice made = {.kind = kind,
                           .message = usp_arena_string(&chunk->arena, message),
                           .file = place.file ? usp_arena_string(&chunk->arena, place.file) : NULL,
                           .offset = place.offset,
                           .stream = stream,
                           .begin = UNSPOOL_NO_TIME,
                           .end = UNSPOOL_NO_TIME};
    unspool_notice *notice = usp_arena_copy(&chunk->arena, &(usp_repeated_notice){.first = made},
                                            sizeof(usp_repeated_notice));
    if (chunk->arena.failed)
        return NULL;
    add_record(chunk,
               (unspool_event){.time = time, .notice = notice, .class_index = USP_MARK_NOTICE});
    return notice;
}

void usp_chunk_repeat_notice(usp_chunk *chunk, unspool_notice *notice, int64_t offset)
{
    usp_repeated_notice *all = (usp_repeated_notice *)notice;
    size_t count = all->repeats;
    if (!(count & (count - 1))) { /* the room is the next power of two */
        int64_t *room = USP_NEW_ARRAY(&chunk->arena, int64_t, USP_MAX(2 * count, 1));
        if (!room)
            return;
        if (count)
            memcpy(room, all->offsets, count * sizeof *room);
        all->offsets = room;
    }
    all->offsets[all->repeats++] = offset;
}

int64_t unspool_event_time(const unspool_event *event)
{
    return event->time;
}

uint64_t unspool_event_cycles(const unspool_event *event)
{
    return event->cycles;
}

const unspool_class *unspool_event_class(const unspool_event *event)
{
    return usp_event_class(event);
}

const unspool_stream *unspool_event_stream(const unspool_event *event)
{
    return event->packet->stream;
}
