/* The worst few of many cases, in bounded memory. */
#ifndef USP_TABLE_WORST_H
#define USP_TABLE_WORST_H

#include "base/buffer.h"

/* The `limit` cases of the greatest weight; of equal ones, the earliest. Set `limit` and
 * `item_size`, and zero the rest. */
typedef struct usp_worst {
    size_t limit, item_size;
    uint64_t offered;
    USP_VECTOR(struct usp_worst_case) cases; /* a heap, with the first to go at its top */
    bool failed;
} usp_worst;

typedef struct usp_worst_case {
    uint64_t weight, order;
    void *item;
} usp_worst_case;

/* Gives the item to fill in, or NULL if the case is not among the worst. A new item is zeroed; one
 * that is used again still holds the case that it replaces. */
void *usp_worst_offer(usp_worst *worst, uint64_t weight);
void usp_worst_free(usp_worst *worst);

#endif
