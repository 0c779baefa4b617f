/* The part that knows what each system call does to files, and keeps the descriptors up to date. */
#ifndef USP_STATE_FILE_CALLS_H
#define USP_STATE_FILE_CALLS_H

#include "state/open_syscalls.h"

typedef struct usp_file_calls usp_file_calls;

/* Embedded in the listener's state. */
typedef struct usp_file_listener {
    /* The call that `event` ends moved open->result bytes, which is not 0. `label` is interned. */
    void (*moved)(struct usp_file_listener *listener, usp_thread *thread, const char *label,
                  bool written, const usp_open_syscall *open, const unspool_event *event);
    struct usp_file_listener *next;
} usp_file_listener;

/* For start(). `listener` may be NULL. Gives NULL if that failed, and has failed the pass. */
const usp_file_calls *usp_follow_file_calls(usp_pass *pass, usp_file_listener *listener);
/* For a thread that is in a system call: the interned label of the file that it is about, or NULL.
 */
const char *usp_current_file(const usp_file_calls *calls, usp_thread *thread);

#endif
