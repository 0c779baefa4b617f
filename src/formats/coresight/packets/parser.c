#include "formats/coresight/packets/parser.h"
#include "formats/coresight/packets/protocols.h"

#define SYNC_END 0x80

/* How many zeros start a sync. */
static size_t sync_zeros(unspool_protocol protocol)
{
    return cs_is_etm4(protocol) ? 11 : 5;
}

size_t cs_find_sync(unspool_protocol protocol, const uint8_t *bytes, size_t size)
{
    static const uint8_t longest[12] = {[11] = SYNC_END};
    if (protocol == UNSPOOL_PROTOCOL_STM)
        return cs_find_stm_sync(bytes, size);
    size_t length = sync_zeros(protocol) + 1;
    const uint8_t *found =
        size ? memmem(bytes, size, longest + sizeof longest - length, length) : NULL;
    return found ? (size_t)(found - bytes) : size;
}

static cs_packet_kind parse_zeros(cs_input *input, size_t needed)
{
    size_t zeros = 1;
    while (zeros < input->size && !input->bytes[zeros])
        zeros++;
    if (zeros > needed) {
        input->at = zeros - needed;
        return CS_PACKET_SKIPPED;
    }
    input->at = zeros;
    return cs_take(input) == SYNC_END && zeros == needed ? CS_PACKET_SYNC : CS_PACKET_BAD;
}

static cs_packet_kind search(cs_input *input, unspool_protocol protocol)
{
    size_t zeros = sync_zeros(protocol);
    size_t found = cs_find_sync(protocol, input->bytes, input->size);
    if (found == 0 || input->size <= zeros) {
        input->at = zeros + 1;
        return CS_PACKET_SYNC;
    }
    input->at = USP_MIN(found, input->size - zeros);
    return CS_PACKET_SKIPPED;
}

static cs_packet_kind parse_in_step(cs_parser *parser, const cs_config *config, cs_input *input,
                                    cs_packet *packet)
{
    if (cs_is_etm4(config->protocol)) {
        bool is_extension = !packet->header && input->size > 1 && input->bytes[1];
        if (packet->header || is_extension)
            return cs_parse_etm4(parser, config, input, packet);
    }
    if (!packet->header)
        return parse_zeros(input, sync_zeros(config->protocol));
    if (config->protocol == UNSPOOL_PROTOCOL_PTM)
        return cs_parse_ptm(parser, config, input, packet);
    if (config->protocol == UNSPOOL_PROTOCOL_ETM3)
        return cs_parse_etm3(parser, config, input, packet);
    return cs_parse_itm(parser, config, input, packet);
}

bool cs_parse(cs_parser *parser, const cs_config *config, const uint8_t *bytes, size_t size,
              cs_packet *packet)
{
    if (!size)
        return false;
    size = USP_MIN(size, UINT32_MAX);
    *packet = (cs_packet){.header = bytes[0]};
    if (config->protocol == UNSPOOL_PROTOCOL_STM)
        return cs_parse_stm(parser, bytes, size, packet);

    cs_input input = {bytes, size, 1};
    cs_parser after = *parser;
    bool in_step = parser->synced || (config->from_first_byte && !parser->had_sync);
    cs_packet_kind kind =
        in_step ? parse_in_step(&after, config, &input, packet) : search(&input, config->protocol);
    if (input.at > size)
        return false;
    if (kind == CS_PACKET_BAD) {
        /* Only the header byte is dropped, since a sync may start in the bytes after it. */
        kind = parser->synced ? CS_PACKET_BAD : CS_PACKET_SKIPPED;
        *packet = (cs_packet){.kind = (uint8_t)kind, .header = bytes[0], .size = 1};
        parser->synced = false;
        if (kind == CS_PACKET_BAD && config->protocol == UNSPOOL_PROTOCOL_ITM)
            *parser = (cs_parser){.had_sync = true}; /* the time may wrap unseen */
        return true;
    }
    if (kind == CS_PACKET_SYNC) {
        after.synced = after.had_sync = true;
        after.page = 0; /* an ITM starts again from its first 32 ports */
        packet->header = 0;
    }
    if (config->m_profile) { /* it has only T32, whichever form an address takes */
        packet->isa = CS_T32;
        if (!cs_is_etm4(config->protocol))
            after.isas[0] = CS_T32;
    }
    *parser = after;
    packet->kind = (uint8_t)kind;
    packet->size = (uint32_t)input.at;
    return true;
}
