#include "state/flow/parked.h"

#include "state/flow/frames.h"

#define MOST_PARKED_FRAMES (1u << 18) /* of all cores */
#define NO_LEVEL SIZE_MAX

typedef struct usp_parked {
    uint64_t context, address;
    bool may_return;
    size_t level; /* of a candidate: which frame is the outermost that the stretch has */
    size_t count;
    usp_activation frames[];
} parked;

static void remove_parked(usp_core *core, size_t index)
{
    parked **all = core->parked.items;
    core->flow->parked_frames -= all[index]->count;
    core->candidates -= all[index]->level != NO_LEVEL;
    free(all[index]);
    memmove(all + index, all + index + 1, (--core->parked.count - index) * sizeof(parked *));
}

void usp_forget_parked(usp_core *core)
{
    while (core->parked.count)
        remove_parked(core, core->parked.count - 1);
}

static void keep_stack(usp_core *core, uint64_t address, bool may_return)
{
    usp_flow *flow = core->flow;
    size_t count = core->frames.count;
    while (core->parked.count && (core->parked.count == USP_MAX_PARKED_STACKS ||
                                  flow->parked_frames + count > MOST_PARKED_FRAMES))
        remove_parked(core, 0);
    if (flow->parked_frames + count > MOST_PARKED_FRAMES)
        return;
    parked *stack = malloc(sizeof *stack + count * sizeof(usp_activation));
    if (!stack || !USP_PUSH(&core->parked, stack)) {
        free(stack);
        flow->pass->out_of_memory = true;
        return;
    }
    *stack = (parked){core->context, address, may_return, NO_LEVEL, count};
    for (size_t i = 0; i < count; i++)
        stack->frames[i] = core->frames.items[i].is;
    flow->parked_frames += count;
}

void usp_park(usp_core *core, uint64_t address, bool may_return)
{
    usp_settle(core);
    if (core->frames.count && (address != CS_NO_ADDRESS || (may_return && core->frames.count > 1)))
        keep_stack(core, address, may_return);
    usp_end_stretch(core);
}

/* Which of its frames goes on at the address. */
static size_t level_at(const usp_core *core, const parked *stack, uint64_t address)
{
    size_t top = stack->count - 1;
    if (stack->context != core->context)
        return NO_LEVEL;
    if (stack->address == address)
        return top;
    return stack->may_return && top && stack->frames[top].return_address == address ? top - 1
                                                                                    : NO_LEVEL;
}

bool usp_is_parked_at(const usp_core *core, uint64_t address)
{
    for (size_t i = 0; i < core->parked.count; i++)
        if (level_at(core, core->parked.items[i], address) != NO_LEVEL)
            return true;
    return false;
}

static usp_flow_function *count_candidates(usp_core *core)
{
    usp_flow_function *agreed = NULL;
    core->candidates = 0;
    for (size_t i = 0; i < core->parked.count; i++) {
        const parked *stack = core->parked.items[i];
        if (stack->level == NO_LEVEL)
            continue;
        usp_flow_function *function = stack->frames[stack->level].function;
        agreed = !core->candidates++ || function == agreed ? function : NULL;
    }
    return agreed;
}

usp_flow_function *usp_choose_candidates(usp_core *core, uint64_t address)
{
    for (size_t i = 0; i < core->parked.count; i++)
        core->parked.items[i]->level = level_at(core, core->parked.items[i], address);
    return count_candidates(core);
}

usp_flow_function *usp_narrow_candidates(usp_core *core, uint64_t address)
{
    if (!core->candidates)
        return NULL;
    for (size_t i = core->parked.count; i--;) {
        parked *stack = core->parked.items[i];
        if (!stack->level)
            remove_parked(core, i); /* it has no more to tell */
        else if (stack->level != NO_LEVEL)
            stack->level =
                stack->frames[stack->level].return_address == address ? stack->level - 1 : NO_LEVEL;
    }
    return count_candidates(core);
}

static bool have_same_callers(const parked *a, const parked *b)
{
    if (a->level != b->level)
        return false;
    for (size_t i = 1; i <= a->level; i++)
        if (a->frames[i].return_address != b->frames[i].return_address)
            return false;
    return true;
}

static void adopt(usp_core *core, const parked *stack)
{
    if (core->frames.count + stack->level > USP_MAX_FLOW_DEPTH)
        return;
    usp_activation *outermost = &core->frames.items[0].is;
    outermost->return_address = stack->frames[stack->level].return_address;
    outermost->entry = stack->frames[stack->level].entry;
    usp_find_frames(core, stack->frames, stack->level);
}

void usp_settle(usp_core *core)
{
    if (!core->candidates)
        return;
    size_t first = NO_LEVEL;
    bool agree = core->frames.count;
    for (size_t i = 0; i < core->parked.count; i++) {
        if (core->parked.items[i]->level == NO_LEVEL)
            continue;
        first = USP_MIN(first, i);
        agree = agree && have_same_callers(core->parked.items[first], core->parked.items[i]);
    }
    if (agree)
        adopt(core, core->parked.items[first]);
    /* Of stacks that differ, it is not known which has gone on, so none can be trusted again. */
    for (size_t i = core->parked.count; i--;) {
        if (core->parked.items[i]->level != NO_LEVEL && (!agree || i == first))
            remove_parked(core, i);
        else
            core->parked.items[i]->level = NO_LEVEL;
    }
    core->candidates = 0;
}
