/* The state that interrupts.c and interrupt_bundles.c share. No other file needs it. */
#ifndef USP_STATE_SERVING_H
#define USP_STATE_SERVING_H

#include "state/interrupt_listener.h"

#define USP_MOST_EXCEPTION_DEPTH 32 /* Cortex-M nests as deep as it has priorities */

struct usp_interrupts {
    usp_pass *pass;
    usp_slot slot;      /* of usp_serving */
    usp_map interrupts; /* by usp_interrupt_key() */
    unsigned ending;    /* a bit for each kind that the trace has exits of */
    /* Likewise: those whose exits it declares, and those whose exits it has been seen to lack. */
    unsigned declared, unended;
    bool looks_ahead;
    usp_interrupt_listener *listeners;
};

/* Of one CPU. */
typedef struct usp_serving {
    usp_served stack[USP_MOST_EXCEPTION_DEPTH];
    size_t depth;
    const usp_lane *lane;
    usp_raisings raisings;
} usp_serving;

/* The binding of each hook. */
typedef struct usp_interrupt_fields {
    usp_interrupt_kind kind;
    usp_text vector_name;
    const unspool_field *number, *name;
    const unspool_field *action, *core; /* of an exception */
} usp_interrupt_fields;

USP_INLINE uint64_t usp_interrupt_key(const usp_host *host, usp_interrupt_kind kind, int64_t number)
{
    return (uint64_t)host->index << 35 | (uint64_t)kind << 32 | (uint32_t)number;
}

extern const usp_part usp_interrupts_part;

#endif
