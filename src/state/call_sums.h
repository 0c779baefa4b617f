/* A worker's sums of the calls that begin and end within one chunk. It knows only addresses. */
#ifndef USP_STATE_CALL_SUMS_H
#define USP_STATE_CALL_SUMS_H

#include "base/list.h"
#include "model/field.h"
#include "reader/bundles.h"

/* An integer at a fixed byte of the event. It reads as 0 if the class lacks it. */
typedef struct usp_quick_field {
    uint64_t mask;
    uint32_t byte;
} usp_quick_field;

/* A class of function entries or exits. */
typedef struct usp_call_class {
    usp_quick_field thread, address, call_site;
    bool enters;
} usp_call_class;

/* The calls that have the same addresses and call sites all the way up to the bundle's root. */
typedef struct usp_call_sum {
    uint64_t address, call_site;
    uint64_t calls, total_ns, max_ns;
    uint16_t parent, first_child, next_sibling; /* indexes; 0 is the root, or none */
    bool is_split;                              /* an exit named another call site */

    /* For whoever accepts the bundle. */
    bool is_outermost;
    struct usp_callee *callee;
    struct usp_call_node *node;
} usp_call_sum;

/* Whole calls of one thread. The first event is an entry and the last an exit, and all the others
 * have one of those two classes. */
typedef struct usp_call_bundle {
    usp_bundle bundle;
    size_t count;
    usp_call_sum sums[]; /* the root has only children */
} usp_call_bundle;

USP_INLINE uint64_t usp_read_quickly(const unspool_event *event, usp_quick_field field)
{
    return usp_load_le64(event->packet->data + event->offset / 8 + field.byte) & field.mask;
}

/* `classes` has a usp_call_class or NULL for each class index. A lack of memory fails the chunk. */
usp_bundle *usp_sum_calls(const usp_list *classes, usp_chunk *chunk);

#endif
