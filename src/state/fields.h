/* The fields by which events name threads. */
#ifndef USP_STATE_FIELDS_H
#define USP_STATE_FIELDS_H

#include "state/dialects/dialect.h"
#include "state/tracker.h"

usp_thread_fields usp_bind_thread(const unspool_class *event_class);
/* Whether an event of user space names its thread, or has a kernel trace beside it that may. */
bool usp_tells_thread(const unspool_class *event_class);
/* Whether some events of user space have only that. A pass must then follow the CPUs. */
bool usp_needs_kernel_for_threads(const unspool_trace *trace);

/* The thread that a scheduler event is about. `tid` is NULL if the class names none. */
typedef struct usp_subject {
    const unspool_field *tid, *name;
} usp_subject;

usp_subject usp_bind_subject(const usp_meaning *meaning);
/* NULL for the idle thread, and when out of memory. */
usp_thread *usp_read_subject(usp_pass *pass, const usp_subject *subject,
                             const unspool_event *event);

/* Sets the thread's priority from a field of the event, in a dialect with that `priority_base`. */
void usp_read_priority(usp_thread *thread, const unspool_event *event, const unspool_field *field,
                       int base);

typedef struct usp_fork_fields {
    usp_subject parent, child;
    const unspool_field *parent_pid, *child_pid; /* NULL where the tracer leaves them out */
} usp_fork_fields;

usp_fork_fields usp_bind_fork(const usp_meaning *meaning);

#endif
