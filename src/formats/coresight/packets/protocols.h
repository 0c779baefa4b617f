/* What the packet parsers of the protocols share. */
#ifndef CS_PACKETS_PROTOCOLS_H
#define CS_PACKETS_PROTOCOLS_H

#include "base/bytes.h"
#include "formats/coresight/packets/config.h"
#include "formats/coresight/packets/packet.h"
#include "formats/coresight/packets/parser_state.h"

/* Reading past the end gives zeros and leaves `at` above `size`, so a parser checks only once. */
typedef struct cs_input {
    const uint8_t *bytes;
    size_t size, at;
} cs_input;

USP_INLINE uint8_t cs_take(cs_input *input)
{
    size_t at = input->at++;
    return at < input->size ? input->bytes[at] : 0;
}

/* A little-endian number of 0 to 8 bytes. */
USP_INLINE uint64_t cs_take_number(cs_input *input, unsigned bytes)
{
    uint64_t value = 0;
    for (unsigned i = 0; i < bytes; i++)
        value |= (uint64_t)cs_take(input) << 8 * i;
    return value;
}

/* Groups of 7 bits, for as long as bit 7 asks for more. */
typedef struct cs_groups {
    uint64_t value;
    unsigned bits;
    bool unfinished; /* the last byte allowed asked for more */
} cs_groups;

/* The last of `most` bytes gives `last_bits` bits. */
USP_INLINE cs_groups cs_take_groups(cs_input *input, unsigned most, unsigned last_bits)
{
    cs_groups groups = {0, 0, true};
    for (unsigned i = 1; i <= most && groups.unfinished; i++) {
        uint8_t byte = cs_take(input);
        unsigned bits = i == most ? last_bits : 7;
        groups.value |= (byte & usp_low_mask(bits)) << groups.bits;
        groups.bits += bits;
        groups.unfinished = byte >> 7;
    }
    return groups;
}

USP_INLINE uint32_t cs_take_count(cs_input *input)
{
    return (uint32_t)cs_take_groups(input, 5, 4).value;
}

/* `bits` is 1 to 64. */
USP_INLINE uint64_t cs_replace_low(uint64_t old, uint64_t value, unsigned bits)
{
    return (old & ~usp_low_mask(bits)) | (value & usp_low_mask(bits));
}

/* Each fills in a zeroed packet whose header has been taken, and gives its kind. It changes a copy
 * of the parser, which counts only if the packet turns out whole. */
typedef cs_packet_kind cs_parse_fn(cs_parser *parser, const cs_config *config, cs_input *input,
                                   cs_packet *packet);
cs_parse_fn cs_parse_ptm, cs_parse_etm3, cs_parse_etm4, cs_parse_itm;

/* STM counts in nibbles, and has its own syncs. These are as in parser.h. */
bool cs_parse_stm(cs_parser *parser, const uint8_t *bytes, size_t size, cs_packet *packet);
size_t cs_find_stm_sync(const uint8_t *bytes, size_t size);

#endif
