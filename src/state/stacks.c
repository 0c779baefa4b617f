#include "state/stacks.h"

#include <stdlib.h>

#include "state/departures.h"

static void *fail_memory(usp_stacks *stacks)
{
    stacks->pass->out_of_memory = true;
    return NULL;
}

/* ---- Closing frames ---- */

static void drop_time(const usp_stacks *stacks, usp_call_frame *frame, int64_t time)
{
    frame->callee->dropped += frame->timed && time >= stacks->pass->begin;
    frame->timed = false;
}

void usp_unwind(usp_stacks *stacks, usp_stack *stack, size_t depth, int64_t time)
{
    while (stack->frames.count > depth) {
        /* The thread may have visited a CPU whose events were lost, and have returned there. */
        usp_call_frame *frame = &stack->frames.items[stack->frames.count - 1];
        if (usp_origin_lost_since(stack->lane->origin, frame->begin))
            drop_time(stacks, frame, time);
        else
            stacks->skipped_frames++;
        usp_pop_frame(stacks, stack, time);
    }
    if (depth <= stack->doubtful)
        stack->doubtful = 0;
}

static void close_all(usp_stacks *stacks, usp_stack *stack, int64_t time)
{
    while (stack->frames.count)
        usp_pop_frame(stacks, stack, time);
    stack->doubtful = 0;
}

/* Events of the thread may be missing: no open call can be timed, or trusted to be still open. */
static void cast_doubt(usp_stacks *stacks, usp_stack *stack, int64_t time)
{
    for (size_t i = stack->doubtful; i < stack->frames.count; i++)
        drop_time(stacks, &stack->frames.items[i], time);
    /* The frames of an earlier doubt reach further out, and so make the better context. */
    while (stack->doubtful && stack->frames.count > stack->doubtful)
        usp_pop_frame(stacks, stack, time);
    stack->doubtful = stack->frames.count;
}

/* ---- Keeping a stack current ---- */

static void take_frames(usp_stacks *stacks)
{
    for (size_t i = 0; i < stacks->threads.count; i++) {
        const usp_stack *stack = stacks->threads.items[i];
        if (usp_lane_lost_between(stack->lane, stack->time, stacks->at))
            continue;
        for (size_t at = stack->doubtful; at < stack->frames.count; at++) {
            const usp_call_frame *frame = &stack->frames.items[at];
            usp_frame_at taken = {stack->thread, at - stack->doubtful, frame->callee->function,
                                  frame->begin};
            if (!USP_PUSH(&stacks->frames_at, taken))
                fail_memory(stacks);
        }
    }
    stacks->at = INT64_MAX;
}

static usp_stack *add_stack(usp_stacks *stacks, usp_thread *thread, int64_t time)
{
    usp_stack *stack = stacks->spare_stacks.count
                           ? stacks->spare_stacks.items[--stacks->spare_stacks.count]
                           : usp_pass_alloc(stacks->pass, sizeof *stack);
    usp_image *image = usp_image_of(stacks->mappings, thread->host, thread->process);
    if (!stack || !image || !USP_PUSH(&stacks->threads, stack))
        return fail_memory(stacks);
    *stack = (usp_stack){
        .lane = stacks->pass->lane,
        .time = time,
        .thread = stacks->pass->monitors ? thread : usp_hold_thread(thread),
        .process = thread->process,
        .image = image,
        .place = stacks->threads.count - 1,
    };
    thread->slots[stacks->slot.index] = stack;
    return stack;
}

static void free_stack(usp_stack *stack)
{
    free(stack->frames.items);
    usp_map_free(&stack->by_address);
    usp_map_free(&stack->by_symbol);
}

static void recycle_stack(void *state, void *data)
{
    usp_stacks *stacks = state;
    usp_stack *stack = data, *last = stacks->threads.items[--stacks->threads.count];
    stacks->threads.items[last->place = stack->place] = last;
    bool kept = USP_PUSH(&stacks->spare_stacks, stack);
    for (size_t at = 0; at < stack->by_symbol.capacity; at++)
        if (stack->by_symbol.entries[at].value)
            kept &= USP_PUSH(&stacks->spare_callees, stack->by_symbol.entries[at].value);
    stacks->pass->out_of_memory |= !kept;
    free_stack(stack);
}

/* The outermost function's code can only go away by exec(), or by a new process with the ID. */
static bool was_replaced(usp_stacks *stacks, const usp_stack *stack)
{
    const usp_call_frame *first = stack->frames.items;
    if (!stack->frames.count || !first->callee->function->binary || first->is_named)
        return false;
    const usp_symbol *now = usp_function_in(stacks->mappings, stack->image, first->address);
    return now &&
           (!now->binary || strcmp(now->binary->path, first->callee->function->binary->path) != 0);
}

usp_stack *usp_update_stack(usp_stacks *stacks, usp_thread *thread, int64_t time)
{
    if (time > stacks->at)
        take_frames(stacks);
    usp_stack *stack = thread->slots[stacks->slot.index];
    if (!stack && !(stack = add_stack(stacks, thread, time)))
        return NULL;
    /* What the thread did in between went to the buffer of the CPU that it left, or came to. */
    const usp_lane *lane = stacks->pass->lane;
    if (usp_lane_lost_since(stack->lane, stack->time) || usp_lane_lost_since(lane, stack->time))
        cast_doubt(stacks, stack, time);
    if (stack->process != thread->process || stack->generation != stack->image->space.generation) {
        usp_image *image = usp_image_of(stacks->mappings, thread->host, thread->process);
        if (!image)
            return NULL;
        stack->process = thread->process;
        stack->image = image;
        stack->generation = image->space.generation;
        usp_map_free(&stack->by_address);
        if (was_replaced(stacks, stack))
            close_all(stacks, stack, USP_CLAMP(image->dump_time, stack->time, time));
    }
    stack->lane = lane;
    stack->time = time;
    return stack;
}

usp_callee *usp_callee_of(usp_stacks *stacks, usp_thread *thread, const usp_symbol *function,
                          int64_t time)
{
    usp_stack *stack = thread->slots[stacks->slot.index];
    if (!stack && !(stack = add_stack(stacks, thread, time)))
        return NULL;
    if (stacks->spare_callees.count && !usp_map_get(&stack->by_symbol, function->index)) {
        usp_callee *spare = stacks->spare_callees.items[--stacks->spare_callees.count];
        *spare = (usp_callee){0};
        if (!usp_map_put(&stack->by_symbol, function->index, spare))
            return fail_memory(stacks);
    }
    usp_callee *callee =
        usp_entry(stacks->pass, &stack->by_symbol, function->index, sizeof *callee);
    if (callee)
        callee->function = function;
    return callee;
}

static USP_NOINLINE usp_callee *find_callee(usp_stacks *stacks, usp_stack *stack, uint64_t address)
{
    const usp_symbol *function = usp_function_in(stacks->mappings, stack->image, address);
    usp_callee *callee =
        function ? usp_callee_of(stacks, stack->thread, function, stack->time) : NULL;
    return callee && usp_map_put(&stack->by_address, address, callee) ? callee
                                                                      : fail_memory(stacks);
}

/* ---- Repairs ---- */

/* How many frames there are up to and with the callee's innermost. It has one. */
static size_t depth_through(const usp_stack *stack, const usp_callee *callee)
{
    size_t depth = stack->frames.count;
    while (stack->frames.items[depth - 1].callee != callee)
        depth--;
    return depth;
}

/* A call that comes from a function further down the stack shows that the frames above that one are
 * gone, by longjmp() or in lost events. An inlined function reports its host's call site, and the
 * calls that it makes come from its host's code, so frames that share a call site count as one. */
size_t usp_depth_of_caller(usp_stacks *stacks, const usp_stack *stack, uint64_t call_site)
{
    const usp_call_frame *top = usp_innermost_frame(stack);
    if (top && top->call_site == call_site)
        return SIZE_MAX;
    const usp_symbol *caller = usp_known_caller(stacks->mappings, stack->image, call_site);
    const usp_callee *callee = caller ? usp_map_get(&stack->by_symbol, caller->index) : NULL;
    if (!callee || !callee->open)
        return SIZE_MAX;
    size_t depth = depth_through(stack, callee);
    const usp_call_frame *frames = stack->frames.items;
    if (top && depth <= stack->doubtful)
        return SIZE_MAX;
    while (depth < stack->frames.count && frames[depth].call_site == frames[depth - 1].call_site)
        depth++;
    return depth;
}

/* After a longjmp() within a recursion, only the call site tells which of the frames returns. */
static USP_NOINLINE void unwind_to_call_site(usp_stacks *stacks, usp_stack *stack,
                                             uint64_t call_site, int64_t time)
{
    const usp_call_frame *frames = stack->frames.items;
    usp_callee *callee = usp_innermost_frame(stack)->callee;
    if (!call_site || callee->is_split)
        return;
    for (size_t depth = stack->frames.count; depth > stack->doubtful; depth--) {
        if (frames[depth - 1].callee == callee && frames[depth - 1].call_site == call_site) {
            usp_unwind(stacks, stack, depth, time);
            return;
        }
    }
    callee->is_split = true;
}

static USP_NOINLINE void leave_other(usp_stacks *stacks, usp_stack *stack, uint64_t address,
                                     int64_t time)
{
    const usp_callee *callee = usp_map_get(&stack->by_address, address);
    if (!callee)
        callee = find_callee(stacks, stack, address);
    if (!callee || !callee->open) {
        stacks->unmatched_exits++;
        return;
    }
    usp_unwind(stacks, stack, depth_through(stack, callee), time);
    usp_pop_frame(stacks, stack, time);
}

/* ---- Events ---- */

bool usp_make_frame_room(usp_stacks *stacks, usp_stack *stack, int64_t time)
{
    if (stack->frames.count >= USP_MAX_STACK_DEPTH) {
        stacks->overflows++;
        cast_doubt(stacks, stack, time);
        close_all(stacks, stack, time);
    }
    if (!usp_vector_reserve(&stack->frames.items, &stack->frames.capacity, stack->frames.count + 1,
                            sizeof(usp_call_frame)))
        return fail_memory(stacks);
    stack->frames.capacity = USP_MIN(stack->frames.capacity, USP_MAX_STACK_DEPTH);
    return true;
}

static void on_entry(void *state, void *bound, const unspool_event *event)
{
    usp_stacks *stacks = state;
    const usp_call_fields *fields = bound;
    usp_thread *thread = usp_event_thread(stacks->pass, &fields->thread, event);
    usp_stack *stack = thread ? usp_stack_at(stacks, thread, event->time) : NULL;
    if (USP_UNLIKELY(!stack))
        return;
    uint64_t address = usp_read_integer(event, fields->address);
    usp_callee *callee = usp_map_get(&stack->by_address, address);
    if (USP_UNLIKELY(!callee) && !(callee = find_callee(stacks, stack, address)))
        return;

    uint64_t call_site = (uint64_t)usp_optional_integer(event, fields->call_site);
    if (USP_UNLIKELY(usp_comes_from_elsewhere(stack, call_site))) {
        size_t depth = usp_depth_of_caller(stacks, stack, call_site);
        if (depth != SIZE_MAX)
            usp_unwind(stacks, stack, depth, event->time);
    }
    usp_push_frame(stacks, stack, callee, address, call_site, event);
}

static void on_exit_event(void *state, void *bound, const unspool_event *event)
{
    usp_stacks *stacks = state;
    const usp_call_fields *fields = bound;
    usp_thread *thread = usp_event_thread(stacks->pass, &fields->thread, event);
    usp_stack *stack = thread ? usp_stack_at(stacks, thread, event->time) : NULL;
    if (USP_UNLIKELY(!stack))
        return;
    const usp_call_frame *top = usp_innermost_frame(stack);
    uint64_t address = (uint64_t)usp_optional_integer(event, fields->address);
    if (USP_LIKELY(top && (top->address == address || !fields->address))) {
        uint64_t call_site = (uint64_t)usp_optional_integer(event, fields->call_site);
        if (USP_UNLIKELY(call_site != top->call_site))
            unwind_to_call_site(stacks, stack, call_site, event->time);
        usp_pop_frame(stacks, stack, event->time);
    } else if (fields->address) {
        leave_other(stacks, stack, address, event->time);
    } else {
        stacks->unmatched_exits++;
    }
}

static void on_gap(void *state, usp_lane *lane)
{
    usp_stacks *stacks = state;
    if (lane->gap_begin > stacks->at)
        take_frames(stacks);
}

bool usp_is_function_entry(const unspool_class *event_class)
{
    return usp_means(event_class, USP_MEANS_GRAPH_ENTRY) ||
           (usp_means(event_class, USP_MEANS_FUNCTION_ENTRY) && usp_tells_thread(event_class));
}

bool usp_is_function_exit(const unspool_class *event_class)
{
    return usp_means(event_class, USP_MEANS_GRAPH_EXIT) ||
           (usp_means(event_class, USP_MEANS_FUNCTION_EXIT) && usp_tells_thread(event_class));
}

static void bind(void *state, const unspool_class *event_class)
{
    usp_stacks *stacks = state;
    bool enters = usp_is_function_entry(event_class);
    usp_meaning meaning = usp_meaning_of(event_class);
    if ((!enters && !usp_is_function_exit(event_class)) || meaning.kind == USP_MEANS_GRAPH_ENTRY ||
        meaning.kind == USP_MEANS_GRAPH_EXIT)
        return;
    usp_call_fields *bound =
        usp_hook(stacks->pass, enters ? on_entry : on_exit_event, stacks, sizeof *bound);
    if (bound)
        *bound = (usp_call_fields){usp_bind_thread(event_class),
                                   usp_role_field(&meaning, USP_AS_FUNCTION),
                                   usp_role_field(&meaning, USP_AS_CALL_SITE)};
}

static unspool_status start(void *state, usp_pass *pass)
{
    usp_stacks *stacks = state;
    stacks->pass = pass;
    stacks->at = INT64_MAX;
    stacks->slot = usp_add_slot(pass, USP_OF_THREAD,
                                (usp_slot_kind){.release = pass->monitors ? recycle_stack : NULL,
                                                .state = stacks,
                                                .lasts = true});
    stacks->mappings = usp_require(pass, &usp_mappings_part);
    return UNSPOOL_OK;
}

static unspool_status finish(void *state)
{
    usp_stacks *stacks = state;
    usp_pass *pass = stacks->pass;
    if (stacks->at != INT64_MAX)
        take_frames(stacks);
    for (size_t i = 0; i < stacks->threads.count; i++) {
        usp_stack *stack = stacks->threads.items[i];
        int64_t end = USP_MAX(pass->last_time, stack->time);
        if (stack->time == UNSPOOL_NO_TIME || usp_lane_lost_between(stack->lane, stack->time, end))
            cast_doubt(stacks, stack, end);
        close_all(stacks, stack, end);
    }
    if (stacks->overflows)
        usp_warn(pass,
                 "a call stack grew past the limit of %d frames, and was started afresh; were "
                 "the functions' exits recorded?",
                 USP_MAX_STACK_DEPTH);
    return UNSPOOL_OK;
}

static void destroy(void *state)
{
    usp_stacks *stacks = state;
    for (size_t i = 0; i < stacks->threads.count; i++)
        free_stack(stacks->threads.items[i]);
    free(stacks->spare_stacks.items);
    free(stacks->spare_callees.items);
    free(stacks->threads.items);
    free(stacks->frames_at.items);
    usp_call_tree_free(&stacks->tree);
}

static USP_KEEPER(keep_callee, usp_callee, USP_KEPT(function), USP_FIGURE(calls),
                  USP_FIGURE(total_ns), USP_FIGURE(self_ns), USP_FIGURE(max_ns),
                  USP_FIGURE(dropped), USP_FIGURE(samples), USP_FIGURE(self_samples),
                  USP_FIGURE(last_sample), USP_KEPT(open), USP_KEPT(is_split));

static USP_KEEPER(keep_frame, usp_call_frame, USP_KEPT(address), USP_KEPT(call_site),
                  USP_OWNED(callee, keep_callee), USP_KEPT(node), USP_KEPT(begin),
                  USP_FIGURE(inner_ns), USP_FIGURE(total_before), USP_KEPT(timed),
                  USP_KEPT(is_named), USP_KEPT(stated_depth));

static void keep_frames(usp_keeper *keeper, usp_stack *stack)
{
    USP_KEEP_VECTOR(keeper, &stack->frames, keep_frame);
    stack->frames.capacity = USP_MIN(stack->frames.capacity, USP_MAX_STACK_DEPTH);
}

static USP_KEEPER(keep_stack, usp_stack, USP_KEPT_BY(frames, keep_frames), USP_KEPT(doubtful),
                  USP_KEPT(lane), USP_KEPT(time), USP_KEPT(thread), USP_KEPT(process),
                  USP_KEPT(image), USP_KEPT(generation),
                  USP_KEPT_MAP(by_address, usp_callee, keep_callee),
                  USP_KEPT_MAP(by_symbol, usp_callee, keep_callee), USP_KEPT(place));

static USP_KEEPER(keep_frame_at, usp_frame_at, USP_KEPT(thread), USP_KEPT(depth),
                  USP_KEPT(function), USP_KEPT(begin));

static USP_KEEPER(keep, usp_stacks, USP_SETUP(pass), USP_SETUP(mappings), USP_SETUP(on_return),
                  USP_INNER(tree, usp_keep_call_tree), USP_KEPT_OBJECTS(threads, keep_stack),
                  USP_KEPT_SLOT(slot, NULL), USP_KEPT(at),
                  USP_KEPT_VECTOR(frames_at, keep_frame_at), USP_KEPT(unmatched_exits),
                  USP_KEPT(skipped_frames), USP_KEPT(overflows), USP_SETUP(spare_stacks),
                  USP_SETUP(spare_callees));

const usp_part usp_stacks_part = {
    .lets_threads_go = true,
    .state_size = sizeof(usp_stacks),
    .start = start,
    .bind = bind,
    .gap = on_gap,
    .finish = finish,
    .destroy = destroy,
    .keep = keep,
};
