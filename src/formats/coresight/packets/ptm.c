/* PTM, and ETMv3, which it grew out of. */
#include "formats/coresight/packets/protocols.h"

static cs_packet_kind with_ptm_cycles(cs_packet_kind kind, const cs_config *config, cs_input *input,
                                      cs_packet *packet)
{
    if (!config->cycle_accurate || config->protocol != UNSPOOL_PROTOCOL_PTM)
        return kind;
    uint8_t first = kind == CS_PACKET_ATOMS ? packet->header : cs_take(input);
    packet->cycles = cs_bits(first, 5, 2);
    if (cs_bit(first, 6))
        packet->cycles |= (uint32_t)cs_take_groups(input, 4, 7).value << 4;
    packet->has |= CS_HAS_CYCLES;
    return kind;
}

static void take_context_id(const cs_config *config, cs_input *input, cs_packet *packet)
{
    packet->context_id = (uint32_t)cs_take_number(input, config->context_id_bytes);
    packet->has |= config->context_id_bytes ? CS_HAS_CONTEXT_ID : 0;
}

static void set_address(cs_parser *parser, cs_packet *packet, uint64_t address, cs_isa isa)
{
    packet->address = parser->addresses[0] = address;
    packet->isa = parser->isas[0] = (uint8_t)isa;
    packet->has |= CS_HAS_ADDRESS;
}

/* Reads a compressed address. Gives its last byte where that may have flags, else 0. */
static uint8_t take_address(cs_parser *parser, const cs_config *config, cs_input *input,
                            uint8_t byte, cs_packet *packet, bool *whole)
{
    cs_isa isa = parser->isas[0];
    uint64_t value = cs_bits(byte, 6, 1);
    unsigned bits = 6, count = 1;
    uint8_t flags = 0;
    for (; cs_bit(byte, 7) && count < 5; count++) {
        byte = cs_take(input);
        unsigned width = 7;
        if (count == 4) {
            isa = cs_bit(byte, 7)   ? CS_A32
                  : cs_bit(byte, 5) ? CS_JAZELLE
                  : cs_bit(byte, 4) ? CS_T32
                                    : CS_A32;
            width = isa == CS_A32 ? 3 : isa == CS_T32 ? 4 : 5;
        } else if (!cs_bit(byte, 7) && config->alternative_branches) {
            width = 6;
        }
        flags = width < 7 ? byte : 0;
        value |= (byte & usp_low_mask(width)) << bits;
        bits += width;
    }
    unsigned shift = isa == CS_A32 ? 2 : isa == CS_T32 ? 1 : 0;
    set_address(parser, packet, cs_replace_low(parser->addresses[0], value << shift, bits + shift),
                isa);
    *whole = count == 5;
    return flags;
}

/* The form of ETMv3.0 and 3.1, in the last byte of an ARM address. */
static void read_old_exception(uint8_t byte, cs_packet *packet)
{
    static const uint8_t by_code[8] = {0, 14, 0, 0, 5, 15, 4, 1};
    static const uint8_t by_vector[8] = {8, 9, 10, 11, 12, 0, 14, 15};
    unsigned code = cs_bits(byte, 5, 3);
    packet->number = code ? by_code[code] : by_vector[packet->address >> 2 & 7];
    packet->cancel = cs_bit(byte, 6);
    packet->has |= CS_HAS_EXCEPTION;
}

static void take_exception(const cs_config *config, cs_input *input, cs_packet *packet)
{
    bool ptm = config->protocol == UNSPOOL_PROTOCOL_PTM;
    uint8_t byte = cs_take(input);
    packet->security = cs_bit(byte, 0) ? CS_NONSECURE : CS_SECURE;
    packet->number = cs_bits(byte, 4, 1);
    packet->cancel = !ptm && cs_bit(byte, 5);
    packet->alternative_isa = cs_bit(byte, 6);
    for (unsigned more = ptm ? 1 : 2; more && cs_bit(byte, 7); more--) {
        byte = cs_take(input);
        if (ptm || !cs_bit(byte, 6)) { /* else it says where an M-profile instruction resumes */
            packet->number |= cs_bits(byte, 4, 0) << 4;
            packet->hyp = cs_bit(byte, 5);
        }
    }
    packet->has |= CS_HAS_EXCEPTION | CS_HAS_CONTEXT;
}

static cs_packet_kind parse_branch(cs_parser *parser, const cs_config *config, cs_input *input,
                                   cs_packet *packet)
{
    bool whole;
    uint8_t flags = take_address(parser, config, input, packet->header, packet, &whole);
    if (cs_bit(flags, 7) && config->protocol == UNSPOOL_PROTOCOL_ETM3)
        read_old_exception(flags, packet);
    else if (cs_bit(flags, 6))
        take_exception(config, input, packet);
    return with_ptm_cycles(CS_PACKET_BRANCH, config, input, packet);
}

static void read_sync_info(uint8_t info, cs_packet *packet)
{
    packet->reason = (uint8_t)cs_bits(info, 6, 5);
    packet->security = cs_bit(info, 3) ? CS_NONSECURE : CS_SECURE;
    packet->alternative_isa = cs_bit(info, 2);
    packet->hyp = cs_bit(info, 1);
    packet->has |= CS_HAS_CONTEXT;
}

static void take_sync_address(cs_parser *parser, cs_input *input, bool jazelle, cs_packet *packet)
{
    uint64_t address = cs_take_number(input, 4);
    if (jazelle)
        set_address(parser, packet, address, CS_JAZELLE);
    else
        set_address(parser, packet, address & ~(uint64_t)1, address & 1 ? CS_T32 : CS_A32);
}

static cs_packet_kind parse_shared(cs_parser *parser, const cs_config *config, cs_input *input,
                                   cs_packet *packet)
{
    switch (packet->header) {
    case 0x0C:
        return CS_PACKET_TRIGGER;
    case 0x3C:
        packet->vmid = cs_take(input);
        packet->has |= CS_HAS_VMID;
        return CS_PACKET_CONTEXT;
    case 0x42:
    case 0x46: {
        cs_groups low =
            config->long_timestamps ? cs_take_groups(input, 9, 8) : cs_take_groups(input, 7, 6);
        packet->timestamp = cs_replace_low(parser->timestamp, low.value, low.bits);
        parser->timestamp = packet->timestamp;
        return with_ptm_cycles(CS_PACKET_TIMESTAMP, config, input, packet);
    }
    case 0x66:
        return CS_PACKET_IGNORE;
    case 0x6E:
        take_context_id(config, input, packet);
        return CS_PACKET_CONTEXT;
    case 0x76:
        return CS_PACKET_EXCEPTION_RETURN;
    default:
        return CS_PACKET_BAD;
    }
}

static cs_packet_kind parse_ptm_atoms(const cs_config *config, cs_input *input, cs_packet *packet)
{
    unsigned field = cs_bits(packet->header, 6, 1);
    unsigned count = config->cycle_accurate || field < 4 ? 1 : cs_atom_count(field);
    packet->atoms = 1;
    for (unsigned newest = 0; newest < count; newest++)
        packet->atoms = packet->atoms << 1 | !cs_bit(field, newest);
    return with_ptm_cycles(CS_PACKET_ATOMS, config, input, packet);
}

cs_packet_kind cs_parse_ptm(cs_parser *parser, const cs_config *config, cs_input *input,
                            cs_packet *packet)
{
    if (cs_bit(packet->header, 0))
        return parse_branch(parser, config, input, packet);
    if (cs_bit(packet->header, 7))
        return parse_ptm_atoms(config, input, packet);
    if (packet->header == 0x08) {
        take_sync_address(parser, input, false, packet);
        read_sync_info(cs_take(input), packet);
        if (packet->reason != CS_PERIODIC)
            with_ptm_cycles(CS_PACKET_I_SYNC, config, input, packet);
        take_context_id(config, input, packet);
        return CS_PACKET_I_SYNC;
    }
    if (packet->header == 0x72) {
        bool whole;
        uint8_t flags = take_address(parser, config, input, cs_take(input), packet, &whole);
        if (whole && cs_bit(flags, 6))
            packet->alternative_isa = cs_bit(cs_take(input), 6);
        return CS_PACKET_WAYPOINT;
    }
    return parse_shared(parser, config, input, packet);
}

/* Some E atoms, and perhaps one N. */
static uint32_t executed_run(unsigned executed, bool then_not)
{
    return ((1u << executed) - 1) | 1u << (executed + then_not);
}

static cs_packet_kind parse_p_header(const cs_config *config, cs_packet *packet)
{
    uint8_t header = packet->header;
    bool counted = config->cycle_accurate;
    if ((header & 0xF3) == 0x82) {
        packet->atoms = 4u | !cs_bit(header, 3) | (uint32_t)!cs_bit(header, 2) << 1;
        packet->cycles = counted;
    } else if (counted && (header & 0xFB) == 0x92) {
        packet->atoms = 2u | !cs_bit(header, 2);
    } else if (cs_bit(header, 1)) {
        return CS_PACKET_BAD;
    } else if (!counted) {
        packet->atoms = executed_run(cs_bits(header, 5, 2), cs_bit(header, 6));
    } else if (cs_bit(header, 5)) {
        packet->atoms = executed_run(cs_bit(header, 6), false);
        packet->cycles = cs_bits(header, 4, 2) + 1;
    } else {
        packet->atoms = executed_run(cs_bits(header, 4, 2), cs_bit(header, 6));
        packet->cycles = USP_MAX(cs_atom_count(packet->atoms), 1);
    }
    packet->has |= counted ? CS_HAS_CYCLES : 0;
    return CS_PACKET_ATOMS;
}

static cs_packet_kind parse_etm3_sync(cs_parser *parser, const cs_config *config, cs_input *input,
                                      cs_packet *packet)
{
    take_context_id(config, input, packet);
    uint8_t info = cs_take(input);
    read_sync_info(info, packet);
    if (config->data_only)
        return CS_PACKET_I_SYNC;
    take_sync_address(parser, input, cs_bit(info, 4), packet);
    bool whole;
    if (cs_bit(info, 7)) /* that was a load or a store in progress; this is the instruction */
        take_address(parser, config, input, cs_take(input), packet, &whole);
    return CS_PACKET_I_SYNC;
}

static cs_packet_kind parse_data(cs_parser *parser, const cs_config *config, cs_input *input,
                                 cs_packet *packet)
{
    static const uint8_t value_bytes[] = {0, 1, 2, 4};
    uint8_t header = packet->header;
    bool has_address = false, has_value = false;
    if ((header & 0xD3) == 0x02) {
        has_address = cs_bit(header, 5);
        has_value = true;
    } else if ((header & 0x93) == 0x00) { /* a value out of order */
        has_value = true;
    } else if ((header & 0xEF) == 0x6A) { /* a value that was not traced */
        has_address = cs_bit(header, 4);
    } else if ((header & 0xD3) == 0x50) { /* a placeholder, or a failed store */
        has_address = cs_bit(header, 5);
    } else if (header != 0x62) { /* data suppressed */
        return CS_PACKET_BAD;
    }
    if (has_address && config->data_addresses) {
        cs_groups low = cs_take_groups(input, 5, 4);
        packet->address = cs_replace_low(parser->addresses[1], low.value, low.bits);
        parser->addresses[1] = packet->address;
        packet->has |= CS_HAS_ADDRESS;
    }
    if (has_value)
        packet->value = cs_take_number(input, value_bytes[cs_bits(header, 3, 2)]);
    packet->has |= has_value && config->data_values ? CS_HAS_VALUE : 0;
    return CS_PACKET_DATA;
}

cs_packet_kind cs_parse_etm3(cs_parser *parser, const cs_config *config, cs_input *input,
                             cs_packet *packet)
{
    uint8_t header = packet->header;
    if (cs_bit(header, 0))
        return parse_branch(parser, config, input, packet);
    if (cs_bit(header, 7))
        return parse_p_header(config, packet);
    if (header == 0x04 || header == 0x70) {
        packet->cycles = cs_take_count(input);
        packet->has |= CS_HAS_CYCLES;
    }
    if (header == 0x04)
        return CS_PACKET_CYCLES;
    if (header == 0x08 || header == 0x70)
        return parse_etm3_sync(parser, config, input, packet);
    if (header == 0x7E)
        return CS_PACKET_EXCEPTION;
    cs_packet_kind kind = parse_shared(parser, config, input, packet);
    if (kind == CS_PACKET_BAD && (config->data_values || config->data_addresses))
        return parse_data(parser, config, input, packet);
    return kind;
}
