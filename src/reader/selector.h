/* Decides which records of a chunk a cursor keeps. */
#ifndef USP_READER_SELECTOR_H
#define USP_READER_SELECTOR_H

#include "base/buffer.h"
#include "model/chunk.h"
#include "reader/attribution.h"
#include "reader/extras.h"
#include "reader/intersection.h"
#include "reader/where/where.h"

typedef struct usp_selector {
    unspool_trace *trace;
    unspool_selection selection; /* with its own copies of the strings */
    usp_cursor_extras extras;
    usp_listener listener;
    usp_arena arena;
    usp_where *where;
    usp_time_range range;
    USP_VECTOR(usp_time_range) intersections; /* by source index, if asked for */
    usp_list verdicts;                        /* by class index; NULL for a class not wanted */
    usp_thread_finder *finder;                /* NULL unless the events' threads are needed */
    bool has_state, has_warned;
    bool tests_threads;    /* --where does, so the workers cannot apply it */
    unsigned untold_facts; /* those that it tests and no event has had, until one is selected */
    bool met_thread, met_process; /* one that the selection names; any at all */
    bool names_a_class;           /* some class is selected before --where is applied */
    atomic_bool drops_classes;
} usp_selector;

/* Free the selector whatever the result. It must not move afterwards. */
unspool_status usp_selector_init(usp_selector *selector, unspool_trace *trace,
                                 const unspool_selection *selection,
                                 const usp_cursor_extras *extras, unspool_error *error);
void usp_selector_free(usp_selector *selector);

/* Decides how to treat each class that was added to the trace since the last call. Call it only on
 * the cursor's thread. */
unspool_status usp_selector_bind(usp_selector *selector, unspool_error *error);

/* Warns, once, of the parts of the selection that match nothing. usp_selector_init() does that for
 * a stored trace; a live one must wait for its end, when all its classes are known. */
void usp_selector_warn(usp_selector *selector);

/* All time, unless the selection asks for the streams' intersection. */
usp_time_range usp_selector_intersection(const usp_selector *selector,
                                         const unspool_source *source);
/* The times that a source has to read, state included. */
usp_time_range usp_selector_needs(const usp_selector *selector, const unspool_source *source);

/* With a finder, on the cursor's thread: takes a record that usp_selector_apply() kept, in merged
 * order, and fills in the rest of it. Gives UNSPOOL_OK to deliver it, and UNSPOOL_AGAIN not to. */
unspool_status usp_selector_attribute(usp_selector *selector, usp_attributed_event *record,
                                      unspool_error *error);
/* Has the finder, if there is one, forget all records. */
unspool_status usp_selector_rewind(usp_selector *selector, unspool_error *error);
/* After the last record: warns if the selection names threads, and none had an event. */
void usp_selector_check_threads(usp_selector *selector);

/* These are safe on any thread. */
bool usp_selector_keeps_all(const usp_selector *selector);
bool usp_selector_allows_reels(const usp_selector *selector);
bool usp_selector_selects(const usp_selector *selector, const unspool_event *event);
void usp_selector_apply(const usp_selector *selector, usp_chunk *chunk);

#endif
