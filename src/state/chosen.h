/* The threads that a selection's tids, pids and comms choose for an analysis. */
#ifndef USP_STATE_CHOSEN_H
#define USP_STATE_CHOSEN_H

#include "state/pass.h"

USP_INLINE bool usp_names_threads(const unspool_selection *selection)
{
    return selection->tid_count || selection->pid_count || selection->comm_count;
}

/* The slow part of usp_selects_thread(). */
bool usp_is_chosen(usp_pass *pass, usp_thread *thread);

/* Whether the thread's figures and intervals count. That goes by its last name, so the answer is
 * the same all through the pass. NULL counts only if the selection names no threads. */
USP_INLINE bool usp_selects_thread(usp_pass *pass, usp_thread *thread)
{
    return USP_LIKELY(!pass->chosen) || (thread && usp_is_chosen(pass, thread));
}

#endif
