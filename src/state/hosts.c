#include "state/hosts.h"

#include <stdlib.h>

#include "state/dialects/dialect.h"

/* The inode number of the PID namespace that Linux starts in. */
#define ROOT_PID_NAMESPACE 0xEFFFFFFCu

static void *fail_memory(usp_pass *pass)
{
    pass->out_of_memory = true;
    return NULL;
}

static usp_host *first_named(const usp_name_map *hosts, const char *name)
{
    return name ? usp_name_map_get(hosts, name, strlen(name)) : NULL;
}

/* Later hosts of one name are "NAME (2)" and so on. */
static usp_host *add_host(usp_pass *pass, const char *name)
{
    usp_tracker *tracker = &pass->tracker;
    usp_host *host = usp_pass_alloc(pass, sizeof *host);
    if (!host || !name || !USP_PUSH(&tracker->hosts, host))
        return fail_memory(pass);
    *host = (usp_host){.name = name, .index = tracker->hosts.count - 1};
    usp_host *last = first_named(&tracker->host_names, name);
    if (!last)
        return usp_name_map_put(&tracker->host_names, name, strlen(name), host) ? host
                                                                                : fail_memory(pass);
    size_t number = 2;
    for (; last->namesake; last = last->namesake)
        number++;
    last->namesake = host;
    host->name = usp_arena_format(&pass->arena, "%s (%zu)", name, number);
    return host->name ? host : fail_memory(pass);
}

static const usp_clock *clock_of(const unspool_source *source)
{
    for (size_t i = source->streams.first; i < source->streams.end; i++) {
        const unspool_stream *stream = usp_list_at(&source->trace->streams, i);
        if (stream->info.source == source && stream->clock)
            return stream->clock;
    }
    return NULL;
}

/* LTTng gives its clock the machine's boot ID. */
static const char *boot_of(const unspool_source *source)
{
    const usp_clock *clock = clock_of(source);
    return clock ? clock->identity.uid : NULL;
}

static bool is_same(const char *a, const char *b)
{
    return a && b && strcmp(a, b) == 0;
}

/* Two kernel traces would tell each switch twice, so the second gets a host of its own. */
static bool has_room_for(const usp_host *host, const unspool_source *source, bool is_kernel)
{
    return !is_kernel || !host->kernel || is_same(host->kernel->info.uid, source->info.uid);
}

/* ftrace's text names no machine. Once the user has put it on the clock of user-space traces that
 * are all of one machine, it is that machine's kernel trace. */
static const char *hostname_of(const unspool_source *source)
{
    const unspool_trace *trace = source->trace;
    const char *found = usp_source_fact_text(source, USP_FACT_HOSTNAME);
    const usp_clock *clock = clock_of(source);
    if (found || !source->kernel_names || !clock || !clock->from_epoch)
        return found;
    for (size_t i = 0; i < unspool_source_count(trace); i++) {
        const unspool_source *other = usp_list_at(&trace->sources, i);
        const char *name = usp_source_fact_text(other, USP_FACT_HOSTNAME);
        if (other == source)
            continue;
        if (usp_is_kernel_source(other) || (found && name && !is_same(found, name)))
            return NULL;
        found = name ? name : found;
    }
    return found;
}

static usp_host *host_of(usp_pass *pass, const unspool_source *source, bool is_kernel)
{
    usp_tracker *tracker = &pass->tracker;
    const char *hostname = hostname_of(source), *boot = boot_of(source);
    usp_host *host =
        first_named(hostname ? &tracker->host_names : &tracker->boots, hostname ? hostname : boot);
    for (; host; host = host->namesake) {
        bool same_boot = is_same(host->boot, boot);
        bool same_machine =
            hostname ? host->hostname && (same_boot || !boot || !host->boot) : same_boot;
        if (same_machine && has_room_for(host, source, is_kernel))
            break;
    }
    if (!host && (host = add_host(pass, hostname ? hostname : source->info.name))) {
        host->hostname = hostname;
        host->boot = boot;
        if (boot && !first_named(&tracker->boots, boot) &&
            !usp_name_map_put(&tracker->boots, boot, strlen(boot), host))
            return fail_memory(pass);
    }
    if (host && is_kernel)
        host->kernel = source;
    return host;
}

bool usp_is_kernel_source(const unspool_source *source)
{
    return is_same(usp_source_text(source, "domain"), "kernel");
}

usp_origin *usp_origin_of(usp_pass *pass, const unspool_source *source)
{
    usp_tracker *tracker = &pass->tracker;
    if (source->index >= tracker->origins.count &&
        !USP_RESIZE(&tracker->origins, source->index + 1))
        return fail_memory(pass);
    if (tracker->origins.items[source->index])
        return tracker->origins.items[source->index];
    bool is_kernel = usp_is_kernel_source(source);
    usp_origin *origin = usp_pass_alloc(pass, sizeof *origin);
    usp_host *host = host_of(pass, source, is_kernel);
    if (!origin || !host)
        return NULL;
    *origin = (usp_origin){.source = source,
                           .host = host,
                           .is_kernel = is_kernel,
                           .covered_from = INT64_MIN,
                           .gap_end = INT64_MIN};
    return tracker->origins.items[source->index] = origin;
}

usp_lane *usp_lane_of(usp_pass *pass, const unspool_stream *stream)
{
    usp_tracker *tracker = &pass->tracker;
    size_t index = stream->info.index;
    if (index >= tracker->lanes.count && !USP_RESIZE(&tracker->lanes, index + 1))
        return fail_memory(pass);
    if (tracker->lanes.items[index])
        return tracker->lanes.items[index];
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
    if (stream->has_cpu)
        lane->cpu_number = usp_integer_cell(stream->cpu);
    return tracker->lanes.items[index] = lane;
}

usp_host *usp_host_in_name_space(usp_pass *pass, usp_host *host, uint64_t name_space)
{
    if (name_space == ROOT_PID_NAMESPACE || !name_space)
        return host;
    usp_name_map *known = &pass->tracker.name_spaces;
    uint64_t key[2] = {host->index, name_space};
    usp_host *inner = usp_name_map_get(known, key, sizeof key);
    if (inner)
        return inner;
    inner = add_host(pass, usp_arena_format(&pass->arena, "%s pid:[%llu]", host->name,
                                            (unsigned long long)name_space));
    return inner && usp_name_map_put(known, key, sizeof key, inner) ? inner : fail_memory(pass);
}

void usp_free_hosts(usp_tracker *tracker)
{
    for (size_t i = 0; i < tracker->hosts.count; i++) {
        usp_map_free(&tracker->hosts.items[i]->threads);
        usp_map_free(&tracker->hosts.items[i]->processes);
        usp_map_free(&tracker->hosts.items[i]->cpus);
    }
    free(tracker->hosts.items);
    free(tracker->origins.items);
    free(tracker->lanes.items);
    usp_name_map_free(&tracker->host_names);
    usp_name_map_free(&tracker->boots);
    usp_name_map_free(&tracker->name_spaces);
}
