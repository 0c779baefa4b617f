/* The part that follows which interrupts each CPU is serving, and times them. */
#ifndef USP_STATE_INTERRUPTS_H
#define USP_STATE_INTERRUPTS_H

#include "state/fields.h"

/* One interrupt of one host. The figures are of the selection. */
typedef struct usp_interrupt {
    usp_interrupt_kind kind;
    int64_t number;
    const char *name;  /* or NULL */
    const char *label; /* as a waker: "[softirq NET_RX]" */
    const usp_host *host;
    uint64_t entries, total;
    usp_distribution durations;
    uint64_t max_delay; /* of a soft one, from its raising to its entry */
    bool has_delay;
} usp_interrupt;

#define USP_MAX_INTERRUPT_DEPTH 8
#define USP_SOFTIRQ_COUNT 10

/* A CPU's USP_PART_OPEN_INTERRUPTS. */
typedef struct usp_cpu_interrupts {
    struct usp_served {
        usp_interrupt *interrupt;
        int64_t begin;
        uint64_t inside; /* the time of the interrupts in it */
        bool matched;
    } stack[USP_MAX_INTERRUPT_DEPTH];
    size_t depth;
    const usp_lane *lane;
    uint32_t raised; /* a bit for each soft one that waits */
    int64_t raised_at[USP_SOFTIRQ_COUNT];
    uint64_t hard_entries, soft_entries;
    uint64_t hard_time, soft_time; /* each without the interrupts inside it */
} usp_cpu_interrupts;

typedef struct usp_interrupts {
    usp_pass *pass;
    usp_map interrupts; /* of usp_interrupt */
    unsigned ending;    /* a bit for each kind that the trace has exits of */
} usp_interrupts;

/* Its state is a usp_interrupts. */
extern const usp_analysis usp_interrupts_part;

bool usp_is_interrupt_entry(const unspool_class *event_class);
bool usp_is_interrupt_exit(const unspool_class *event_class);
/* The innermost one, or NULL. */
const usp_interrupt *usp_current_interrupt(const usp_interrupts *all, const usp_cpu *cpu);

#endif
