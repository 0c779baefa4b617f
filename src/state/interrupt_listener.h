/* What the part of state/interrupts.h tells those that follow it. */
#ifndef USP_STATE_INTERRUPT_LISTENER_H
#define USP_STATE_INTERRUPT_LISTENER_H

#include "state/fields.h"
#include "state/raisings.h"

#define USP_MOST_INTERRUPT_DEPTH 8

/* One interrupt of one host. */
typedef struct usp_interrupt {
    usp_interrupt_kind kind;
    int64_t number;
    const char *name;  /* or NULL */
    const char *label; /* as a waker: "[softirq NET_RX]" */
    const usp_host *host;
    size_t index; /* from 0, in order of appearance */
} usp_interrupt;

/* One time that a CPU serves it. */
typedef struct usp_served {
    const usp_interrupt *interrupt;
    int64_t begin;     /* UNSPOOL_NO_TIME if its entry has no time */
    int64_t raised_at; /* of a soft one, or UNSPOOL_NO_TIME */
    uint64_t inside;   /* the time of the interrupts in it */
    uint32_t depth;    /* 0 is the outermost */
    bool matched;      /* its entry passed the filter */
    bool is_inferred;  /* its entry was not seen, and no listener hears of it */
} usp_served;

usp_keep_fn usp_keep_served;

/* The longest time from a soft interrupt's raising to its entry. */
typedef struct usp_delay {
    uint64_t longest;
    bool is_known;
} usp_delay;

USP_INLINE void usp_note_delay(usp_delay *delay, int64_t raised_at, int64_t entry)
{
    if (raised_at != UNSPOOL_NO_TIME)
        *delay = (usp_delay){USP_MAX(delay->longest, usp_elapsed(raised_at, entry)), true};
}

/* Many times that one CPU served it, each with its entry and its exit in the time range. */
typedef struct usp_interrupt_sum {
    const usp_interrupt *interrupt;
    size_t count;
    const uint64_t *durations;
    uint64_t own_ns; /* without the interrupts inside */
    usp_delay delay;
} usp_interrupt_sum;

/* Embedded in the listener's state. It hears of no USP_IRQ_TIMER. One that spans a gap, or whose
 * exit is missing, is never left. */
typedef struct usp_interrupt_listener {
    void (*enter)(struct usp_interrupt_listener *listener, usp_cpu *cpu, const usp_served *served,
                  const unspool_event *event);
    void (*leave)(struct usp_interrupt_listener *listener, usp_cpu *cpu, const usp_served *served,
                  const unspool_event *event);
    /* In place of those two; only for state/interrupt_bundles.h. */
    void (*add_sum)(struct usp_interrupt_listener *listener, usp_cpu *cpu,
                    const usp_interrupt_sum *sum);
    struct usp_interrupt_listener *next;
} usp_interrupt_listener;

typedef struct usp_interrupts usp_interrupts;

#endif
