#include "state/flow/delay.h"

typedef struct usp_delayed_call {
    usp_flow_call call;
    usp_flow_stretch *stretch;
} delayed_call;

static delayed_call take_oldest(usp_flow *flow)
{
    delayed_call oldest = flow->delayed.items[flow->first_delayed];
    flow->first_delayed = (flow->first_delayed + 1) % USP_MAX_DELAYED_CALLS;
    flow->delayed_count--;
    return oldest;
}

bool usp_publish_calls(usp_flow *flow, size_t most)
{
    for (; most && flow->delayed_count; most--) {
        delayed_call oldest = take_oldest(flow);
        usp_flow_call *call = &oldest.call;
        oldest.stretch->is_published = true;
        call->depth += oldest.stretch->lifted;
        call->begin = USP_MAX(call->begin, oldest.stretch->begin);
        call->end = USP_MAX(call->end, call->begin);
        flow->on_call(flow, call);
        usp_release_stretch(oldest.stretch);
    }
    return flow->delayed_count;
}

void usp_delay_call(usp_core *core, const usp_flow_call *call)
{
    usp_flow *flow = core->flow;
    if (flow->delayed_count == USP_MAX_DELAYED_CALLS)
        usp_publish_calls(flow, 1);
    size_t at = (flow->first_delayed + flow->delayed_count) % USP_MAX_DELAYED_CALLS;
    if (at == flow->delayed.count && !USP_RESIZE(&flow->delayed, at + 1)) {
        flow->pass->out_of_memory = true;
        return;
    }
    flow->delayed.items[at] = (delayed_call){*call, core->stretch};
    flow->delayed_count++;
    core->stretch->holders++;
}

void usp_drop_delayed_calls(usp_flow *flow)
{
    while (flow->delayed_count)
        usp_release_stretch(take_oldest(flow).stretch);
    free(flow->delayed.items);
}
