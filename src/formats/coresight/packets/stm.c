/* STM's STPv2: a stream of nibbles, the low one of each byte first. */
#include "formats/coresight/packets/protocols.h"

#define SYNC_ONES 21 /* nibbles of 0xF, before one of 0 */
#define GRAY_VERSION 4

/* Here an input's `size` and `at` count nibbles. */
static unsigned take_nibble(cs_input *input)
{
    size_t at = input->at++;
    return at < input->size ? input->bytes[at / 2] >> at % 2 * 4 & 15 : 0;
}

static uint64_t take_value(cs_input *input, unsigned nibbles)
{
    uint64_t value = 0;
    while (nibbles--)
        value = value << 4 | take_nibble(input);
    return value;
}

/* The nibble at which the next sync starts, or at which one may yet start. */
static size_t find_sync(cs_input input, bool *found)
{
    size_t ones = 0;
    *found = false;
    while (input.at < input.size) {
        unsigned nibble = take_nibble(&input);
        *found = nibble == 0 && ones >= SYNC_ONES;
        if (*found)
            return input.at - 1 - SYNC_ONES;
        ones = nibble == 15 ? ones + 1 : 0;
    }
    return input.at - USP_MIN(ones, SYNC_ONES);
}

size_t cs_find_stm_sync(const uint8_t *bytes, size_t size)
{
    bool found;
    size_t at = find_sync((cs_input){bytes, 2 * size, 0}, &found);
    return found ? at / 2 : size;
}

static cs_packet_kind search(cs_input *input)
{
    bool found;
    size_t at = find_sync(*input, &found);
    if (at == input->at) { /* if it was not found, this is past the end */
        input->at += SYNC_ONES + 1;
        return CS_PACKET_SYNC;
    }
    input->at = at;
    return CS_PACKET_SKIPPED;
}

/* Parses the rest of a sync whose first two nibbles have been taken. */
static cs_packet_kind parse_ones(cs_input *input)
{
    for (unsigned ones = 2; ones < SYNC_ONES; ones++)
        if (take_nibble(input) != 15)
            return CS_PACKET_BAD;
    unsigned last = take_nibble(input);
    if (last != 15)
        return last ? CS_PACKET_BAD : CS_PACKET_SYNC;
    input->at -= SYNC_ONES;
    return CS_PACKET_SKIPPED;
}

static cs_packet_kind with_timestamp(cs_packet_kind kind, cs_parser *parser, cs_input *input,
                                     cs_packet *packet)
{
    unsigned length = take_nibble(input);
    if (length == 15)
        return CS_PACKET_BAD;
    unsigned nibbles = length <= 12 ? length : 2 * length - 12;
    if (nibbles)
        parser->timestamp =
            cs_replace_low(parser->timestamp, take_value(input, nibbles), 4 * nibbles);
    packet->timestamp = parser->gray ? cs_from_gray(parser->timestamp) : parser->timestamp;
    packet->has |= CS_HAS_TIMESTAMP;
    return kind;
}

/* Opcodes 4 to D, alone or after F. */
static cs_packet_kind parse_data(cs_parser *parser, cs_input *input, unsigned opcode, bool prefixed,
                                 cs_packet *packet)
{
    unsigned nibbles = opcode >= 0xC ? 1 : 2u << (opcode & 3);
    packet->bits = (uint8_t)(4 * nibbles);
    packet->value = take_value(input, nibbles);
    packet->marked = opcode >= 0x8 && opcode != 0xC;
    if (packet->marked != prefixed)
        return with_timestamp(CS_PACKET_STM_DATA, parser, input, packet);
    return CS_PACKET_STM_DATA;
}

/* Opcodes after F0. */
static cs_packet_kind parse_rare(cs_parser *parser, cs_input *input, cs_packet *packet)
{
    unsigned opcode = take_nibble(input);
    switch (opcode) {
    case 0x0:
        packet->value = take_nibble(input);
        parser->gray = packet->value == GRAY_VERSION;
        parser->master = 0;
        parser->channel = 0;
        return packet->value == 3 || parser->gray ? CS_PACKET_STM_VERSION : CS_PACKET_BAD;
    case 0x1:
        return with_timestamp(CS_PACKET_TIMESTAMP, parser, input, packet);
    case 0x6:
    case 0x7:
        packet->value = take_value(input, 2);
        return opcode == 0x7 ? with_timestamp(CS_PACKET_TRIGGER, parser, input, packet)
                             : CS_PACKET_TRIGGER;
    case 0x8:
        packet->value = take_value(input, 8);
        return CS_PACKET_STM_FREQUENCY;
    default:
        return CS_PACKET_BAD;
    }
}

static cs_packet_kind parse_in_step(cs_parser *parser, cs_input *input, cs_packet *packet)
{
    unsigned opcode = take_nibble(input);
    bool prefixed = opcode == 0xF;
    if (prefixed)
        opcode = take_nibble(input);
    packet->header = (uint8_t)(prefixed ? 0xF0 | opcode : opcode);
    switch (opcode) {
    case 0x0:
        return prefixed ? parse_rare(parser, input, packet) : CS_PACKET_SKIPPED;
    case 0x1:
        if (prefixed)
            return CS_PACKET_BAD;
        parser->master = (uint8_t)take_value(input, 2);
        parser->channel = 0;
        return CS_PACKET_STM_SELECT;
    case 0x2:
        packet->value = take_value(input, 2);
        parser->master = prefixed ? 0 : parser->master;
        parser->channel = 0;
        return CS_PACKET_STM_ERROR;
    case 0x3:
        parser->channel = (uint16_t)cs_replace_low(
            parser->channel, take_value(input, prefixed ? 4 : 2), prefixed ? 16 : 8);
        return CS_PACKET_STM_SELECT;
    case 0xE:
        return prefixed ? CS_PACKET_STM_FLAG
                        : with_timestamp(CS_PACKET_STM_FLAG, parser, input, packet);
    case 0xF:
        return parse_ones(input);
    default:
        return parse_data(parser, input, opcode, prefixed, packet);
    }
}

bool cs_parse_stm(cs_parser *parser, const uint8_t *bytes, size_t size, cs_packet *packet)
{
    cs_input input = {bytes, 2 * size, parser->odd};
    cs_parser after = *parser;
    cs_packet_kind kind = parser->synced ? parse_in_step(&after, &input, packet) : search(&input);
    if (input.at > input.size)
        return false;
    if (kind == CS_PACKET_BAD) {
        input.at = parser->odd + 1u;
        parser->synced = false;
    } else {
        *parser = after;
    }
    if (kind == CS_PACKET_SYNC) {
        parser->synced = parser->had_sync = true;
        packet->header = 0xFF;
    }
    parser->odd = input.at % 2;
    packet->kind = (uint8_t)kind;
    packet->size = (uint32_t)(input.at / 2);
    packet->master = parser->master;
    packet->channel = parser->channel;
    return true;
}
