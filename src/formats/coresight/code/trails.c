#include "formats/coresight/code/trails.h"

#include <stdlib.h>
#include <string.h>

#define BLOCKS_PER_SLOT 4
#define RANGES_PER_BLOCK 4

static void clear(cs_trails *trails)
{
    memset(trails->slots, 0, sizeof *trails->slots << (64 - trails->shift));
    trails->range_count = 0;
}

bool cs_trails_start(cs_trails *trails, size_t block_limit, bool with_ranges)
{
    size_t slots = block_limit / BLOCKS_PER_SLOT;
    trails->shift = 64 - (unsigned)__builtin_ctzll(slots);
    trails->range_capacity = block_limit * RANGES_PER_BLOCK - CS_TRAIL_SLACK;
    if (with_ranges && !trails->ranges &&
        !(trails->ranges = malloc(block_limit * RANGES_PER_BLOCK * sizeof *trails->ranges)))
        return false;
    trails->slots = aligned_alloc(64, slots * sizeof *trails->slots);
    if (trails->slots)
        clear(trails);
    return trails->slots;
}

void cs_trails_free(cs_trails *trails)
{
    free(trails->slots);
    free(trails->ranges);
}

const cs_trail *cs_add_trail(cs_trails *trails, const cs_trail *trail, const uint32_t *ranges)
{
    if (trails->range_capacity - trails->range_count < trail->count)
        clear(trails);
    cs_trail *slot = &trails->slots[cs_trail_index(trails->shift, trail->address, trail->packets)];
    *slot = (cs_trail){trail->packets, trail->address, trail->key,
                       trail->step,    trail->count,   (uint32_t)trails->range_count};
    if (trails->ranges) {
        memcpy(trails->ranges + trails->range_count, ranges, trail->count * sizeof *ranges);
        trails->range_count += trail->count;
    }
    return slot;
}
