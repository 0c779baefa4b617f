/* A cache of basic blocks, linked to their successors, so that following an atom is one load. It
 * serves one thread, and empties itself when it is full. */
#ifndef CS_CODE_BLOCKS_H
#define CS_CODE_BLOCKS_H

#include "formats/coresight/code/fetch.h"
#include "formats/coresight/code/trails.h"
#include "formats/coresight/code/waypoints.h"

/* A walk gives up after this many instructions, as it must in a dump of zeros. */
#define CS_MAX_WALK (1u << 20)
#define CS_BLOCK_BITS 17
#define CS_RECENT_BITS 13

/* Rules that decide where a block ends and how it is linked. */
enum cs_block_rule {
    CS_STOP_AT_WAITS = 1 << 0,
    CS_STOP_AT_BARRIERS = 1 << 1,
    CS_STOP_AT_ALL = 1 << 2,
    CS_WITH_RETURN_STACK = 1 << 3,
    CS_WITH_RETURN_EVENTS = 1 << 4 /* an exception return is an event of its own */
};

/* Everything that a block depends on, besides its address and instruction set. */
typedef struct cs_view {
    cs_space space;
    uint8_t rules;
} cs_view;

typedef enum cs_walk_end {
    CS_REACHED,
    CS_LEFT_IMAGE, /* `end` is not in it, and the count may be 0 */
    CS_GAVE_UP
} cs_walk_end;

/* Instructions from `start` up to `end`. */
typedef struct cs_block {
    uint64_t start, end;
    uint32_t count;
    uint8_t isa;
    uint8_t walk_end;
    bool branches_early; /* one before the last is a branch */
    cs_waypoint last;
} cs_block;

/* In place of a block's number. */
enum cs_link {
    CS_UNLINKED,
    CS_LEADS_NOWHERE, /* only the trace can say where; its own links are CS_UNLINKED */
    CS_FIRST_BLOCK
};

typedef struct cs_recent_block {
    uint64_t address;
    uint64_t key; /* cs_block_key() with the block's number in its low bits; 0 if free */
} cs_recent_block;

/* What is made of the blocks, and so what the cache holds for each. */
typedef enum cs_block_use {
    CS_FOR_COUNTS,
    CS_FOR_RECORDS,       /* `kept` */
    CS_FOR_PLACED_RECORDS /* and `places` */
} cs_block_use;

typedef struct cs_blocks {
    /* By block number. Adding a block may move them all. */
    uint32_t (*links)[2]; /* where N and E lead */
    cs_block *blocks;
    uint32_t (*kept)[2]; /* what cs_keep_range() gave for N and E, at first 0; or NULL */
    cs_place *places;    /* or NULL */
    uint64_t *keys;
    uint32_t *slots; /* a hash table of numbers under more bits of their hash, twice the capacity in
                        size */
    uint32_t count, capacity, limit;
    uint32_t generation; /* changes when the cache is emptied */
    cs_block_use use;
    cs_trails trails;
    cs_fetcher fetcher; /* its error also tells of lack of memory */
    /* Only the targets of indirect branches are looked up often, and these fit a fast cache. */
    cs_recent_block recent[1 << CS_RECENT_BITS];
} cs_blocks;

/* `share` is how many such caches there will be. NULL when out of memory. */
cs_blocks *cs_blocks_create(cs_image *image, cs_block_use use, size_t share);
/* Takes NULL. */
void cs_blocks_destroy(cs_blocks *blocks);

/* Walks, without the cache and past any waypoint, until it has passed `last` or `most`
 * instructions.
 */
cs_block cs_walk_through(cs_blocks *blocks, cs_space space, uint64_t start, cs_isa isa,
                         uint64_t last, uint32_t most);

/* The number of the block that starts at an address, which is added if it is new. */
uint32_t cs_find_block(cs_blocks *blocks, cs_view view, uint64_t address, cs_isa isa);

USP_INLINE const cs_place *cs_block_place(const cs_blocks *blocks, uint32_t number)
{
    return blocks->places ? &blocks->places[number] : NULL;
}

USP_INLINE uint64_t cs_block_key(cs_view view, cs_isa isa)
{
    return (cs_space_number(view.space) << 7 | (uint64_t)view.rules << 2 | isa) << CS_BLOCK_BITS;
}

USP_INLINE cs_recent_block *cs_recent_slot(cs_blocks *blocks, uint64_t address)
{
    return &blocks->recent[(address >> 2 ^ address >> (2 + CS_RECENT_BITS) ^
                            address << (CS_RECENT_BITS - 2)) %
                           USP_COUNT(blocks->recent)];
}

/* The same, for an address that is likely to be asked for again. */
USP_INLINE uint32_t cs_find_recent_block(cs_blocks *blocks, cs_view view, uint64_t address,
                                         cs_isa isa)
{
    cs_recent_block *recent = cs_recent_slot(blocks, address);
    uint64_t key = cs_block_key(view, isa), number = recent->key ^ key;
    if (USP_LIKELY(recent->address == address && number >> CS_BLOCK_BITS == 0))
        return (uint32_t)number;
    number = cs_find_block(blocks, view, address, isa);
    *recent = (cs_recent_block){address, key | number};
    return (uint32_t)number;
}

#endif
