/* Finding and adding the CPUs, processes and threads that events name. */
#ifndef USP_STATE_TRACKER_H
#define USP_STATE_TRACKER_H

#include "state/pass.h"

/* 0 and "" for a field that the class lacks. */
USP_INLINE int64_t usp_optional_integer(const unspool_event *event, const unspool_field *field)
{
    return field ? (int64_t)usp_read_integer(event, field) : 0;
}

USP_INLINE usp_text usp_optional_text(const unspool_event *event, const unspool_field *field)
{
    return field ? usp_read_text(event, field) : (usp_text){"", 0};
}

/* The contexts that tell whose event it is. Each may be NULL. */
typedef struct usp_thread_fields {
    const unspool_field *tid, *pid, *name, *name_space;
    int64_t source_pid; /* of a trace that holds one process, or 0 */
    bool by_pthread;    /* `tid` is a pthread_id, which only its process knows it by */
    bool by_cpu;        /* in user space, it has no `tid`, but a CPU and a kernel trace */
    bool scoped;        /* for that or for `name_space`, `tid` alone does not name the thread */
} usp_thread_fields;

/* The field that names the CPU of the class's events, or NULL. */
const unspool_field *usp_bind_cpu(const unspool_class *event_class);

/* These find or add, and give NULL when out of memory. */
usp_thread *usp_thread_of(usp_pass *pass, usp_host *host, int64_t tid);
usp_process *usp_process_of(usp_pass *pass, usp_host *host, int64_t pid);
usp_cpu *usp_cpu_of(usp_pass *pass, usp_host *host, int64_t number);
/* A new one, which takes the ID from any older one. */
usp_thread *usp_new_thread(usp_pass *pass, usp_host *host, int64_t tid);
usp_process *usp_new_process(usp_pass *pass, usp_host *host, int64_t pid);
/* A zeroed one at the end of the tracker's list, for the caller to fill in. */
usp_thread *usp_list_thread(usp_pass *pass);
usp_process *usp_list_process(usp_pass *pass);
/* These take NULL. The second leaves a thread in the process that it has. */
void usp_join_process(usp_thread *thread, usp_process *process);
void usp_learn_pid(usp_pass *pass, usp_thread *thread, int64_t pid);
void usp_name_thread(usp_pass *pass, usp_thread *thread, usp_text name);
/* Frees all that the tracker holds, with the slots. */
void usp_free_tracked(usp_pass *pass);

/* The slow parts of usp_event_thread() and usp_event_cpu(). */
usp_thread *usp_find_event_thread(usp_pass *pass, const usp_thread_fields *fields,
                                  const unspool_event *event);
usp_cpu *usp_find_event_cpu(usp_pass *pass, const unspool_event *event);

/* The CPU of the event being handled; NULL when out of memory. */
USP_INLINE usp_cpu *usp_event_cpu(usp_pass *pass, const unspool_event *event)
{
    return USP_LIKELY(pass->lane->cpu) ? pass->lane->cpu : usp_find_event_cpu(pass, event);
}

/* Whether the event being handled leaves its CPU open, among several that other events name. */
USP_INLINE bool usp_lacks_cpu(usp_pass *pass, const unspool_event *event)
{
    const usp_origin *origin = pass->lane->origin;
    return USP_UNLIKELY(origin->cpu_varies) && usp_event_cpu(pass, event) &&
           !pass->routes.items[event->class_index].cpu && origin->host->cpus.count > 1;
}

/* The thread of the event being handled: by its contexts, which also give the thread its process
 * and its name, or else in a kernel trace its CPU's current one. NULL if unknown. */
USP_INLINE usp_thread *usp_event_thread(usp_pass *pass, const usp_thread_fields *fields,
                                        const unspool_event *event)
{
    usp_thread *recent = pass->lane->recent;
    if (USP_LIKELY(recent && fields->tid && !fields->scoped && !recent->replaced &&
                   (int64_t)usp_read_integer(event, fields->tid) == recent->tid))
        return recent;
    return usp_find_event_thread(pass, fields, event);
}

/* Each is a NULL cell if the thread is NULL or the fact unknown. */
unspool_cell usp_tid_cell(const usp_thread *thread);
unspool_cell usp_pid_cell(const usp_thread *thread);
unspool_cell usp_comm_cell(const usp_thread *thread);
unspool_cell usp_host_cell(const usp_host *host);

const char *usp_state_name(usp_thread_state state);

#endif
