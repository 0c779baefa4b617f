/* Finding and adding the hosts, CPUs, processes and threads that events name. */
#include <stdlib.h>

#include "engine/engine.h"
#include "state/fields.h"

/* The inode number of the PID namespace that Linux starts in. */
#define ROOT_PID_NAMESPACE 0xEFFFFFFCu

/* Gives `object`, or NULL with the pass failed. */
static void *kept(usp_pass *pass, void *object, bool stored)
{
    pass->out_of_memory |= !stored;
    return stored ? object : NULL;
}

static usp_host *add_host(usp_pass *pass, const char *name)
{
    usp_tracker *tracker = &pass->tracker;
    usp_host *host = usp_pass_alloc(pass, sizeof *host);
    if (!host || !name)
        return kept(pass, NULL, false);
    *host = (usp_host){.name = name, .index = tracker->hosts.count};
    for (size_t i = 0, number = 1; host->name && i < tracker->hosts.count; i++)
        if (strcmp(tracker->hosts.items[i]->name, host->name) == 0)
            host->name = usp_arena_format(&pass->arena, "%s (%zu)", name, ++number);
    return kept(pass, host, host->name && USP_PUSH(&tracker->hosts, host));
}

/* LTTng gives its clock the machine's boot ID. */
static const char *boot_of(const unspool_source *source)
{
    for (size_t i = source->streams.first; i < source->streams.end; i++) {
        const unspool_stream *stream = usp_list_at(&source->trace->streams, i);
        if (stream->info.source == source && stream->clock)
            return stream->clock->identity.uid;
    }
    return NULL;
}

static bool may_be_same(const char *a, const char *b)
{
    return !a || !b || strcmp(a, b) == 0;
}

/* Two kernel traces would tell each switch twice, so the second gets a host of its own. */
static usp_host *host_of(usp_pass *pass, const unspool_source *source, bool is_kernel)
{
    const char *hostname = usp_source_fact_text(source, USP_FACT_HOSTNAME);
    const char *boot = boot_of(source);
    usp_host *host = NULL;
    for (size_t i = 0; !host && i < pass->tracker.hosts.count; i++) {
        usp_host *other = pass->tracker.hosts.items[i];
        bool same_machine = hostname ? other->hostname && strcmp(other->hostname, hostname) == 0 &&
                                           may_be_same(other->boot, boot)
                                     : boot && other->boot && strcmp(other->boot, boot) == 0;
        const char *uid = other->kernel ? other->kernel->info.uid : NULL;
        if (same_machine && (!is_kernel || !other->kernel ||
                             (uid && source->info.uid && strcmp(uid, source->info.uid) == 0)))
            host = other;
    }
    if (!host && (host = add_host(pass, hostname ? hostname : source->info.name))) {
        host->hostname = hostname;
        host->boot = boot;
    }
    if (host && is_kernel)
        host->kernel = source;
    return host;
}

usp_origin *usp_origin_of(usp_pass *pass, const unspool_source *source)
{
    usp_engine *engine = usp_engine_of(pass);
    if (source->index >= engine->origins.count && !USP_RESIZE(&engine->origins, source->index + 1))
        return kept(pass, NULL, false);
    if (engine->origins.items[source->index])
        return engine->origins.items[source->index];
    const char *domain = usp_source_text(source, "domain");
    bool is_kernel = domain && strcmp(domain, "kernel") == 0;
    usp_origin *origin = usp_pass_alloc(pass, sizeof *origin);
    usp_host *host = host_of(pass, source, is_kernel);
    if (!origin || !host)
        return NULL;
    *origin = (usp_origin){
        .host = host, .is_kernel = is_kernel, .covered_from = INT64_MIN, .gap_end = INT64_MIN};
    return engine->origins.items[source->index] = origin;
}

usp_lane *usp_lane_of(usp_pass *pass, const unspool_stream *stream)
{
    usp_engine *engine = usp_engine_of(pass);
    size_t index = stream->info.index;
    if (index >= engine->lanes.count && !USP_RESIZE(&engine->lanes, index + 1))
        return kept(pass, NULL, false);
    if (engine->lanes.items[index])
        return engine->lanes.items[index];
    usp_lane *lane = usp_pass_alloc(pass, sizeof *lane);
    usp_origin *origin = usp_origin_of(pass, stream->info.source);
    if (!lane || !origin)
        return NULL;
    origin->covered_from = USP_MAX(origin->covered_from, stream->info.begin);
    *lane = (usp_lane){.stream = stream,
                       .origin = origin,
                       .gap_end = INT64_MIN,
                       .earlier_gap_end = INT64_MIN,
                       .first_time = UNSPOOL_NO_TIME,
                       .last_time = UNSPOOL_NO_TIME};
    return engine->lanes.items[index] = lane;
}

static usp_thread *add_thread(usp_pass *pass, usp_host *host, int64_t tid)
{
    usp_thread *thread = usp_pass_alloc(pass, sizeof *thread);
    if (thread)
        *thread = (usp_thread){.tid = tid, .index = pass->tracker.threads.count, .host = host};
    return kept(pass, thread, thread && USP_PUSH(&pass->tracker.threads, thread));
}

usp_thread *usp_new_thread(usp_pass *pass, usp_host *host, int64_t tid)
{
    usp_thread *older = usp_map_get(&host->threads, (uint64_t)tid);
    if (older)
        older->replaced = true;
    usp_thread *thread = add_thread(pass, host, tid);
    return kept(pass, thread, thread && usp_map_put(&host->threads, (uint64_t)tid, thread));
}

usp_thread *usp_thread_of(usp_pass *pass, usp_host *host, int64_t tid)
{
    usp_thread *thread = usp_map_get(&host->threads, (uint64_t)tid);
    return USP_LIKELY(thread) ? thread : usp_new_thread(pass, host, tid);
}

usp_process *usp_new_process(usp_pass *pass, usp_host *host, int64_t pid)
{
    usp_process *process = usp_pass_alloc(pass, sizeof *process);
    if (process)
        *process = (usp_process){.pid = pid, .index = pass->tracker.processes.count, .host = host};
    return kept(pass, process,
                process && USP_PUSH(&pass->tracker.processes, process) &&
                    usp_map_put(&host->processes, (uint64_t)pid, process));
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
    process->live_threads += !thread->exiting;
    if (!process->leader || thread->tid == process->pid)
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
    cpu = usp_pass_alloc(pass, sizeof *cpu);
    usp_thread *idle = add_thread(pass, host, 0);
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
    usp_route *route = &usp_engine_of(pass)->routes.items[event->class_index];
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

void usp_name_thread(usp_pass *pass, usp_thread *thread, usp_text name)
{
    if (!name.size ||
        (name.size == thread->name_size && memcmp(name.bytes, thread->name, name.size) == 0))
        return;
    thread->name = usp_intern(pass, name);
    thread->name_size = thread->name ? name.size : 0;
}

/* The IDs inside a container name other threads than the same IDs outside it. */
static usp_host *host_in_name_space(usp_pass *pass, usp_host *host, uint64_t name_space)
{
    if (name_space == ROOT_PID_NAMESPACE || !name_space)
        return host;
    usp_name_map *known = &usp_engine_of(pass)->name_spaces;
    uint64_t key[2] = {host->index, name_space};
    usp_host *inner = usp_name_map_get(known, key, sizeof key);
    if (inner)
        return inner;
    inner = add_host(pass, usp_arena_format(&pass->arena, "%s pid:[%llu]", host->name,
                                            (unsigned long long)name_space));
    return kept(pass, inner, inner && usp_name_map_put(known, key, sizeof key, inner));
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
    if (!fields->tid)
        return NULL;
    usp_host *host = lane->origin->host;
    if (fields->name_space)
        host = host_in_name_space(pass, host, usp_read_integer(event, fields->name_space));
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
    return lane->recent = thread;
}

void usp_tracker_free(usp_tracker *tracker)
{
    for (size_t i = 0; i < tracker->hosts.count; i++) {
        usp_map_free(&tracker->hosts.items[i]->threads);
        usp_map_free(&tracker->hosts.items[i]->processes);
        usp_map_free(&tracker->hosts.items[i]->cpus);
    }
    free(tracker->hosts.items);
    free(tracker->cpus.items);
    free(tracker->processes.items);
    free(tracker->threads.items);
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
