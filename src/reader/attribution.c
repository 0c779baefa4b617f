#include "reader/attribution.h"

#include <fnmatch.h>

const char *const usp_thread_paths[] = {"thread.tid", "thread.pid", "thread.comm"};

usp_thread_fact usp_thread_fact_at(const char *path)
{
    usp_thread_fact fact = 0;
    while (fact < USP_THREAD_FACT_COUNT && strcmp(usp_thread_paths[fact], path) != 0)
        fact++;
    return fact;
}

const unspool_type *usp_thread_fact_type(usp_thread_fact fact)
{
    static const unspool_type id = {.kind = UNSPOOL_SIGNED, .bits = 64, .base = 10};
    static const unspool_type name = {.kind = UNSPOOL_STRING, .encoding = USP_UTF8};
    return fact == USP_THREAD_COMM ? &name : &id;
}

bool usp_read_thread_fact(const unspool_event *event, usp_thread_fact fact, unspool_value *value)
{
    const usp_attributed_event *thread = usp_attribution_of(event);
    const unspool_type *type = usp_thread_fact_type(fact);
    *value = (unspool_value){.type = type, .kind = type->kind};
    if (fact != USP_THREAD_COMM) {
        value->as.i = fact == USP_THREAD_TID ? thread->tid : thread->pid;
        return value->as.i != USP_NO_ID;
    }
    value->as.bytes = thread->comm;
    value->size = thread->comm ? strlen(thread->comm) : 0;
    return thread->comm;
}

static bool allows_id(const int64_t *ids, size_t count, int64_t id)
{
    for (size_t i = 0; i < count; i++)
        if (ids[i] == id)
            return id != USP_NO_ID;
    return !count;
}

bool usp_allows_thread(const unspool_selection *selection, int64_t tid, int64_t pid,
                       const char *comm)
{
    if (!allows_id(selection->tids, selection->tid_count, tid) ||
        !allows_id(selection->pids, selection->pid_count, pid))
        return false;
    for (size_t i = 0; comm && i < selection->comm_count; i++)
        if (strcmp(selection->comms[i], comm) == 0 || fnmatch(selection->comms[i], comm, 0) == 0)
            return true;
    return !selection->comm_count;
}

void usp_warn_of_no_thread(const usp_listener *listener, const unspool_selection *selection,
                           bool knows_pids)
{
    usp_notify(listener, UNSPOOL_NOTICE_WARNING, USP_NOWHERE, "no thread matches%s%s%s%s",
               selection->tid_count ? " --tid" : "", selection->pid_count ? " --pid" : "",
               selection->comm_count ? " --comm" : "",
               selection->pid_count && !knows_pids
                   ? "; the trace does not tell which process a thread belongs to"
                   : "");
}
