#include "state/chosen.h"

#include <fnmatch.h>

static bool has_id(const int64_t *ids, size_t count, int64_t id)
{
    for (size_t i = 0; i < count; i++)
        if (ids[i] == id)
            return true;
    return false;
}

bool usp_is_chosen(usp_pass *pass, usp_thread *thread)
{
    const unspool_selection *chosen = pass->chosen;
    bool named = !chosen->comm_count;
    for (size_t i = 0; !named && thread->name && i < chosen->comm_count; i++)
        named = fnmatch(chosen->comms[i], thread->name, 0) == 0;
    return named && (!chosen->tid_count || has_id(chosen->tids, chosen->tid_count, thread->tid)) &&
           (!chosen->pid_count ||
            (thread->process && has_id(chosen->pids, chosen->pid_count, thread->process->pid)));
}
