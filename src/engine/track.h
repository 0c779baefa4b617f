/* The one model of what takes time. An analysis declares its tracks and emits intervals on them.
 * Its table `intervals`, the report and the exports are all made from those. */
#ifndef USP_ENGINE_TRACK_H
#define USP_ENGINE_TRACK_H

#include "state/pass.h"

/* What a track has one row for. */
typedef enum usp_track_owner {
    USP_BY_CPU,
    USP_BY_THREAD,
    USP_BY_PROCESS, /* that of the interval's thread, or if it is unknown the thread itself */
    USP_BY_PLACE,   /* a name, such as a disk's */
    USP_BY_STREAM
} usp_track_owner;

typedef enum usp_track_shape {
    USP_NESTED,      /* an interval lies inside those of less depth, and apart from all others */
    USP_STATES,      /* one after the other, and the label is one of a few states */
    USP_OVERLAPPING, /* in any relation to each other */
    USP_COUNTER      /* the first value holds from `begin` on, and `end` is `begin` */
} usp_track_shape;

typedef struct usp_track {
    const char *name; /* one word, which no other track has */
    const char *title;
    usp_track_owner owner;
    usp_track_shape shape;
    const unspool_column *values; /* what each interval carries */
    size_t value_count;
    /* An interval counts whole in the time range in which it ends, so its row is not cut to that.
     * It is still drawn cut. */
    bool counts_whole;

    /* The streamed table that lists its intervals, or NULL. A column takes the value of its name.
     * Failing that it is one of these two, or begin, duration_ns, tid, comm, pid, cpu, depth or
     * host. */
    const unspool_table_info *table;
    const char *label_column, *place_column;
} usp_track;

#define USP_VALUES(columns) .values = (columns), .value_count = USP_COUNT(columns)

/* Members that do not apply are zero. What it points to need only last during usp_emit(). */
typedef struct usp_interval {
    const usp_track *track;
    int64_t begin, end;
    uint32_t depth;    /* 0 is the outermost */
    const char *label; /* or NULL: then it goes by its thread's name, or its track's title */
    usp_thread *thread;
    usp_cpu *cpu;
    const char *place;
    const unspool_stream *stream;
    const usp_host *host;       /* if neither the thread nor the CPU tells it */
    const unspool_cell *values; /* one for each of the track's */
} usp_interval;

/* Takes the intervals of a pass as they end, so an inner one before the one around it. */
typedef struct usp_interval_sink {
    void (*take)(struct usp_interval_sink *sink, const usp_interval *interval);
} usp_interval_sink;

/* Where a stream has lost its events. Every pass has this track. */
extern const usp_track usp_gap_track;

#endif
