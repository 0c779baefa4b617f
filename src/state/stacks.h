/* The part of a pass that follows each thread's call stack, and times the calls. */
#ifndef USP_STATE_STACKS_H
#define USP_STATE_STACKS_H

#include "state/call_tree.h"
#include "state/mappings.h"

#define USP_MAX_STACK_DEPTH 100000

/* Its state is a usp_stacks. */
extern const usp_part usp_stacks_part;

/* What one thread did in one function. */
typedef struct usp_callee {
    const usp_symbol *function;
    uint64_t calls, total_ns, self_ns, max_ns;
    uint64_t dropped; /* calls with no time, since events were lost while they ran */
    size_t open;      /* its frames on the stack */
    bool is_split;    /* its exits name other call sites than its entries, as if partly inlined */
} usp_callee;

typedef struct usp_call_frame {
    uint64_t address, call_site;
    usp_callee *callee;
    usp_call_node *node;
    int64_t begin;
    uint64_t inner_ns;     /* spent in the calls that it made */
    uint64_t total_before; /* the callee's, at the entry */
    bool timed;
} usp_call_frame;

typedef struct usp_stack {
    /* The lowest `doubtful` frames were open when events were lost. They count as the context of
     * the others only once an event shows which of them are still there. */
    USP_VECTOR(usp_call_frame) frames;
    size_t doubtful;
    const usp_lane *lane; /* of the thread's last event */
    int64_t time;
    usp_thread *thread;
    const usp_process *process; /* what `image` is of */
    usp_image *image;
    uint64_t generation; /* of the image's space, when `by_address` was begun */
    usp_map by_address;  /* callees */
    usp_map by_symbol;
} usp_stack;

/* One frame of one thread at the time that was asked for. */
typedef struct usp_frame_at {
    const usp_thread *thread;
    size_t depth;
    const usp_symbol *function;
    int64_t begin;
} usp_frame_at;

typedef struct usp_stacks {
    usp_pass *pass;
    usp_mappings *mappings;
    usp_slot slot; /* a thread's usp_stack */
    /* For whoever required the part to set, or NULL. It gets each timed call as it is left, when
     * the frame is no longer on the stack. `self_ns` lies within the time range. */
    void (*on_return)(struct usp_stacks *stacks, const usp_stack *stack,
                      const usp_call_frame *frame, int64_t end, uint64_t self_ns);
    usp_call_tree tree;
    USP_VECTOR(usp_stack *) threads;
    /* When to take the frames, for whoever required the part to set. INT64_MAX once they were
     * taken, or if none are wanted. */
    int64_t at;
    USP_VECTOR(usp_frame_at) frames_at;
    uint64_t unmatched_exits, skipped_frames, overflows;
} usp_stacks;

/* Whether the class's events enter or leave a function, and say in which thread. */
bool usp_is_function_entry(const unspool_class *event_class);
bool usp_is_function_exit(const unspool_class *event_class);

/* The slow part of usp_stack_at(). */
usp_stack *usp_update_stack(usp_stacks *stacks, usp_thread *thread, int64_t time);

/* The thread's stack as of the event being handled, which is the thread's and happens at `time`.
 * NULL when out of memory. */
USP_INLINE usp_stack *usp_stack_at(usp_stacks *stacks, usp_thread *thread, int64_t time)
{
    usp_stack *stack = thread->slots[stacks->slot.index];
    const usp_lane *lane = stacks->pass->lane;
    if (USP_UNLIKELY(!stack || stack->lane != lane || usp_lane_lost_since(lane, stack->time) ||
                     stack->process != thread->process ||
                     stack->generation != stack->image->space.generation || time > stacks->at))
        return usp_update_stack(stacks, thread, time);
    stack->time = time;
    return stack;
}

/* Or NULL. */
USP_INLINE usp_call_frame *usp_innermost_frame(const usp_stack *stack)
{
    size_t depth = stack->frames.count;
    return depth > stack->doubtful ? &stack->frames.items[depth - 1] : NULL;
}

#endif
