/* A timeline as both viewers see it: rows that hold slices, instants and levels. export.c feeds it
 * from a pass of the analyses, and a usp_view_format encodes it. */
#ifndef USP_EXPORT_VIEWER_TIMELINE_H
#define USP_EXPORT_VIEWER_TIMELINE_H

#include "export/observer.h"
#include "model/bounds.h"

/* Perfetto keeps 512 levels, and an instant takes one. */
#define USP_VIEW_MAX_DEPTH 511
/* The process of the rows that belong to none. Made-up IDs count down from here. */
#define USP_VIEW_OTHER_ID INT32_MAX

typedef struct usp_timeline usp_timeline;

/* A name of slices, instants or arguments. */
typedef struct usp_view_name {
    usp_text text;   /* valid UTF-8 */
    usp_text quoted; /* as JSON */
    uint64_t number; /* from 1 */
    unsigned sent;   /* the format's own */
} usp_view_name;

typedef enum usp_row_kind {
    USP_ROW_MAIN, /* instants, and a thread's function calls */
    USP_ROW_SYSCALLS,
    USP_ROW_PAIRS,
    USP_ROW_STATES,
    USP_ROW_HEAP,
    USP_ROW_RUNS,
    USP_ROW_INTERRUPTS,
    USP_ROW_GAPS,
    USP_ROW_KINDS
} usp_row_kind;

/* A thread, a process, a CPU or a stream. */
typedef struct usp_view_owner {
    struct usp_row *rows[USP_ROW_KINDS];
    uint64_t uuid;
    int32_t id;         /* of a thread or a process, in the output; else 0 */
    int64_t first_time; /* in the output, of all that it shows */
    const char *name;   /* a thread has its own, and a process may have its leader's */

    usp_thread *thread;
    usp_process *process;
    struct usp_view_owner *parent, *former_parent; /* a thread's process */
    const struct usp_view_owner *waker;            /* by its last sched_waking, if `waking` */
    bool waking;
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
    usp_row_kind kind;
    usp_view_owner *owner;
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
} usp_slice;

typedef struct usp_view_format {
    bool has_scheduler; /* it takes switches and wake-ups, in place of rows of runs and states */
    bool counts_from_start; /* its times cannot hold nanoseconds since 1970 */
    void (*start)(usp_timeline *view);
    void (*finish)(usp_timeline *view);
    void (*add_row)(usp_timeline *view, usp_row *row);
    /* A thread or a process, when its final name is known. */
    void (*describe)(usp_timeline *view, const usp_view_owner *owner);
    /* Completes the start of view->out, but for no more than `may_keep` bytes at its end, and gives
     * the size of what can be written. NULL if all always can. */
    size_t (*settle)(usp_timeline *view, size_t may_keep);

    void (*begin)(usp_timeline *view, usp_buffer *out, const usp_slice *slice);
    void (*end)(usp_buffer *out, const usp_slice *slice); /* NULL if begin() tells it all */
    void (*instant)(usp_timeline *view, const usp_slice *slice);
    void (*level)(usp_timeline *view, const usp_row *row, int64_t time, int64_t bytes);

    /* These append to view->arguments. A NULL key stands for an array's element. A value is a
     * number, or a string of valid UTF-8. close() takes what open() gave. */
    void (*value)(usp_timeline *view, usp_view_name *key, const unspool_value *value);
    size_t (*open)(usp_timeline *view, usp_view_name *key, bool is_array);
    void (*close)(usp_timeline *view, size_t opened, bool is_array);
} usp_view_format;

extern const usp_view_format usp_perfetto_format, usp_chrome_format;

struct usp_timeline {
    usp_observer observer;
    usp_pass *pass;
    const usp_view_format *format;
    unspool_write_fn *write;
    void *context;
    bool write_failed;
    usp_listener listener; /* the caller's */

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
    USP_VECTOR(usp_view_owner *) owners;
    uint64_t last_uuid;
    int32_t made_up_ids;
    usp_view_name *context_key, *exit_key, *cpu_key;

    USP_VECTOR(struct usp_view_class *) classes; /* by index */
    const unspool_source *bound_source;          /* of the last class */
    bool source_lacks_clock;
    struct usp_mappings *mappings;
    usp_observed syscall; /* that has just ended, if it has a thread */
    usp_observed level;   /* likewise, while it is not known whether its event is selected */
    usp_map cpu_numbers, cpu_bases; /* for switches.c */
    bool has_calls, has_syscalls;   /* among the classes */
    bool has_runs, has_untimed, has_undated, too_early, too_deep, too_many_cpus;
};

/* ---- rows.c. Pointers are NULL when out of memory, and each function takes such a one. ---- */

/* `text` lasts as long as the pass. */
usp_view_name *usp_view_add_name(usp_timeline *view, const char *text);
USP_INLINE usp_view_name *usp_view_name_of(usp_timeline *view, const char *text)
{
    usp_view_name *name = usp_map_get(&view->names, (uintptr_t)text);
    return USP_LIKELY(name) ? name : usp_view_add_name(view, text);
}

/* Fixes the origin, and writes the head of the output. */
void usp_view_start(usp_timeline *view, int64_t time);
/* From the trace's time to the output's. */
USP_INLINE int64_t usp_view_time(usp_timeline *view, int64_t time)
{
    if (USP_UNLIKELY(!view->started))
        usp_view_start(view, time);
    view->too_early |= time < view->origin;
    return (int64_t)USP_MIN(usp_elapsed(view->origin, time), (uint64_t)INT64_MAX);
}

usp_view_owner *usp_view_add_thread(usp_timeline *view, usp_thread *thread);
USP_INLINE usp_view_owner *usp_view_thread(usp_timeline *view, usp_thread *thread)
{
    usp_view_owner *owner = thread->slots[view->observer.slots[USP_OF_THREAD].index];
    return USP_LIKELY(owner) ? owner : usp_view_add_thread(view, thread);
}

usp_view_owner *usp_view_process(usp_timeline *view, usp_process *process);
usp_view_owner *usp_view_cpu(usp_timeline *view, usp_cpu *cpu);
usp_view_owner *usp_view_stream(usp_timeline *view, const unspool_stream *stream);
/* Brings a thread's `parent` up to date, and gives it. */
usp_view_owner *usp_view_parent(usp_timeline *view, usp_view_owner *thread);

usp_row *usp_view_add_row(usp_timeline *view, usp_view_owner *owner, usp_row_kind kind);
USP_INLINE usp_row *usp_view_row(usp_timeline *view, usp_view_owner *owner, usp_row_kind kind)
{
    if (USP_UNLIKELY(!owner))
        return NULL;
    return USP_LIKELY(owner->rows[kind]) ? owner->rows[kind] : usp_view_add_row(view, owner, kind);
}

USP_INLINE void usp_view_touch(usp_view_owner *owner, int64_t time)
{
    owner->first_time = USP_MIN(owner->first_time, time);
}

/* These give valid UTF-8, in view->scratch. A row is named in full, or as under its owner. */
usp_text usp_view_owner_name(usp_timeline *view, const usp_view_owner *owner);
usp_text usp_view_row_name(usp_timeline *view, const usp_row *row, bool in_full);

void usp_view_describe_owners(usp_timeline *view);
void usp_view_free_rows(usp_timeline *view);

/* ---- nesting.c. These take the trace's times, and use up view->arguments. ---- */

/* A row's slices come as they end. */
void usp_view_slice(usp_timeline *view, usp_row *row, usp_view_name *name, int64_t begin,
                    int64_t end, uint32_t depth);
void usp_view_instant(usp_timeline *view, usp_row *row, usp_view_name *name, int64_t time);
void usp_view_release_held(usp_timeline *view, usp_row *row);

/* ---- arguments.c. These append to view->arguments. ---- */

typedef struct usp_view_member {
    usp_view_name *key;
    const unspool_field *field;
} usp_view_member;

typedef struct usp_view_fields {
    usp_view_member *payload, *context; /* each up to one with no key */
} usp_view_fields;

bool usp_view_bind_fields(usp_timeline *view, const unspool_class *event_class,
                          usp_view_fields *fields);
/* The payload, and a group `context` with `cpu`, which may be NULL, and the other contexts. */
void usp_view_add_fields(usp_timeline *view, const usp_view_fields *fields,
                         const unspool_event *event, const usp_cpu *cpu);
/* The payload, as a group `exit`. */
void usp_view_add_exit(usp_timeline *view, const usp_view_fields *fields,
                       const unspool_event *event);
void usp_view_add_number(usp_timeline *view, usp_view_name *key, int64_t number);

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

static inline void usp_view_show_event(usp_timeline *view, const usp_view_event *at)
{
    usp_view_add_fields(view, &at->kind->fields, at->event, at->cpu);
    usp_view_instant(view, usp_view_row(view, at->owner, USP_ROW_MAIN), at->kind->name, at->time);
}

/* ---- pairs.c: slices with the fields of their entry and exit. A lone one is an instant. ---- */

/* Whether the class is NAME_entry, NAME_enter or NAME_exit, and its source has no other half. */
bool usp_view_lacks_half(usp_timeline *view, const unspool_class *event_class);
/* Sets the role if the class is one half of a pair. */
void usp_view_bind_pair(usp_timeline *view, const unspool_class *event_class, usp_view_class *kind);
void usp_view_enter_pair(usp_timeline *view, const usp_view_event *at);
void usp_view_leave_pair(usp_timeline *view, const usp_view_event *at);
void usp_view_enter_syscall(usp_timeline *view, const usp_view_event *at);
/* Draws view->syscall. `at` is its exit, or NULL if that is not selected. */
void usp_view_leave_syscall(usp_timeline *view, const usp_view_event *at);
void usp_view_close_pairs(usp_timeline *view, usp_row *row);

/* ---- switches.c: for a format that has a scheduler ---- */

void usp_view_bind_scheduler(const unspool_class *event_class, usp_view_class *kind);
void usp_view_run(usp_timeline *view, const usp_observed *interval);
void usp_view_switch(usp_timeline *view, const usp_view_event *at);
void usp_view_wakeup(usp_timeline *view, const usp_view_event *at);
void usp_view_close_cpus(usp_timeline *view);
void usp_view_free_cpu(struct usp_view_cpu *cpu);

#endif
