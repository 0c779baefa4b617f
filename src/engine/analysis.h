/* What an analysis is written against.
 *
 * A pass shows each event class to each analysis once. The analysis hooks the classes that it has a
 * use for, and keeps their field handles in the hook's binding. Then the pass calls the hooks for
 * every event in time order, from the start of the trace whatever is selected: an analysis keeps
 * its state from all of them, and asks usp_counts() and usp_clip() what goes into its figures. For
 * one event, the tracker's hooks run first.
 */
#ifndef USP_ENGINE_ANALYSIS_H
#define USP_ENGINE_ANALYSIS_H

#include "engine/observer.h"
#include "reader/cursor.h"
#include "state/dialects/dialect.h"
#include "table/distribution.h"

/* How much of the kernel's scheduling the tracker follows. Forks, execs and exits it always does.
 */
typedef enum usp_following {
    USP_FOLLOW_THREADS,
    USP_FOLLOW_CPUS,  /* switches: each CPU's current thread, and USP_INTERVAL_RUN */
    USP_FOLLOW_STATES /* wake-ups too: each thread's state, and USP_INTERVAL_STATE */
} usp_following;

/* `state` is `state_size` zeroed bytes. Only uses(), bind() and finish() are required. */
typedef struct usp_analysis {
    unspool_analysis_info info;
    /* Completes "NAME, which needs " with the events; the trace's dialect adds how to record them.
     */
    const char *needs;
    usp_advice_topic advice;
    /* Completes "N events lost in M gaps; ": what that does to the figures. */
    const char *loss_effect;
    usp_following follows;
    bool unordered; /* it has no use for the order between streams */
    size_t state_size;
    /* Whether a trace with this class is one that the analysis applies to. */
    bool (*uses)(const unspool_class *event_class);
    /* Checks pass->options and keeps `pass`. Failures fill pass->error. */
    unspool_status (*start)(void *state, usp_pass *pass);
    void (*bind)(void *state, const unspool_class *event_class);
    /* The stream's events are missing from lane->gap_begin on. Only for sources that it hooked. */
    void (*gap)(void *state, usp_lane *lane);
    /* Sees the intervals of these kinds as an observer would, but not cut to the time range. */
    unsigned interval_kinds;
    void (*interval)(void *state, const usp_interval *interval);
    /* Closes what is open, and fills the tables, which are in the order of info.tables. */
    unspool_status (*finish)(void *state, unspool_table *tables);
    /* Also after a failed start(). The tracker is still there. */
    void (*destroy)(void *state);
} usp_analysis;

extern const usp_analysis usp_cpu_analysis, usp_sched_analysis, usp_syscalls_analysis,
    usp_irq_analysis, usp_io_analysis, usp_calls_analysis, usp_memory_analysis, usp_spans_analysis,
    usp_coverage_analysis;

/* Whether the named analysis has a use for the class. */
bool usp_analysis_uses(const char *name, const unspool_class *event_class);

/* An analysis lists this as its last table, and the pass fills it. */
extern const unspool_table_info usp_gaps_table;

typedef void usp_handler(void *state, void *binding, const unspool_event *event);

struct usp_pass {
    unspool_trace *trace;
    unspool_analysis_options options; /* of this version's size; `worst` is not 0 */
    unspool_error *error;
    usp_listener listener; /* the selection's, from usp_pass_run() on */
    unspool_cursor *cursor;
    int64_t begin, end; /* inclusive; INT64_MIN and INT64_MAX if not given */
    bool filtered;      /* by --event or --where */
    /* For finish(): the times of the first and the last event of the sources that were hooked,
     * kept within the time range; UNSPOOL_NO_TIME if there are none. */
    int64_t first_time, last_time;
    unsigned wanted_kinds; /* of intervals */
    bool out_of_memory;    /* set it and go on: the pass fails after the batch */
    bool finished;         /* the tables are filled, even if a live session then failed */
    usp_arena arena;       /* freed with the pass */
    usp_tracker tracker;
    usp_lane *lane; /* of the event that is being handled */
};

/* For bind(): has `handler` called for the class's events. Gives the binding, `size` zeroed bytes,
 * or NULL when out of memory. */
void *usp_hook(usp_pass *pass, usp_handler *handler, void *state, size_t size);
/* For bind(): the class's events become intervals, so a timeline need not show them too. */
void usp_mark_drawn(usp_pass *pass);

/* A part that several analyses need once, such as call stacks, described as an analysis with no
 * tables. For start(): gives its state, having started it if this is the first to ask; NULL if that
 * failed. Its hooks and its finish() run before those of the analyses that asked. */
void *usp_require(usp_pass *pass, const usp_analysis *part);

/* These give zeroed memory, or a terminated copy that is the same for the same text. Both last as
 * long as the pass, and are NULL with out_of_memory set if there is none. */
void *usp_pass_alloc(usp_pass *pass, size_t size);
const char *usp_intern(usp_pass *pass, usp_text text);

/* For finish(): whether the caller will look at the table, if filling it is costly. */
bool usp_wants_table(const usp_pass *pass, const unspool_table *table);

/* Ends the pass after this batch, with an error that the caller has put in pass->error. */
void usp_pass_fail(usp_pass *pass, unspool_status status);
#define usp_warn(pass, ...)                                                                        \
    usp_notify(&(pass)->listener, UNSPOOL_NOTICE_WARNING, USP_NOWHERE, __VA_ARGS__)

/* An integer field, or a string field, by the first of these paths that the class has; or NULL. */
#define USP_INTEGER_FIELD(event_class, ...)                                                        \
    usp_first_field((event_class), false, (const char *const[]){__VA_ARGS__, NULL})
#define USP_TEXT_FIELD(event_class, ...)                                                           \
    usp_first_field((event_class), true, (const char *const[]){__VA_ARGS__, NULL})
const unspool_field *usp_first_field(const unspool_class *event_class, bool text,
                                     const char *const *paths);

/* The owner's `size` bytes in `parts`, zeroed at first; NULL when out of memory. */
USP_INLINE void *usp_part(usp_pass *pass, void **parts, usp_part_owner owner, size_t size)
{
    if (USP_UNLIKELY(!parts[owner]))
        parts[owner] = usp_pass_alloc(pass, size);
    return parts[owner];
}

/* Likewise for the value of `key` in a map. */
void *usp_add_entry(usp_pass *pass, usp_map *map, uint64_t key, size_t size);
USP_INLINE void *usp_entry(usp_pass *pass, usp_map *map, uint64_t key, size_t size)
{
    void *value = usp_map_get(map, key);
    return USP_LIKELY(value) ? value : usp_add_entry(pass, map, key, size);
}

/* Whether the event passes --event and --where. */
USP_INLINE bool usp_matches(const usp_pass *pass, const unspool_event *event)
{
    return USP_LIKELY(!pass->filtered) || usp_cursor_selects(pass->cursor, event);
}

/* Whether the event goes into the figures, and is not only state. */
USP_INLINE bool usp_counts(const usp_pass *pass, const unspool_event *event)
{
    return event->time >= pass->begin && usp_matches(pass, event);
}

/* 0 if time went backwards. */
USP_INLINE uint64_t usp_elapsed(int64_t begin, int64_t end)
{
    return end > begin ? (uint64_t)end - (uint64_t)begin : 0;
}

/* How much of an interval lies in the time range. */
USP_INLINE uint64_t usp_clip(const usp_pass *pass, int64_t begin, int64_t end)
{
    return usp_elapsed(USP_MAX(begin, pass->begin), USP_MIN(end, pass->end));
}

/* For finish(): how long the host was traced within the time range. */
USP_INLINE uint64_t usp_host_span(const usp_host *host)
{
    return usp_elapsed(host->first_time, host->last_time);
}

USP_INLINE bool usp_wants(const usp_pass *pass, usp_interval_kind kind)
{
    return pass->wanted_kinds & USP_INTERVAL_BIT(kind);
}

/* Call it if usp_wants() the kind. Give the whole interval: the pass cuts it. */
void usp_emit(usp_pass *pass, const usp_interval *interval);

/* The CPU of the event being handled; NULL when out of memory. */
USP_INLINE usp_cpu *usp_event_cpu(usp_pass *pass, const unspool_event *event)
{
    return USP_LIKELY(pass->lane->cpu) ? pass->lane->cpu : usp_find_event_cpu(pass, event);
}

/* The thread of the event being handled: by its contexts, which also give the thread its process
 * and its name, or else in a kernel trace its CPU's current one. NULL if unknown. */
USP_INLINE usp_thread *usp_event_thread(usp_pass *pass, const usp_thread_fields *fields,
                                        const unspool_event *event)
{
    usp_thread *recent = pass->lane->recent;
    if (USP_LIKELY(recent && fields->tid && !fields->scoped && !recent->replaced &&
                   (int64_t)usp_read_integer(event, fields->tid) == recent->tid))
        return recent;
    return usp_find_event_thread(pass, fields, event);
}

#endif
