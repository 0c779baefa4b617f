#include "state/departures.h"

#include <stdlib.h>

void usp_note_departure(usp_pass *pass, usp_thread *thread)
{
    usp_tracker *tracker = &pass->tracker;
    if (thread->departed)
        return;
    thread->departed = true;
    thread->next_departed = NULL;
    *(tracker->departures ? &tracker->last_departed->next_departed : &tracker->first_departed) =
        thread;
    tracker->last_departed = thread;
    tracker->departures++;
}

static bool is_gone(const usp_thread *thread)
{
    return (thread->replaced || thread->state == USP_STATE_DEAD) &&
           !(thread->cpu && thread->cpu->current == thread);
}

void usp_drop_thread(usp_pass *pass, usp_thread *thread)
{
    if (thread && !--thread->holds && is_gone(thread))
        usp_note_departure(pass, thread);
}

/* Frees it, unless the tables may have a row for it. */
static void discard_thread(usp_pass *pass, usp_thread *thread)
{
    usp_tracker *tracker = &pass->tracker;
    if (pass->wants_tables) {
        thread->discarded = true;
        thread->predates_range = pass->lane->last_time < pass->begin;
        return;
    }
    usp_release_slots(pass, USP_OF_THREAD, thread->slots, true);
    *(thread->previous ? &thread->previous->next : &tracker->first_thread) = thread->next;
    *(thread->next ? &thread->next->previous : &tracker->last_thread) = thread->previous;
    free(thread);
}

static void discard_process(usp_pass *pass, usp_process *process)
{
    usp_tracker *tracker = &pass->tracker;
    if (usp_map_get(&process->host->processes, (uint64_t)process->pid) == process)
        usp_map_remove(&process->host->processes, (uint64_t)process->pid);
    usp_release_slots(pass, USP_OF_PROCESS, process->slots, !pass->wants_tables);
    if (process->leader && process->leader->forgotten)
        discard_thread(pass, process->leader);
    process->discarded = true;
    if (pass->wants_tables)
        return;
    *(process->previous ? &process->previous->next : &tracker->first_process) = process->next;
    *(process->next ? &process->next->previous : &tracker->last_process) = process->previous;
    free(process);
}

/* A process whose own leader was never seen may have other such threads, and must keep its row. */
static bool may_go_on(const usp_pass *pass, const usp_process *process)
{
    return pass->wants_tables && (!process->leader || process->leader->tid != process->pid);
}

static void forget(usp_pass *pass, usp_thread *thread)
{
    if (!thread->replaced)
        usp_map_remove(&thread->host->threads, thread->key);
    usp_process *process = thread->process;
    thread->forgotten = true;
    /* A leader gives its process a name, so it stays as long as that does. */
    if (!process || process->leader != thread)
        discard_thread(pass, thread);
    while (process && !--process->users && !may_go_on(pass, process)) {
        usp_process *parent = process->parent;
        discard_process(pass, process);
        process = parent;
    }
}

void usp_forget_departed(usp_pass *pass)
{
    usp_tracker *tracker = &pass->tracker;
    for (; tracker->departures > USP_DEPARTURES_KEPT; tracker->departures--) {
        usp_thread *thread = tracker->first_departed;
        tracker->first_departed = thread->next_departed;
        thread->departed = false;
        if (!is_gone(thread) || thread->forgotten)
            continue;
        bool goes = !pass->holds_threads && !thread->holds;
        if (pass->wants_tables || !goes)
            usp_release_slots(pass, USP_OF_THREAD, thread->slots, false);
        if (goes)
            forget(pass, thread);
    }
}
