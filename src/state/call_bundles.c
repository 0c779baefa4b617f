/* A bundle is accepted only if its events would add to figures that exist, and do nothing else. So
 * it does not matter when they are added, as long as the thread and its code stay the same. */
#include "state/call_bundles.h"

#include "state/call_sums.h"

typedef struct call_bundles {
    usp_bundler bundler;
    usp_pass *pass;
    usp_stacks *stacks;
    usp_list classes; /* by index: a usp_call_class, or NULL */
} call_bundles;

static usp_bundle *make(const usp_bundler *bundler, usp_chunk *chunk)
{
    call_bundles *self = USP_CONTAINER(bundler, call_bundles, bundler);
    return usp_list_count(&self->classes) ? usp_sum_calls(&self->classes, chunk) : NULL;
}

static bool key_of(const usp_bundler *bundler, const unspool_event *event, uint64_t *key)
{
    const call_bundles *self = USP_CONTAINER(bundler, const call_bundles, bundler);
    const usp_call_class *known = usp_list_get(&self->classes, event->class_index);
    if (!known || self->pass->routes.items[event->class_index].hooks->next)
        return false;
    *key = usp_read_quickly(event, known->thread);
    return true;
}

/* The stack that the bundle's first event would find, if that needs no update. */
static usp_stack *stack_for(const call_bundles *self, const usp_bundle *bundle)
{
    const unspool_stream *stream = bundle->mark.packet->stream;
    const usp_lane *lane = usp_known_lane(self->pass, stream);
    const usp_thread *thread = lane && stream->feed ? lane->recent : NULL;
    if (!thread || thread->tid <= 0 || (uint64_t)thread->tid != bundle->key || thread->replaced)
        return NULL;
    usp_stack *stack = thread->slots[self->stacks->slot.index];
    return stack && usp_stack_is_current(stack, thread, lane) ? stack : NULL;
}

static bool is_open_from(const usp_stack *stack, size_t depth, const usp_callee *callee)
{
    for (; callee->open && depth < stack->frames.count; depth++)
        if (stack->frames.items[depth].callee == callee)
            return true;
    return false;
}

/* Finds the figures for a sum's children, with their frames on the stack for the time being. `base`
 * is the depth at which the bundle begins. */
static bool find_figures(usp_stacks *stacks, usp_stack *stack, size_t base, usp_call_sum *sums,
                         size_t parent)
{
    bool found = true;
    for (size_t index = sums[parent].first_child; found && index;
         index = sums[index].next_sibling) {
        usp_call_sum *sum = &sums[index];
        usp_callee *callee = usp_map_get(&stack->by_address, sum->address);
        if (!callee || (sum->is_split && !callee->is_split) ||
            stack->frames.count == stack->frames.capacity ||
            (usp_comes_from_elsewhere(stack, sum->call_site) &&
             usp_depth_of_caller(stacks, stack, sum->call_site) < stack->frames.count))
            return false;
        const usp_call_frame *outer = usp_innermost_frame(stack);
        sum->node =
            usp_map_get(&stacks->tree.children,
                        usp_call_key(outer ? outer->node : &stacks->tree.root, callee->function));
        if (!sum->node)
            return false;
        sum->callee = callee;
        sum->is_outermost = !is_open_from(stack, base, callee);
        if (!sum->first_child)
            continue;
        stack->frames.items[stack->frames.count++] =
            (usp_call_frame){sum->address, sum->call_site, callee, sum->node};
        callee->open++;
        found = find_figures(stacks, stack, base, sums, index);
        callee->open--;
        stack->frames.count--;
    }
    return found;
}

static bool accepts(usp_bundler *bundler, usp_bundle *bundle)
{
    call_bundles *self = USP_CONTAINER(bundler, call_bundles, bundler);
    const usp_pass *pass = self->pass;
    usp_stack *stack = stack_for(self, bundle);
    uint64_t key;
    if (!stack || stack->doubtful || !key_of(bundler, bundle->first, &key) ||
        !key_of(bundler, bundle->end - 1, &key) ||
        usp_lane_lost_since(stack->lane, bundle->first->time) ||
        (bundle->first->time < pass->begin) != (bundle->mark.time < pass->begin))
        return false;
    return find_figures(self->stacks, stack, stack->frames.count,
                        USP_CONTAINER(bundle, usp_call_bundle, bundle)->sums, 0);
}

static void take(usp_bundler *bundler, const usp_bundle *bundle)
{
    const call_bundles *self = USP_CONTAINER(bundler, call_bundles, bundler);
    const usp_call_bundle *calls = USP_CONTAINER(bundle, const usp_call_bundle, bundle);
    usp_stack *stack = self->pass->lane->recent->slots[self->stacks->slot.index];
    usp_call_frame *outer = usp_innermost_frame(stack);
    stack->time = bundle->mark.time;
    if (bundle->mark.time < self->pass->begin)
        return;
    for (size_t i = 1; i < calls->count; i++) {
        const usp_call_sum *sum = &calls->sums[i], *parent = &calls->sums[sum->parent];
        usp_callee *callee = sum->callee;
        callee->calls += sum->calls;
        callee->self_ns += sum->total_ns;
        callee->total_ns += sum->is_outermost ? sum->total_ns : 0;
        callee->max_ns = USP_MAX(callee->max_ns, sum->max_ns);
        sum->node->calls += sum->calls;
        sum->node->self_ns += sum->total_ns;
        if (sum->parent) {
            parent->callee->self_ns -= sum->total_ns;
            parent->node->self_ns -= sum->total_ns;
        } else if (outer) {
            outer->inner_ns += sum->total_ns;
        }
    }
}

/* Gives false if the field is there, but a plain load does not read it. */
static bool bind_quickly(const unspool_field *field, usp_quick_field *quick)
{
    if (field && field->direct)
        *quick = (usp_quick_field){UINT64_MAX >> field->spare_bits, field->byte};
    return !field || field->direct;
}

static bool is_unsigned(const unspool_field *field)
{
    return !field || !field->is_signed || !field->spare_bits;
}

static void bind(void *state, const unspool_class *event_class)
{
    call_bundles *self = state;
    usp_pass *pass = self->pass;
    if (!pass->bundler)
        return;
    const usp_hooked *hook = pass->route->hooks;
    const usp_call_fields *fields = hook && hook->state == self->stacks ? hook->binding : NULL;
    usp_call_class known = {.enters = fields && usp_is_function_entry(event_class)};
    bool suits = fields && fields->thread.tid && !fields->thread.scoped &&
                 is_unsigned(fields->address) && is_unsigned(fields->call_site) &&
                 bind_quickly(fields->thread.tid, &known.thread) &&
                 bind_quickly(fields->address, &known.address) &&
                 bind_quickly(fields->call_site, &known.call_site);
    if (suits)
        usp_list_for_class(pass, &self->classes, event_class, &known, sizeof known);
}

static unspool_status start(void *state, usp_pass *pass)
{
    call_bundles *self = state;
    self->bundler = (usp_bundler){make, key_of, accepts, take};
    self->pass = pass;
    self->stacks = usp_require(pass, &usp_stacks_part);
    if (self->stacks && self->stacks->at == INT64_MAX && usp_may_offer_bundler(pass))
        pass->bundler = &self->bundler;
    return UNSPOOL_OK;
}

const usp_part usp_call_bundles_part = {
    .lets_threads_go = true,
    .state_size = sizeof(call_bundles),
    .start = start,
    .bind = bind,
    .keep = usp_keep_nothing,
};
