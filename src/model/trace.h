/* What an opened trace knows: its sources, streams, event classes and feeds. These lists only grow,
 * and only on the thread that opens the trace or pulls its live cursor. */
#ifndef USP_MODEL_TRACE_H
#define USP_MODEL_TRACE_H

#include <pthread.h>
#include <time.h>

#include "base/error.h"
#include "base/list.h"
#include "base/map.h"
#include "io/unpacked.h"
#include "model/clock.h"
#include "model/type.h"

#define USP_SCOPE_COUNT (UNSPOOL_SCOPE_PAYLOAD + 1)

typedef struct usp_source_ops {
    /* Frees the source and whatever it added to the trace outside the trace's arena. */
    void (*close)(unspool_source *source);
    /* Only for a live source. Takes in what has arrived, waiting up to `timeout_ms` (0 to 100) if
     * nothing has; it may add streams, classes and feeds. Called before each batch, and whenever a
     * feed says "not yet". UNSPOOL_END says that no feed will be added any more. */
    unspool_status (*poll)(unspool_source *source, int timeout_ms, const usp_listener *listener,
                           unspool_error *error);
    /* Optional, for a live source: see unspool_restore_devices(). */
    void (*restore)(const unspool_source *source);
} usp_source_ops;

/* What a source can do. Code outside a format asks for these, and never compares info.format. */
typedef enum usp_capability {
    /* Reaches a time range without decoding the events before it. */
    USP_CAN_SEEK = 1 << 0,
    /* Delivers events as they arrive, and so can be read only once. Set for a source with poll().
     */
    USP_CAN_FOLLOW = 1 << 1,
    /* Every event of a stream that has a clock has a time. */
    USP_HAS_TIME = 1 << 2,
    /* Its events describe the flow of instructions, and it has the program's code behind them. */
    USP_HAS_INSTRUCTIONS = 1 << 3,
    /* It is a ctf_source, whose packets can be copied and indexed. */
    USP_HAS_CTF_PACKETS = 1 << 4,
    /* Its events take the time of a timestamp near them, and have none where there is none. */
    USP_HAS_ROUGH_TIME = 1 << 5
} usp_capability;

typedef struct usp_index_range {
    size_t first, end;
} usp_index_range;

/* Indexes come in rising order. */
USP_INLINE void usp_index_range_add(usp_index_range *range, size_t index)
{
    *range = (usp_index_range){range->end ? range->first : index, index + 1};
}

/* A format embeds this in its own state. */
struct unspool_source {
    unspool_source_info info;
    const usp_source_ops *ops;
    unsigned capabilities;  /* usp_capability flags */
    const char *name_space; /* or NULL; with info.name and info.uid it breaks ties in time */
    /* The threads and functions that a kernel recording names, or NULL. */
    const struct tp_names *kernel_names;
    /* The mappings that a recording tells of apart from its events, or NULL. */
    const struct perf_history *history;
    unspool_trace *trace; /* set by usp_trace_add_source(), as is the index */
    size_t index;
    /* Its streams and classes are among these. Those of another live source may lie between. */
    usp_index_range streams, classes;
};

USP_INLINE bool usp_source_has(const unspool_source *source, usp_capability capability)
{
    return source->capabilities & capability;
}

struct unspool_stream {
    unspool_stream_info info;
    const usp_clock *clock; /* NULL if its events have no time */
    /* Set if the feed has no other stream; a stream with parts always has it. */
    const struct usp_feed *feed;
    /* The tracer's info.end cannot be trusted: the stream ends with the last event of its last
     * part, or at `last_part_begin` if that part is empty. */
    bool end_unreliable;
    int64_t last_part_begin;
    /* The CPU that it traces, where its packets need not say so. */
    bool has_cpu;
    uint32_t cpu;
};

struct unspool_class {
    unspool_class_info info;
    bool unnamed;
    /* Sealed structures, or NULL. The three after the packet's lie one after the other. */
    unspool_type *scopes[USP_SCOPE_COUNT];
    /* The event header, only if the scopes use a key from it. Events then start at the header. */
    unspool_type *header;
    /* Optional members that JSON Lines leaves out when absent, in place of writing null; text
     * also leaves them out, and shows present ones without braces. */
    bool omit_absent;
    /* How many of the payload's last members are newer than the class's first release. Their
     * columns come after all others, which keep their places. */
    uint8_t late_members;

    /* Set by usp_trace_add_class(). */
    uint32_t align; /* of an event's start */
    const struct usp_plan *skip;

    _Atomic uint32_t dialect_rule; /* where src/state/dialects keeps what the class means */
};

struct unspool_trace {
    usp_arena arena; /* for the appending thread */
    usp_list sources, streams, classes, feeds;
    usp_list polled; /* the sources that have poll(), and the watchers */
    usp_list watchers;
    size_t jobs;
    struct timespec opened; /* by the clock that gives files their times */
    const char *sysroot;    /* or NULL */
    usp_unpacked unpacked;
    const char *reference_host; /* or NULL */
    /* As they were recorded; NULL unless they were aligned. */
    const struct usp_host_clocks *aligned_clocks;
    const struct usp_thread_finder_ops *thread_finder;
    struct usp_recurring *recurring; /* NULL unless a source has made it while it was opened */
    bool live;
    bool has_kernel;           /* some source that was there at the opening is a kernel's */
    uint64_t opening_faults;   /* found by unspool_open(), as in metadata */
    unspool_error first_fault; /* of those, for strict selections */
    atomic_bool cancelled, was_read;
    pthread_mutex_t lock; /* guards the field handles and their arena */
    usp_name_map fields;
    usp_arena handles;
    atomic_bool lookup_failed;
};

/* Fails once the lookup of a field has run out of memory. Such a field passes for absent, so every
 * reading asks here before it trusts what it has bound. */
static inline unspool_status usp_lookup_status(const unspool_trace *trace, unspool_error *error)
{
    return atomic_load(&trace->lookup_failed) ? usp_fail_memory(error) : UNSPOOL_OK;
}

unspool_trace *usp_trace_create(size_t jobs);

/* How many threads a reading may use. */
static inline size_t usp_jobs_of(const unspool_trace *trace, const unspool_selection *selection)
{
    return selection->jobs ? selection->jobs : trace->jobs;
}

/* The trace closes the source from now on, also if this fails. */
unspool_status usp_trace_add_source(unspool_trace *trace, unspool_source *source,
                                    unspool_error *error);
/* The same for a live source that is not listed, and only adds other sources and feeds. Watchers
 * are closed after the sources. */
unspool_status usp_trace_add_watcher(unspool_trace *trace, unspool_source *watcher,
                                     unspool_error *error);
/* Whether a reading that ended with `status` has results to deliver. A live session cannot be read
 * again, so it has results even if it fails after its first packet. */
bool usp_gives_results(const unspool_trace *trace, unspool_status status);
/* Sets info.source and info.index. The source keeps the stream alive. */
unspool_status usp_trace_add_stream(unspool_source *source, unspool_stream *stream,
                                    unspool_error *error);

USP_INLINE const unspool_class *usp_trace_class(const unspool_trace *trace, size_t index)
{
    return usp_list_at(&trace->classes, index);
}

/* An environment entry of the right kind, or NULL and `fallback`. */
const char *usp_source_text(const unspool_source *source, const char *name);
int64_t usp_source_number(const unspool_source *source, const char *name, int64_t fallback);

#endif
