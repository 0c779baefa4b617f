#include "analyses/memory/history.h"

static void widen(usp_history *history)
{
    for (size_t i = 0; i < history->count; i++) {
        struct usp_level_step step = history->steps[i];
        if (i % 2)
            step.peak = USP_MAX(step.peak, history->steps[i / 2].peak);
        history->steps[i / 2] = step;
    }
    history->count = (history->count + 1) / 2;
    history->shift++;
}

void usp_history_extend(usp_history *history, uint64_t time, uint64_t level)
{
    while (time >> history->shift >= USP_HISTORY_STEPS)
        widen(history);
    while (history->count <= time >> history->shift)
        history->steps[history->count++] = (struct usp_level_step){level, level};
}
