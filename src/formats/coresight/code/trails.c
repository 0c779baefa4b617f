#include "formats/coresight/code/trails.h"

#include <stdlib.h>
#include <string.h>

#define BLOCKS_PER_SLOT 16
#define RANGES_PER_BLOCK 2

bool cs_trails_start(cs_trails *trails, size_t block_limit, bool with_ranges)
{
    size_t slots = block_limit / BLOCKS_PER_SLOT;
    trails->shift = 64 - (unsigned)__builtin_ctzll(slots);
    trails->range_capacity = block_limit * RANGES_PER_BLOCK - CS_TRAIL_SLACK;
    if (with_ranges && !trails->ranges &&
        !(trails->ranges = malloc(block_limit * RANGES_PER_BLOCK * sizeof *trails->ranges)))
        return false;
    trails->slots = aligned_alloc(64, slots * sizeof *trails->slots);
    cs_trails_clear(trails);
    return trails->slots;
}

void cs_trails_free(cs_trails *trails)
{
    free(trails->slots);
    free(trails->ranges);
}

void cs_trails_clear(cs_trails *trails)
{
    if (trails->slots)
        memset(trails->slots, 0, sizeof *trails->slots << (64 - trails->shift));
    trails->range_count = 0;
}

const cs_trail *cs_add_trail(cs_trails *trails, cs_trail trail, const uint32_t *ranges)
{
    if (trails->ranges) {
        if (trails->range_capacity - trails->range_count < trail.count)
            cs_trails_clear(trails);
        trail.first = (uint32_t)trails->range_count;
        memcpy(trails->ranges + trail.first, ranges, trail.count * sizeof *ranges);
        trails->range_count += trail.count;
    }
    cs_trail *slot = &trails->slots[cs_trail_index(trails->shift, trail.address, trail.packets)];
    *slot = trail;
    return slot;
}
