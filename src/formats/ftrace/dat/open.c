#include <stdlib.h>
#include <unistd.h>

#include "formats/ftrace/dat/dat.h"

static void close_source(unspool_source *source)
{
    ft_dat *dat = USP_CONTAINER(source, ft_dat, base.source);
    tp_data_free(&dat->data);
    free(dat->cpus.items);
    free(dat->spans.items);
    ft_source_release(&dat->base);
    free(dat);
}

static usp_clock *make_clock(ft_dat *dat, const usp_opening *opening, const char *name)
{
    usp_clock *clock = ft_clock_create(&dat->base, opening, name);
    if (!clock)
        return NULL;
    int64_t offset = dat->times.offset_ns, rest = offset % USP_NS_PER_SECOND;
    clock->offset_seconds = offset / USP_NS_PER_SECOND - (rest < 0);
    clock->offset_cycles = (uint64_t)(rest < 0 ? rest + USP_NS_PER_SECOND : rest);
    clock->from_epoch |= dat->times.has_date;
    clock->is_monotonic = strcmp(name, "mono") == 0 && !dat->times.synced_cpus;
    return clock;
}

static unspool_status add_streams(ft_dat *dat, const usp_opening *opening)
{
    bool has_instances = false;
    for (size_t i = 0; i < dat->cpus.count; i++)
        has_instances |= *dat->cpus.items[i]->instance != '\0';
    USP_TRY(ft_source_set_instances(&dat->base, has_instances, opening->error));
    const usp_clock *clock = NULL, *first = NULL;
    for (size_t i = 0; i < dat->cpus.count; i++) {
        ft_cpu *cpu = dat->cpus.items[i];
        const char *name = cpu->clock_name && *cpu->clock_name ? cpu->clock_name : dat->clock_name;
        name = name ? name : "local";
        bool is_time = ft_timebase_init(&cpu->timebase, &dat->times, name, cpu->id);
        if (first && strcmp(first->id, name) == 0) {
            clock = first;
        } else if (!clock || strcmp(clock->id, name) != 0) {
            if (!(clock = make_clock(dat, opening, name)))
                return usp_fail_memory(opening->error);
            first = first ? first : clock;
            ft_source_set_env(&dat->base, "trace_clock", name);
            if (!is_time)
                usp_notify(&opening->listener, UNSPOOL_NOTICE_WARNING,
                           USP_IN_FILE(dat->base.source.info.path),
                           "the ticks of the clock `%s` have no known length, and are shown as "
                           "nanoseconds; record with `-C mono` for times",
                           name);
        }
        USP_TRY(
            ft_stream_add(&dat->base, &cpu->stream, cpu->instance, cpu->id, clock, opening->error));
    }
    return UNSPOOL_OK;
}

static void sum_up(ft_dat *dat, ft_cpu *cpu)
{
    unspool_stream_info *info = &cpu->stream.stream.info;
    uint64_t least = UINT64_MAX, greatest = 0;
    for (size_t i = 0; i < cpu->span_count; i++) {
        info->bytes += cpu->spans[i].size;
        info->packets += cpu->spans[i].pages;
        least = USP_MIN(least, cpu->spans[i].least);
        greatest = USP_MAX(greatest, cpu->spans[i].greatest);
    }
    info->parts = cpu->span_count;
    if (least > greatest)
        return;
    info->begin = ft_cpu_time(cpu, least);
    info->end = ft_cpu_time(cpu, greatest);
    if (!dat->first_cpu || info->begin < dat->first_cpu->stream.stream.info.begin)
        dat->first_cpu = cpu;
}

unspool_status ft_dat_open(const usp_opening *opening, const char *path, int descriptor,
                           uint64_t size)
{
    static const usp_source_ops ops = {.close = close_source};
    ft_dat *dat = calloc(1, sizeof *dat);
    if (!dat) {
        close(descriptor);
        return usp_fail_memory(opening->error);
    }
    dat->size = size;
    dat->base.source.kernel_names = &dat->data.names;
    USP_TRY(ft_source_add(&dat->base, opening, path, "trace.dat", descriptor, &ops));
    USP_TRY(ft_read_container(dat, opening));
    USP_TRY(add_streams(dat, opening));
    USP_TRY(ft_cut_spans(dat, opening->error));
    USP_TRY(ft_survey(dat, opening));
    USP_TRY(ft_read_needed_symbols(dat, opening->error));
    for (size_t i = 0; i < dat->cpus.count; i++) {
        ft_cpu *cpu = dat->cpus.items[i];
        sum_up(dat, cpu);
        cpu->stream.stream.feed = &cpu->feed;
        /* A loss may be reported before the CPU's first event. */
        cpu->feed = (usp_feed){.ops = &ft_dat_feed_ops,
                               .stream = &cpu->stream.stream,
                               .timed = true,
                               .start = UNSPOOL_NO_TIME + 1,
                               .bytes = cpu->stream.stream.info.bytes};
        USP_TRY(usp_trace_add_feed(&dat->base.source, &cpu->feed, opening->error));
    }
    return UNSPOOL_OK;
}
