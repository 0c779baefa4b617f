/* The threads that a selection's tids, pids and comms choose for an analysis. */
#ifndef USP_STATE_CHOSEN_H
#define USP_STATE_CHOSEN_H

#include "state/pass.h"

/* Before the first event of a pass with `chosen`. A thread goes by its last name, and its process
 * may be told late, so for pids and comms this reads a stored trace once. */
unspool_status usp_choose_threads(usp_pass *pass);
/* After the last event: warns if no thread was chosen. */
void usp_check_choice(usp_pass *pass);

/* The slow part of usp_selects_thread(). */
bool usp_is_chosen(usp_pass *pass, usp_thread *thread);

/* Whether the thread's figures and intervals count. In a stored trace the answer is the same all
 * through the pass. NULL counts only if the selection names no threads. */
USP_INLINE bool usp_selects_thread(usp_pass *pass, usp_thread *thread)
{
    return USP_LIKELY(!pass->chosen) || (thread && usp_is_chosen(pass, thread));
}

#endif
