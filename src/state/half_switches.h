/* Scheduling where a thread's leaving and the next one's coming are two events, as in an RTOS. */
#ifndef USP_STATE_HALF_SWITCHES_H
#define USP_STATE_HALF_SWITCHES_H

#include "state/dialects/dialect.h"
#include "state/scheduling_listener.h"

/* For a class that means a switch-in, a switch-out or idling. */
void usp_bind_half_switch(usp_scheduling *sched, const usp_meaning *meaning);
/* Ends the run of a thread that has announced its switch-out, if there is one. Takes NULL. */
void usp_confirm_switch_out(usp_scheduling *sched, usp_cpu *cpu);
/* For a wake-up, which alone shows that the thread had gone to sleep. */
void usp_reveal_sleep(usp_scheduling *sched, usp_thread *thread);
/* For finish(). In firmware, a thread that is never switched out is often the very fault that is
 * sought, so it runs up to the last event. */
void usp_end_last_runs(usp_scheduling *sched);

#endif
