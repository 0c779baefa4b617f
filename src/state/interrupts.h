/* The part that follows which interrupts each CPU is serving. */
#ifndef USP_STATE_INTERRUPTS_H
#define USP_STATE_INTERRUPTS_H

#include "state/interrupt_listener.h"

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
