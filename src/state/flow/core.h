/* What the files of this folder share: the state of each core whose instructions are traced.
 *
 * A core has one stack. A *stretch* is the time for which that stack is followed without a break.
 * It begins with one frame, whose callers are unknown, and gains them *beneath* as returns show
 * them. A stack that the core leaves is *parked*, and may give its frames to a later stretch. */
#ifndef USP_STATE_FLOW_CORE_H
#define USP_STATE_FLOW_CORE_H

#include <stdlib.h>

#include "formats/coresight/events/exceptions.h"
#include "state/call_tree.h"
#include "state/flow/code.h"

/* A stack that grows past this is begun anew, and its outer frames are found again later. */
#define USP_MAX_FLOW_DEPTH 4096
/* Past half this many usages, new ones have no thread. Past all, they count for "?". */
#define USP_MAX_USAGES 100000

typedef struct usp_cost {
    uint64_t instructions, cycles, ns;
} usp_cost;

USP_INLINE void usp_add_cost(usp_cost *sum, usp_cost more)
{
    sum->instructions += more.instructions;
    sum->cycles += more.cycles;
    sum->ns = usp_add_saturating(sum->ns, more.ns);
}

USP_INLINE usp_cost usp_cost_less(usp_cost whole, usp_cost part)
{
    return (usp_cost){whole.instructions - part.instructions, whole.cycles - part.cycles,
                      whole.ns - part.ns};
}

/* One thread on one core; or the core alone, if the trace names no thread. */
typedef struct usp_runner {
    struct usp_core *core;
    usp_thread *thread; /* or NULL */
    uint32_t index;
} usp_runner;

/* What one runner did in one function. */
typedef struct usp_usage {
    usp_flow_function *function;
    const usp_runner *runner;
    uint64_t calls, max_ns;
    usp_cost self, total;
    usp_cost total_before; /* the latest stretch that it was in */
    uint64_t stretch;      /* the number of that one */
    uint32_t open;         /* its frames on the stack */
} usp_usage;

/* How a frame was entered. Of chained exceptions, the highest counts. */
typedef enum usp_entry_kind {
    USP_BY_CALL,
    USP_BY_INTERRUPT,
    USP_BY_TRAP,  /* its handler may repeat or skip the instruction that caused it */
    USP_BY_SWITCH /* its handler may return to another task, even at the same address */
} usp_entry_kind;

/* A frame without its figures. */
typedef struct usp_activation {
    usp_flow_function *function;
    uint64_t return_address; /* or CS_NO_ADDRESS */
    cs_space space;
    usp_entry_kind entry;
} usp_activation;

typedef struct usp_flow_frame {
    usp_activation is;
    usp_usage *usage;
    usp_cost entered; /* the core's `spent` at that time */
    usp_cost inner;
    int64_t begin;
    uint32_t node; /* in the core's subtree */
} usp_flow_frame;

/* One frame of a stack that is kept for a table. */
typedef struct usp_stack_line {
    const usp_flow_function *function;
    uint64_t address; /* where it stands, or CS_NO_ADDRESS */
    int64_t begin;
    cs_space space;
    bool is_after_call; /* the address is the one after its call */
} usp_stack_line;

/* What the intervals and snapshots of a stretch still learn from it after they were made. It is
 * freed with its last holder. */
typedef struct usp_flow_stretch {
    struct usp_flow *flow;
    size_t holders;
    int64_t begin;
    uint32_t lifted;    /* frames found beneath, until it was published */
    bool is_published;  /* one of its intervals was given out, so their depths are final */
    bool has_snapshots; /* so the frames found from then on are kept, the innermost first */
    USP_VECTOR(usp_stack_line) beneath;
} usp_flow_stretch;

/* The call tree of one stretch. Unlike a usp_call_tree it can grow at its root. */
typedef struct usp_subtree {
    USP_VECTOR(struct usp_subtree_node) nodes;
    usp_map children;
    uint32_t root; /* it has no function yet */
} usp_subtree;

/* A range that ran, for the history. */
typedef struct usp_flow_step {
    uint64_t start;
    cs_space space;
    uint32_t count;
    uint16_t after; /* an exception, USP_AFTER_GAP, or 0 */
    uint8_t isa;
} usp_flow_step;

#define USP_AFTER_GAP UINT16_MAX

/* Why a core is between two addresses, besides the values of cs_exit_kind. */
enum {
    USP_ENTERS_HANDLER = CS_ENDS_HANDLER + 1,
    USP_IN_MISSING_CODE,
    USP_UNTRACED, /* from here on, time counts only if the stack is found to go on */
    USP_LOST
};

typedef struct usp_core {
    /* A range that starts at `expected`, in `home`, after CS_GOES_ON, changes no frame. */
    uint64_t expected; /* or CS_NO_ADDRESS; after an exception, its return address */
    const usp_flow_function *home;
    uint64_t end; /* of the last range */
    uint8_t exit;
    uint8_t last_size; /* of the instruction before `end`; 0 if the core stopped at `end` */
    bool is_counting;  /* the selection takes its latest event */
    usp_cost spent;    /* since the trace began, within the selection */
    int64_t time;      /* of its latest event */

    struct usp_flow *flow;
    const unspool_stream *stream;
    const cs_setup *setup;
    usp_host *host;
    cs_image *image;
    cs_isa isa;
    bool has_cycles, has_time;

    USP_VECTOR(usp_flow_frame) frames;
    usp_flow_stretch *stretch; /* NULL if there are no frames */
    uint64_t stretch_number;
    usp_cost stretch_start;
    uint32_t found;  /* frames, in this stretch */
    uint32_t hidden; /* outer frames that were found too late to be drawn beneath the others */
    usp_subtree subtree;
    int64_t charged_time;  /* up to which `spent` goes */
    uint64_t held_cycles;  /* which it lacks */
    bool awaits_timestamp; /* the trace was off, so `time` may be long past */
    bool is_time_stale;    /* and the stretch began then */

    usp_entry_kind interrupted; /* by the exception whose handler has not been seen; or BY_CALL */
    uint64_t context, next_context;
    const usp_runner *runner, *next_runner;
    const usp_runner *threadless;
    usp_map runners;                        /* by thread ID */
    USP_VECTOR(struct usp_parked *) parked; /* the oldest first */
    size_t candidates;                      /* of those, the ones that fit this stretch */

    USP_VECTOR(usp_flow_step) steps; /* a ring */
    size_t next_step;
    uint16_t step_follows;
    uint64_t faults;
    bool has_passed_at;
} usp_core;

/* A frame that has ended. */
typedef struct usp_flow_call {
    const usp_flow_function *function;
    const usp_runner *runner;
    int64_t begin, end;
    uint64_t instructions, cycles, self_ns, self_instructions;
    int64_t depth;
} usp_flow_call;

/* A core's stack at some moment, and what it ran before. */
typedef struct usp_snapshot {
    const usp_runner *runner;
    uint64_t fault; /* counted from 1 for each core; 0 if it is of no fault */
    uint32_t exception;
    int64_t time;
    usp_stack_line *lines; /* the outermost first; usp_snapshot_line() has those found later too */
    size_t line_count;
    usp_flow_step *steps; /* the oldest first */
    size_t step_count;
    size_t weight; /* its rows, by which their number is bounded */
    usp_flow_stretch *stretch;
    size_t known_beneath;
    struct usp_snapshot *next;
} usp_snapshot;

typedef struct usp_snapshots {
    usp_snapshot *first, *last;
    size_t weight;
    uint64_t dropped; /* the earliest ones, for lack of room */
} usp_snapshots;

typedef struct usp_flow {
    usp_pass *pass;
    /* For whoever required the part to set. */
    usp_call_tree *tree;                                               /* NULL if none is wanted */
    void (*on_call)(struct usp_flow *flow, const usp_flow_call *call); /* or NULL */
    bool keeps_faults;
    size_t history; /* instructions before each snapshot */
    int64_t at;     /* when to take the snapshots `at`; INT64_MAX for never */

    USP_VECTOR(usp_usage *) usages;
    USP_VECTOR(usp_core *) cores; /* by stream index; NULL for a stream that has none */
    usp_snapshots faults, ends, at_time;
    uint64_t lost_stacks;           /* by a loss, or where the flow did not fit the code */
    uint64_t deep_stacks;           /* begun anew at USP_MAX_FLOW_DEPTH */
    uint64_t pathless_instructions; /* of Q elements */
    bool has_left_code, has_run, has_cycles, has_time;
    bool has_too_many_usages, has_too_many_threads;

    usp_flow_code code;
    usp_map usage_map;
    uint32_t runner_count;
    size_t subtree_nodes, parked_frames;         /* of all cores */
    size_t frames_beneath;                       /* that all the stretches keep */
    USP_VECTOR(struct usp_delayed_call) delayed; /* a ring */
    size_t first_delayed, delayed_count;
} usp_flow;

/* The core has frames. */
USP_INLINE usp_flow_frame *usp_top_frame(const usp_core *core)
{
    return &core->frames.items[core->frames.count - 1];
}

USP_INLINE void usp_release_stretch(usp_flow_stretch *stretch)
{
    if (--stretch->holders)
        return;
    stretch->flow->frames_beneath -= stretch->beneath.count;
    free(stretch->beneath.items);
    free(stretch);
}

#endif
