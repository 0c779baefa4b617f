#include "state/tracker.h"

#include <stdlib.h>

#include "state/departures.h"
#include "state/dialects/dialect.h"
#include "state/hosts.h"

/* Gives `object`, or NULL with the pass failed. */
static void *kept(usp_pass *pass, void *object, bool stored)
{
    pass->out_of_memory |= !stored;
    return stored ? object : NULL;
}

/* `size` zeroed bytes, and the slots after them. */
static void *allocate(usp_pass *pass, size_t size, usp_holder holder)
{
    void *object = calloc(1, size + pass->slots[holder].count * sizeof(void *));
    return kept(pass, object, object);
}

usp_thread *usp_list_thread(usp_pass *pass)
{
    usp_tracker *tracker = &pass->tracker;
    usp_thread *thread = allocate(pass, sizeof *thread, USP_OF_THREAD),
               *last = tracker->last_thread;
    if (!thread)
        return NULL;
    thread->previous = last;
    *(last ? &last->next : &tracker->first_thread) = thread;
    return tracker->last_thread = thread;
}

static usp_thread *add_thread(usp_pass *pass, usp_host *host, int64_t tid)
{
    usp_thread *thread = usp_list_thread(pass);
    if (!thread)
        return NULL;
    *thread = (usp_thread){.tid = tid,
                           .birth = UNSPOOL_NO_TIME,
                           .index = pass->tracker.thread_count++,
                           .host = host,
                           .key = (uint64_t)tid,
                           .appeared = pass->lane ? pass->lane->last_time : UNSPOOL_NO_TIME,
                           .previous = thread->previous};
    return thread;
}

usp_thread *usp_new_thread(usp_pass *pass, usp_host *host, int64_t tid)
{
    usp_thread *older = usp_map_get(&host->threads, (uint64_t)tid);
    if (older) {
        older->replaced = true;
        usp_note_departure(pass, older);
    }
    usp_thread *thread = add_thread(pass, host, tid);
    return kept(pass, thread, thread && usp_map_put(&host->threads, (uint64_t)tid, thread));
}

usp_thread *usp_thread_of(usp_pass *pass, usp_host *host, int64_t tid)
{
    usp_thread *thread = usp_map_get(&host->threads, (uint64_t)tid);
    return USP_LIKELY(thread) ? thread : usp_new_thread(pass, host, tid);
}

usp_process *usp_list_process(usp_pass *pass)
{
    usp_tracker *tracker = &pass->tracker;
    usp_process *process = allocate(pass, sizeof *process, USP_OF_PROCESS),
                *last = tracker->last_process;
    if (!process)
        return NULL;
    process->previous = last;
    *(last ? &last->next : &tracker->first_process) = process;
    return tracker->last_process = process;
}

usp_process *usp_new_process(usp_pass *pass, usp_host *host, int64_t pid)
{
    usp_process *process = usp_list_process(pass);
    if (!process)
        return NULL;
    *process = (usp_process){.pid = pid,
                             .birth = UNSPOOL_NO_TIME,
                             .index = pass->tracker.process_count++,
                             .host = host,
                             .previous = process->previous};
    return kept(pass, process, usp_map_put(&host->processes, (uint64_t)pid, process));
}

usp_process *usp_process_of(usp_pass *pass, usp_host *host, int64_t pid)
{
    usp_process *process = usp_map_get(&host->processes, (uint64_t)pid);
    return process ? process : usp_new_process(pass, host, pid);
}

void usp_join_process(usp_thread *thread, usp_process *process)
{
    if (!thread || !process)
        return;
    thread->process = process;
    process->users++;
    process->live_threads += !thread->exiting;
    if (process->leader && thread->tid != process->pid)
        return;
    /* It stayed only to give the process a name. */
    if (process->leader && process->leader->forgotten)
        process->leader->discarded = process->leader->predates_range = true;
    process->leader = thread;
}

void usp_learn_pid(usp_pass *pass, usp_thread *thread, int64_t pid)
{
    if (!thread || thread->process || thread->idle || pid <= 0)
        return;
    usp_process *process = usp_process_of(pass, thread->host, pid);
    /* A second thread with the process's own ID belongs to a later process. */
    if (process && thread->tid == pid && process->leader && process->leader->tid == pid)
        process = usp_new_process(pass, thread->host, pid);
    usp_join_process(thread, process);
}

usp_cpu *usp_cpu_of(usp_pass *pass, usp_host *host, int64_t number)
{
    usp_cpu *cpu = usp_map_get(&host->cpus, (uint64_t)number);
    if (cpu)
        return cpu;
    cpu = usp_pass_alloc(pass, sizeof *cpu + pass->slots[USP_OF_CPU].count * sizeof(void *));
    usp_thread *idle = usp_hold_thread(add_thread(pass, host, 0));
    if (!cpu || !idle)
        return NULL;
    *cpu =
        (usp_cpu){.number = number, .index = pass->tracker.cpus.count, .host = host, .idle = idle};
    idle->idle = true;
    return kept(pass, cpu,
                USP_PUSH(&pass->tracker.cpus, cpu) &&
                    usp_map_put(&host->cpus, (uint64_t)number, cpu));
}

const unspool_field *usp_bind_cpu(const unspool_class *event_class)
{
    return usp_context_field(event_class, USP_AS_CONTEXT_CPU);
}

usp_cpu *usp_find_event_cpu(usp_pass *pass, const unspool_event *event)
{
    usp_route *route = &pass->routes.items[event->class_index];
    if (!route->cpu_bound) {
        route->cpu = usp_bind_cpu(usp_event_class(event));
        route->cpu_bound = true;
    }
    usp_cpu *cpu =
        usp_cpu_of(pass, pass->lane->origin->host, usp_optional_integer(event, route->cpu));
    if (route->cpu ? route->cpu->in_packet : !pass->lane->origin->cpu_varies)
        pass->lane->cpu = cpu;
    return cpu;
}

/* perf takes names from /proc, which puts a kernel worker's latest queue after its real name. */
static bool is_same_name(const usp_thread *thread, usp_text name)
{
    size_t size = thread->name_size;
    if (!size || name.size < size || memcmp(name.bytes, thread->name, size) != 0)
        return false;
    return name.size == size || (strncmp(thread->name, "kworker/", strlen("kworker/")) == 0 &&
                                 (name.bytes[size] == '-' || name.bytes[size] == '+'));
}

void usp_name_thread(usp_pass *pass, usp_thread *thread, usp_text name)
{
    if (!name.size || is_same_name(thread, name))
        return;
    thread->name = usp_intern(pass, name);
    thread->name_size = thread->name ? name.size : 0;
}

usp_thread *usp_find_event_thread(usp_pass *pass, const usp_thread_fields *fields,
                                  const unspool_event *event)
{
    usp_lane *lane = pass->lane;
    int64_t tid = usp_optional_integer(event, fields->tid);
    if (!tid && lane->origin->is_kernel) {
        usp_cpu *cpu = usp_event_cpu(pass, event);
        return !cpu ? NULL : fields->tid ? cpu->idle : cpu->current;
    }
    if (!fields->tid) {
        const usp_cpu *cpu = fields->by_cpu ? usp_event_cpu(pass, event) : NULL;
        usp_thread *running = cpu && cpu->current && !cpu->current->idle ? cpu->current : NULL;
        pass->tracker.unplaced_events += cpu && !running && !pass->looking_ahead;
        return running;
    }
    usp_host *host = lane->origin->host;
    if (fields->name_space)
        host = usp_host_in_name_space(pass, host, usp_read_integer(event, fields->name_space));
    if (!host)
        return NULL;
    int64_t pid = fields->pid ? usp_optional_integer(event, fields->pid) : fields->source_pid;
    /* Forked processes repeat each other's pthread_id, so the key takes in the process. */
    int64_t key = fields->by_pthread ? (int64_t)((uint64_t)tid ^ (uint64_t)pid << 42) : tid;
    usp_thread *thread = usp_thread_of(pass, host, key);
    if (thread && thread->process && pid > 0 && thread->process->pid != pid)
        thread = usp_new_thread(pass, host, key);
    if (!thread)
        return NULL;
    thread->tid = tid;
    usp_learn_pid(pass, thread, pid);
    usp_name_thread(pass, thread, usp_optional_text(event, fields->name));
    usp_hold_thread(thread);
    usp_drop_thread(pass, lane->recent);
    return lane->recent = thread;
}

void usp_free_tracked(usp_pass *pass)
{
    usp_tracker *tracker = &pass->tracker;
    /* A slot may hold another thread, so all are released before any thread is freed. */
    for (usp_thread *thread = tracker->first_thread; thread; thread = thread->next)
        usp_release_slots(pass, USP_OF_THREAD, thread->slots, true);
    for (usp_process *process = tracker->first_process; process; process = process->next)
        usp_release_slots(pass, USP_OF_PROCESS, process->slots, true);
    for (size_t i = 0; i < tracker->cpus.count; i++)
        usp_release_slots(pass, USP_OF_CPU, tracker->cpus.items[i]->slots, true);
    for (usp_thread *thread = tracker->first_thread, *next; thread; thread = next) {
        next = thread->next;
        free(thread);
    }
    for (usp_process *process = tracker->first_process, *next; process; process = next) {
        next = process->next;
        free(process);
    }
    free(tracker->cpus.items);
    free(tracker->gaps.items);
    usp_free_hosts(tracker);
    *tracker = (usp_tracker){0};
}

unspool_cell usp_tid_cell(const usp_thread *thread)
{
    return thread ? usp_integer_cell(thread->tid) : usp_null_cell();
}

unspool_cell usp_pid_cell(const usp_thread *thread)
{
    return thread && thread->process ? usp_integer_cell(thread->process->pid) : usp_null_cell();
}

unspool_cell usp_comm_cell(const usp_thread *thread)
{
    return usp_text_cell(thread ? thread->name : NULL);
}

unspool_cell usp_host_cell(const usp_host *host)
{
    return usp_text_cell(host ? host->name : NULL);
}

const char *usp_state_name(usp_thread_state state)
{
    static const char *const names[] = {"unknown", "running", "runnable",
                                        "asleep",  "blocked", "dead"};
    return names[state];
}
