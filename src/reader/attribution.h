/* The thread of each event. Only the events before it can tell that, so a cursor that needs it asks
 * a finder about each record after the merge, and selects there. */
#ifndef USP_READER_ATTRIBUTION_H
#define USP_READER_ATTRIBUTION_H

#include "model/chunk.h"

#define USP_NO_ID INT64_MIN

/* What a cursor with a finder delivers in place of the bare record. */
typedef struct usp_attributed_event {
    unspool_event event;
    int64_t tid, pid; /* or USP_NO_ID */
    const char *comm; /* or NULL; it lasts until the cursor seeks or is closed */
    bool selected;    /* else it is delivered as state */
} usp_attributed_event;

/* Only for an event of a cursor with a finder. */
USP_INLINE const usp_attributed_event *usp_attribution_of(const unspool_event *event)
{
    return (const usp_attributed_event *)event;
}

typedef enum usp_thread_fact {
    USP_THREAD_TID,
    USP_THREAD_PID,
    USP_THREAD_COMM,
    USP_THREAD_FACT_COUNT
} usp_thread_fact;

/* As --where and the tables spell them, such as "thread.tid". */
extern const char *const usp_thread_paths[USP_THREAD_FACT_COUNT];
/* USP_THREAD_FACT_COUNT for any other path. */
usp_thread_fact usp_thread_fact_at(const char *path);
const unspool_type *usp_thread_fact_type(usp_thread_fact fact);
/* Gives false if the trace does not tell. */
bool usp_read_thread_fact(const unspool_event *event, usp_thread_fact fact, unspool_value *value);

USP_INLINE bool usp_names_threads(const unspool_selection *selection)
{
    return selection->tid_count || selection->pid_count || selection->comm_count;
}

/* Whether the selection's tids, pids and comms all allow a thread. */
bool usp_allows_thread(const unspool_selection *selection, int64_t tid, int64_t pid,
                       const char *comm);
/* For a selection that allowed no thread. `knows_pids` is whether any thread's process was known.
 */
void usp_warn_of_no_thread(const usp_listener *listener, const unspool_selection *selection,
                           bool knows_pids);

typedef struct usp_thread_finder usp_thread_finder;

/* The reader does not know what events mean, so each trace is given these when it is opened. */
typedef struct usp_thread_finder_ops {
    /* NULL when out of memory. */
    usp_thread_finder *(*open)(unspool_trace *trace);
    /* Takes each class in index order. Gives whether it needs all the class's events. */
    bool (*bind)(usp_thread_finder *finder, const unspool_class *event_class);
    /* Takes each record in order, marks too, and fills in the thread of an event. Gives false when
     * out of memory. */
    bool (*attribute)(usp_thread_finder *finder, usp_attributed_event *record);
    void (*close)(usp_thread_finder *finder);
} usp_thread_finder_ops;

#endif
