/* Hash maps to non-NULL pointers, from numbers or from byte strings. A zeroed one is empty. */
#ifndef USP_BASE_MAP_H
#define USP_BASE_MAP_H

#include "base/arena.h"

typedef struct usp_map_entry {
    uint64_t key;
    void *value; /* NULL in a free entry */
} usp_map_entry;

/* To iterate, go through entries[0..capacity). That order must never reach an output. */
typedef struct usp_map {
    usp_map_entry *entries;
    size_t count, capacity;
} usp_map;

USP_INLINE uint64_t usp_hash_number(uint64_t key)
{
    __extension__ unsigned __int128 product = (unsigned __int128)key * 0x9E3779B97F4A7C15u;
    return (uint64_t)(product >> 64) ^ (uint64_t)product;
}

/* The entry that holds `key`, or the free one where it belongs. The map is not empty. */
USP_INLINE usp_map_entry *usp_map_probe(const usp_map *map, uint64_t key)
{
    size_t mask = map->capacity - 1;
    size_t at = usp_hash_number(key) & mask;
    while (map->entries[at].value && map->entries[at].key != key)
        at = (at + 1) & mask;
    return &map->entries[at];
}

USP_INLINE void *usp_map_get(const usp_map *map, uint64_t key)
{
    return map->count ? usp_map_probe(map, key)->value : NULL;
}

/* Adds or replaces. Gives false when out of memory. */
bool usp_map_put(usp_map *map, uint64_t key, void *value);
/* Makes room for so many entries in all. Gives false when out of memory. */
bool usp_map_reserve(usp_map *map, size_t count);
/* Gives the value that was there, or NULL. */
void *usp_map_remove(usp_map *map, uint64_t key);
void usp_map_free(usp_map *map);

/* Keeps its own copies of the keys. */
typedef struct usp_name_map {
    usp_map by_hash;
    usp_arena arena;
} usp_name_map;

uint64_t usp_hash_bytes(const void *bytes, size_t size);
void *usp_name_map_get(const usp_name_map *map, const void *key, size_t size);
bool usp_name_map_put(usp_name_map *map, const void *key, size_t size, void *value);
typedef void usp_name_visitor(void *context, const void *key, size_t size, void *value);
/* In an order that must never reach an output. */
void usp_name_map_visit(const usp_name_map *map, usp_name_visitor *visit, void *context);
void usp_name_map_free(usp_name_map *map);

#endif
