#include "formats/coresight/flow/elements.h"

#define TAIL_CHAINED 0xFFFFFFFEu /* as the return address of an M-profile exception */

static void apply_exception(cs_decoder *decoder, const cs_element *element)
{
    cs_flow *flow = &decoder->state->flow;
    cs_packet event = {.number = element->count};
    if (element->detail == CS_FOLLOWS_NOTHING) {
        cs_forget_address(flow);
        cs_clear_return_stack(flow);
        cs_put_exception(decoder, event);
        return;
    }
    if (element->context.has)
        cs_change_context(decoder, &element->context);
    event.address = cs_fit_address(flow, element->value);
    event.has = CS_HAS_ADDRESS;
    bool ran = element->detail == CS_FOLLOWS_RETURN_ADDRESS &&
               !(decoder->config->m_profile && event.address == TAIL_CHAINED);
    /* A return address inside an instruction ends the walk with that instruction. */
    if (ran && cs_find_address(flow) && cs_fit_address(flow, flow->address) < event.address) {
        cs_block block = cs_walk_from_here(decoder, event.address - 1, UINT32_MAX);
        cs_show_walk(decoder, &block);
    }
    cs_go_to(flow, element->value, element->isa);
    cs_put_exception(decoder, event);
}

static void apply_q(cs_decoder *decoder, const cs_element *element)
{
    cs_flow *flow = &decoder->state->flow;
    bool known = cs_find_address(flow);
    uint64_t start = cs_fit_address(flow, flow->address);
    if (element->context.has)
        cs_change_context(decoder, &element->context);
    uint64_t next = cs_fit_address(flow, element->value);
    cs_block block = {0};
    if (known && element->count <= CS_MAX_WALK)
        block = cs_walk_from_here(decoder, UINT64_MAX, element->count);
    if (block.count && block.walk_end == CS_REACHED && !block.branches_early &&
        (block.last.kind >= CS_DIRECT || block.end == next))
        cs_show_walk(decoder, &block);
    else
        cs_put(decoder->output, CS_RANGE_NO_PATH,
               &(cs_packet){.address = start,
                            .has = known ? CS_HAS_ADDRESS : 0,
                            .value = next,
                            .count = element->count});
    cs_go_to(flow, element->value, element->isa);
}

static void apply_source_address(cs_decoder *decoder, const cs_element *element)
{
    cs_flow *flow = &decoder->state->flow;
    uint64_t source = cs_fit_address(flow, element->value);
    if (!cs_find_address(flow) || cs_fit_address(flow, flow->address) > source)
        cs_go_to(flow, source, element->isa);
    if (!flow->has_context)
        return;
    cs_block block = cs_walk_from_here(decoder, source, UINT32_MAX);
    if (cs_show_walk(decoder, &block))
        cs_leave_block(decoder, &block, true);
}

static void apply_trace_on(cs_decoder *decoder)
{
    cs_state *state = decoder->state;
    cs_put(decoder->output, CS_TRACE_ON,
           &(cs_packet){.reason = state->overflowed ? CS_AFTER_OVERFLOW : CS_ENABLED});
    state->overflowed = false;
    cs_forget_address(&state->flow);
    cs_clear_return_stack(&state->flow);
}

void cs_apply_element(cs_decoder *decoder, const cs_element *element, unsigned count)
{
    cs_flow *flow = &decoder->state->flow;
    cs_output *output = decoder->output;
    switch (element->kind) {
    case CS_PACKET_ATOMS:
        cs_follow_atoms(decoder, element->value, count);
        break;
    case CS_PACKET_ADDRESS:
        cs_check_address(decoder, element->value);
        cs_go_to(flow, element->value, element->isa);
        flow->no_pushes = false;
        break;
    case CS_PACKET_CONTEXT:
        cs_change_context(decoder, &element->context);
        break;
    case CS_PACKET_EXCEPTION:
        apply_exception(decoder, element);
        break;
    case CS_PACKET_Q:
        apply_q(decoder, element);
        break;
    case CS_PACKET_SOURCE_ADDRESS:
        apply_source_address(decoder, element);
        break;
    case CS_PACKET_TRACE_ON:
        apply_trace_on(decoder);
        break;
    case CS_PACKET_TRACE_INFO:
        /* A pending return must be popped before this packet clears the return stack. */
        cs_find_address(flow);
        cs_clear_return_stack(flow);
        flow->no_pushes = true;
        break;
    case CS_PACKET_EXCEPTION_RETURN:
        /* The branch that returned from the exception did not use the return stack. */
        if (flow->pop_pending)
            cs_settle_link(flow);
        cs_put(output, CS_EXCEPTION_RETURN, &(cs_packet){0});
        break;
    case CS_PACKET_TIMESTAMP:
        cs_put_with_cycles(decoder, CS_TIMESTAMP,
                           (cs_packet){.timestamp = element->value, .cycles = element->count});
        break;
    case CS_PACKET_TIMESTAMP_MARKER:
        cs_put(output, CS_TIMESTAMP_MARKER, &(cs_packet){0});
        break;
    case CS_PACKET_CYCLES:
        cs_put_cycles(decoder, element->count);
        break;
    case CS_PACKET_EVENT:
        cs_put(output, CS_EVENT, &(cs_packet){.number = element->count});
        break;
    case CS_PACKET_TRANSACTION:
        if (element->detail == CS_TRANSACTION_FAIL)
            cs_forget_address(flow);
        cs_put(output, CS_TRANSACTION, &(cs_packet){.reason = element->detail});
        break;
    case CS_PACKET_INSTRUMENTATION:
        cs_put(output, CS_INSTRUMENTATION,
               &(cs_packet){.el = element->detail, .value = element->value});
        break;
    default:
        break;
    }
}
