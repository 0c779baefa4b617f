/* Forgetting the threads that are gone, so that memory follows those that live. */
#ifndef USP_STATE_DEPARTURES_H
#define USP_STATE_DEPARTURES_H

#include "state/pass.h"

/* A thread is forgotten only after so many more have departed, since events still name it for a
 * while. */
#define USP_DEPARTURES_KEPT 1024

/* The thread is dead, or its ID names another. */
void usp_note_departure(usp_pass *pass, usp_thread *thread);

/* Keeps a thread and its process from being freed, for as long as a pointer to it is stored. These
 * take NULL, and a hold need never be dropped. */
USP_INLINE usp_thread *usp_hold_thread(usp_thread *thread)
{
    if (thread)
        thread->holds++;
    return thread;
}

void usp_drop_thread(usp_pass *pass, usp_thread *thread);

/* Keeps a process to the end of the pass, or as a parent for as long as its child. Takes NULL. */
USP_INLINE usp_process *usp_hold_process(usp_process *process)
{
    if (process)
        process->users++;
    return process;
}

/* Only between events. Releases the slots that do not last, and discards the threads if the parts
 * let them go: a pass that fills tables keeps them only for those, and any other frees them. */
void usp_forget_departed(usp_pass *pass);

#endif
