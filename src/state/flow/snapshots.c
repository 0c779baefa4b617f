#include "state/flow/snapshots.h"

#include "state/flow/frames.h"

#define MOST_ROWS 100000 /* in one list */
/* Frames that are found after a fault count as its rows only at the end. This bounds them so far.
 */
#define MOST_BENEATH (2 * MOST_ROWS)

void usp_note_step(usp_core *core, usp_flow_step step)
{
    step.after = core->step_follows;
    core->step_follows = 0;
    if (core->steps.count < core->flow->history) {
        core->flow->pass->out_of_memory |= !USP_PUSH(&core->steps, step);
        return;
    }
    core->steps.items[core->next_step++] = step;
    if (core->next_step == core->steps.count)
        core->next_step = 0;
}

/* 0 is the latest. */
static const usp_flow_step *step_before(const usp_core *core, size_t back)
{
    size_t count = core->steps.count;
    return &core->steps.items[(core->next_step + count - 1 - back) % count];
}

static void drop_first(usp_snapshots *list)
{
    usp_snapshot *first = list->first;
    list->first = first->next;
    list->weight -= first->weight;
    if (first->stretch)
        usp_release_stretch(first->stretch);
    free(first);
}

static void trim(usp_snapshots *list)
{
    for (; list->weight > MOST_ROWS && list->first != list->last; list->dropped++)
        drop_first(list);
}

void usp_snapshots_free(usp_snapshots *list)
{
    while (list->first)
        drop_first(list);
}

static void copy_stack(const usp_core *core, usp_stack_line *lines)
{
    const usp_flow_frame *frames = core->frames.items;
    for (size_t i = 0; i < core->frames.count; i++) {
        int64_t begin = USP_MAX(frames[i].begin, core->stretch->begin);
        lines[i] = i + 1 < core->frames.count
                       ? usp_line_beneath(&frames[i].is, &frames[i + 1].is, begin)
                       : (usp_stack_line){frames[i].is.function, core->end - core->last_size, begin,
                                          frames[i].is.space, false};
    }
}

usp_snapshot *usp_take_snapshot(usp_core *core, usp_snapshots *list)
{
    size_t lines = core->frames.count, steps = 0, instructions = 0;
    while (steps < core->steps.count && instructions < core->flow->history)
        instructions += step_before(core, steps++)->count;
    usp_snapshot *snapshot =
        malloc(sizeof *snapshot + lines * sizeof(usp_stack_line) + steps * sizeof(usp_flow_step));
    if (!snapshot) {
        core->flow->pass->out_of_memory = true;
        return NULL;
    }
    *snapshot = (usp_snapshot){.runner = core->runner,
                               .time = core->time,
                               .lines = (usp_stack_line *)(void *)(snapshot + 1),
                               .line_count = lines,
                               .step_count = steps,
                               .weight = 1 + lines + USP_MIN(instructions, core->flow->history),
                               .stretch = core->stretch};
    snapshot->steps = (usp_flow_step *)(void *)(snapshot->lines + lines);
    copy_stack(core, snapshot->lines);
    for (size_t i = 0; i < steps; i++)
        snapshot->steps[i] = *step_before(core, steps - 1 - i);
    if (core->stretch) {
        core->stretch->holders++;
        core->stretch->has_snapshots = true;
        snapshot->known_beneath = core->stretch->beneath.count;
    }
    *(list->first ? &list->last->next : &list->first) = snapshot;
    list->last = snapshot;
    list->weight += snapshot->weight;
    return snapshot;
}

void usp_note_fault(usp_core *core, uint32_t exception)
{
    usp_snapshots *list = &core->flow->faults;
    core->faults += core->is_counting;
    usp_snapshot *snapshot =
        core->flow->keeps_faults && core->is_counting ? usp_take_snapshot(core, list) : NULL;
    if (!snapshot)
        return;
    snapshot->fault = core->faults;
    snapshot->exception = exception;
    trim(list);
    for (; core->flow->frames_beneath > MOST_BENEATH && list->first != list->last; list->dropped++)
        drop_first(list);
}

static size_t found_later(const usp_snapshot *snapshot)
{
    return snapshot->stretch ? snapshot->stretch->beneath.count - snapshot->known_beneath : 0;
}

void usp_complete_snapshots(usp_snapshots *list)
{
    for (usp_snapshot *snapshot = list->first; snapshot; snapshot = snapshot->next) {
        snapshot->weight += found_later(snapshot);
        list->weight += found_later(snapshot);
    }
    trim(list);
}

size_t usp_snapshot_depth(const usp_snapshot *snapshot)
{
    return found_later(snapshot) + snapshot->line_count;
}

const usp_stack_line *usp_snapshot_line(const usp_snapshot *snapshot, size_t depth)
{
    size_t later = found_later(snapshot);
    return depth < later
               ? &snapshot->stretch->beneath.items[snapshot->known_beneath + later - 1 - depth]
               : &snapshot->lines[depth - later];
}
