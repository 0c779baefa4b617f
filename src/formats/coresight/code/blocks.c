#include "formats/coresight/code/blocks.h"

#include <stdlib.h>

#define FIRST_CAPACITY 4096u
#define LEAST_LIMIT (1u << 14)
#define SHARED_LIMIT (1u << 18) /* blocks in the caches of all workers together */
#define SLOTS_PER_BLOCK 2

#define NUMBER_MASK ((1u << CS_BLOCK_BITS) - 1)

/* Blocks that are found one after the other lie close in the code, and so do their slots. */
USP_INLINE uint64_t hash_of(uint64_t address, uint64_t key)
{
    return usp_hash_number(address >> 7 ^ key) +
           address % 128 / 4 * (1 + ((uint64_t)1 << (32 + CS_BLOCK_BITS)));
}

/* The bits of a slot above the number. */
USP_INLINE uint32_t tag_of(uint64_t hash)
{
    return (uint32_t)(hash >> 32) & ~NUMBER_MASK;
}

/* The slot that holds the block, or the free one where it belongs. */
USP_INLINE uint32_t *probe(const cs_blocks *blocks, uint64_t hash, uint64_t address, uint64_t key)
{
    size_t mask = (size_t)blocks->capacity * SLOTS_PER_BLOCK - 1;
    for (size_t at = hash;; at++) {
        uint32_t *slot = &blocks->slots[at & mask], number = *slot ^ tag_of(hash);
        if (!*slot || (number <= NUMBER_MASK && blocks->blocks[number].start == address &&
                       blocks->keys[number] == key))
            return slot;
    }
}

static bool resize(void *array, size_t count, size_t item_size)
{
    void *items;
    memcpy(&items, array, sizeof items);
    items = reallocarray(items, count, item_size);
    if (items)
        memcpy(array, &items, sizeof items);
    return items;
}

static bool grow(cs_blocks *blocks, uint32_t capacity)
{
    if (!resize(&blocks->links, capacity, sizeof *blocks->links) ||
        !resize(&blocks->blocks, capacity, sizeof *blocks->blocks) ||
        !resize(&blocks->keys, capacity, sizeof *blocks->keys) ||
        (blocks->use >= CS_FOR_RECORDS && !resize(&blocks->kept, capacity, sizeof *blocks->kept)) ||
        (blocks->use == CS_FOR_PLACED_RECORDS &&
         !resize(&blocks->places, capacity, sizeof *blocks->places)))
        return false;
    uint32_t *slots = calloc((size_t)capacity * SLOTS_PER_BLOCK, sizeof *slots);
    if (!slots)
        return false;
    free(blocks->slots);
    blocks->slots = slots;
    blocks->capacity = capacity;
    for (uint32_t number = CS_FIRST_BLOCK; number < blocks->count; number++) {
        uint64_t address = blocks->blocks[number].start, key = blocks->keys[number];
        uint64_t hash = hash_of(address, key);
        *probe(blocks, hash, address, key) = tag_of(hash) | number;
    }
    return true;
}

cs_blocks *cs_blocks_create(cs_image *image, cs_block_use use, size_t share)
{
    cs_blocks *blocks = calloc(1, sizeof *blocks);
    if (!blocks)
        return NULL;
    cs_fetcher_init(&blocks->fetcher, image);
    blocks->use = use;
    blocks->count = CS_FIRST_BLOCK;
    blocks->limit = 1u << CS_BLOCK_BITS;
    while (blocks->limit > LEAST_LIMIT && blocks->limit * share > SHARED_LIMIT)
        blocks->limit /= 2;
    if (!grow(blocks, FIRST_CAPACITY)) {
        cs_blocks_destroy(blocks);
        return NULL;
    }
    memset(blocks->links, 0, CS_FIRST_BLOCK * sizeof *blocks->links);
    if (blocks->kept)
        memset(blocks->kept, 0, CS_FIRST_BLOCK * sizeof *blocks->kept);
    return blocks;
}

void cs_blocks_destroy(cs_blocks *blocks)
{
    if (!blocks)
        return;
    cs_fetcher_free(&blocks->fetcher);
    cs_trails_free(&blocks->trails);
    free(blocks->links);
    free(blocks->blocks);
    free(blocks->places);
    free(blocks->kept);
    free(blocks->keys);
    free(blocks->slots);
    free(blocks);
}

/* `stops` has a bit for each kind of waypoint that ends the walk. */
USP_INLINE cs_block walk(cs_fetcher *fetcher, cs_space space, uint64_t start, cs_isa isa,
                         unsigned stops, uint64_t last, uint32_t most)
{
    cs_block block = {.start = start, .end = start, .isa = (uint8_t)isa};
    while (block.count < most && block.end <= last) {
        if (block.count == CS_MAX_WALK) {
            block.walk_end = CS_GAVE_UP;
            break;
        }
        uint32_t instruction;
        unsigned size =
            isa == CS_JAZELLE ? 0 : cs_fetch(fetcher, space, block.end, isa, &instruction);
        if (!size) {
            block.walk_end = CS_LEFT_IMAGE;
            break;
        }
        block.branches_early |= block.last.kind >= CS_DIRECT;
        block.last = cs_may_be_waypoint(isa, instruction)
                         ? cs_classify(isa, instruction, size, block.end)
                         : (cs_waypoint){0};
        block.end += size;
        block.count++;
        if (stops >> block.last.kind & 1)
            break;
    }
    return block;
}

cs_block cs_walk_through(cs_blocks *blocks, cs_space space, uint64_t start, cs_isa isa,
                         uint64_t last, uint32_t most)
{
    return walk(&blocks->fetcher, space, start, isa, 0, last, most);
}

static unsigned stops_of(unsigned rules)
{
    if (rules & CS_STOP_AT_ALL)
        return ~0u;
    return 1u << CS_ALWAYS | 1u << CS_DIRECT | 1u << CS_INDIRECT |
           (rules & CS_STOP_AT_WAITS ? 1u << CS_WAIT : 0) |
           (rules & CS_STOP_AT_BARRIERS ? 1u << CS_BARRIER : 0);
}

static void make_room(cs_blocks *blocks)
{
    if (blocks->capacity < blocks->limit) {
        if (grow(blocks, USP_MAX(2 * blocks->capacity, LEAST_LIMIT)))
            return;
        usp_fail_memory(&blocks->fetcher.error);
    }
    memset(blocks->slots, 0, (size_t)blocks->capacity * SLOTS_PER_BLOCK * sizeof *blocks->slots);
    memset(blocks->recent, 0, sizeof blocks->recent);
    blocks->count = CS_FIRST_BLOCK;
    blocks->generation++;
}

uint32_t cs_find_block(cs_blocks *blocks, cs_view view, uint64_t address, cs_isa isa)
{
    uint64_t key = cs_block_key(view, isa), hash = hash_of(address, key);
    uint32_t *slot = probe(blocks, hash, address, key);
    if (*slot)
        return *slot & NUMBER_MASK;
    if (blocks->count == blocks->capacity) {
        make_room(blocks);
        slot = probe(blocks, hash, address, key);
    }
    uint32_t number = blocks->count++;
    *slot = tag_of(hash) | number;
    blocks->keys[number] = key;
    blocks->blocks[number] = walk(&blocks->fetcher, view.space, address, isa, stops_of(view.rules),
                                  UINT64_MAX, UINT32_MAX);
    blocks->links[number][0] = blocks->links[number][1] = CS_UNLINKED;
    if (blocks->kept)
        blocks->kept[number][0] = blocks->kept[number][1] = 0;
    if (blocks->places)
        blocks->places[number] = cs_image_place(blocks->fetcher.image, view.space, address);
    return number;
}
