/* The intervals of the tracks that the exports and the report draw, by kind. */
#ifndef USP_EXPORT_OBSERVER_H
#define USP_EXPORT_OBSERVER_H

#include "engine/engine.h"
#include "state/scheduling.h"

/* Each says which analysis must be in the pass, and what the members mean. */
typedef enum usp_interval_kind {
    USP_INTERVAL_RUN,      /* cpu or sched: `thread`, which may be idle, ran on `cpu` */
    USP_INTERVAL_STATE,    /* sched: `thread` was in the usp_thread_state `value`, called `name` */
    USP_INTERVAL_SYSCALL,  /* syscalls: `thread` made the call `name`, which returned `value` */
    USP_INTERVAL_HARD_IRQ, /* irq: `cpu` served number `value`, called `name`, at `depth` */
    USP_INTERVAL_SOFT_IRQ,
    USP_INTERVAL_BLOCK,  /* io: the device `name` served a request of `value` bytes for `thread` */
    USP_INTERVAL_CALL,   /* calls: `thread` was in the function `name`, at `depth` from 0 */
    USP_INTERVAL_MEMORY, /* memory: from `begin` on, the process of `thread` (or if that is unknown,
                            the thread) holds `value` bytes; `end` equals `begin` */
    USP_INTERVAL_SPAN,   /* spans: begun by `thread`; `name` is its key, or NULL */
    USP_INTERVAL_GAP     /* any: `stream`, of `cpu` if known, lost its events */
} usp_interval_kind;

#define USP_INTERVAL_BIT(kind) (1u << (kind))

/* Members that a kind does not use are zero. `name` lasts as long as the pass, but for a span. */
typedef struct usp_observed {
    usp_interval_kind kind;
    uint32_t depth;
    int64_t begin, end;
    usp_thread *thread;
    usp_cpu *cpu;
    const char *name;
    int64_t value;
    const unspool_stream *stream;
} usp_observed;

/* Embedded in the consumer's struct. Every callback may be NULL. To stop the pass, call
 * usp_pass_fail() or set pass->out_of_memory.  */
typedef struct usp_observer {
    usp_interval_sink sink;
    usp_scheduling_listener runs;
    usp_engine *engine;
    usp_pass *pass;
    usp_slot slots[USP_HOLDER_COUNT]; /* for pointers of its own */
    unsigned kinds;                   /* of USP_INTERVAL_BIT() */
    /* An interval comes when it ends, so an inner one before the one around it. It is cut to the
     * selection's time range. Those that span a gap never come. */
    void (*interval)(struct usp_observer *observer, const usp_observed *interval);
    /* Says, once for each class, whether event() wants its events; NULL takes none. `drawn` says
     * that an analysis of the pass turns them into intervals. */
    bool (*takes)(struct usp_observer *observer, const unspool_class *event_class, bool drawn);
    /* A selected event, after the analyses have seen it. `thread` and `cpu` may be NULL. */
    void (*event)(struct usp_observer *observer, const unspool_event *event, usp_thread *thread,
                  usp_cpu *cpu);
} usp_observer;

/* Close observer->engine whatever the result. */
unspool_status usp_observe(unspool_trace *trace, usp_question *question, usp_observer *observer,
                           unspool_error *error);

#endif
