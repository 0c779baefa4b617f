/* A timeline as both viewers see it: rows that hold slices, instants and levels. export.c feeds it
 * from a pass of the analyses, and a usp_view_format encodes it. */
#ifndef USP_EXPORT_VIEWER_VIEW_H
#define USP_EXPORT_VIEWER_VIEW_H

#include "model/bounds.h"
#include "timeline/drawn.h"
#include "timeline/halves.h"

/* Perfetto keeps 512 levels, and an instant takes one. */
#define USP_VIEW_MAX_DEPTH 511
/* The process of the rows that belong to none. Made-up IDs count down from here. */
#define USP_VIEW_OTHER_ID INT32_MAX

typedef struct usp_view usp_view;

/* A name of slices, instants or arguments. */
typedef struct usp_view_name {
    usp_text text;   /* valid UTF-8 */
    usp_text quoted; /* as JSON */
    uint64_t number; /* from 1 */
    unsigned sent;   /* the format's own */
} usp_view_name;

/* A thread, a process, a CPU, a stream or a place. */
typedef struct usp_view_owner {
    struct usp_row *rows;
    struct usp_view_owner *next, *previous;
    uint64_t uuid;
    int32_t id;         /* of a thread or a process, in the output; else 0 */
    int64_t first_time; /* in the output, of all that it shows */
    const char *name;   /* a thread has its own, and a process may have its leader's */

    usp_thread *thread;
    usp_process *process;
    struct usp_view_owner *parent, *former_parent; /* a thread's process */
    usp_thread *waker;                             /* by its last sched_waking, if `waking`; held */
    bool waking;
    bool is_awaited;          /* the output so far may point to it; the format's own */
    struct usp_view_cpu *cpu; /* for switches.c */
    int64_t untimed_at;       /* of a stream with no clock: where its last event was put */
} usp_view_owner;

/* Encoded beginnings at one time, which wait in the row's `held` from `offset` on. */
typedef struct usp_held_group {
    int64_t time;
    uint32_t depth;
    size_t offset;
} usp_held_group;

/* An entry that waits for its exit. Its arguments are in the row's `entries` from `offset` on. */
typedef struct usp_open_pair {
    usp_view_name *name, *event_name;
    int64_t time;
    const usp_lane *lane;
    size_t offset;
} usp_open_pair;

typedef struct usp_row {
    const usp_track *track; /* NULL for the owner's own, which has its instants */
    usp_view_owner *owner;
    struct usp_row *next;   /* of its owner */
    struct usp_row *beside; /* for the intervals that overlap this row's */
    int64_t busy_until;
    uint64_t uuid;
    int32_t id; /* the format's own */
    usp_buffer held, entries;
    USP_VECTOR(usp_held_group) groups;
    USP_VECTOR(usp_open_pair) open;
} usp_row;

/* Times are those of the output. `arguments` were encoded by the same format. */
typedef struct usp_slice {
    usp_row *row;
    usp_view_name *name;
    int64_t begin, end;
    usp_text arguments;
    int64_t
        arrow; /* of an instant: the number of the arrow that leaves it, negated if it arrives */
} usp_slice;

typedef struct usp_view_syscall {
    usp_thread *thread; /* held; NULL if there is none */
    usp_view_name *name;
    int64_t begin, end;
    unspool_cell result;
} usp_view_syscall;

typedef struct usp_view_format {
    bool has_scheduler; /* it takes switches and wake-ups, in place of rows of runs and states */
    bool counts_from_start; /* its times cannot hold nanoseconds since 1970 */
    void (*start)(usp_view *view);
    void (*finish)(usp_view *view);
    void (*add_row)(usp_view *view, usp_row *row);
    /* A thread or a process, when its final name is known. */
    void (*describe)(usp_view *view, const usp_view_owner *owner);
    /* Completes the start of view->out, but for no more than `may_keep` bytes at its end, and gives
     * the size of what can be written. NULL if all always can. */
    size_t (*settle)(usp_view *view, size_t may_keep);

    void (*begin)(usp_view *view, usp_buffer *out, const usp_slice *slice);
    void (*end)(usp_buffer *out, const usp_slice *slice); /* NULL if begin() tells it all */
    void (*instant)(usp_view *view, const usp_slice *slice);
    void (*level)(usp_view *view, const usp_row *row, int64_t time, int64_t value);

    /* These append to view->arguments. A NULL key stands for an array's element. A value is a
     * number, or a string of valid UTF-8. close() takes what open() gave. */
    void (*value)(usp_view *view, usp_view_name *key, const unspool_value *value);
    size_t (*open)(usp_view *view, usp_view_name *key, bool is_array);
    void (*close)(usp_view *view, size_t opened, bool is_array);
} usp_view_format;

extern const usp_view_format usp_perfetto_format, usp_chrome_format;

struct usp_view {
    usp_interval_sink sink;
    usp_pass *pass;
    usp_slot slots[USP_HOLDER_COUNT]; /* of owners */
    const usp_view_format *format;
    unspool_write_fn *write;
    void *context;
    bool write_failed;
    bool closing; /* nothing more is written */

    usp_buffer out, arguments, scratch;
    size_t write_at;         /* the size of `out` at which to write it */
    size_t blanks;           /* the format's own */
    unsigned argument_depth; /* likewise */
    bool started;
    int64_t earliest; /* no later than the first event */
    int64_t origin;   /* the trace's time that is 0 in the output */
    int64_t latest;   /* of the events so far */

    usp_map names;          /* by the address of the text */
    usp_map streams, hosts; /* to owners, by index */
    usp_name_map places;
    usp_recent_label labels[USP_RECENT_LABELS];
    usp_view_owner *first_owner, *last_owner;
    uint64_t last_uuid;
    int64_t arrows;
    int32_t made_up_ids;
    usp_view_name *context_key, *exit_key, *cpu_key;

    const unspool_source *bound_source; /* of the last class */
    bool source_lacks_clock;
    struct usp_mappings *mappings;
    usp_class_names class_names;
    const usp_track *syscall_track; /* or NULL */
    usp_view_syscall syscall;       /* that has just ended */
    usp_map cpu_numbers, cpu_bases; /* for switches.c */
    bool has_calls, has_syscalls;   /* among the classes */
    bool has_runs, has_untimed, has_undated, too_early, too_deep, too_crowded, too_many_cpus;
};

/* export.c: writes what is complete, and of the rest all but `may_keep` bytes. */
void usp_view_write(usp_view *view, size_t may_keep);

/* intervals.c */
void usp_view_draw(usp_view *view, const usp_interval *interval);

/* ---- rows.c. Pointers are NULL when out of memory, and each function takes such a one. ---- */

/* `text` lasts as long as the pass. */
usp_view_name *usp_view_add_name(usp_view *view, const char *text);
USP_INLINE usp_view_name *usp_view_name_of(usp_view *view, const char *text)
{
    usp_view_name *name = usp_map_get(&view->names, (uintptr_t)text);
    return USP_LIKELY(name) ? name : usp_view_add_name(view, text);
}

/* Fixes the origin, and writes the head of the output. */
void usp_view_start(usp_view *view, int64_t time);
/* From the trace's time to the output's. */
USP_INLINE int64_t usp_view_time(usp_view *view, int64_t time)
{
    if (USP_UNLIKELY(!view->started))
        usp_view_start(view, time);
    view->too_early |= time < view->origin;
    return (int64_t)USP_MIN(usp_elapsed(view->origin, time), (uint64_t)INT64_MAX);
}

usp_view_owner *usp_view_add_thread(usp_view *view, usp_thread *thread);
USP_INLINE usp_view_owner *usp_view_thread(usp_view *view, usp_thread *thread)
{
    usp_view_owner *owner = thread->slots[view->slots[USP_OF_THREAD].index];
    return USP_LIKELY(owner) ? owner : usp_view_add_thread(view, thread);
}

usp_view_owner *usp_view_process(usp_view *view, usp_process *process);
usp_view_owner *usp_view_cpu(usp_view *view, usp_cpu *cpu);
usp_view_owner *usp_view_stream(usp_view *view, const unspool_stream *stream);
usp_view_owner *usp_view_place(usp_view *view, const usp_host *host, const char *name);
/* Brings a thread's `parent` up to date, and gives it. */
usp_view_owner *usp_view_parent(usp_view *view, usp_view_owner *thread);

usp_row *usp_view_add_row(usp_view *view, usp_view_owner *owner, const usp_track *track);
/* The first row of the track, or NULL if the owner has none yet. */
USP_INLINE usp_row *usp_view_find_row(const usp_view_owner *owner, const usp_track *track)
{
    usp_row *row = owner->rows;
    while (row && row->track != track)
        row = row->next;
    return row;
}

/* A NULL track gives the owner's own row. */
USP_INLINE usp_row *usp_view_row(usp_view *view, usp_view_owner *owner, const usp_track *track)
{
    if (USP_UNLIKELY(!owner))
        return NULL;
    track = track && track->is_main && track->shape == USP_NESTED ? NULL : track;
    usp_row *row = usp_view_find_row(owner, track);
    return USP_LIKELY(row) ? row : usp_view_add_row(view, owner, track);
}

USP_INLINE void usp_view_touch(usp_view_owner *owner, int64_t time)
{
    owner->first_time = USP_MIN(owner->first_time, time);
}

/* These give valid UTF-8, in view->scratch. A row is named in full, or as under its owner. */
usp_text usp_view_owner_name(usp_view *view, const usp_view_owner *owner);
usp_text usp_view_row_name(usp_view *view, const usp_row *row, bool in_full);

/* Adds the slots in which threads, processes and CPUs keep their owners. */
void usp_view_add_slots(usp_view *view);
/* Writes all that the owner's rows hold back. */
void usp_view_close_rows(usp_view *view, usp_view_owner *owner);
void usp_view_describe_owners(usp_view *view);
void usp_view_free_rows(usp_view *view);

/* ---- nesting.c. These take the trace's times, and use up view->arguments. ---- */

/* A row's slices come as they end. */
void usp_view_slice(usp_view *view, usp_row *row, usp_view_name *name, int64_t begin, int64_t end,
                    uint32_t depth);
void usp_view_instant(usp_view *view, usp_row *row, usp_view_name *name, int64_t time);
/* `arrow` is as a slice's. */
void usp_view_arrow_end(usp_view *view, usp_row *row, usp_view_name *name, int64_t time,
                        int64_t arrow);
void usp_view_release_held(usp_view *view, usp_row *row);

/* ---- arguments.c. These append to view->arguments. ---- */

typedef struct usp_view_member {
    usp_view_name *key;
    const unspool_field *field;
} usp_view_member;

typedef struct usp_view_fields {
    usp_view_member *payload, *context; /* each up to one with no key */
} usp_view_fields;

bool usp_view_bind_fields(usp_view *view, const unspool_class *event_class,
                          usp_view_fields *fields);
/* The payload, and a group `context` with `cpu`, which may be NULL, and the other contexts. */
void usp_view_add_fields(usp_view *view, const usp_view_fields *fields, const unspool_event *event,
                         const usp_cpu *cpu);
/* The payload, as a group `exit`. */
void usp_view_add_exit(usp_view *view, const usp_view_fields *fields, const unspool_event *event);
void usp_view_add_number(usp_view *view, usp_view_name *key, int64_t number);
/* A NULL cell adds nothing. */
void usp_view_add_cell(usp_view *view, usp_view_name *key, const unspool_cell *cell);

/* ---- What becomes of a class's events ---- */

typedef enum usp_view_role {
    USP_VIEW_INSTANT,
    USP_VIEW_ALLOCATION,
    USP_VIEW_SWITCH,
    USP_VIEW_WAKEUP,
    USP_VIEW_SYSCALL_ENTRY,
    USP_VIEW_SYSCALL_EXIT,
    USP_VIEW_PAIR_ENTRY,
    USP_VIEW_PAIR_EXIT
} usp_view_role;

typedef struct usp_view_class {
    usp_view_role role;
    usp_view_name *name, *pair_name;
    usp_view_fields fields;
    usp_thread_fields thread_fields;
    bool names_cpu;
    /* Of Zephyr's instrumentation, which has all in the payload. */
    const unspool_field *time, *thread, *thread_name, *callee;
    /* Of the scheduler's events. */
    const unspool_field *priority;
    int priority_base;
    usp_subject woken;
    bool names_waker, starts_wait;
} usp_view_class;

/* An event, with its time and its place. */
typedef struct usp_view_event {
    const usp_view_class *kind;
    const unspool_event *event;
    int64_t time;
    usp_view_owner *owner; /* its thread, or else its stream */
    usp_cpu *cpu;          /* or NULL */
} usp_view_event;

static inline void usp_view_show_event(usp_view *view, const usp_view_event *at)
{
    usp_view_add_fields(view, &at->kind->fields, at->event, at->cpu);
    usp_view_instant(view, usp_view_row(view, at->owner, NULL), at->kind->name, at->time);
}

/* ---- pairs.c: slices with the fields of their entry and exit. A lone one is an instant. ---- */

/* Sets the role if the class is one half of a pair. */
void usp_view_bind_pair(usp_view *view, const unspool_class *event_class, usp_view_class *kind);
void usp_view_enter_pair(usp_view *view, const usp_view_event *at);
void usp_view_leave_pair(usp_view *view, const usp_view_event *at);
void usp_view_enter_syscall(usp_view *view, const usp_view_event *at);
/* Draws view->syscall. `at` is its exit, or NULL if that is not selected. */
void usp_view_leave_syscall(usp_view *view, const usp_view_event *at);
void usp_view_close_pairs(usp_view *view, usp_row *row);

/* ---- switches.c: for a format that has a scheduler ---- */

void usp_view_bind_scheduler(const unspool_class *event_class, usp_view_class *kind);
void usp_view_run(usp_view *view, const usp_interval *interval);
void usp_view_switch(usp_view *view, const usp_view_event *at);
void usp_view_wakeup(usp_view *view, const usp_view_event *at);
void usp_view_close_cpus(usp_view *view);
void usp_view_free_cpu(struct usp_view_cpu *cpu);

#endif
