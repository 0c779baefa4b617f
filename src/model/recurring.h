/* Keeps once the fields that many events have in common, such as those of a loop's ranges.
 *
 * A source points such events' records at the store, through a packet of the form
 * USP_RECURRING_FIELDS whose `data` is the store's `bytes`. It then need not write the fields
 * again, and whoever reads the events may keep what it makes of them under their number. The store
 * lives as long as the trace, any thread may add to it, and what it holds never moves or changes.
 */
#ifndef USP_MODEL_RECURRING_H
#define USP_MODEL_RECURRING_H

#include <stdatomic.h>

#include "base/compiler.h"

#define USP_RECURRING_BYTES ((size_t)9 << 20)
#define USP_RECURRING_SPACING 64 /* no two entries are closer */
#define USP_RECURRING_NUMBERS (USP_RECURRING_BYTES / USP_RECURRING_SPACING)

typedef struct usp_recurring {
    atomic_bool is_full;
    _Alignas(128) atomic_size_t size;
    /* A hash table of offsets, with more of the hash in their low six bits. */
    _Alignas(128) _Atomic uint32_t slots[USP_RECURRING_NUMBERS];
    uint8_t bytes[USP_RECURRING_BYTES];
} usp_recurring;

/* NULL when out of memory. */
usp_recurring *usp_recurring_create(void);
/* Takes NULL. */
void usp_recurring_destroy(usp_recurring *store);

/* What tells recurring events apart, besides their fields. */
typedef struct usp_recurring_key {
    uint64_t variant; /* stands for whatever else gives the fields their meaning */
    uint32_t class_index;
    uint32_t size; /* of the fields, in bytes */
} usp_recurring_key;

/* Finds or adds the fields of an event, and gives the offset for its record: a multiple of 64, or 0
 * if there is no room. `position` is a number that the fields decide and nearly tell apart. Fields
 * that are asked for one after the other are found sooner if their positions are close. */
uint32_t usp_keep_recurring(usp_recurring *store, usp_recurring_key key, const uint8_t *fields,
                            uint64_t position);

/* Of the fields at an offset that the store gave. */
usp_recurring_key usp_recurring_key_at(const uint8_t *bytes, uint32_t offset);

/* For the offset of fields in the store. Events with one number have the same class, variant and
 * fields. The numbers depend on the threads' timing, so they must never reach an output. */
USP_INLINE size_t usp_recurring_number(uint32_t offset)
{
    return offset / (8 * USP_RECURRING_SPACING);
}

#endif
