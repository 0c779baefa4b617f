/* One reading of a trace, and the parts that listen to it.
 *
 * A pass shows each event class to each part once. The part hooks the classes that it has a use
 * for, and keeps their field handles in the hook's binding. Then the pass calls the hooks for every
 * event in time order, from the start of the trace whatever is selected: a part keeps its state
 * from all of them, and asks usp_counts() and usp_clip() what goes into its figures. For one event,
 * a part's hook runs after those of the parts that it requires.
 */
#ifndef USP_STATE_PASS_H
#define USP_STATE_PASS_H

#include "reader/cursor.h"
#include "state/arguments.h"
#include "state/entities.h"

typedef struct usp_pass usp_pass;

/* Saves an object in a checkpoint, or restores it; see state/keeper.h. */
typedef struct usp_keeper usp_keeper;
typedef void usp_keep_fn(usp_keeper *keeper, void *object);

/* `state` is `state_size` zeroed bytes. Each function may be NULL. */
typedef struct usp_part {
    size_t state_size;
    /* It keeps no pointer to a thread or its process from one event to the next, but in the
     * thread's own slots or under usp_hold_thread(). It needs nothing of a thread that is
     * gone but its figures. A pass discards such threads if all its parts say so. */
    bool lets_threads_go;
    /* Keeps `pass`, requires other parts and adds slots. Failures fill pass->error. */
    unspool_status (*start)(void *state, usp_pass *pass);
    void (*bind)(void *state, const unspool_class *event_class);
    /* The stream's events are missing from lane->gap_begin on. Only for the sources that it, or a
     * part that it requires, has hooked. */
    void (*gap)(void *state, usp_lane *lane);
    /* A gap of any source has ended. */
    void (*gap_ended)(void *state, const usp_gap *gap);
    /* After the time range: whether its hooks that look ahead have seen enough. NULL says so. */
    bool (*settled)(void *state);
    /* Closes what is still open after the last event. */
    unspool_status (*finish)(void *state);
    /* Also after a failed start(). The slots and the tracker are freed before it. */
    void (*destroy)(void *state);
    /* Takes the state. Without it, every pass with this part reads from the start of the trace. */
    usp_keep_fn *keep;
} usp_part;

/* A part in one pass. */
typedef struct usp_started_part {
    const usp_part *part;
    void *state;
    USP_VECTOR(struct usp_started_part *) required;
    USP_VECTOR(bool) hooked; /* by source index */
    bool looks_ahead;        /* see usp_hook_ahead() */
} usp_started_part;

typedef void usp_handler(void *state, void *binding, const unspool_event *event);

/* Does what a handler would for the first event, and for those right after it that have the same
 * class and piece. Gives how many it took. The records may be reels. */
typedef size_t usp_series_handler(void *state, void *binding, const unspool_event *const *events,
                                  size_t count);

typedef struct usp_hooked {
    usp_handler *handler;
    void *state, *binding;
    bool looks_ahead;
    struct usp_hooked *next;
    size_t binding_size;
    usp_keep_fn *keep; /* takes the binding, if that changes */
} usp_hooked;

/* What becomes of the events of one class. */
typedef struct usp_route {
    usp_hooked *hooks;
    usp_series_handler *series; /* stands in for the only hook, or is NULL */
    bool looks_ahead;           /* one of the hooks does */
    bool seen;                  /* the class has had an event */
    bool drawn;                 /* its events become intervals */
    const unspool_field *cpu;   /* NULL if its events name none */
    bool cpu_bound;
} usp_route;

/* How a part keeps data of its own on each thread, process or CPU. */
typedef struct usp_slot_kind {
    size_t size; /* 0 if the part puts a pointer of its own in the slot */
    /* Frees what the data points to, just before the data is freed. May be NULL. */
    void (*release)(void *state, void *data);
    void *state;
    /* The data is for the tables, so it stays when its thread is gone. */
    bool lasts;
} usp_slot_kind;

typedef enum usp_holder {
    USP_OF_THREAD,
    USP_OF_PROCESS,
    USP_OF_CPU,
    USP_HOLDER_COUNT
} usp_holder;

typedef struct usp_slot {
    size_t index, size;
    usp_holder holder;
} usp_slot;

struct usp_pass {
    unspool_trace *trace;
    unspool_error *error;
    usp_listener listener;
    unspool_cursor *cursor;
    int64_t begin, end; /* inclusive; INT64_MIN and INT64_MAX if not given */
    bool filtered;      /* by --event or --where */
    /* The selection if it names threads, or else NULL; see state/chosen.h. */
    const unspool_selection *chosen;
    bool wants_tables;    /* else no figures need be kept */
    bool wants_intervals; /* else none need be made */
    /* Also those that are open at the end of the range, up to there and with NULL values. */
    bool wants_unfinished;
    /* It may never end, and its sink only sums up the tracks that are listed. So nothing is to be
     * kept of the past, and of the gaps only each stream's latest is. */
    bool monitors;
    bool looking_ahead; /* the event lies past the time range; see usp_hook_ahead() */
    bool out_of_memory; /* set it and go on: the pass fails after the batch */
    /* For finish(): the times of the first and the last event of the sources that were hooked,
     * kept within the time range; UNSPOOL_NO_TIME if there are none. */
    int64_t first_time, last_time;
    usp_lane *lane; /* of the event that is being handled */
    usp_tracker tracker;
    usp_arena arena; /* freed with the pass */
    usp_arguments arguments;

    /* The rest is for the files of this folder and for the engine. */
    USP_VECTOR(usp_started_part *) parts; /* each after those that it requires */
    usp_started_part *acting;             /* whose start() or bind() is running */
    usp_route *route;                     /* of the class that is being bound */
    usp_origin *origin;                   /* likewise */
    USP_VECTOR(usp_route) routes;         /* by class index */
    USP_VECTOR(usp_slot_kind) slots[USP_HOLDER_COUNT];
    usp_name_map texts;
    USP_VECTOR(const char *) files; /* that the state depends on, besides the trace's */
    usp_map listed_files;           /* the same as a set, by their addresses */
    usp_map lives;                  /* by thread key: what the first pass for `chosen` found */
    bool has_chosen;                /* some thread was */
    bool holds_threads;             /* some part does not let them go */
    struct usp_bundler *bundler;    /* that a part offers, or NULL; see reader/bundles.h */
    unspool_status failure;
};

/* ---- For start() ---- */

/* Gives the state of a part, having started it if this is the first to ask. Gives NULL if that
 * failed, and then the pass fails. */
void *usp_require(usp_pass *pass, const usp_part *part);
/* The same, but gives the part's place in the pass. */
usp_started_part *usp_start_part(usp_pass *pass, const usp_part *part);

usp_slot usp_add_slot(usp_pass *pass, usp_holder holder, usp_slot_kind kind);

/* Whether a part may set pass->bundler: every event counts, and none is needed on its own. */
USP_INLINE bool usp_may_offer_bundler(const usp_pass *pass)
{
    return !pass->filtered && !pass->chosen && !pass->monitors && !pass->wants_intervals;
}

/* NULL, or `absent`, if there is no such argument. */
const char *usp_text_argument(const usp_pass *pass, const char *name);
int64_t usp_number_argument(const usp_pass *pass, const char *name, int64_t absent);

/* ---- For bind() ---- */

/* Has `handler` called for the class's events. Gives the binding, `size` zeroed bytes, or NULL when
 * out of memory. */
void *usp_hook(usp_pass *pass, usp_handler *handler, void *state, size_t size);
/* The same, for a hook that also gets the events after the time range for as long as a run or a
 * wait that began in the range is open. */
void *usp_hook_ahead(usp_pass *pass, usp_handler *handler, void *state, size_t size);
/* Gives the hook that was just added a quicker way, for a class whose events come in long series.
 * It is used only if no other part hooks the class. The lane's `last_time` lags behind meanwhile.
 */
void usp_hook_series(usp_pass *pass, usp_series_handler *handler);
/* Puts a copy of `item` at the class's index in a list that workers may read. The list has NULL for
 * the classes that were passed over. */
void usp_list_for_class(usp_pass *pass, usp_list *list, const unspool_class *event_class,
                        const void *item, size_t size);
/* The class's events become intervals, so a timeline need not show them too. */
void usp_mark_drawn(usp_pass *pass);

/* ---- At any time ---- */

/* These give zeroed memory, or a terminated copy that is the same for the same text. Both last as
 * long as the pass, and are NULL with out_of_memory set if there is none. */
void *usp_pass_alloc(usp_pass *pass, size_t size);
const char *usp_intern(usp_pass *pass, usp_text text);

/* Ends the pass after this batch, with an error that the caller has put in pass->error. */
void usp_pass_fail(usp_pass *pass, unspool_status status);
/* The first failure so far, or UNSPOOL_OK. */
unspool_status usp_pass_status(usp_pass *pass);
#define usp_warn(pass, ...)                                                                        \
    usp_notify(&(pass)->listener, UNSPOOL_NOTICE_WARNING, USP_NOWHERE, __VA_ARGS__)

/* The slot's data among the `slots` of a thread, a process or a CPU: zeroed at first, and NULL when
 * out of memory. slots[slot.index] is NULL until this is called. */
void *usp_fill_slot(usp_pass *pass, void **slots, usp_slot slot);
USP_INLINE void *usp_slot_in(usp_pass *pass, void **slots, usp_slot slot)
{
    return USP_LIKELY(slots[slot.index]) ? slots[slot.index] : usp_fill_slot(pass, slots, slot);
}

/* Frees the data in the slots; that which lasts only if `all`. */
void usp_release_slots(usp_pass *pass, usp_holder holder, void **slots, bool all);

/* The value of `key` in a map: `size` bytes that last as long as the pass, zeroed at first. */
void *usp_add_entry(usp_pass *pass, usp_map *map, uint64_t key, size_t size);
USP_INLINE void *usp_entry(usp_pass *pass, usp_map *map, uint64_t key, size_t size)
{
    void *value = usp_map_get(map, key);
    return USP_LIKELY(value) ? value : usp_add_entry(pass, map, key, size);
}

/* NULL before the stream's first record. */
USP_INLINE usp_lane *usp_known_lane(const usp_pass *pass, const unspool_stream *stream)
{
    size_t index = stream->info.index;
    return USP_LIKELY(index < pass->tracker.lanes.count) ? pass->tracker.lanes.items[index] : NULL;
}

/* Whether the part, or one that it requires, has hooked a class of the source. */
bool usp_part_reads(const usp_started_part *started, const usp_origin *origin);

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

/* How much of the time from `begin` to `end` lies in the time range. */
USP_INLINE uint64_t usp_clip(const usp_pass *pass, int64_t begin, int64_t end)
{
    return usp_elapsed(USP_MAX(begin, pass->begin), USP_MIN(end, pass->end));
}

/* For finish(): how long the host was traced within the time range. */
USP_INLINE uint64_t usp_host_span(const usp_host *host)
{
    return usp_elapsed(host->first_time, host->last_time);
}

#endif
