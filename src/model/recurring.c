#include "model/recurring.h"

#include <string.h>

#include "base/map.h"
#include "base/zeros.h"

#define MOST_PROBES 256
#define NEIGHBOURS 64 /* positions, whose slots lie together */

typedef struct entry {
    usp_recurring_key key;
    uint8_t fields[];
} entry;

usp_recurring *usp_recurring_create(void)
{
    return usp_reserve_zeros(sizeof(usp_recurring));
}

void usp_recurring_destroy(usp_recurring *store)
{
    usp_release_zeros(store, sizeof *store);
}

static const entry *entry_at(const uint8_t *bytes, uint32_t offset)
{
    return USP_CONTAINER(bytes + offset / 8, const entry, fields);
}

/* Gives the offset, or 0. Readers may load some bytes past the fields, so the next entry must not
 * be written there. */
static uint32_t add(usp_recurring *store, usp_recurring_key key, const uint8_t *fields)
{
    size_t room = usp_align_up(sizeof key + key.size, 8) + USP_RECURRING_SPACING;
    size_t at =
        atomic_load(&store->is_full) ? USP_RECURRING_BYTES : atomic_fetch_add(&store->size, room);
    if (at + room > USP_RECURRING_BYTES) {
        atomic_store(&store->is_full, true);
        return 0;
    }
    entry *added = (entry *)(void *)(store->bytes + at);
    added->key = key;
    memcpy(added->fields, fields, key.size);
    return (uint32_t)(added->fields - store->bytes) * 8;
}

uint32_t usp_keep_recurring(usp_recurring *store, usp_recurring_key key, const uint8_t *fields,
                            uint64_t position)
{
    uint64_t hash =
        usp_hash_number(usp_hash_number(key.variant + ((uint64_t)key.class_index << 40)) +
                        position / NEIGHBOURS) +
        position % NEIGHBOURS;
    uint32_t added = 0, tag = (uint32_t)((hash >> 40) + position) % 64;
    for (size_t i = 0; i < MOST_PROBES; i++) {
        _Atomic uint32_t *slot = &store->slots[(hash + i) % USP_COUNT(store->slots)];
        uint32_t offset = atomic_load_explicit(slot, memory_order_acquire);
        if (!offset && (!(added || (added = add(store, key, fields))) ||
                        atomic_compare_exchange_strong(slot, &offset, added | tag)))
            return added;
        if (offset % 64 != tag)
            continue;
        const entry *kept = entry_at(store->bytes, offset -= tag);
        if (memcmp(&kept->key, &key, sizeof key) == 0 &&
            memcmp(kept->fields, fields, key.size) == 0)
            return offset;
    }
    return 0;
}

usp_recurring_key usp_recurring_key_at(const uint8_t *bytes, uint32_t offset)
{
    return entry_at(bytes, offset)->key;
}
