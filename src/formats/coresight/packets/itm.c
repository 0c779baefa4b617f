/* ITM, which also carries the DWT's packets. */
#include "formats/coresight/packets/protocols.h"

#define LOW_TIME_BITS 26
#define WRAP_BIT 27

static cs_packet_kind parse_global_time(cs_parser *parser, cs_input *input, cs_packet *packet)
{
    bool high = packet->header == 0xB4;
    cs_groups part = cs_take_groups(input, high ? 6 : 4, 7);
    if (part.unfinished)
        return CS_PACKET_BAD;
    if (high) {
        packet->value = part.value;
        parser->timestamp =
            cs_replace_low(part.value << LOW_TIME_BITS, parser->timestamp, LOW_TIME_BITS);
        parser->has_high_time = true;
    } else {
        packet->value = part.value & usp_low_mask(LOW_TIME_BITS);
        parser->timestamp =
            cs_replace_low(parser->timestamp, part.value, USP_MIN(part.bits, LOW_TIME_BITS));
        parser->has_high_time &= !cs_bit((uint32_t)part.value, WRAP_BIT);
    }
    packet->timestamp = parser->timestamp;
    packet->has |= parser->has_high_time ? CS_HAS_TIMESTAMP : 0;
    return CS_PACKET_ITM_GLOBAL_TIME;
}

static cs_packet_kind parse_local_time(cs_input *input, cs_packet *packet)
{
    if (!cs_bit(packet->header, 7)) {
        packet->value = cs_bits(packet->header, 6, 4);
        return CS_PACKET_ITM_LOCAL_TIME;
    }
    if (!cs_bit(packet->header, 6))
        return CS_PACKET_BAD;
    cs_groups delta = cs_take_groups(input, 4, 7);
    packet->value = delta.value;
    packet->reason = (uint8_t)cs_bits(packet->header, 5, 4);
    return delta.unfinished ? CS_PACKET_BAD : CS_PACKET_ITM_LOCAL_TIME;
}

static cs_packet_kind parse_extension(cs_parser *parser, cs_input *input, cs_packet *packet)
{
    packet->value = cs_bits(packet->header, 6, 4);
    if (cs_bit(packet->header, 7)) {
        cs_groups more = cs_take_groups(input, 4, 7);
        packet->value |= more.value << 3;
        return more.unfinished ? CS_PACKET_BAD : CS_PACKET_ITM_EXTENSION;
    }
    if (!cs_bit(packet->header, 2))
        parser->page = (uint8_t)packet->value;
    return CS_PACKET_ITM_EXTENSION;
}

cs_packet_kind cs_parse_itm(cs_parser *parser, const cs_config *config, cs_input *input,
                            cs_packet *packet)
{
    (void)config;
    uint8_t header = packet->header;
    if (header & 3) {
        unsigned size = 1u << ((header & 3) - 1);
        packet->value = cs_take_number(input, size);
        packet->bits = (uint8_t)(8 * size);
        packet->number = cs_bits(header, 7, 3);
        if (cs_bit(header, 2))
            return CS_PACKET_ITM_HARDWARE;
        packet->number += 32u * parser->page;
        return CS_PACKET_ITM_DATA;
    }
    if (header == 0x70)
        return CS_PACKET_OVERFLOW;
    if (header == 0x94 || header == 0xB4)
        return parse_global_time(parser, input, packet);
    if (cs_bit(header, 3))
        return parse_extension(parser, input, packet);
    return cs_bit(header, 2) ? CS_PACKET_BAD : parse_local_time(input, packet);
}
