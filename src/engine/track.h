/* The one model of what takes time. An analysis declares its tracks and emits intervals on them.
 * Its table `intervals`, the report and the exports are all made from those. */
#ifndef USP_ENGINE_TRACK_H
#define USP_ENGINE_TRACK_H

#include "state/dialects/meanings.h"
#include "state/pass.h"

/* What a track has one row for. An interval that lacks it goes to its stream, its CPU or its place,
 * and failing all those to the trace. */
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
    USP_COUNTER,     /* the first value, an integer, holds from `begin` on; `end` is `begin` */
    USP_ARROWS /* each leads from its owner at `begin` to `to_thread` or `to_place` at `end` */
} usp_track_shape;

typedef enum usp_track_colour {
    USP_COLOUR_BY_LABEL,
    USP_COLOUR_BY_THREAD,
    USP_COLOUR_BY_RESULT, /* one for failures, whose value is from -4095 to -1, and one for the rest
                           */
    USP_COLOUR_PLAIN
} usp_track_colour;

/* One of a few sorts of interval, with a colour of its own and a place in the legend. */
typedef struct usp_category {
    const char *name, *title;
    const char *colour;     /* a variable of web/src/style.css, such as "running" */
    const char *value_name; /* what the first value that is shown is called here, or NULL */
} usp_category;

/* What a format with a scheduler of its own makes of a track. */
typedef enum usp_scheduler_role {
    USP_NOT_SCHEDULING,
    USP_SCHEDULER_RUNS,  /* they become its switches */
    USP_SCHEDULER_STATES /* it works them out from those */
} usp_scheduler_role;

/* How `top` sums up a track's intervals. A row is a label, or else a category, with the first value
 * that is shown and is an integer. */
typedef struct usp_listing {
    const char *title;
    const char *name_column, *count_column; /* for what a row is, and for its intervals */
    int order;                              /* the lowest is on top */
    bool by_thread; /* a row is a thread, and an interval its time on a CPU */
    /* The names of values, or NULL. The first counts in place of an interval's duration, and the
     * second ranks the rows where there is no time. Failing both, their counts do. */
    const char *time, *work;
} usp_listing;

typedef struct usp_track {
    const char *name; /* one word, which no other track has */
    const char *title;
    usp_track_owner owner;
    usp_track_shape shape;
    /* What each interval carries. Timelines leave out those that are shown on request. The report
     * keeps the first of the others that is an integer. */
    const unspool_column *values;
    size_t value_count;
    /* An interval counts whole in the time range in which it ends, so its row is not cut to that.
     * It is still drawn cut. */
    bool counts_whole;
    /* Its intervals are parts of one that counts whole, so its table lists even those that lie
     * before the time range. */
    bool reaches_back;

    /* The streamed table that lists its intervals, or NULL. A column takes the value of its name.
     * Failing that it is one of these two, or begin, duration_ns, tid, comm, pid, cpu, depth or
     * host. */
    const unspool_table_info *table;
    const char *label_column, *place_column;

    /* How it is drawn. All of this may be left out. */
    const char *noun; /* for one interval; NULL is "interval" */
    /* The tracks of one group share an owner's lane, under the heading that one of them has. NULL
     * is a group of its own under its title. */
    const char *group, *heading;
    int order; /* of the groups, and within one: the lowest is on top, and 0 comes after the others
                */
    usp_track_colour colour;
    const usp_category *categories; /* if it has any, they give the colours */
    size_t category_count;
    bool is_main; /* in an export it is its owner's own row, and has no title */
    usp_scheduler_role scheduler;
    /* The fields of the events with these meanings become the arguments of the interval that they
     * begin and end. A thread has one such interval at a time. */
    usp_meaning_kind entry, exit;

    const usp_listing *listing; /* NULL if `top` leaves it out */
} usp_track;

#define USP_CATEGORIES(list) .categories = (list), .category_count = USP_COUNT(list)
#define USP_VALUES(columns) .values = (columns), .value_count = USP_COUNT(columns)

/* Members that do not apply are zero. What it points to need only last during usp_emit(). */
typedef struct usp_interval {
    const usp_track *track;
    int64_t begin, end;
    uint32_t depth;    /* 0 is the outermost */
    const char *label; /* or NULL: then it goes by its category, its thread or its track */
    usp_thread *thread;
    usp_cpu *cpu;
    const char *place;
    const unspool_stream *stream;
    const usp_host *host;       /* if neither the thread nor the CPU tells it */
    const unspool_cell *values; /* one for each of the track's */
    uint32_t category;          /* an index, if the track has categories */
    usp_thread *to_thread;      /* of an arrow */
    const char *to_place;       /* of an arrow that leads to no thread */
    const usp_host *to_host;    /* of that place; NULL is `host` */
    bool is_open;               /* it goes on after `end`; see usp_analysis.emit_open */
} usp_interval;

/* Takes the intervals of a pass as they end, so an inner one before the one around it. */
typedef struct usp_interval_sink {
    void (*take)(struct usp_interval_sink *sink, const usp_interval *interval);
} usp_interval_sink;

/* Where a stream has lost its events. Every pass has this track. */
extern const usp_track usp_gap_track;

#endif
