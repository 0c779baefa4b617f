/* The part of a pass that follows each thread's call stack, and times the calls. */
#ifndef USP_STATE_STACKS_H
#define USP_STATE_STACKS_H

#include "state/call_tree.h"
#include "state/chosen.h"
#include "state/mappings.h"

#define USP_MAX_STACK_DEPTH 100000

/* Its state is a usp_stacks. */
extern const usp_part usp_stacks_part;

/* What one thread did in one function. */
typedef struct usp_callee {
    const usp_symbol *function;
    uint64_t calls, total_ns, self_ns, max_ns;
    uint64_t dropped; /* calls with no time, since events were lost while they ran */
    uint64_t samples, self_samples;
    uint64_t last_sample; /* the number of the last one in `samples` */
    size_t open;          /* its frames on the stack */
    bool is_split; /* its exits name other call sites than its entries, as if partly inlined */
} usp_callee;

typedef struct usp_call_frame {
    uint64_t address, call_site;
    usp_callee *callee;
    usp_call_node *node;
    int64_t begin;
    uint64_t inner_ns;     /* spent in the calls that it made */
    uint64_t total_before; /* the callee's, at the entry */
    bool timed;
    bool is_named; /* by the tracer, which also states its depth */
    int32_t stated_depth;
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
    size_t place; /* among the `threads` */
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
    /* For whoever required the part to set, or NULL. It gets each timed call as it is left, when
     * the frame is no longer on the stack. `self_ns` lies within the time range. */
    void (*on_return)(struct usp_stacks *stacks, const usp_stack *stack,
                      const usp_call_frame *frame, int64_t end, uint64_t self_ns);
    usp_call_tree tree;
    USP_VECTOR(usp_stack *) threads;
    usp_slot slot; /* a thread's usp_stack */
    /* When to take the frames, for whoever required the part to set. INT64_MAX once they were
     * taken, or if none are wanted. */
    int64_t at;
    USP_VECTOR(usp_frame_at) frames_at;
    uint64_t unmatched_exits, skipped_frames, overflows;
    /* A pass that monitors uses those of the threads that are gone again. */
    USP_VECTOR(usp_stack *) spare_stacks;
    USP_VECTOR(usp_callee *) spare_callees;
} usp_stacks;

/* The binding of the part's hooks. */
typedef struct usp_call_fields {
    usp_thread_fields thread;
    const unspool_field *address, *call_site; /* the fast variant lacks some */
} usp_call_fields;

/* Whether the class's events enter or leave a function, and say in which thread. */
bool usp_is_function_entry(const unspool_class *event_class);
bool usp_is_function_exit(const unspool_class *event_class);

/* What the thread did in the function, as of an event at `time`. NULL when out of memory. */
usp_callee *usp_callee_of(usp_stacks *stacks, usp_thread *thread, const usp_symbol *function,
                          int64_t time);

/* The slow part of usp_stack_at(). */
usp_stack *usp_update_stack(usp_stacks *stacks, usp_thread *thread, int64_t time);

/* Whether nothing has happened to the thread's stack that its next event in `lane` must see to. */
USP_INLINE bool usp_stack_is_current(const usp_stack *stack, const usp_thread *thread,
                                     const usp_lane *lane)
{
    return stack->lane == lane && !usp_lane_lost_since(lane, stack->time) &&
           stack->process == thread->process && stack->generation == stack->image->space.generation;
}

/* The thread's stack as of the event being handled, which is the thread's and happens at `time`.
 * NULL when out of memory. */
USP_INLINE usp_stack *usp_stack_at(usp_stacks *stacks, usp_thread *thread, int64_t time)
{
    usp_stack *stack = thread->slots[stacks->slot.index];
    if (USP_UNLIKELY(!stack || !usp_stack_is_current(stack, thread, stacks->pass->lane) ||
                     time > stacks->at))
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

/* ---- For the parts that move frames ---- */

/* Whether a call from there may not be the innermost function's. */
USP_INLINE bool usp_comes_from_elsewhere(const usp_stack *stack, uint64_t call_site)
{
    if (!call_site || !stack->frames.count)
        return false;
    const usp_call_frame *top = usp_innermost_frame(stack);
    uint64_t size = top ? top->callee->function->size : 0;
    return !top || (call_site - top->address > size && size);
}

/* For such a call: how many frames are still there, or SIZE_MAX if it does not tell. */
size_t usp_depth_of_caller(usp_stacks *stacks, const usp_stack *stack, uint64_t call_site);

/* The slow part of usp_push_frame(). */
bool usp_make_frame_room(usp_stacks *stacks, usp_stack *stack, int64_t time);

/* Gives NULL when out of memory. */
USP_INLINE usp_call_frame *usp_push_frame(usp_stacks *stacks, usp_stack *stack, usp_callee *callee,
                                          uint64_t address, uint64_t call_site,
                                          const unspool_event *event)
{
    usp_pass *pass = stacks->pass;
    if (USP_UNLIKELY(stack->frames.count == stack->frames.capacity) &&
        !usp_make_frame_room(stacks, stack, event->time))
        return NULL;

    const usp_call_frame *outer = usp_innermost_frame(stack);
    usp_call_node *node =
        usp_call_child(&stacks->tree, outer ? outer->node : &stacks->tree.root, callee->function);
    if (USP_UNLIKELY(!node)) {
        pass->out_of_memory = true;
        return NULL;
    }
    bool timed = usp_matches(pass, event) && usp_selects_thread(pass, stack->thread);
    bool counted = timed && event->time >= pass->begin;
    callee->open++;
    callee->calls += counted;
    node->calls += counted;
    usp_call_frame *frame = &stack->frames.items[stack->frames.count++];
    *frame = (usp_call_frame){address, call_site,        callee, node,  event->time,
                              0,       callee->total_ns, timed,  false, 0};
    return frame;
}

USP_INLINE void usp_pop_frame(usp_stacks *stacks, usp_stack *stack, int64_t time)
{
    usp_call_frame *frame = &stack->frames.items[--stack->frames.count];
    usp_callee *callee = frame->callee;
    uint64_t elapsed = usp_clip(stacks->pass, frame->begin, time);
    callee->open--;
    if (USP_LIKELY(stack->frames.count))
        frame[-1].inner_ns += elapsed;
    if (USP_UNLIKELY(!frame->timed))
        return;
    uint64_t self = elapsed - USP_MIN(frame->inner_ns, elapsed);
    callee->self_ns += self;
    frame->node->self_ns += self;
    /* This takes back what the calls of the same function inside it have added. */
    callee->total_ns = frame->total_before + elapsed;
    callee->max_ns = USP_MAX(callee->max_ns, elapsed);
    if (USP_UNLIKELY(stacks->on_return))
        stacks->on_return(stacks, stack, frame, time, self);
}

/* Keeps the lowest `depth` frames. If some of those were in doubt, they are taken to be there. */
void usp_unwind(usp_stacks *stacks, usp_stack *stack, size_t depth, int64_t time);

#endif
