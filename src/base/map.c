#include "base/map.h"

#include <stdlib.h>
#include <string.h>

#include "base/bytes.h"

bool usp_map_reserve(usp_map *map, size_t count)
{
    if (2 * count <= map->capacity)
        return true;
    usp_map grown = {.count = map->count, .capacity = 8};
    while (grown.capacity < 2 * count)
        grown.capacity *= 2;
    grown.entries = calloc(grown.capacity, sizeof *grown.entries);
    if (!grown.entries)
        return false;
    for (size_t i = 0; i < map->capacity; i++)
        if (map->entries[i].value)
            *usp_map_probe(&grown, map->entries[i].key) = map->entries[i];
    free(map->entries);
    *map = grown;
    return true;
}

bool usp_map_put(usp_map *map, uint64_t key, void *value)
{
    if (2 * map->count >= map->capacity && !usp_map_reserve(map, map->count + 1))
        return false;
    usp_map_entry *entry = usp_map_probe(map, key);
    map->count += !entry->value;
    *entry = (usp_map_entry){key, value};
    return true;
}

void *usp_map_remove(usp_map *map, uint64_t key)
{
    usp_map_entry *entry = map->count ? usp_map_probe(map, key) : NULL;
    if (!entry || !entry->value)
        return NULL;
    void *value = entry->value;
    size_t mask = map->capacity - 1;
    size_t hole = (size_t)(entry - map->entries);
    /* Moves back each later entry whose probe would otherwise stop at the hole. */
    for (size_t at = (hole + 1) & mask; map->entries[at].value; at = (at + 1) & mask) {
        size_t home = usp_hash_number(map->entries[at].key) & mask;
        if (((at - home) & mask) >= ((at - hole) & mask)) {
            map->entries[hole] = map->entries[at];
            hole = at;
        }
    }
    map->entries[hole].value = NULL;
    map->count--;
    return value;
}

void usp_map_free(usp_map *map)
{
    free(map->entries);
    *map = (usp_map){0};
}

typedef struct name_entry {
    struct name_entry *same_hash;
    void *value;
    size_t size;
    char key[];
} name_entry;

/* Of 1 to 7 bytes, by loads that overlap. */
static uint64_t load_short(const uint8_t *bytes, size_t size)
{
    if (size >= 4)
        return usp_load_le32(bytes) | (uint64_t)usp_load_le32(bytes + size - 4) << 8 * (size - 4);
    return bytes[0] | (uint64_t)bytes[size / 2] << 8 * (size / 2) |
           (uint64_t)bytes[size - 1] << 8 * (size - 1);
}

uint64_t usp_hash_bytes(const void *bytes, size_t size)
{
    const uint8_t *at = bytes;
    uint64_t hash = size;
    for (; size >= 8; at += 8, size -= 8)
        hash = usp_hash_number(hash ^ usp_load_le64(at));
    return size ? usp_hash_number(hash ^ load_short(at, size)) : hash;
}

static name_entry *find_name(name_entry *entry, const void *key, size_t size)
{
    while (entry && (entry->size != size || (size && memcmp(entry->key, key, size) != 0)))
        entry = entry->same_hash;
    return entry;
}

void *usp_name_map_get(const usp_name_map *map, const void *key, size_t size)
{
    name_entry *entry = find_name(usp_map_get(&map->by_hash, usp_hash_bytes(key, size)), key, size);
    return entry ? entry->value : NULL;
}

bool usp_name_map_put(usp_name_map *map, const void *key, size_t size, void *value)
{
    uint64_t hash = usp_hash_bytes(key, size);
    name_entry *first = usp_map_get(&map->by_hash, hash);
    name_entry *entry = find_name(first, key, size);
    if (!entry) {
        entry = usp_arena_alloc(&map->arena, 1, sizeof *entry + size);
        if (!entry || !usp_map_put(&map->by_hash, hash, entry))
            return false;
        entry->same_hash = first;
        entry->size = size;
        if (size)
            memcpy(entry->key, key, size);
    }
    entry->value = value;
    return true;
}

void usp_name_map_visit(const usp_name_map *map, usp_name_visitor *visit, void *context)
{
    for (size_t i = 0; i < map->by_hash.capacity; i++)
        for (const name_entry *each = map->by_hash.entries[i].value; each; each = each->same_hash)
            visit(context, each->key, each->size, each->value);
}

void usp_name_map_free(usp_name_map *map)
{
    usp_map_free(&map->by_hash);
    usp_arena_free(&map->arena);
}
