/* A list of pointers that one thread appends to while any thread reads. A zeroed one is empty. */
#ifndef USP_BASE_LIST_H
#define USP_BASE_LIST_H

#include <stdatomic.h>

#include "base/arena.h"

typedef struct usp_list {
    _Atomic(void **) items;
    atomic_size_t count;
    size_t capacity;
} usp_list;

/* When the list grows, its old storage stays in the arena, since another thread may still read
 * it. */
bool usp_list_append(usp_list *list, usp_arena *arena, void *item);

USP_INLINE size_t usp_list_count(const usp_list *list)
{
    return atomic_load_explicit(&((usp_list *)list)->count, memory_order_acquire);
}

/* Holds at least as many items as an earlier usp_list_count() gave. */
USP_INLINE void *const *usp_list_items(const usp_list *list)
{
    return atomic_load_explicit(&((usp_list *)list)->items, memory_order_acquire);
}

USP_INLINE void *usp_list_at(const usp_list *list, size_t index)
{
    return usp_list_items(list)[index];
}

/* NULL past the end. */
USP_INLINE void *usp_list_get(const usp_list *list, size_t index)
{
    return index < usp_list_count(list) ? usp_list_at(list, index) : NULL;
}

#endif
