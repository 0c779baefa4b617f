#include "state/flow/flow.h"

#include "state/chosen.h"
#include "state/departures.h"
#include "state/flow/delay.h"
#include "state/flow/frames.h"
#include "state/flow/parked.h"
#include "state/flow/rules.h"
#include "state/flow/snapshots.h"
#include "state/flow/subtree.h"
#include "state/keeper.h"
#include "state/mappings.h"

bool usp_is_instruction_flow(const unspool_class *event_class)
{
    return cs_layout_of(event_class).shape == CS_RANGE;
}

bool usp_times_calls(const unspool_class *event_class)
{
    cs_shape_id shape = cs_layout_of(event_class).shape;
    return (shape == CS_RANGE || shape == CS_CYCLES) &&
           usp_source_has(event_class->info.source, USP_HAS_ROUGH_TIME);
}

/* ---- Cores and threads ---- */

/* Thread 0 is none. NULL when out of memory. */
static const usp_runner *runner_of(usp_core *core, uint32_t tid)
{
    usp_flow *flow = core->flow;
    usp_runner *runner = usp_map_get(&core->runners, tid);
    if (runner)
        return runner;
    if (tid && flow->runner_count >= USP_MAX_RUNNERS) {
        flow->has_too_many_threads = true;
        return core->threadless;
    }
    runner = usp_entry(flow->pass, &core->runners, tid, sizeof *runner);
    if (runner)
        *runner = (usp_runner){
            core, tid ? usp_hold_thread(usp_thread_of(flow->pass, core->host, tid)) : NULL,
            flow->runner_count++};
    return runner;
}

static USP_NOINLINE usp_core *add_core(usp_flow *flow, const unspool_event *event)
{
    usp_pass *pass = flow->pass;
    const unspool_stream *stream = event->packet->stream;
    size_t index = stream->info.index;
    usp_core *core = usp_pass_alloc(pass, sizeof *core);
    if (!core || (index >= flow->cores.count && !USP_RESIZE(&flow->cores, index + 1))) {
        pass->out_of_memory = true;
        return NULL;
    }
    const cs_setup *setup = cs_setup_of(stream);
    *core = (usp_core){.expected = CS_NO_ADDRESS,
                       .exit = USP_UNTRACED,
                       .time = UNSPOOL_NO_TIME,
                       .flow = flow,
                       .stream = stream,
                       .setup = setup,
                       .host = pass->lane->origin->host,
                       .image = cs_event_code(event).image,
                       .isa = setup->config.m_profile ? CS_T32 : CS_A32};
    core->runner = core->next_runner = core->threadless = runner_of(core, 0);
    return core->runner ? flow->cores.items[index] = core : NULL;
}

USP_INLINE usp_core *known_core(const usp_flow *flow, const unspool_stream *stream)
{
    return USP_LIKELY(stream->info.index < flow->cores.count)
               ? flow->cores.items[stream->info.index]
               : NULL;
}

USP_INLINE bool counts(usp_pass *pass, const usp_core *core, const unspool_event *event)
{
    return usp_counts(pass, event) && usp_selects_thread(pass, core->next_runner->thread);
}

/* NULL when out of memory. */
USP_INLINE usp_core *core_of(usp_flow *flow, const unspool_event *event)
{
    usp_core *core = known_core(flow, event->packet->stream);
    if (USP_UNLIKELY(!core) && !(core = add_core(flow, event)))
        return NULL;
    core->is_counting = counts(flow->pass, core, event);
    return core;
}

static void take_context(usp_core *core, const cs_packet *context)
{
    const cs_config *config = &core->setup->config;
    uint32_t tid = core->image->processes.count
                       ? cs_linux_thread(config, context->vmid, context->context_id)
                   : config->thread_in_vmid ? context->vmid
                                            : context->context_id;
    const usp_runner *runner = runner_of(core, tid);
    if (runner)
        core->next_runner = runner;
    core->next_context = (uint64_t)(config->thread_in_vmid ? 0 : context->vmid) << 32 | tid;
    if (context->bits == 64 || core->isa == CS_A64)
        core->isa = context->bits == 64 ? CS_A64 : CS_A32;
}

/* ---- Time ---- */

static void pass_at(usp_core *core)
{
    usp_flow *flow = core->flow;
    if (core->frames.count && core->time != UNSPOOL_NO_TIME && core->time <= flow->at &&
        usp_selects_thread(flow->pass, core->runner->thread))
        usp_take_snapshot(core, &flow->at_time);
    core->has_passed_at = true;
}

static USP_NOINLINE void change_time(usp_core *core, int64_t time)
{
    if (time == UNSPOOL_NO_TIME)
        return;
    if (time > core->flow->at && !core->has_passed_at)
        pass_at(core);
    if (time < core->time)
        core->exit = USP_LOST;
    core->time = time;
    core->has_time = true;
    core->awaits_timestamp = false;
    /* The time since the last timestamp may have passed before the stretch began. */
    if (core->is_time_stale && core->stretch)
        core->stretch->begin = core->charged_time = time;
    core->is_time_stale = false;
    if (core->exit < USP_UNTRACED)
        usp_catch_up(core);
}

USP_INLINE void spend(usp_core *core, const unspool_event *event, uint32_t cycles)
{
    if (cycles) {
        core->has_cycles = true;
        *(core->exit < USP_UNTRACED ? &core->spent.cycles : &core->held_cycles) +=
            core->is_counting ? cycles : 0;
    }
    if (event->time != core->time)
        change_time(core, event->time);
}

/* ---- Events ---- */

USP_INLINE void enter_block(usp_core *core, usp_block *block)
{
    if (block->start.address != core->expected || block->start.home != core->home ||
        core->exit != CS_GOES_ON || core->context != core->next_context) {
        core->isa = block->start.isa;
        usp_arrive(core, &block->start);
    }
}

/* So many instructions have run since the last block was entered. */
USP_INLINE void leave_block(usp_core *core, const usp_block *block, uint32_t instructions)
{
    core->spent.instructions += core->is_counting ? instructions : 0;
    core->exit = block->exit;
    core->expected = block->next;
    core->end = block->end;
    core->last_size = block->last_size;
}

USP_INLINE void run_block(usp_core *core, usp_block *block)
{
    enter_block(core, block);
    leave_block(core, block, block->count);
}

static void take_range(usp_core *core, bool has_cycles, const unspool_event *event)
{
    usp_flow *flow = core->flow;
    const cs_code *code = event->packet->detail;
    const cs_range range = cs_read_range(event);
    usp_block *block = usp_block_of_event(&flow->code, event);
    for (cs_range rest = range; USP_UNLIKELY(block && block->is_cut);) {
        run_block(core, block);
        rest.start = block->next;
        rest.count -= block->count;
        block = usp_find_block(&flow->code, code, &rest);
    }
    if (USP_UNLIKELY(!block))
        return;
    run_block(core, block);
    spend(core, event, has_cycles ? cs_read_range_cycles(event) : 0);
    if (flow->history)
        usp_note_step(core, (usp_flow_step){range.start, code->space, range.count, 0, range.isa});
}

/* Runs some of a reel's ranges, as far as their blocks are known, and gives how many. It first
 * finds the blocks that turn, with no branch. The others only add their instructions. */
USP_INLINE size_t run_known_row(usp_core *core, const uint32_t *offsets, size_t count)
{
    const usp_known_block *recurring = core->flow->code.recurring;
    usp_block *blocks = core->flow->code.blocks.items;
    /* A straight ends with a block that turns. For each, the index after its last block, and the
     * instructions up to there. */
    struct straight {
        uint32_t end, instructions;
    } straights[USP_REEL_EVENTS + 1], *last = straights;
    struct straight sum = {0};
    for (usp_known_block known;
         sum.end < count && (known = recurring[usp_recurring_number(offsets[sum.end])]).number;) {
        sum.end++;
        sum.instructions += known.count;
        last->end = sum.end;
        last->instructions = sum.instructions;
        last += known.turns;
    }
    struct straight done = {0};
    for (const struct straight *straight = straights; done.end < sum.end; done = *straight++) {
        usp_block *first = &blocks[recurring[usp_recurring_number(offsets[done.end])].number];
        const usp_block *final =
            &blocks[recurring[usp_recurring_number(offsets[straight->end - 1])].number];
        __builtin_prefetch(&final->next);
        enter_block(core, first);
        if (USP_UNLIKELY(core->home != first->start.home || core->context != core->next_context)) {
            leave_block(core, first, first->count);
            return done.end + 1;
        }
        leave_block(core, final, straight->instructions - done.instructions);
    }
    return sum.end;
}

static void take_reel(usp_core *core, const unspool_event *reel)
{
    const uint32_t *offsets = usp_reel_offsets(reel);
    const size_t count = reel->cycles;
    usp_prefetch_reels(reel);
    for (size_t i = 0; i < count; i++) {
        if (!core->flow->history && (i += run_known_row(core, offsets + i, count - i)) == count)
            break;
        unspool_event event = usp_reel_event(reel, i);
        take_range(core, false, &event);
    }
}

static size_t on_ranges(void *state, void *binding, const unspool_event *const *events,
                        size_t count)
{
    usp_flow *flow = state;
    usp_pass *pass = flow->pass;
    const unspool_event *event = *events;
    const usp_packet *piece = event->packet;
    const uint32_t class_index = event->class_index;
    const bool has_cycles = ((const cs_layout *)binding)->has & CS_HAS_CYCLES;
    const bool counts_all = !pass->filtered && !pass->chosen && pass->begin == INT64_MIN;
    const bool may_know = piece->form == USP_RECURRING_FIELDS && !flow->history;
    usp_core *core = core_of(flow, event);
    for (size_t taken = 1; core; taken++) {
        uint32_t number;
        if (piece->form == USP_REELS)
            take_reel(core, event);
        else if (may_know && (event->time == core->time || event->time == UNSPOOL_NO_TIME) &&
                 (number = flow->code.recurring[usp_recurring_number(event->offset)].number))
            run_block(core, &flow->code.blocks.items[number]);
        else
            take_range(core, has_cycles, event);
        if (taken == count || (event = events[taken])->class_index != class_index ||
            event->packet != piece)
            return taken;
        if (USP_UNLIKELY(!counts_all))
            core->is_counting = counts(pass, core, event);
    }
    return 1;
}

static void on_range(void *state, void *binding, const unspool_event *event)
{
    on_ranges(state, binding, &event, 1);
}

static void on_cycles(void *state, void *binding, const unspool_event *event)
{
    (void)binding;
    usp_core *core = core_of(state, event);
    if (core)
        spend(core, event, cs_read_cycles(event));
}

static void enter_missing_code(usp_core *core, cs_code code, uint64_t address)
{
    usp_spot spot = usp_spot_at(&core->flow->code, code, address, core->isa);
    spot.has_code = false;
    if (spot.home)
        usp_arrive(core, &spot);
    core->exit = USP_IN_MISSING_CODE;
    core->expected = CS_NO_ADDRESS;
    core->end = address;
    core->last_size = 0;
    core->flow->has_left_code = true;
    if (!core->step_follows)
        core->step_follows = USP_AFTER_GAP;
}

static void resume_trace(usp_core *core, cs_code code, cs_reason reason)
{
    if (reason == CS_AFTER_OVERFLOW)
        core->exit = USP_LOST;
    usp_stop_seeing(core, code);
    core->awaits_timestamp = core->setup->time_base == CS_BY_TIMESTAMPS;
    core->step_follows = core->steps.count ? USP_AFTER_GAP : 0;
}

static void on_other(void *state, void *binding, const unspool_event *event)
{
    usp_flow *flow = state;
    const cs_layout *layout = binding;
    /* ITM has timestamps too. */
    if (cs_setup_of(event->packet->stream)->config.protocol == UNSPOOL_PROTOCOL_ITM)
        return;
    usp_core *core = core_of(flow, event);
    if (!core || flow->pass->out_of_memory)
        return;
    cs_packet values = cs_read_event(event, *layout);
    cs_code code = cs_event_code(event);
    switch (layout->shape) {
    case CS_RANGE_NO_PATH:
        usp_stop_seeing(core, code);
        flow->pathless_instructions += core->is_counting ? values.count : 0;
        core->step_follows = USP_AFTER_GAP;
        break;
    case CS_NO_IMAGE:
        enter_missing_code(core, code, values.address);
        break;
    case CS_EXCEPTION:
        usp_take_exception(core, &values, code);
        core->step_follows = (uint16_t)values.exception;
        break;
    case CS_EXCEPTION_RETURN:
        usp_take_exception_return(core);
        break;
    case CS_CONTEXT:
        if (values.value) /* a new span of a recording need not say that the trace was off */
            resume_trace(core, code, CS_ENABLED);
        take_context(core, &values);
        break;
    case CS_TRACE_ON:
        resume_trace(core, code, values.reason);
        break;
    case CS_TRANSACTION:
        if (values.reason == CS_TRANSACTION_FAIL)
            core->exit = USP_LOST;
        break;
    default:
        /* The cycles on an ETMv4 timestamp are also part of the next cycle count. */
        if (cs_is_etm4(core->setup->config.protocol))
            values.cycles = 0;
    }
    spend(core, event, values.cycles);
}

/* ---- The part ---- */

static unspool_status start(void *state, usp_pass *pass)
{
    usp_flow *flow = state;
    usp_mappings *mappings = usp_require(pass, &usp_mappings_part);
    flow->pass = flow->code.pass = pass;
    flow->code.binaries = mappings ? usp_binaries_of(mappings) : NULL;
    flow->at = INT64_MAX;
    return UNSPOOL_OK;
}

static usp_handler *handler_of(cs_shape_id shape)
{
    switch (shape) {
    case CS_RANGE:
        return on_range;
    case CS_CYCLES:
        return on_cycles;
    case CS_RANGE_NO_PATH:
    case CS_NO_IMAGE:
    case CS_EXCEPTION:
    case CS_EXCEPTION_RETURN:
    case CS_CONTEXT:
    case CS_TRACE_ON:
    case CS_TRANSACTION:
    case CS_TIMESTAMP:
        return on_other;
    default:
        return NULL;
    }
}

static void bind(void *state, const unspool_class *event_class)
{
    usp_flow *flow = state;
    cs_layout layout = cs_layout_of(event_class);
    usp_handler *handler = handler_of(layout.shape);
    if (!handler)
        return;
    if (!usp_flow_code_start(&flow->code)) {
        flow->pass->out_of_memory = true;
        return;
    }
    cs_layout *bound = usp_hook(flow->pass, handler, flow, sizeof *bound);
    if (bound)
        *bound = layout;
    if (bound && handler == on_range)
        usp_hook_series(flow->pass, on_ranges);
}

static void gap(void *state, usp_lane *lane)
{
    usp_core *core = known_core(state, lane->stream);
    if (!core)
        return;
    core->exit = USP_LOST;
    core->awaits_timestamp = core->setup->time_base == CS_BY_TIMESTAMPS;
    core->step_follows = USP_AFTER_GAP;
}

static unspool_status finish(void *state)
{
    usp_flow *flow = state;
    USP_TRY(usp_pass_status(flow->pass));
    for (size_t i = 0; i < flow->cores.count; i++) {
        usp_core *core = flow->cores.items[i];
        if (!core)
            continue;
        flow->has_run |= core->stretch_number > 0;
        flow->has_cycles |= core->has_cycles;
        flow->has_time |= core->has_time;
        if (flow->at != INT64_MAX && !core->has_passed_at)
            pass_at(core);
        if (core->frames.count && usp_selects_thread(flow->pass, core->runner->thread))
            usp_take_snapshot(core, &flow->ends);
        usp_park(core, CS_NO_ADDRESS, false);
    }
    usp_complete_snapshots(&flow->faults);
    usp_forget_blocks(&flow->code);
    return usp_flow_code_status(&flow->code);
}

static void destroy(void *state)
{
    usp_flow *flow = state;
    for (size_t i = 0; i < flow->cores.count; i++) {
        usp_core *core = flow->cores.items[i];
        if (!core)
            continue;
        if (core->stretch)
            usp_release_stretch(core->stretch);
        usp_forget_parked(core);
        usp_subtree_free(&core->subtree);
        usp_map_free(&core->runners);
        free(core->parked.items);
        free(core->frames.items);
        free(core->steps.items);
    }
    usp_snapshots_free(&flow->faults);
    usp_snapshots_free(&flow->ends);
    usp_snapshots_free(&flow->at_time);
    usp_drop_delayed_calls(flow);
    usp_flow_code_free(&flow->code);
    usp_map_free(&flow->usage_map);
    free(flow->usages.items);
    free(flow->cores.items);
}

const usp_part usp_flow_part = {
    .state_size = sizeof(usp_flow),
    .lets_threads_go = true,
    .start = start,
    .bind = bind,
    .gap = gap,
    .finish = finish,
    .destroy = destroy,
    .keep = usp_keep_if_unhooked,
};
