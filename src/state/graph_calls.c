#include "state/graph_calls.h"

#include "state/departures.h"
#include "state/keeper.h"
#include "state/stacks.h"

typedef struct graph_calls {
    usp_stacks *stacks;
    usp_map running; /* by stream index: the usp_thread of events that name none */
} graph_calls;

typedef struct binding {
    usp_thread_fields thread;
    const unspool_field *address, *name, *depth, *duration;
    usp_subject prev, next;
} binding;

static usp_thread *set_running(graph_calls *self, usp_thread *thread)
{
    usp_pass *pass = self->stacks->pass;
    size_t stream = pass->lane->stream->info.index;
    usp_thread *before = usp_map_get(&self->running, stream);
    if (thread && usp_map_put(&self->running, stream, usp_hold_thread(thread)))
        usp_drop_thread(pass, before);
    else
        pass->out_of_memory |= thread != NULL;
    return thread;
}

/* Text may name threads only where a CPU changes from one to the next. Until then, the CPU's calls
 * are those of a stand-in, which has a negative ID. */
static usp_stack *stack_of(graph_calls *self, const binding *fields, const unspool_event *event)
{
    usp_stacks *stacks = self->stacks;
    usp_pass *pass = stacks->pass;
    size_t stream = pass->lane->stream->info.index;
    usp_thread *thread = fields->thread.tid ? usp_event_thread(pass, &fields->thread, event)
                                            : usp_map_get(&self->running, stream);
    if (!thread && !fields->thread.tid)
        thread =
            set_running(self, usp_thread_of(pass, pass->lane->origin->host, -1 - (int64_t)stream));
    return thread ? usp_stack_at(stacks, thread, event->time) : NULL;
}

static usp_thread *subject_or_idle(usp_pass *pass, const usp_subject *subject,
                                   const unspool_event *event)
{
    usp_thread *thread = usp_read_subject(pass, subject, event);
    const usp_cpu *cpu = thread ? NULL : usp_event_cpu(pass, event);
    return cpu ? cpu->idle : thread;
}

static void on_switch(void *state, void *bound, const unspool_event *event)
{
    graph_calls *self = state;
    usp_stacks *stacks = self->stacks;
    const binding *fields = bound;
    usp_pass *pass = stacks->pass;
    size_t slot = stacks->slot.index;
    usp_thread *running = usp_map_get(&self->running, pass->lane->stream->info.index);
    usp_thread *prev = subject_or_idle(pass, &fields->prev, event);
    usp_stack *stack = running && running->tid < 0 ? running->slots[slot] : NULL;
    if (stack && prev && !prev->slots[slot]) {
        running->slots[slot] = NULL;
        prev->slots[slot] = stack;
        stack->thread = usp_hold_thread(prev);
    }
    set_running(self, subject_or_idle(pass, &fields->next, event));
}

/* How many frames lie no deeper than the stated depth. */
static size_t frames_through(const usp_stack *stack, int64_t depth)
{
    size_t count = stack->frames.count;
    while (count > stack->doubtful && stack->frames.items[count - 1].is_named &&
           stack->frames.items[count - 1].stated_depth > depth)
        count--;
    return count;
}

static void unwind_to(usp_stacks *stacks, usp_stack *stack, size_t count, int64_t time)
{
    size_t doubtful = stack->doubtful;
    usp_unwind(stacks, stack, count, time);
    stack->doubtful = doubtful;
}

static void on_entry(void *state, void *bound, const unspool_event *event)
{
    graph_calls *self = state;
    usp_stacks *stacks = self->stacks;
    const binding *fields = bound;
    usp_stack *stack = stack_of(self, fields, event);
    if (!stack)
        return;
    uint64_t address = (uint64_t)usp_optional_integer(event, fields->address);
    usp_callee *callee = address ? usp_map_get(&stack->by_address, address) : NULL;
    if (!callee) {
        usp_binaries *binaries = usp_binaries_of(stacks->mappings);
        const usp_symbol *function = usp_symbol_named(binaries, usp_kernel_binary(binaries),
                                                      usp_read_text(event, fields->name), address);
        callee = function ? usp_callee_of(stacks, stack->thread, function, event->time) : NULL;
        if (!callee || (address && !usp_map_put(&stack->by_address, address, callee))) {
            stacks->pass->out_of_memory = true;
            return;
        }
    }
    int32_t depth = (int32_t)usp_read_integer(event, fields->depth);
    unwind_to(stacks, stack, frames_through(stack, (int64_t)depth - 1), event->time);
    usp_call_frame *frame = usp_push_frame(stacks, stack, callee, address, 0, event);
    if (frame) {
        frame->is_named = true;
        frame->stated_depth = depth;
    }
}

static void on_exit_event(void *state, void *bound, const unspool_event *event)
{
    graph_calls *self = state;
    usp_stacks *stacks = self->stacks;
    const binding *fields = bound;
    usp_stack *stack = stack_of(self, fields, event);
    if (!stack)
        return;
    int32_t depth = (int32_t)usp_read_integer(event, fields->depth);
    unwind_to(stacks, stack, frames_through(stack, depth), event->time);
    usp_call_frame *frame = usp_innermost_frame(stack);
    if (!frame || !frame->is_named || frame->stated_depth != depth) {
        stacks->unmatched_exits++;
        return;
    }
    if (event->time != UNSPOOL_NO_TIME) {
        usp_pop_frame(stacks, stack, event->time);
        return;
    }
    /* With no clock a call has no place in time, but the tracer may say how long it took. */
    int64_t duration = fields->duration ? usp_optional_integer(event, fields->duration) : -1;
    frame->callee->dropped += frame->timed && duration < 0;
    frame->timed &= duration >= 0;
    usp_pop_frame(stacks, stack, UNSPOOL_NO_TIME + USP_MAX(duration, 0));
}

static void bind(void *state, const unspool_class *event_class)
{
    graph_calls *self = state;
    usp_meaning meaning = usp_meaning_of(event_class);
    usp_handler *handler = meaning.kind == USP_MEANS_GRAPH_ENTRY    ? on_entry
                           : meaning.kind == USP_MEANS_GRAPH_EXIT   ? on_exit_event
                           : meaning.kind == USP_MEANS_GRAPH_SWITCH ? on_switch
                                                                    : NULL;
    binding *bound = handler ? usp_hook(self->stacks->pass, handler, self, sizeof *bound) : NULL;
    if (bound)
        *bound = (binding){
            usp_bind_thread(event_class),
            usp_role_field(&meaning, USP_AS_FUNCTION),
            usp_role_field(&meaning, USP_AS_FUNCTION_NAME),
            usp_role_field(&meaning, USP_AS_CALL_DEPTH),
            usp_role_field(&meaning, USP_AS_CALL_DURATION),
            {usp_role_field(&meaning, USP_AS_PREV_TID), usp_role_field(&meaning, USP_AS_PREV_NAME)},
            {usp_role_field(&meaning, USP_AS_NEXT_TID), usp_role_field(&meaning, USP_AS_NEXT_NAME)},
        };
}

static unspool_status start(void *state, usp_pass *pass)
{
    ((graph_calls *)state)->stacks = usp_require(pass, &usp_stacks_part);
    return UNSPOOL_OK;
}

static void destroy(void *state)
{
    usp_map_free(&((graph_calls *)state)->running);
}

static USP_KEEPER(keep, graph_calls, USP_SETUP(stacks), USP_KEPT_MAP(running, usp_thread, NULL));

const usp_part usp_graph_calls_part = {
    .state_size = sizeof(graph_calls),
    .lets_threads_go = true,
    .start = start,
    .bind = bind,
    .destroy = destroy,
    .keep = keep,
};
