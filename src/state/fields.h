/* The names that LTTng and perf give to the same kernel event. */
#ifndef USP_STATE_FIELDS_H
#define USP_STATE_FIELDS_H

#include "engine/analysis.h"

/* The class's name without perf's "subsystem:"; "" for a user-space tracepoint. */
const char *usp_kernel_name(const unspool_class *event_class);

static inline bool usp_kernel_event_is(const unspool_class *event_class, const char *name)
{
    return strcmp(usp_kernel_name(event_class), name) == 0;
}

/* Whether the source of this class has declared a kernel event of that name so far. */
bool usp_source_declares(const unspool_class *event_class, const char *name);

/* The thread that a scheduler event is about. `tid` is NULL if the class names none. */
typedef struct usp_subject {
    const unspool_field *tid, *name;
} usp_subject;

usp_subject usp_bind_subject(const unspool_class *event_class);
/* NULL for the idle thread, and when out of memory. */
usp_thread *usp_read_subject(usp_pass *pass, const usp_subject *subject,
                             const unspool_event *event);

typedef struct usp_fork_fields {
    usp_subject parent, child;
    const unspool_field *parent_pid, *child_pid; /* NULL where the tracer leaves them out */
} usp_fork_fields;

usp_fork_fields usp_bind_fork(const unspool_class *event_class);

/* Whether the class tells which thread a CPU runs next: Linux's event, or Zephyr's. */
bool usp_is_switch(const unspool_class *event_class);

typedef enum usp_wakeup_kind {
    USP_NO_WAKEUP,
    USP_WAKING, /* on the waker's CPU, before the thread is runnable */
    USP_WAKEUP,
    USP_WAKEUP_NEW
} usp_wakeup_kind;

usp_wakeup_kind usp_wakeup_kind_of(const unspool_class *event_class);

/* 0 and "" for a field that the class lacks. */
USP_INLINE int64_t usp_optional_integer(const unspool_event *event, const unspool_field *field)
{
    return field ? (int64_t)usp_read_integer(event, field) : 0;
}

USP_INLINE usp_text usp_optional_text(const unspool_event *event, const unspool_field *field)
{
    return field ? usp_read_text(event, field) : (usp_text){"", 0};
}

#endif
