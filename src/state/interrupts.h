/* The part that follows which interrupts each CPU is serving. */
#ifndef USP_STATE_INTERRUPTS_H
#define USP_STATE_INTERRUPTS_H

#include "state/fields.h"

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

/* Embedded in the listener's state. It hears of no USP_IRQ_TIMER. One that spans a gap, or whose
 * exit is missing, is never left. */
typedef struct usp_interrupt_listener {
    void (*enter)(struct usp_interrupt_listener *listener, usp_cpu *cpu, const usp_served *served,
                  const unspool_event *event);
    void (*leave)(struct usp_interrupt_listener *listener, usp_cpu *cpu, const usp_served *served,
                  const unspool_event *event);
    struct usp_interrupt_listener *next;
} usp_interrupt_listener;

typedef struct usp_interrupts usp_interrupts;

/* For start(). `listener` may be NULL. Gives NULL if that failed, and has failed the pass. */
const usp_interrupts *usp_follow_interrupts(usp_pass *pass, usp_interrupt_listener *listener);
/* The same with no listener, for a part that also asks while the pass looks ahead. */
const usp_interrupts *usp_follow_interrupts_ahead(usp_pass *pass);

/* The first also holds for a class that has both entries and exits. */
bool usp_is_interrupt_entry(const unspool_class *event_class);
bool usp_is_interrupt_exit(const unspool_class *event_class);
/* Whether any event of an interrupt has come from the CPU. */
bool usp_cpu_has_interrupts(const usp_interrupts *all, const usp_cpu *cpu);
/* The innermost one, or NULL. */
const usp_served *usp_current_serving(const usp_interrupts *all, const usp_cpu *cpu);

#endif
