/* The part that follows switches and wake-ups: which thread each CPU runs, and what each thread is
 * waiting for. Every pass has it, but it hooks nothing until another part follows it. */
#ifndef USP_STATE_SCHEDULING_H
#define USP_STATE_SCHEDULING_H

#include "state/scheduling_listener.h"

/* Its state is a usp_scheduling. */
extern const usp_part usp_scheduling_part;

/* For start(). `listener` may be NULL; listeners are called in the order in which they came. */
void usp_follow_scheduling(usp_pass *pass, usp_following level, usp_scheduling_listener *listener);
bool usp_follows_cpus(const usp_scheduling *sched);

/* The CPU's current thread goes on under another ID, as `to`. */
void usp_hand_over(usp_scheduling *sched, usp_cpu *cpu, usp_thread *to, int64_t time);
/* After the time range: whether every run and wait that began in it has ended. */
bool usp_scheduling_settled(usp_scheduling *sched);

#endif
