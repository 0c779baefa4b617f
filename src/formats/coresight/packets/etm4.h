/* The ETMv4 and ETE packets that make up nearly all of a trace, for loops that cannot afford
 * cs_parse(), which reads them the same way. */
#ifndef CS_PACKETS_ETM4_H
#define CS_PACKETS_ETM4_H

#include "formats/coresight/packets/protocols.h"

#define CS_ETM4_FIRST_ATOMS 0xC0 /* from this header up */
#define CS_ETM4_MOST_ATOMS 24

/* Indexed by the header minus CS_ETM4_FIRST_ATOMS. An entry has the atoms in its low 24 bits,
 * oldest first, and their number above those. */
extern const uint32_t cs_etm4_atoms[64];

USP_INLINE void cs_etm4_push_address(cs_parser *parser, uint64_t address, uint8_t isa)
{
    parser->addresses[2] = parser->addresses[1];
    parser->addresses[1] = parser->addresses[0];
    parser->addresses[0] = address;
    parser->isas[2] = parser->isas[1];
    parser->isas[1] = parser->isas[0];
    parser->isas[0] = isa;
}

/* From the two bytes of a short address; the second counts only if the first has bit 7. */
USP_INLINE uint64_t cs_etm4_short_address(uint64_t last, uint32_t bytes, bool thumb)
{
    unsigned shift = thumb ? 1 : 2;
    uint64_t value = ((bytes & 0x7F) | (bytes >> 1 & 0x7F80)) << shift;
    return cs_replace_low(last, value, 7 + (bytes >> 4 & 8) + shift);
}

/* Decodes the 4 or 8 bytes of a long address. */
USP_INLINE uint64_t cs_etm4_long_address(uint64_t last, uint64_t bytes, unsigned size, bool thumb)
{
    uint64_t low = thumb ? (bytes & 0x7F) << 1 | (bytes & 0xFF00)
                         : (bytes & 0x7F) << 2 | (bytes & 0x7F00) << 1;
    return cs_replace_low(last, (bytes & ~(uint64_t)0xFFFF) | low, 8 * size);
}

#endif
