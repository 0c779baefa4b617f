/* A cache of trails. A trail is where a few atom packets lead from an address, with the ranges on
 * the way, so that following them all is one lookup. It serves one thread. */
#ifndef CS_CODE_TRAILS_H
#define CS_CODE_TRAILS_H

#include "base/compiler.h"

/* So many ranges may be read at the start of any trail's. */
#define CS_TRAIL_SLACK 24
#define CS_TRAIL_LEADS_NOWHERE INT32_MIN /* only the trace can say where */

typedef struct cs_trail {
    uint64_t packets, address; /* with bit 0 for T32 */
    uint64_t key;              /* cs_block_key(); 0 if the slot is free */
    int32_t step;              /* from the address to where it leads, or CS_TRAIL_LEADS_NOWHERE */
    uint32_t count : 8, first : 24; /* of its ranges, of which each atom has one */
} cs_trail;

typedef struct cs_trails {
    cs_trail *slots;  /* NULL until it is started */
    unsigned shift;   /* that makes a slot's index of a hash */
    uint32_t *ranges; /* as cs_keep_range() gave them; NULL if no records are made */
    size_t range_count, range_capacity;
} cs_trails;

/* On a zeroed cache, for one of so many blocks, which is a power of two. Gives false when out of
 * memory. */
bool cs_trails_start(cs_trails *trails, size_t block_limit, bool with_ranges);
void cs_trails_free(cs_trails *trails);

/* Replaces whatever has the trail's slot, and sets `first`. */
const cs_trail *cs_add_trail(cs_trails *trails, const cs_trail *trail, const uint32_t *ranges);

USP_INLINE size_t cs_trail_index(unsigned shift, uint64_t address, uint64_t packets)
{
    return (address * 0x9E3779B97F4A7C15u + packets * 0xD6E8FEB86659FD93u) >> shift;
}

#endif
