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

static void free_thread(usp_pass *pass, usp_thread *thread)
{
    usp_tracker *tracker = &pass->tracker;
    usp_release_slots(pass, USP_OF_THREAD, thread->slots, true);
    *(thread->previous ? &thread->previous->next : &tracker->first_thread) = thread->next;
    *(thread->next ? &thread->next->previous : &tracker->last_thread) = thread->previous;
    free(thread);
}

static void free_process(usp_pass *pass, usp_process *process)
{
    usp_tracker *tracker = &pass->tracker;
    if (usp_map_get(&process->host->processes, (uint64_t)process->pid) == process)
        usp_map_remove(&process->host->processes, (uint64_t)process->pid);
    usp_release_slots(pass, USP_OF_PROCESS, process->slots, true);
    if (process->leader && process->leader->forgotten)
        free_thread(pass, process->leader);
    *(process->previous ? &process->previous->next : &tracker->first_process) = process->next;
    *(process->next ? &process->next->previous : &tracker->last_process) = process->previous;
    free(process);
}

static void forget(usp_pass *pass, usp_thread *thread)
{
    if (!thread->replaced)
        usp_map_remove(&thread->host->threads, thread->key);
    usp_process *process = thread->process;
    thread->forgotten = true;
    /* A leader gives its process a name, so it stays as long as that does. */
    if (!process || process->leader != thread)
        free_thread(pass, thread);
    while (process && !--process->users) {
        usp_process *parent = process->parent;
        free_process(pass, process);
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
        if (!pass->wants_tables && !pass->holds_threads && !thread->holds)
            forget(pass, thread);
        else
            usp_release_slots(pass, USP_OF_THREAD, thread->slots, false);
    }
}
