#include "table/worst.h"

#include <stdlib.h>

static bool goes_first(const usp_worst_case *a, const usp_worst_case *b)
{
    return a->weight != b->weight ? a->weight < b->weight : a->order > b->order;
}

static void *add_case(usp_worst *worst, usp_worst_case added)
{
    added.item = calloc(1, worst->item_size);
    if (!added.item || !USP_PUSH(&worst->cases, added)) {
        free(added.item);
        worst->failed = true;
        return NULL;
    }
    usp_worst_case *heap = worst->cases.items;
    size_t at = worst->cases.count - 1;
    for (; at && goes_first(&added, &heap[(at - 1) / 2]); at = (at - 1) / 2)
        heap[at] = heap[(at - 1) / 2];
    heap[at] = added;
    return added.item;
}

void *usp_worst_offer(usp_worst *worst, uint64_t weight)
{
    usp_worst_case added = {weight, worst->offered++, NULL};
    size_t count = worst->cases.count;
    if (count < worst->limit)
        return add_case(worst, added);
    usp_worst_case *heap = worst->cases.items;
    if (!count || weight <= heap[0].weight)
        return NULL;
    added.item = heap[0].item;
    size_t at = 0;
    for (size_t child = 1; child < count; at = child, child = 2 * child + 1) {
        child += child + 1 < count && goes_first(&heap[child + 1], &heap[child]);
        if (!goes_first(&heap[child], &added))
            break;
        heap[at] = heap[child];
    }
    heap[at] = added;
    return added.item;
}

void usp_worst_free(usp_worst *worst)
{
    for (size_t i = 0; i < worst->cases.count; i++)
        free(worst->cases.items[i].item);
    free(worst->cases.items);
    *worst = (usp_worst){0};
}
