#include "state/flow/rules.h"

#include "state/flow/frames.h"
#include "state/flow/parked.h"
#include "state/flow/snapshots.h"

/* On the M profile no code lies here. A return address this high marks a chained exception. */
#define FIRST_EXC_RETURN 0xFFFFFF00u
#define LONGEST_INSTRUCTION 4
#define NO_FRAME SIZE_MAX

static bool has_failed(const usp_core *core)
{
    return core->flow->pass->out_of_memory;
}

static usp_flow_function *entered_at(usp_core *core, usp_spot *spot)
{
    return usp_function_entered_at(&core->flow->code, core->image, spot);
}

/* The function that a core is in at a spot that it did not call. `told` may be NULL. */
static usp_flow_function *function_at(const usp_spot *spot, usp_flow_function *told)
{
    return told && told->home == spot->home ? told : spot->home;
}

static bool may_follow_call(usp_core *core, const usp_spot *spot)
{
    return cs_may_follow_call(usp_fetcher_of(&core->flow->code, core->image), spot->space,
                              spot->address, spot->isa);
}

/* ---- Frames ---- */

static void begin_at(usp_core *core, const usp_spot *spot)
{
    core->context = core->next_context;
    core->runner = core->next_runner;
    usp_flow_function *function = function_at(spot, usp_choose_candidates(core, spot->address));
    usp_enter_frame(core, &(usp_activation){function, CS_NO_ADDRESS, spot->space, USP_BY_CALL},
                    false);
}

static void lose_stack(usp_core *core)
{
    core->flow->lost_stacks += core->frames.count > 0;
    usp_park(core, CS_NO_ADDRESS, false);
    usp_forget_parked(core);
}

USP_INLINE void push(usp_core *core, usp_activation activation, bool is_call)
{
    if (USP_UNLIKELY(core->frames.count >= USP_MAX_FLOW_DEPTH)) {
        core->flow->deep_stacks++;
        usp_park(core, CS_NO_ADDRESS, false);
    }
    if (USP_UNLIKELY(!core->frames.count))
        activation.return_address = CS_NO_ADDRESS;
    usp_enter_frame(core, &activation, is_call);
}

static void replace_top(usp_core *core, usp_flow_function *function, cs_space space, bool is_call)
{
    usp_activation activation = usp_top_frame(core)->is;
    activation.function = function;
    activation.space = space;
    usp_leave_frame(core);
    usp_enter_frame(core, &activation, is_call);
}

/* Leaves the frames from `depth` on, which is not 0, and goes on in the one beneath. */
USP_INLINE void unwind(usp_core *core, size_t depth, const usp_spot *spot)
{
    while (core->frames.count > depth)
        usp_leave_frame(core);
    if (USP_UNLIKELY(core->home != spot->home))
        replace_top(core, spot->home, spot->space, false);
}

/* These give the depth of the innermost such frame, or NO_FRAME. */

static size_t frame_that_returns_to(const usp_core *core, uint64_t address)
{
    size_t depth = core->frames.count;
    while (depth-- && core->frames.items[depth].is.return_address != address)
        ;
    return depth ? depth : NO_FRAME;
}

static size_t frame_of_handler(const usp_core *core)
{
    size_t depth = core->frames.count;
    while (depth-- && core->frames.items[depth].is.entry == USP_BY_CALL)
        ;
    return depth;
}

static size_t frame_called_by(const usp_core *core, const usp_spot *spot)
{
    if (!usp_is_named(spot->home) || spot->is_entry)
        return NO_FRAME;
    size_t depth = core->frames.count - 1;
    while (depth && core->frames.items[depth - 1].is.function != spot->home)
        depth--;
    return depth ? depth : NO_FRAME;
}

/* ---- Branches ---- */

static void call(usp_core *core, usp_spot *spot)
{
    /* A BL to a label of its own function needs a frame for its return, but is no call of it. */
    bool is_local = spot->home == core->home && usp_is_named(spot->home) && !spot->is_entry;
    push(core, (usp_activation){entered_at(core, spot), core->end, spot->space, USP_BY_CALL},
         !is_local);
}

/* A jump to the start of another function is a tail call. */
static void jump(usp_core *core, usp_spot *spot)
{
    if (spot->home != core->home)
        replace_top(core, entered_at(core, spot), spot->space,
                    spot->is_entry || !usp_is_named(spot->home));
}

static void switch_stacks(usp_core *core, uint64_t address, bool may_return, const usp_spot *spot)
{
    usp_park(core, address, may_return);
    begin_at(core, spot);
}

static void return_past_outermost(usp_core *core, const usp_spot *spot)
{
    usp_flow_function *function = function_at(spot, usp_narrow_candidates(core, spot->address));
    if (core->found >= USP_MAX_FLOW_DEPTH) {
        switch_stacks(core, CS_NO_ADDRESS, false, spot);
        return;
    }
    usp_leave_frame(core);
    const usp_activation found[] = {{function, CS_NO_ADDRESS, spot->space, USP_BY_CALL},
                                    {.return_address = spot->address, .entry = USP_BY_CALL}};
    usp_find_frames(core, found, 1);
}

/* For a return that does not lead to the caller: the program has unwound or switched its stack. */
static USP_NOINLINE void return_elsewhere(usp_core *core, const usp_spot *spot)
{
    bool follows_call = may_follow_call(core, spot);
    if (core->frames.count == 1 && follows_call) {
        return_past_outermost(core, spot);
        return;
    }
    usp_settle(core);
    size_t depth = frame_that_returns_to(core, spot->address);
    bool is_parked = depth == NO_FRAME && usp_is_parked_at(core, spot->address);
    if (depth == NO_FRAME && !is_parked)
        depth = frame_called_by(core, spot);
    if (depth != NO_FRAME)
        unwind(core, depth, spot);
    else if (is_parked || spot->home != core->home || !usp_is_named(spot->home) || follows_call)
        switch_stacks(core, CS_NO_ADDRESS, true, spot);
}

USP_INLINE void take_return(usp_core *core, const usp_spot *spot)
{
    if (USP_LIKELY(usp_top_frame(core)->is.return_address == spot->address))
        unwind(core, core->frames.count - 1, spot);
    else
        return_elsewhere(core, spot);
}

static void jump_indirectly(usp_core *core, usp_spot *spot)
{
    bool is_named = usp_is_named(spot->home);
    if (is_named && spot->home == core->home)
        return;
    bool is_return = usp_top_frame(core)->is.return_address == spot->address &&
                     (core->exit == CS_MAY_RETURN || spot->home != core->home);
    if (is_return || (is_named && !spot->is_entry &&
                      (frame_called_by(core, spot) != NO_FRAME || may_follow_call(core, spot))))
        take_return(core, spot);
    else
        jump(core, spot);
}

/* ---- Exceptions ---- */

static bool goes_on_at(uint64_t address, uint64_t expected, usp_entry_kind entry)
{
    uint64_t slack = entry == USP_BY_TRAP ? LONGEST_INSTRUCTION : 0;
    return expected != CS_NO_ADDRESS && address - expected + slack <= 2 * slack;
}

static bool is_leaving_handler(const usp_core *core)
{
    return core->exit == CS_ENDS_HANDLER ||
           (core->exit == CS_RETURNS && core->setup->config.m_profile && core->frames.count &&
            usp_top_frame(core)->is.entry != USP_BY_CALL);
}

/* Leaves the innermost handler, and is then as if that had not been traced. If the trace has not
 * shown what the handler interrupted, the stretch ends. */
static void leave_handler(usp_core *core)
{
    if (frame_of_handler(core) == NO_FRAME)
        usp_settle(core);
    size_t depth = frame_of_handler(core);
    core->exit = USP_UNTRACED;
    core->expected = CS_NO_ADDRESS;
    core->interrupted = USP_BY_INTERRUPT;
    if (depth == NO_FRAME || !depth) {
        usp_park(core, CS_NO_ADDRESS, false);
        return;
    }
    core->end = core->expected = core->frames.items[depth].is.return_address;
    core->last_size = 0;
    core->interrupted = core->frames.items[depth].is.entry;
    while (core->frames.count > depth)
        usp_leave_frame(core);
}

static void enter_handler(usp_core *core, usp_spot *spot)
{
    push(core,
         (usp_activation){entered_at(core, spot), core->expected, spot->space, core->interrupted},
         true);
}

/* ---- Gaps ---- */

static void reappear(usp_core *core, const usp_spot *spot)
{
    bool may_return = core->interrupted == USP_BY_CALL;
    if (core->interrupted != USP_BY_SWITCH &&
        goes_on_at(spot->address, core->expected, core->interrupted)) {
        usp_catch_up(core);
        unwind(core, core->frames.count, spot);
    } else if (may_return && usp_top_frame(core)->is.return_address == spot->address) {
        usp_catch_up(core);
        unwind(core, core->frames.count - 1, spot);
    } else {
        switch_stacks(core, core->expected, may_return, spot);
    }
}

/* The trace gives only the targets of indirect branches there, and so of the returns. */
static void cross_missing_code(usp_core *core, const usp_spot *spot)
{
    size_t depth = frame_that_returns_to(core, spot->address);
    if (depth != NO_FRAME)
        unwind(core, depth, spot);
    else if (!spot->has_code)
        unwind(core, core->frames.count, spot);
    else
        switch_stacks(core, CS_NO_ADDRESS, true, spot);
}

static void call_unseen(usp_core *core, cs_code code)
{
    usp_flow_code *flow_code = &core->flow->code;
    bool is_direct = core->expected != CS_NO_ADDRESS;
    usp_spot target = is_direct ? usp_spot_at(flow_code, code, core->expected, core->isa)
                                : (usp_spot){.home = usp_unknown_function(flow_code)};
    if (target.home && is_direct)
        call(core, &target);
    else if (target.home)
        push(core, (usp_activation){target.home, core->end, code.space, USP_BY_CALL}, true);
    core->end = core->expected;
    core->last_size = 0;
}

static void return_unseen(usp_core *core)
{
    if (core->frames.count == 1)
        usp_settle(core);
    if (core->frames.count == 1)
        return;
    core->end = core->expected = usp_top_frame(core)->is.return_address;
    core->last_size = 0;
    usp_leave_frame(core);
}

void usp_stop_seeing(usp_core *core, cs_code code)
{
    if (core->exit >= USP_UNTRACED)
        return;
    if (is_leaving_handler(core)) {
        leave_handler(core);
        return;
    }
    if (core->exit != USP_ENTERS_HANDLER)
        core->interrupted = USP_BY_CALL;
    if (core->exit == CS_CALLS)
        call_unseen(core, code);
    else if (core->exit == CS_RETURNS)
        return_unseen(core);
    core->exit = USP_UNTRACED;
}

/* ---- Arriving ---- */

static USP_NOINLINE void arrive_after_break(usp_core *core, usp_spot *spot)
{
    if (core->exit == USP_LOST)
        lose_stack(core);
    if (is_leaving_handler(core))
        leave_handler(core);
    bool switches = core->context != core->next_context;
    /* A handler that is not traced may leave no sign but that the program goes on. */
    if (core->exit == USP_ENTERS_HANDLER && spot->address != core->expected) {
        if (switches || !core->frames.count) {
            usp_park(core, core->expected, false);
            core->context = core->next_context;
            core->runner = core->next_runner;
        }
        enter_handler(core, spot);
    } else if (!core->frames.count) {
        begin_at(core, spot);
    } else if (core->exit == USP_IN_MISSING_CODE) {
        cross_missing_code(core, spot);
    } else if (switches) {
        switch_stacks(core, core->expected, core->interrupted == USP_BY_CALL, spot);
    } else {
        reappear(core, spot);
    }
}

void usp_arrive(usp_core *core, usp_spot *spot)
{
    if (USP_UNLIKELY(has_failed(core)))
        return;
    if (USP_UNLIKELY(core->exit <= CS_CALLS && core->expected != CS_NO_ADDRESS &&
                     core->expected != spot->address))
        core->exit = USP_LOST;
    if (core->exit == CS_CALLS)
        call(core, spot);
    else if (core->exit > CS_RETURNS || is_leaving_handler(core))
        arrive_after_break(core, spot);
    else if (core->exit == CS_RETURNS)
        take_return(core, spot);
    else if (core->exit == CS_GOES_ON)
        jump(core, spot);
    else
        jump_indirectly(core, spot);
    /* A kernel names the next thread while it still runs the code that both threads share. */
    if (USP_UNLIKELY(core->context != core->next_context) && !has_failed(core))
        switch_stacks(core, spot->address, false, spot);
}

/* A return through a damaged stack leads where no call was made. Its callers are what is wanted. */
static bool returns_astray(usp_core *core, const usp_spot *spot)
{
    return core->exit == CS_RETURNS && !is_leaving_handler(core) &&
           frame_that_returns_to(core, spot->address) == NO_FRAME &&
           !(spot->has_code && may_follow_call(core, spot));
}

/* Brings the core to the place that an exception returns to. */
static void interrupt_at(usp_core *core, const cs_packet *exception, cs_code code, bool is_fault)
{
    bool is_known = exception->has & CS_HAS_ADDRESS;
    bool is_chained = core->setup->config.m_profile &&
                      (is_known ? exception->address >= FIRST_EXC_RETURN &&
                                      (is_leaving_handler(core) || core->exit > CS_RETURNS)
                                : is_leaving_handler(core));
    if (is_chained || !is_known) {
        if (core->exit == USP_LOST)
            lose_stack(core);
        usp_stop_seeing(core, code);
        return;
    }
    usp_spot spot = usp_spot_at(&core->flow->code, code, exception->address, core->isa);
    if (!spot.home)
        return;
    if (is_fault && returns_astray(core, &spot))
        replace_top(core, entered_at(core, &spot), spot.space, false);
    else
        usp_arrive(core, &spot);
    core->end = core->expected = spot.address;
    core->last_size = 0;
    core->interrupted = USP_BY_CALL;
}

void usp_take_exception(usp_core *core, const cs_packet *exception, cs_code code)
{
    cs_exception_kind kind = cs_exception_kind_of(exception->exception);
    bool is_fault = kind == CS_FAULT || kind == CS_LOCKUP;
    if (kind == CS_RESET) {
        usp_park(core, CS_NO_ADDRESS, false);
        usp_forget_parked(core);
        core->exit = USP_UNTRACED;
        return;
    }
    interrupt_at(core, exception, code, is_fault);
    if (has_failed(core))
        return;
    if (is_fault)
        usp_note_fault(core, exception->exception);
    if (kind == CS_PAUSE || kind == CS_LOCKUP) {
        core->exit = USP_UNTRACED;
        return;
    }
    usp_entry_kind entry = kind == CS_SWITCH      ? USP_BY_SWITCH
                           : kind == CS_INTERRUPT ? USP_BY_INTERRUPT
                                                  : USP_BY_TRAP;
    core->interrupted = USP_MAX(core->interrupted, entry);
    core->exit = USP_ENTERS_HANDLER;
}

void usp_take_exception_return(usp_core *core)
{
    if (core->exit < USP_ENTERS_HANDLER || core->exit == USP_IN_MISSING_CODE)
        core->exit = CS_ENDS_HANDLER;
}
