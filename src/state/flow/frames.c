#include "state/flow/frames.h"

#include "state/chosen.h"
#include "state/flow/delay.h"
#include "state/flow/subtree.h"

static USP_NOINLINE usp_usage *find_usage(const usp_runner *runner, usp_flow_function *function)
{
    usp_flow *flow = runner->core->flow;
    uint64_t key = (uint64_t)runner->index << 32 | function->symbol.index;
    usp_usage *usage = usp_map_get(&flow->usage_map, key);
    if (usage)
        return function->recent = usage;
    if (runner->thread && flow->usages.count >= USP_MAX_USAGES / 2) {
        flow->has_too_many_threads = true;
        return find_usage(runner->core->threadless, function);
    }
    if (flow->usages.count >= USP_MAX_USAGES) {
        usp_flow_function *unknown = usp_unknown_function(&flow->code);
        flow->has_too_many_usages = true;
        if (function != unknown)
            return unknown ? find_usage(runner, unknown) : NULL;
    }
    usage = usp_entry(flow->pass, &flow->usage_map, key, sizeof *usage);
    if (!usage || !USP_PUSH(&flow->usages, usage)) {
        flow->pass->out_of_memory = true;
        return NULL;
    }
    *usage = (usp_usage){.function = function, .runner = runner};
    return function->recent = usage;
}

/* NULL when out of memory. */
USP_INLINE usp_usage *open_usage(usp_core *core, usp_flow_function *function)
{
    usp_usage *usage = function->recent;
    if (USP_UNLIKELY(!usage || usage->runner != core->runner) &&
        !(usage = find_usage(core->runner, function)))
        return NULL;
    if (USP_UNLIKELY(usage->stretch != core->stretch_number)) {
        usage->stretch = core->stretch_number;
        usage->total_before = usage->total;
    }
    usage->open++;
    return usage;
}

static USP_NOINLINE bool begin_stretch(usp_core *core)
{
    usp_flow_stretch *stretch = calloc(1, sizeof *stretch);
    if (!stretch || (core->flow->tree && !usp_subtree_start(core))) {
        free(stretch);
        core->flow->pass->out_of_memory = true;
        return false;
    }
    *stretch = (usp_flow_stretch){.flow = core->flow, .holders = 1, .begin = core->time};
    core->stretch = stretch;
    core->stretch_number++;
    core->stretch_start = core->spent;
    core->found = core->hidden = 0;
    core->charged_time = core->time;
    core->held_cycles = 0;
    core->is_time_stale = core->awaits_timestamp || core->time == UNSPOOL_NO_TIME;
    return true;
}

USP_INLINE bool make_room(usp_core *core, size_t more)
{
    if (USP_LIKELY(core->frames.count + more <= core->frames.capacity) ||
        usp_vector_reserve(&core->frames.items, &core->frames.capacity, core->frames.count + more,
                           sizeof(usp_flow_frame)))
        return true;
    core->flow->pass->out_of_memory = true;
    return false;
}

void usp_enter_frame(usp_core *core, const usp_activation *activation, bool is_call)
{
    if ((USP_UNLIKELY(!core->stretch) && !begin_stretch(core)) || !make_room(core, 1))
        return;
    usp_usage *usage = open_usage(core, activation->function);
    if (USP_UNLIKELY(!usage))
        return;
    is_call &= core->is_counting;
    usage->calls += is_call;
    uint32_t node = 0;
    if (core->flow->tree) {
        node = usp_subtree_child(
            core, core->frames.count ? usp_top_frame(core)->node : core->subtree.root,
            &activation->function->symbol);
        core->subtree.nodes.items[node].calls += is_call;
    }
    usp_flow_frame *frame = &core->frames.items[core->frames.count++];
    frame->is = *activation;
    frame->usage = usage;
    frame->entered = core->spent;
    frame->inner = (usp_cost){0};
    frame->begin = core->charged_time;
    frame->node = node;
    core->home = activation->function->home;
}

/* A hidden frame is drawn from when it is the innermost. */
static void reveal(usp_core *core)
{
    if (core->hidden && core->hidden == core->frames.count) {
        core->hidden--;
        usp_top_frame(core)->begin = core->charged_time;
    }
}

static void draw(usp_core *core, const usp_flow_frame *frame, usp_cost total, usp_cost self)
{
    int64_t depth = (int64_t)core->frames.count - core->hidden - core->stretch->lifted;
    if (usp_selects_thread(core->flow->pass, core->runner->thread))
        usp_delay_call(core, &(usp_flow_call){frame->is.function, core->runner, frame->begin,
                                              core->charged_time, total.instructions, total.cycles,
                                              self.ns, self.instructions, depth});
    reveal(core);
}

void usp_leave_frame(usp_core *core)
{
    const usp_flow_frame *frame = &core->frames.items[--core->frames.count];
    usp_usage *usage = frame->usage;
    usp_cost total = usp_cost_less(core->spent, frame->entered);
    usp_cost self = usp_cost_less(total, frame->inner);
    usp_add_cost(&usage->self, self);
    if (!--usage->open)
        usp_add_cost(&usage->total, total);
    usage->max_ns = USP_MAX(usage->max_ns, total.ns);
    if (USP_LIKELY(core->frames.count)) {
        usp_add_cost(&usp_top_frame(core)->inner, total);
        core->home = usp_top_frame(core)->is.function->home;
    }
    if (core->flow->tree)
        usp_add_cost(&core->subtree.nodes.items[frame->node].self, self);
    if (core->flow->on_call)
        draw(core, frame, total, self);
}

/* Fills the place at `depth`, which lies just beneath the frames that are known. */
static void place_beneath(usp_core *core, size_t depth, const usp_activation *activation,
                          const usp_activation *inner)
{
    usp_flow_stretch *stretch = core->stretch;
    usp_usage *usage = open_usage(core, activation->function);
    if (!usage)
        return;
    /* The function's other frames in this stretch turn out to be a recursion. */
    usage->total = usage->total_before;
    usp_flow_frame *frames = core->frames.items;
    usp_cost ended = depth + 1 < core->frames.count ? frames[depth + 1].entered : core->spent;
    frames[depth] = (usp_flow_frame){
        .is = *activation,
        .usage = usage,
        .entered = core->stretch_start,
        .inner = usp_cost_less(ended, core->stretch_start),
        .begin = stretch->begin,
        .node = core->flow->tree ? usp_subtree_lift(core, &activation->function->symbol) : 0};
    core->found++;
    stretch->lifted += !stretch->is_published;
    core->hidden += stretch->is_published;
    if (!stretch->has_snapshots)
        return;
    if (USP_PUSH(&stretch->beneath, usp_line_beneath(activation, inner, UNSPOOL_NO_TIME)))
        core->flow->frames_beneath++;
    else
        core->flow->pass->out_of_memory = true;
}

void usp_find_frames(usp_core *core, const usp_activation *found, size_t count)
{
    if (!count || !make_room(core, count))
        return;
    usp_flow_frame *frames = core->frames.items;
    size_t known = core->frames.count;
    memmove(frames + count, frames, known * sizeof *frames);
    core->frames.count += count;
    for (size_t depth = count; depth--;) {
        place_beneath(core, depth, &found[depth], &found[depth + 1]);
        if (core->flow->pass->out_of_memory) {
            memmove(frames, frames + count, known * sizeof *frames);
            core->frames.count = known;
            return;
        }
    }
    core->home = usp_top_frame(core)->is.function->home;
    reveal(core);
}

void usp_end_stretch(usp_core *core)
{
    if (!core->stretch)
        return;
    while (core->frames.count)
        usp_leave_frame(core);
    if (core->flow->tree)
        usp_subtree_merge(core);
    usp_release_stretch(core->stretch);
    core->stretch = NULL;
    core->home = NULL;
}

void usp_catch_up(usp_core *core)
{
    usp_pass *pass = core->flow->pass;
    if (core->charged_time != UNSPOOL_NO_TIME && usp_selects_thread(pass, core->runner->thread))
        core->spent.ns += usp_clip(pass, core->charged_time, core->time);
    core->charged_time = core->time;
    core->spent.cycles += core->held_cycles;
    core->held_cycles = 0;
}
