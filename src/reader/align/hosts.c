#include "reader/align/hosts.h"

#include "base/buffer.h"

typedef struct grouping {
    usp_host_clocks *clocks;
    usp_arena *arena;
    const usp_clock **source_clocks; /* by source: that of one of its streams, or NULL */
} grouping;

static bool is_kernel(const unspool_source *source)
{
    const char *domain = usp_source_text(source, "domain");
    return domain && strcmp(domain, "kernel") == 0;
}

static const char *host_name(const unspool_source *source)
{
    const char *name = usp_source_text(source, "hostname");
    return name ? name : usp_source_text(source, "host");
}

/* How strongly two sources seem to share a clock; 0 if they do not. LTTng gives its clock the
 * machine's boot ID. A container has its machine's ID under another name, but so has the clone of
 * a virtual machine, which has its own kernel. */
static int kinship(const grouping *group, const unspool_source *a, const unspool_source *b)
{
    if (!usp_source_has(a, USP_HAS_CTF_PACKETS) || !usp_source_has(b, USP_HAS_CTF_PACKETS))
        return 0;
    const char *boot = group->source_clocks[a->index]->identity.uid;
    const char *other_boot = group->source_clocks[b->index]->identity.uid;
    bool same_name = host_name(a) && usp_compare_optional(host_name(a), host_name(b)) == 0;
    bool two_kernels = is_kernel(a) && is_kernel(b);
    if (!boot || !other_boot)
        return same_name && !two_kernels;
    if (strcmp(boot, other_boot) != 0)
        return 0;
    return same_name ? 3 : 2 * !two_kernels;
}

static size_t host_named(const usp_host_clocks *clocks, const char *name)
{
    for (size_t i = 0; i < clocks->count; i++)
        if (strcmp(clocks->hosts[i].name, name) == 0)
            return i;
    return USP_NO_HOST;
}

static bool add_source(const grouping *group, const unspool_source *source)
{
    usp_host_clocks *clocks = group->clocks;
    int closest = 0;
    for (size_t i = 0; i < clocks->count; i++) {
        int closeness = kinship(group, source, clocks->hosts[i].source);
        if (closeness > closest) {
            closest = closeness;
            clocks->by_source[source->index] = i;
        }
    }
    if (closest)
        return true;
    const char *plain = host_name(source) ? host_name(source) : source->info.name, *name = plain;
    for (size_t number = 2; name && host_named(clocks, name) != USP_NO_HOST; number++)
        name = usp_arena_format(group->arena, "%s (%zu)", plain, number);
    clocks->by_source[source->index] = clocks->count;
    clocks->hosts[clocks->count++] = (usp_host_clock){.name = name,
                                                      .source = source,
                                                      .begin = INT64_MAX,
                                                      .end = INT64_MIN,
                                                      .first_match = INT64_MAX,
                                                      .last_match = INT64_MIN};
    return name != NULL;
}

static bool add_sources(const grouping *group, const unspool_trace *trace, bool kernels)
{
    for (size_t i = 0; i < unspool_source_count(trace); i++) {
        const unspool_source *source = unspool_source_at(trace, i);
        if (group->source_clocks[i] && is_kernel(source) == kernels && !add_source(group, source))
            return false;
    }
    return true;
}

static unspool_status choose_reference(usp_host_clocks *clocks, const char *name,
                                       unspool_error *error)
{
    for (size_t i = 1; i < clocks->count; i++)
        if (strcmp(clocks->hosts[i].name, clocks->hosts[clocks->reference].name) < 0)
            clocks->reference = i;
    if (!name || (clocks->reference = host_named(clocks, name)) != USP_NO_HOST)
        return UNSPOOL_OK;
    usp_buffer names = {0};
    for (size_t i = 0; i < clocks->count; i++)
        usp_append_format(&names, "%s%s", i ? ", " : "", clocks->hosts[i].name);
    usp_fail(error, UNSPOOL_ERROR_USAGE, USP_NOWHERE,
             "the reference `%s` is not one of the hosts that have a clock: %s", name,
             clocks->count ? usp_buffer_string(&names) : "there are none");
    usp_buffer_free(&names);
    return UNSPOOL_ERROR_USAGE;
}

unspool_status usp_find_hosts(const unspool_trace *trace, usp_arena *arena, usp_host_clocks *clocks,
                              unspool_error *error)
{
    size_t source_count = unspool_source_count(trace);
    *clocks = (usp_host_clocks){.hosts = USP_NEW_ARRAY(arena, usp_host_clock, source_count + 1),
                                .by_source = USP_NEW_ARRAY(arena, size_t, source_count + 1)};
    grouping group = {clocks, arena, USP_NEW_ARRAY(arena, const usp_clock *, source_count + 1)};
    if (!clocks->hosts || !clocks->by_source || !group.source_clocks)
        return usp_fail_memory(error);
    for (size_t i = 0; i < source_count; i++)
        clocks->by_source[i] = USP_NO_HOST;
    for (size_t i = 0; i < unspool_stream_count(trace); i++) {
        const unspool_stream *stream = unspool_stream_at(trace, i);
        /* The kernel's own recordings take LTTng's clock later, with its correction. */
        if (stream->clock && !stream->info.source->kernel_names)
            group.source_clocks[stream->info.source->index] = stream->clock;
    }
    if (!add_sources(&group, trace, true) || !add_sources(&group, trace, false))
        return usp_fail_memory(error);
    for (size_t i = 0; i < unspool_stream_count(trace); i++) {
        const unspool_stream *stream = unspool_stream_at(trace, i);
        if (!group.source_clocks[stream->info.source->index] ||
            stream->info.begin == UNSPOOL_NO_TIME)
            continue;
        usp_host_clock *host = &clocks->hosts[clocks->by_source[stream->info.source->index]];
        host->begin = USP_MIN(host->begin, stream->info.begin);
        host->end = USP_MAX(host->end, stream->info.end);
    }
    return choose_reference(clocks, trace->reference_host, error);
}
