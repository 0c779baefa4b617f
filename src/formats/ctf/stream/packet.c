#include "formats/ctf/stream/packet.h"

#include <inttypes.h>
#include <stdio.h>

#define SEARCH_BYTES ((size_t)64 << 10)
#define SMALLEST_USUAL_SIZE 16

static USP_PRINTF(2, 3) ctf_head bad(char *cause, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(cause, CTF_CAUSE_SIZE, format, arguments);
    va_end(arguments);
    return CTF_HEAD_BAD;
}

static ctf_head too_large(char *cause)
{
    return bad(cause, "the packet's head is larger than the limit of %u bytes",
               USP_MAX_EVENT_BYTES);
}

static ctf_head scope_failure(const usp_walk *walk, char *cause)
{
    if (walk->problem != USP_PAST_LIMIT)
        return bad(cause, "the packet's head %s", usp_problem_text(walk->problem));
    return walk->position > USP_MAX_EVENT_BITS ? too_large(cause) : CTF_HEAD_SHORT;
}

static uint64_t role_value(const usp_walk *walk, usp_role role)
{
    return walk->roles_seen & USP_ROLE_BIT(role) ? walk->roles[role] : 0;
}

static ctf_head check_header(const ctf_decoder *decoder, const usp_walk *walk, ctf_packet *packet,
                             char *cause)
{
    const ctf_schema *schema = decoder->schema;
    if (ctf_packet_has(packet, USP_ROLE_MAGIC) && walk->roles[USP_ROLE_MAGIC] != CTF_MAGIC)
        return bad(cause, "the packet's magic number is 0x%" PRIX64 ", not 0x%X",
                   walk->roles[USP_ROLE_MAGIC], CTF_MAGIC);
    packet->has_other_uuid =
        ctf_packet_has(packet, USP_ROLE_METADATA_UUID) && schema->has_uuid &&
        memcmp(walk->data + walk->roles[USP_ROLE_METADATA_UUID] / 8, schema->uuid, 16) != 0;
    if (packet->has_other_uuid && schema->version > 1)
        return bad(cause, "the packet's UUID is not the metadata's");
    uint64_t id = role_value(walk, USP_ROLE_STREAM_CLASS_ID);
    bool is_sole = schema->stream_count == 1 && !ctf_packet_has(packet, USP_ROLE_STREAM_CLASS_ID);
    packet->stream = is_sole ? decoder->streams : ctf_decoder_stream(decoder, id);
    if (!packet->stream)
        return bad(cause,
                   "the packet has the stream class ID %" PRIu64 ", which the metadata lacks", id);
    return CTF_HEAD_SOUND;
}

static ctf_head settle_sizes(const usp_walk *walk, ctf_packet *packet, char *cause)
{
    uint64_t total = role_value(walk, USP_ROLE_TOTAL_LENGTH);
    uint64_t content = role_value(walk, USP_ROLE_CONTENT_LENGTH);
    if (!ctf_packet_has_size(packet))
        total = content = USP_MAX((packet->file->size - packet->offset) * 8, packet->head_bits);
    else if (!ctf_packet_has(packet, USP_ROLE_CONTENT_LENGTH))
        content = total;
    else if (!ctf_packet_has(packet, USP_ROLE_TOTAL_LENGTH))
        total = usp_align_up(USP_MIN(content, USP_NO_LIMIT), 8);
    packet->total_bits = total;
    if (total % 8)
        return bad(cause, "the packet's size of %" PRIu64 " bits is not whole bytes", total);
    if (content > total)
        return bad(cause, "the packet's content of %" PRIu64 " bits exceeds its size of %" PRIu64,
                   content, total);
    if (content < packet->head_bits || !total)
        return bad(cause, "the packet's content of %" PRIu64 " bits is smaller than its head",
                   content);
    packet->content_bits = content;
    return CTF_HEAD_SOUND;
}

/* The walk has passed the context, so this cannot fail. */
static uint64_t read_cpu(usp_walk *walk, const ctf_packet *packet)
{
    unspool_value cpu = {0};
    walk->position = packet->context_offset;
    if (usp_plan_run(packet->stream->before_cpu, walk))
        usp_walk_scalar(walk, packet->stream->cpu, &cpu);
    walk->position = packet->head_bits;
    return cpu.as.u;
}

ctf_head ctf_packet_parse(const ctf_decoder *decoder, const ctf_stream_decoder *expected,
                          const uint8_t *bytes, size_t size, usp_walk *walk, ctf_packet *packet,
                          char cause[CTF_CAUSE_SIZE])
{
    *packet = (ctf_packet){.file = packet->file, .offset = packet->offset};
    usp_walk_start(walk, bytes, 0, (uint64_t)size * 8);
    bool interpreted = expected && expected->interpreted;
    if (!ctf_skip_scope(walk, decoder->header, decoder->schema->packet_header, interpreted))
        return scope_failure(walk, cause);
    packet->roles = walk->roles_seen;
    if (check_header(decoder, walk, packet, cause) == CTF_HEAD_BAD)
        return CTF_HEAD_BAD;
    if (expected && packet->stream != expected)
        return bad(cause, "the packet has the stream class ID %" PRIu64 ", unlike its stream",
                   packet->stream->stream_class->id);

    const unspool_type *context = packet->stream->stream_class->packet_context;
    packet->context_offset = usp_align_up(walk->position, context ? context->align : 1);
    if (!ctf_skip_scope(walk, packet->stream->context, context, interpreted))
        return scope_failure(walk, cause);
    if (walk->position > USP_MAX_EVENT_BITS)
        return too_large(cause);
    packet->roles = walk->roles_seen;
    packet->head_bits = walk->position;
    packet->stream_id = role_value(walk, USP_ROLE_STREAM_ID);
    packet->begin = walk->cycles;
    packet->end = role_value(walk, USP_ROLE_PACKET_END_CLOCK);
    packet->end_is_wide =
        ctf_packet_has(packet, USP_ROLE_PACKET_END_CLOCK) && walk->end_clock_bits == 64;
    if (ctf_packet_has(packet, USP_ROLE_DISCARDED_EVENTS))
        packet->discarded =
            (ctf_counter){walk->roles[USP_ROLE_DISCARDED_EVENTS], walk->discarded_bits};
    if (ctf_packet_has(packet, USP_ROLE_SEQUENCE_NUMBER))
        packet->sequence =
            (ctf_counter){walk->roles[USP_ROLE_SEQUENCE_NUMBER], walk->sequence_bits};
    if (packet->stream->cpu)
        packet->cpu = read_cpu(walk, packet);
    return settle_sizes(walk, packet, cause);
}

bool ctf_packet_read(const ctf_decoder *decoder, const ctf_stream_decoder *expected,
                     ctf_reader *reader, uint64_t offset, ctf_packet *packet)
{
    usp_walk walk;
    char cause[CTF_CAUSE_SIZE];
    *packet = (ctf_packet){.file = reader->file, .offset = offset};
    for (size_t wanted = 256, size; offset < reader->file->size; wanted = 2 * size) {
        const uint8_t *bytes = ctf_reader_view(reader, offset, wanted, &size);
        ctf_head head = ctf_packet_parse(decoder, expected, bytes, size, &walk, packet, cause);
        if (head != CTF_HEAD_SHORT || size < wanted ||
            walk.position / 8 > reader->file->size - offset)
            return head == CTF_HEAD_SOUND;
    }
    return false;
}

static uint64_t search_magic(const ctf_decoder *decoder, const ctf_stream_decoder *expected,
                             ctf_reader *reader, uint64_t from, uint64_t end)
{
    size_t length = sizeof decoder->magic;
    while (from < end) {
        size_t size;
        ctf_packet packet;
        reader->read_ahead = SEARCH_BYTES;
        const uint8_t *bytes = ctf_reader_view(reader, from, length, &size);
        size = USP_MIN(size, end - from + length - 1);
        if (size < length)
            break;
        const uint8_t *found = memmem(bytes, size, decoder->magic, length);
        from += found ? (size_t)(found - bytes) : size - length;
        if (found && ctf_packet_read(decoder, expected, reader, from, &packet))
            return from;
        from++;
    }
    return end;
}

static bool has_packet_of_size(const ctf_decoder *decoder, const ctf_stream_decoder *expected,
                               ctf_reader *reader, uint64_t offset, uint64_t size)
{
    ctf_packet packet;
    return ctf_packet_read(decoder, expected, reader, offset, &packet) &&
           ctf_packet_has_size(&packet) && packet.total_bits / 8 == size;
}

/* Where a packet with a bad head says that it ends, if a sound one starts there. */
static uint64_t stated_end(const ctf_decoder *decoder, const ctf_stream_decoder *expected,
                           ctf_reader *reader, uint64_t offset)
{
    ctf_packet packet, next;
    if (ctf_packet_read(decoder, expected, reader, offset, &packet) || !packet.total_bits ||
        packet.total_bits % 8)
        return UINT64_MAX;
    uint64_t end = offset + packet.total_bits / 8;
    return ctf_packet_read(decoder, expected, reader, end, &next) ? end : UINT64_MAX;
}

uint64_t ctf_packet_search(const ctf_decoder *decoder, const ctf_stream_decoder *expected,
                           ctf_reader *reader, uint64_t damage, uint64_t end, uint64_t usual_size)
{
    if (decoder->has_magic)
        return search_magic(decoder, expected, reader, damage + 1, end);
    end = USP_MIN(end, stated_end(decoder, expected, reader, damage));
    if (usual_size) {
        for (uint64_t at = (damage / usual_size + 1) * usual_size; at < end; at += usual_size)
            if (has_packet_of_size(decoder, expected, reader, at, usual_size))
                return at;
        return end;
    }
    /* No usual size is known, since the first packet is the damaged one. If packets have one size,
     * the second one's size equals its distance from the first. */
    reader->read_ahead = SEARCH_BYTES;
    for (uint64_t size = SMALLEST_USUAL_SIZE; size < end - damage;
         size = size < SEARCH_BYTES ? size + 1 : 2 * size)
        if (has_packet_of_size(decoder, expected, reader, damage + size, size))
            return damage + size;
    return end;
}
