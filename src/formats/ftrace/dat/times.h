/* From the times in the ring buffer to nanoseconds, as trace.dat's options direct. */
#ifndef USP_FORMATS_FTRACE_DAT_TIMES_H
#define USP_FORMATS_FTRACE_DAT_TIMES_H

#include "base/arena.h"
#include "formats/tracepoints/reader.h"
#include "model/clock.h"

/* One comparison of a guest's clock with its host's. */
typedef struct ft_sync {
    uint64_t time, scale, fraction_bits;
    int64_t offset;
} ft_sync;

typedef struct ft_syncs {
    ft_sync *items; /* by time */
    size_t count;
} ft_syncs;

typedef struct ft_time_options {
    int64_t offset_ns;
    bool has_date;
    uint32_t tsc_multiplier, tsc_shift; /* unless the multiplier is 0 */
    ft_syncs *syncs;                    /* by CPU */
    size_t synced_cpus;
    bool interpolates;
} ft_time_options;

typedef struct ft_timebase {
    ft_syncs syncs;
    bool interpolates;
    uint32_t multiplier, shift;
} ft_timebase;

/* Reads a TIME_SHIFT option. Gives false if it is damaged, or if the arena has failed. */
bool ft_read_time_shift(ft_time_options *options, tp_reader *reader, usp_arena *arena);
/* Gives false if the clock's ticks are of no known length. They then stand for nanoseconds. */
bool ft_timebase_init(ft_timebase *timebase, const ft_time_options *options, const char *clock,
                      uint32_t cpu);
uint64_t ft_nanoseconds(const ft_timebase *timebase, uint64_t raw);

static inline bool ft_timebase_is_plain(const ft_timebase *timebase)
{
    return !timebase->syncs.count && timebase->multiplier == 1 && !timebase->shift;
}

#endif
