/* The threads that events name, and reading fields that a class may lack. */
#ifndef USP_STATE_FIELDS_H
#define USP_STATE_FIELDS_H

#include "engine/analysis.h"

/* The thread that a scheduler event is about. `tid` is NULL if the class names none. */
typedef struct usp_subject {
    const unspool_field *tid, *name;
} usp_subject;

usp_subject usp_bind_subject(const usp_meaning *meaning);
/* NULL for the idle thread, and when out of memory. */
usp_thread *usp_read_subject(usp_pass *pass, const usp_subject *subject,
                             const unspool_event *event);

typedef struct usp_fork_fields {
    usp_subject parent, child;
    const unspool_field *parent_pid, *child_pid; /* NULL where the tracer leaves them out */
} usp_fork_fields;

usp_fork_fields usp_bind_fork(const usp_meaning *meaning);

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
