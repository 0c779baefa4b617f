/* ETMv4, and ETE, which adds a few packets to it. */
#include "formats/coresight/packets/etm4.h"

#define ETE_RESET 0
#define ETE_TRANSACTION_FAILED 24

#define ATOMS(count, bits) ((uint32_t)(count) << CS_ETM4_MOST_ATOMS | (bits))
/* Format 6: `field` + 3 times E, and one more atom. */
#define RUN(field, last) ATOMS((field) + 4, (1u << ((field) + 3 + (last))) - 1)
#define SEVEN_RUNS(first, last)                                                                    \
    RUN(first, last), RUN((first) + 1, last), RUN((first) + 2, last), RUN((first) + 3, last),      \
        RUN((first) + 4, last), RUN((first) + 5, last), RUN((first) + 6, last)

// clang-format off
const uint32_t cs_etm4_atoms[64] = {
    /* C0 */ SEVEN_RUNS(0, 1), SEVEN_RUNS(7, 1), SEVEN_RUNS(14, 1),
    /* D5 */ ATOMS(5, 0x00), ATOMS(5, 0x0A), ATOMS(5, 0x15),
    /* D8 */ ATOMS(2, 0), ATOMS(2, 1), ATOMS(2, 2), ATOMS(2, 3),
    /* DC */ ATOMS(4, 0xE), ATOMS(4, 0x0), ATOMS(4, 0xA), ATOMS(4, 0x5),
    /* E0 */ SEVEN_RUNS(0, 0), SEVEN_RUNS(7, 0), SEVEN_RUNS(14, 0),
    /* F5 */ ATOMS(5, 0x1E), ATOMS(1, 0), ATOMS(1, 1),
    /* F8 */ ATOMS(3, 0), ATOMS(3, 1), ATOMS(3, 2), ATOMS(3, 3),
    /* FC */ ATOMS(3, 4), ATOMS(3, 5), ATOMS(3, 6), ATOMS(3, 7),
};
// clang-format on

static cs_packet_kind if_present(bool present, cs_packet_kind kind)
{
    return present ? kind : CS_PACKET_BAD;
}

static bool is_ete(const cs_config *config)
{
    return config->protocol == UNSPOOL_PROTOCOL_ETE;
}

/* `form` is the low nibble of the plain address packet's header. Gives false for no such form. */
static bool take_address(cs_parser *parser, cs_input *input, unsigned form, cs_packet *packet)
{
    bool thumb = form == 0x6 || form == 0xB || form == 0xE;
    packet->isa = thumb ? CS_T32 : CS_A32;
    if (form <= 0x2) {
        packet->number = form;
        packet->address = parser->addresses[form];
        packet->isa = parser->isas[form];
    } else if (form == 0x5 || form == 0x6) {
        uint32_t bytes = cs_take(input);
        if (cs_bit(bytes, 7))
            bytes |= (uint32_t)cs_take(input) << 8;
        packet->address = cs_etm4_short_address(parser->addresses[0], bytes, thumb);
    } else if (form == 0xA || form == 0xB || form == 0xD || form == 0xE) {
        unsigned size = form <= 0xB ? 4 : 8;
        packet->address =
            cs_etm4_long_address(parser->addresses[0], cs_take_number(input, size), size, thumb);
    } else {
        return false;
    }
    cs_etm4_push_address(parser, packet->address, packet->isa);
    packet->has |= CS_HAS_ADDRESS;
    return true;
}

static void take_context(const cs_config *config, cs_input *input, cs_packet *packet)
{
    uint8_t info = cs_take(input);
    packet->el = (uint8_t)cs_bits(info, 1, 0);
    packet->bits = cs_bit(info, 4) ? 64 : 32;
    packet->security = (uint8_t)(cs_bit(info, 3) << 1 | cs_bit(info, 5));
    packet->has |= CS_HAS_CONTEXT | CS_HAS_EL;
    if (cs_bit(info, 6) && config->vmid_bytes) {
        packet->vmid = (uint32_t)cs_take_number(input, config->vmid_bytes);
        packet->has |= CS_HAS_VMID;
    }
    if (cs_bit(info, 7) && config->context_id_bytes) {
        packet->context_id = (uint32_t)cs_take_number(input, config->context_id_bytes);
        packet->has |= CS_HAS_CONTEXT_ID;
    }
}

static cs_packet_kind parse_trace_info(cs_parser *parser, cs_input *input, cs_packet *packet)
{
    uint32_t present = cs_take_count(input);
    uint32_t fields[5] = {0};
    for (unsigned i = 0; i < USP_COUNT(fields); i++)
        if (cs_bit(present, i))
            fields[i] = cs_take_count(input);
    packet->value = fields[0];
    packet->number = fields[1];
    packet->count = fields[2];
    packet->cycles = fields[3];
    *parser = (cs_parser){.cycle_threshold = fields[3], .synced = true, .had_sync = true};
    return CS_PACKET_TRACE_INFO;
}

static cs_packet_kind parse_timestamp(cs_parser *parser, cs_input *input, cs_packet *packet)
{
    cs_groups low = cs_take_groups(input, 9, 8);
    packet->timestamp = cs_replace_low(parser->timestamp, low.value, low.bits);
    parser->timestamp = packet->timestamp;
    if (cs_bit(packet->header, 0)) {
        packet->cycles = (uint32_t)cs_take_groups(input, 3, 7).value;
        packet->has |= CS_HAS_CYCLES;
    }
    return CS_PACKET_TIMESTAMP;
}

static cs_packet_kind parse_exception(cs_parser *parser, const cs_config *config, cs_input *input,
                                      cs_packet *packet)
{
    uint8_t info = cs_take(input);
    packet->number = cs_bits(info, 5, 1);
    packet->follows =
        cs_bit(info, 6) && !cs_bit(info, 0) ? CS_FOLLOWS_BRANCH_TARGET : CS_FOLLOWS_RETURN_ADDRESS;
    if (is_ete(config) &&
        (packet->number == ETE_RESET || packet->number == ETE_TRANSACTION_FAILED)) {
        cs_take(input); /* stands in for the address */
        cs_etm4_push_address(parser, 0, CS_A32);
        packet->follows = CS_FOLLOWS_NOTHING;
        packet->reason = CS_TRANSACTION_FAIL;
        return packet->number == ETE_RESET ? CS_PACKET_EXCEPTION : CS_PACKET_TRANSACTION;
    }
    if (cs_bit(info, 7))
        packet->number |= cs_bits(cs_take(input), 4, 0) << 5;
    return CS_PACKET_EXCEPTION;
}

static cs_packet_kind parse_cycles(const cs_parser *parser, const cs_config *config,
                                   cs_input *input, cs_packet *packet)
{
    uint8_t header = packet->header;
    uint32_t field = 0, commit = 0;
    if (header >= 0x10) {
        field = cs_bits(header, 1, 0);
        commit = cs_bits(header, 3, 2) + 1;
    } else if (header <= 0x0D) {
        uint8_t byte = cs_take(input);
        uint32_t high = cs_bits(byte, 7, 4);
        field = cs_bits(byte, 3, 0);
        commit = header == 0x0C ? high + 1 : USP_MAX(config->max_speculation + high, 15) - 15;
    } else {
        if (config->cycle_counts_commit)
            commit = cs_take_count(input);
        if (header == 0x0E)
            field = (uint32_t)cs_take_groups(input, 3, 7).value;
    }
    if (header != 0x0F) {
        packet->cycles = field + parser->cycle_threshold;
        packet->has |= CS_HAS_CYCLES;
    }
    if (config->cycle_counts_commit) {
        packet->commit = commit;
        packet->has |= CS_HAS_COMMIT;
    }
    return CS_PACKET_CYCLES;
}

/* Headers 0x00 to 0x0B. */
static cs_packet_kind parse_control(cs_parser *parser, const cs_config *config, cs_input *input,
                                    cs_packet *packet)
{
    switch (packet->header) {
    case 0x00: {
        uint8_t extension = cs_take(input);
        parser->synced = false;
        return extension == 3 ? CS_PACKET_DISCARD : if_present(extension == 5, CS_PACKET_OVERFLOW);
    }
    case 0x01:
        return parse_trace_info(parser, input, packet);
    case 0x02:
    case 0x03:
        return parse_timestamp(parser, input, packet);
    case 0x04:
        return CS_PACKET_TRACE_ON;
    case 0x05:
        return if_present(config->m_profile, CS_PACKET_FUNCTION_RETURN);
    case 0x06:
        return parse_exception(parser, config, input, packet);
    case 0x07:
        return if_present(!is_ete(config), CS_PACKET_EXCEPTION_RETURN);
    case 0x09:
        if (!is_ete(config))
            return CS_PACKET_BAD;
        packet->el = (uint8_t)cs_bits(cs_take(input), 1, 0);
        packet->value = cs_take_number(input, 8);
        return CS_PACKET_INSTRUMENTATION;
    case 0x0A:
    case 0x0B:
        packet->reason = packet->header == 0x0A ? CS_TRANSACTION_START : CS_TRANSACTION_COMMIT;
        return if_present(is_ete(config), CS_PACKET_TRANSACTION);
    default:
        return CS_PACKET_BAD;
    }
}

/* Headers 0x2D to 0x3F. */
static cs_packet_kind parse_resolution(cs_input *input, cs_packet *packet)
{
    static const uint8_t atoms[] = {0x1, 0x3, 0x7, 0x2}; /* none, E, EE, N */
    uint8_t header = packet->header;
    if (header == 0x2D) {
        packet->commit = cs_take_count(input);
        return CS_PACKET_COMMIT;
    }
    packet->mispredict = header != 0x2E;
    packet->atoms = atoms[header < 0x30 ? 0 : header < 0x38 ? header & 3 : header & 1];
    packet->has |= packet->atoms > 1 ? CS_HAS_ATOMS : 0;
    packet->cancel = header < 0x30   ? cs_take_count(input)
                     : header < 0x38 ? cs_bit(header, 2)
                                     : cs_bits(header, 2, 1) + 2;
    return CS_PACKET_CANCEL;
}

/* Headers 0x40 to 0x6F: only their length matters to the flow. */
static cs_packet_kind parse_conditional(cs_input *input, uint8_t header)
{
    if (header < 0x50)
        return if_present((header & 3) != 3 || header == 0x43, CS_PACKET_CONDITIONAL);
    if (header < 0x60 || header == 0x6D) {
        cs_take(input);
        return CS_PACKET_CONDITIONAL;
    }
    if (header < 0x68)
        return CS_PACKET_BAD;
    for (unsigned numbers = header < 0x6C ? 2 : 1; numbers; numbers--)
        cs_take_groups(input, 6, 7);
    return CS_PACKET_CONDITIONAL;
}

/* Headers 0x80 to 0x8F. */
static cs_packet_kind parse_context(cs_parser *parser, const cs_config *config, cs_input *input,
                                    cs_packet *packet)
{
    unsigned form = packet->header & 15;
    if (form == 0x8)
        return if_present(is_ete(config) || config->minor_version >= 6, CS_PACKET_TIMESTAMP_MARKER);
    if (form == 0x4 || form > 0x6)
        return CS_PACKET_BAD;
    if (form >= 0x2)
        take_address(parser, input, form + 8, packet);
    if (form >= 0x1)
        take_context(config, input, packet);
    return form >= 0x2 ? CS_PACKET_ADDRESS : CS_PACKET_CONTEXT;
}

static cs_packet_kind parse_q(cs_parser *parser, cs_input *input, cs_packet *packet)
{
    unsigned form = packet->header & 15;
    if (form == 0xF)
        return CS_PACKET_Q;
    if (form > 0xC || (form < 0xC && !take_address(parser, input, form, packet)))
        return CS_PACKET_BAD;
    packet->count = cs_take_count(input);
    packet->has |= CS_HAS_COUNT;
    return CS_PACKET_Q;
}

cs_packet_kind cs_parse_etm4(cs_parser *parser, const cs_config *config, cs_input *input,
                             cs_packet *packet)
{
    static const uint8_t source_forms[16] = {0x0, 0x1, 0x2, 0xF, 0x5, 0x6, 0xA, 0xB,
                                             0xD, 0xE, 0xF, 0xF, 0xF, 0xF, 0xF, 0xF};
    uint8_t header = packet->header;
    switch (header >> 4) {
    case 0x0:
    case 0x1:
        return header < 0x0C ? parse_control(parser, config, input, packet)
                             : parse_cycles(parser, config, input, packet);
    case 0x2:
    case 0x3:
        return header < 0x2D ? if_present(config->data_trace, CS_PACKET_DATA_SYNC)
                             : parse_resolution(input, packet);
    case 0x4:
    case 0x5:
    case 0x6:
        return config->conditionals ? parse_conditional(input, header) : CS_PACKET_BAD;
    case 0x7:
        packet->number = header & 15;
        return packet->number
                   ? CS_PACKET_EVENT
                   : if_present(is_ete(config) || config->minor_version >= 3, CS_PACKET_IGNORE);
    case 0x8:
        return parse_context(parser, config, input, packet);
    case 0x9:
        return if_present(take_address(parser, input, header & 15, packet), CS_PACKET_ADDRESS);
    case 0xA:
        return config->q_packets ? parse_q(parser, input, packet) : CS_PACKET_BAD;
    case 0xB:
        return if_present(is_ete(config) &&
                              take_address(parser, input, source_forms[header & 15], packet),
                          CS_PACKET_SOURCE_ADDRESS);
    default: {
        uint32_t entry = cs_etm4_atoms[header - CS_ETM4_FIRST_ATOMS];
        packet->atoms = cs_bits(entry, CS_ETM4_MOST_ATOMS - 1, 0);
        packet->atoms |= 1u << (entry >> CS_ETM4_MOST_ATOMS);
        return CS_PACKET_ATOMS;
    }
    }
}
