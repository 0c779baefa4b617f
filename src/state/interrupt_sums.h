/* A worker's sums of the interrupts that begin and end within one chunk. */
#ifndef USP_STATE_INTERRUPT_SUMS_H
#define USP_STATE_INTERRUPT_SUMS_H

#include "base/list.h"
#include "reader/bundles.h"
#include "state/interrupt_listener.h"

/* A class of entries, exits or raisings, whose CPU is its packet's. */
typedef struct usp_interrupt_class {
    usp_meaning_kind meaning;
    usp_interrupt_kind kind;
    const unspool_field *number, *cpu; /* each may be NULL */
    const usp_host *host;
} usp_interrupt_class;

/* Whole interrupts of one CPU, which nest as they should. It holds only if that CPU serves none
 * when it begins. */
typedef struct usp_interrupt_bundle {
    usp_bundle bundle;
    usp_raisings left; /* by its own events */
    size_t count;
    struct usp_bundled_interrupt {
        usp_interrupt_kind kind;
        int64_t number;
        /* A soft one may have been raised before the bundle, so its first delay is not summed. */
        int64_t first_entry, first_raising;
        usp_interrupt_sum sum; /* whoever accepts the bundle sets its `interrupt` */
    } interrupts[];
} usp_interrupt_bundle;

/* The key of the bundles of the event's CPU. */
USP_INLINE uint64_t usp_cpu_key(const usp_interrupt_class *known, const unspool_event *event)
{
    return (uint64_t)usp_optional_integer(event, known->cpu) + ((uint64_t)known->host->index << 32);
}

/* `classes` has a usp_interrupt_class or NULL for each class index. A lack of memory fails the
 * chunk. */
usp_bundle *usp_sum_interrupts(const usp_list *classes, usp_chunk *chunk);

#endif
