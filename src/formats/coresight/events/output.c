#include "formats/coresight/events/output.h"

#include "formats/coresight/events/exceptions.h"

#define SPILL_BYTES 16384
#define LEAST_REEL_EVENTS 4
#define MOST_FIELD_BYTES 32 /* the atoms of one packet, or the longest word */

static void start_packet(cs_output *output)
{
    usp_arena *arena = &output->chunk->arena;
    usp_packet packet = {.stream = output->stream,
                         .data = output->next,
                         .head = output->head,
                         .first_time = UNSPOOL_NO_TIME,
                         .last_time = UNSPOOL_NO_TIME,
                         .detail = usp_arena_copy(arena, &output->code, sizeof output->code)};
    output->packet = usp_arena_copy(arena, &packet, sizeof packet);
    if (!output->records_ranges || !output->recurring)
        return;
    usp_packet reels = packet;
    packet.form = USP_RECURRING_FIELDS;
    packet.data = output->recurring->bytes;
    output->kept_packet = reels.unreeled = usp_arena_copy(arena, &packet, sizeof packet);
    reels.form = USP_REELS;
    output->reel_packet = output->makes_reels ? usp_arena_copy(arena, &reels, sizeof reels) : NULL;
}

/* When memory runs out, later events are only counted. The reader then reports the failed arena. */
static bool give_up_if_failed(cs_output *output)
{
    if (output->chunk->arena.failed) {
        output->wanted = NULL;
        output->records_ranges = false;
    }
    return !output->wanted;
}

void cs_output_start(cs_output *output)
{
    if (!output->wanted)
        return;
    const struct cs_shape_classes *ranges = &output->classes->shapes[CS_RANGE];
    for (size_t i = 0; ranges->exists && i < (size_t)2 * CS_PLACE_LEVELS; i++)
        output->records_ranges |= output->wanted[ranges->first + i] != NULL;
    output->next = output->chunk->bytes;
    output->end = output->next + output->chunk->byte_capacity;
    start_packet(output);
    give_up_if_failed(output);
}

void cs_output_set_space(cs_output *output, cs_space space)
{
    if (space.chain == output->code.space.chain && space.levels == output->code.space.levels)
        return;
    output->code.space = space;
    if (!output->wanted)
        return;
    start_packet(output);
    give_up_if_failed(output);
}

void cs_mark_gap(usp_chunk *chunk, const unspool_stream *stream, int64_t time)
{
    usp_packet empty = {
        .stream = stream, .first_time = UNSPOOL_NO_TIME, .last_time = UNSPOOL_NO_TIME};
    const usp_packet *packet = usp_arena_copy(&chunk->arena, &empty, sizeof empty);
    if (packet)
        usp_chunk_mark(chunk, USP_MARK_GAP, time, packet);
}

static cs_place_level level_of(const cs_place *place)
{
    return !place || !place->function ? CS_NO_PLACE
           : place->file              ? CS_FUNCTION_AND_LINE
                                      : CS_FUNCTION;
}

/* Makes room for records, and for at most SPILL_BYTES. Gives false when out of memory. */
USP_INLINE bool make_room(cs_output *output, size_t records, size_t bytes)
{
    usp_chunk *chunk = output->chunk;
    if (USP_UNLIKELY((size_t)(output->end - output->next) < bytes)) {
        output->spilled = true;
        output->next = usp_arena_alloc(&chunk->arena, SPILL_BYTES + USP_SLACK, 1);
        output->end = output->next ? output->next + SPILL_BYTES : NULL;
        start_packet(output);
    }
    if (USP_UNLIKELY(chunk->capacity - chunk->count < records))
        chunk->arena.failed |= !usp_chunk_grow_records(chunk, records);
    return !give_up_if_failed(output);
}

/* Adds a record for the next bytes, for which there is room. */
USP_INLINE unspool_event *record_next_bytes(cs_output *output, const usp_packet *packet,
                                            uint32_t class_index)
{
    unspool_event *record = &output->chunk->records[output->chunk->count++];
    cs_write_record(record, packet, class_index, (uint32_t)(output->next - packet->data) * 8);
    return record;
}

/* Adds a record if it is wanted, and gives where its bytes go; else NULL. */
USP_INLINE uint8_t *add_record(cs_output *output, cs_shape_id shape, unsigned has,
                               const cs_place *place)
{
    output->tally.events[shape]++;
    if (!output->wanted)
        return NULL;
    uint32_t class_index = cs_class_index(output->classes, shape, has, level_of(place));
    if (!output->wanted[class_index])
        return NULL;
    size_t room = (size_t)CS_MAX_FIELDS * MOST_FIELD_BYTES;
    if (place)
        room += (size_t)place->function_size + place->file_size;
    if (!make_room(output, 1, room))
        return NULL;
    record_next_bytes(output, output->packet, class_index);
    return output->next;
}

static uint8_t *write_text(uint8_t *at, const char *text, size_t size)
{
    memcpy(at, text, size);
    at[size] = 0;
    return at + size + 1;
}

USP_INLINE uint8_t *write_place(uint8_t *at, const cs_place *place)
{
    if (!place || !place->function)
        return at;
    at = write_text(at, place->function, place->function_size);
    if (!place->file)
        return at;
    at = write_text(at, place->file, place->file_size);
    usp_store_le32(at, place->line);
    return at + 4;
}

static uint64_t member_value(const cs_packet *values, const cs_field *field)
{
    const void *member = (const char *)values + field->from;
    switch (field->size) {
    case 1:
        return *(const uint8_t *)member;
    case 2:
        return *(const uint16_t *)member;
    case 4:
        return *(const uint32_t *)member;
    default:
        return *(const uint64_t *)member;
    }
}

static void tick_for(cs_output *output, cs_shape_id shape, const cs_packet *values)
{
    bool is_timestamp =
        shape == CS_TIMESTAMP || shape == CS_FIRST_PACKET_SHAPE + CS_PACKET_TIMESTAMP;
    if (output->time_base == CS_BY_TIMESTAMPS) {
        if (is_timestamp || values->has & CS_HAS_TIMESTAMP)
            cs_put_tick(output->chunk, CS_TICK_SETS,
                        output->config->gray_timestamps ? cs_from_gray(values->timestamp)
                                                        : values->timestamp);
        return;
    }
    /* The cycles on an ETMv4 timestamp are also part of the next cycle count. */
    if ((shape == CS_CYCLES || values->has & CS_HAS_CYCLES) &&
        !(is_timestamp && cs_is_etm4(output->config->protocol)))
        cs_put_tick(output->chunk, CS_TICK_ADDS, values->cycles);
}

void cs_put_placed(cs_output *output, cs_shape_id shape, const cs_packet *values,
                   const cs_place *place)
{
    if (USP_UNLIKELY(output->time_base))
        tick_for(output, shape, values);
    uint8_t *at = add_record(output, shape, values->has, place);
    if (!at)
        return;
    if (shape == CS_EXCEPTION || shape == CS_CONTEXT) {
        usp_store_le64(at, values->has & CS_HAS_VALUE ? values->value : CS_NO_ADDRESS);
        at += CS_IMPLIED_BYTES;
        output->chunk->records[output->chunk->count - 1].offset += 8 * CS_IMPLIED_BYTES;
    }
    for (const cs_field *field = cs_shapes[shape].fields; field->name; field++) {
        if (field->needs & ~values->has)
            continue;
        uint64_t value = member_value(values, field);
        if (field->form == CS_WORD) {
            at = write_text(at, field->words[value], strlen(field->words[value]));
        } else if (field->form == CS_EXCEPTION_NAME) {
            at = (uint8_t *)cs_put_exception_name((char *)at, (uint32_t)value);
        } else if (field->form == CS_ATOM_STRING) {
            for (; value > 1; value >>= 1)
                *at++ = value & 1 ? 'E' : 'N';
            *at++ = 0;
        } else {
            usp_store_le64(at, value);
            at += field->size;
        }
    }
    output->next = write_place(at, place);
}

USP_INLINE void write_range(uint8_t *bytes, const cs_block *block, bool executed)
{
    static const char isas[][4] = {"a32", "t32", "a64"};
    usp_store_le64(bytes, block->start);
    usp_store_le64(bytes + 8, block->end);
    usp_store_le32(bytes + 16, block->count);
    usp_store_le32(bytes + 20, usp_load_le32(isas[block->isa]) | (uint32_t)executed << 24);
}

void cs_put_range(cs_output *output, const cs_block *block, bool executed, uint32_t cycles,
                  const cs_place *place)
{
    if (cycles && output->time_base == CS_BY_CYCLES)
        cs_put_tick(output->chunk, CS_TICK_ADDS, cycles);
    uint8_t *at = add_record(output, CS_RANGE, cycles ? CS_HAS_CYCLES : 0, place);
    if (!at)
        return;
    write_range(at, block, executed);
    usp_store_le32(at + CS_RANGE_BYTES, cycles);
    output->next = write_place(at + CS_RANGE_BYTES + (cycles ? 4 : 0), place);
}

uint32_t cs_keep_range(const cs_output *output, const cs_block *block, bool executed,
                       const cs_place *place)
{
    if (!output->recurring || atomic_load(&output->recurring->is_full))
        return 0;
    uint8_t fields[CS_RANGE_BYTES + 2 * (CS_MAX_PLACE_TEXT + 1) + sizeof place->line];
    write_range(fields, block, executed);
    size_t size = (size_t)(write_place(fields + CS_RANGE_BYTES, place) - fields);
    cs_place_level level = level_of(place);
    usp_recurring_key key = {cs_space_number(output->code.space),
                             cs_class_index(output->classes, CS_RANGE, 0, level), (uint32_t)size};
    uint32_t offset =
        usp_keep_recurring(output->recurring, key, fields, block->start / 4 + executed);
    return offset ? offset | level : 0;
}

static void put_reels(cs_output *output, const uint32_t *kept, size_t count)
{
    for (size_t size; count; count -= size, kept += size) {
        size = USP_MIN(count, USP_REEL_EVENTS);
        if (!make_room(output, 1, (USP_REEL_EVENTS + 1) * sizeof *kept))
            return;
        output->next += -(uintptr_t)output->next % sizeof *kept;
        record_next_bytes(output, output->reel_packet, output->classes->shapes[CS_RANGE].first)
            ->cycles = size;
        memcpy(output->next, kept, size * sizeof *kept);
        output->next += size * sizeof *kept;
    }
}

void cs_put_kept_ranges(cs_output *output, const uint32_t *kept, size_t count)
{
    output->tally.events[CS_RANGE] += count;
    if (output->makes_reels && count >= LEAST_REEL_EVENTS) {
        put_reels(output, kept, count);
    } else if (make_room(output, count, 0)) {
        unspool_event *records = output->chunk->records + output->chunk->count;
        const usp_packet *packet = output->kept_packet;
        uint32_t first_class = output->classes->shapes[CS_RANGE].first;
        output->chunk->count += count;
        for (size_t i = 0; i < count; i++)
            cs_write_kept_range(&records[i], packet, first_class, kept[i]);
    }
}
