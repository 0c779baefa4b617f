#include "formats/ftrace/dat/times.h"

#include "base/buffer.h"

__extension__ typedef __int128 int128;
__extension__ typedef unsigned __int128 uint128;

#define INTERPOLATES 1
/* The clock `uptime` counts in USER_HZ. */
#define NS_PER_UPTIME_TICK 10000000

static int compare_syncs(const void *a, const void *b)
{
    return USP_COMPARE(((const ft_sync *)a)->time, ((const ft_sync *)b)->time);
}

static bool read_syncs(ft_syncs *syncs, tp_reader *reader, usp_arena *arena)
{
    size_t count = tp_take_number(reader, 4);
    const uint8_t *columns = tp_take(reader, (uint64_t)count * 24);
    ft_sync *items = columns ? USP_NEW_ARRAY(arena, ft_sync, count + 1) : NULL;
    for (size_t i = 0; items && i < count; i++) {
        items[i].time = tp_load(columns + 8 * i, 8, reader->big_endian);
        items[i].offset = (int64_t)tp_load(columns + 8 * (count + i), 8, reader->big_endian);
        items[i].scale = tp_load(columns + 8 * (2 * count + i), 8, reader->big_endian);
    }
    *syncs = (ft_syncs){items, count};
    return items;
}

bool ft_read_time_shift(ft_time_options *options, tp_reader *reader, usp_arena *arena)
{
    tp_take(reader, 8); /* the host's trace ID */
    bool interpolates = tp_take_number(reader, 4) & INTERPOLATES;
    size_t cpus = tp_take_number(reader, 4);
    ft_syncs *syncs = cpus <= reader->size / 4 ? USP_NEW_ARRAY(arena, ft_syncs, cpus + 1) : NULL;
    for (size_t cpu = 0; syncs && cpu < cpus; cpu++)
        if (!read_syncs(&syncs[cpu], reader, arena))
            return false;
    bool has_fractions = reader->at < reader->size;
    for (size_t cpu = 0; syncs && cpu < cpus; cpu++) {
        for (size_t i = 0; has_fractions && i < syncs[cpu].count; i++)
            syncs[cpu].items[i].fraction_bits = tp_take_number(reader, 8) % 64;
        usp_sort(syncs[cpu].items, syncs[cpu].count, sizeof(ft_sync), compare_syncs);
    }
    if (!syncs || reader->failed)
        return false;
    options->syncs = syncs;
    options->synced_cpus = cpus;
    options->interpolates = interpolates;
    return true;
}

bool ft_timebase_init(ft_timebase *timebase, const ft_time_options *options, const char *clock,
                      uint32_t cpu)
{
    static const char *const in_nanoseconds[] = {"local",    "global", "perf", "mono",
                                                 "mono_raw", "boot",   "tai"};
    *timebase = (ft_timebase){.interpolates = options->interpolates, .multiplier = 1};
    if (cpu < options->synced_cpus)
        timebase->syncs = options->syncs[cpu];
    for (size_t i = 0; i < USP_COUNT(in_nanoseconds); i++)
        if (strcmp(clock, in_nanoseconds[i]) == 0)
            return true;
    if (strcmp(clock, "uptime") == 0) {
        timebase->multiplier = NS_PER_UPTIME_TICK;
        return true;
    }
    if (!options->tsc_multiplier || strcmp(clock, "counter") == 0)
        return false;
    timebase->multiplier = options->tsc_multiplier;
    timebase->shift = options->tsc_shift % 64;
    return true;
}

/* Before the first comparison and after the last, the nearest two hold. */
static uint64_t host_time(const ft_timebase *timebase, uint64_t raw)
{
    const ft_sync *from = timebase->syncs.items;
    if (timebase->syncs.count == 1)
        return raw + (uint64_t)from->offset;
    for (size_t count = timebase->syncs.count - 1; count > 1;) {
        size_t half = count / 2;
        from += from[half].time <= raw ? half : 0;
        count -= half;
    }
    int128 offset = from->offset, span = (int128)from[1].time - from->time, drift;
    if (timebase->interpolates && span &&
        !__builtin_mul_overflow((int128)(int64_t)(raw - from->time),
                                (int128)(int64_t)(from[1].offset - offset), &drift))
        offset += (drift + span / 2) / span;
    return (uint64_t)((uint128)raw * from->scale >> from->fraction_bits) + (uint64_t)offset;
}

uint64_t ft_nanoseconds(const ft_timebase *timebase, uint64_t raw)
{
    if (timebase->syncs.count)
        raw = host_time(timebase, raw);
    return (uint64_t)((uint128)raw * timebase->multiplier >> timebase->shift);
}
