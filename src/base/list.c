#include "base/list.h"

#include <string.h>

bool usp_list_append(usp_list *list, usp_arena *arena, void *item)
{
    size_t count = usp_list_count(list);
    void **items = atomic_load(&list->items);
    if (count == list->capacity) {
        size_t capacity = count ? 2 * count : 16;
        void **grown = USP_NEW_ARRAY(arena, void *, capacity);
        if (!grown)
            return false;
        if (count)
            memcpy(grown, items, count * sizeof *items);
        items = grown;
        list->capacity = capacity;
        atomic_store_explicit(&list->items, items, memory_order_release);
    }
    items[count] = item;
    atomic_store_explicit(&list->count, count + 1, memory_order_release);
    return true;
}
