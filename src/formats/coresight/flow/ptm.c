/* The flow of PTM, which has an atom for each waypoint, and of ETMv3, which has one for each
 * instruction. */
#include "formats/coresight/flow/protocols.h"

static void change_context(cs_decoder *decoder, const cs_packet *packet)
{
    if (!(packet->has & (CS_HAS_CONTEXT | CS_HAS_VMID | CS_HAS_CONTEXT_ID)))
        return;
    cs_context change = cs_context_of(packet);
    cs_change_context(decoder, &change);
}

static void follow_sync(cs_decoder *decoder, const cs_packet *packet)
{
    cs_state *state = decoder->state;
    if (packet->reason == CS_PERIODIC && packet->has & CS_HAS_ADDRESS)
        cs_check_address(decoder, packet->address);
    if (!state->started || packet->reason != CS_PERIODIC)
        cs_put_with_cycles(
            decoder, CS_TRACE_ON,
            (cs_packet){.reason = USP_MAX(packet->reason, CS_ENABLED), .cycles = packet->cycles});
    else
        cs_put_cycles(decoder, packet->cycles);
    state->started = true;
    change_context(decoder, packet);
    cs_clear_return_stack(&state->flow);
    if (packet->has & CS_HAS_ADDRESS)
        cs_go_to(&state->flow, packet->address, packet->isa);
}

/* The packets that mean the same in both protocols. */
static void follow_shared(cs_decoder *decoder, const cs_packet *packet)
{
    cs_state *state = decoder->state;
    switch (packet->kind) {
    case CS_PACKET_BAD:
        state->started = false;
        cs_forget_address(&state->flow);
        cs_clear_return_stack(&state->flow);
        break;
    case CS_PACKET_I_SYNC:
        follow_sync(decoder, packet);
        break;
    case CS_PACKET_CONTEXT:
        if (state->started)
            change_context(decoder, packet);
        break;
    case CS_PACKET_TIMESTAMP:
        cs_put_with_cycles(decoder, CS_TIMESTAMP, *packet);
        break;
    case CS_PACKET_TRIGGER:
        cs_put(decoder->output, CS_TRIGGER, packet);
        break;
    case CS_PACKET_EXCEPTION_RETURN:
        cs_put(decoder->output, CS_EXCEPTION_RETURN, packet);
        break;
    default:
        break;
    }
}

static void follow_ptm_branch(cs_decoder *decoder, const cs_packet *packet)
{
    cs_flow *flow = &decoder->state->flow;
    if (packet->number) {
        bool known = cs_find_address(flow);
        cs_put_exception(decoder, (cs_packet){.number = packet->number,
                                              .address = flow->address,
                                              .has = known ? CS_HAS_ADDRESS : 0,
                                              .cycles = packet->cycles});
    } else if (packet->cycles) {
        cs_follow_atom(decoder, true, packet->cycles);
    } else {
        cs_follow_atoms(decoder, 1, 1);
    }
    if (!packet->number)
        cs_check_address(decoder, packet->address);
    change_context(decoder, packet);
    cs_go_to(flow, packet->address, packet->isa);
}

static void follow_waypoint_update(cs_decoder *decoder, const cs_packet *packet)
{
    cs_flow *flow = &decoder->state->flow;
    if (!cs_find_address(flow))
        return;
    cs_block block = cs_walk_from_here(decoder, packet->address, UINT32_MAX);
    if (cs_show_walk(decoder, &block))
        cs_go_to(flow, block.end, block.isa);
}

void cs_follow_ptm(cs_decoder *decoder, const cs_packet *packet)
{
    if (!decoder->state->started && packet->kind != CS_PACKET_I_SYNC)
        return;
    if (packet->kind == CS_PACKET_ATOMS && packet->cycles)
        cs_follow_atom(decoder, packet->atoms & 1, packet->cycles);
    else if (packet->kind == CS_PACKET_ATOMS)
        cs_follow_atoms(decoder, packet->atoms, cs_atom_count(packet->atoms));
    else if (packet->kind == CS_PACKET_BRANCH)
        follow_ptm_branch(decoder, packet);
    else if (packet->kind == CS_PACKET_WAYPOINT)
        follow_waypoint_update(decoder, packet);
    else
        follow_shared(decoder, packet);
}

void cs_release_held(cs_decoder *decoder)
{
    cs_held *held = &decoder->state->held;
    if (held->present) {
        uint32_t number = cs_block_at(decoder, held->address, held->isa);
        const cs_blocks *blocks = decoder->blocks;
        cs_put_range(decoder->output, &blocks->blocks[number], held->executed, held->cycles,
                     cs_block_place(blocks, number));
    }
    if (held->returns)
        cs_put(decoder->output, CS_EXCEPTION_RETURN, &(cs_packet){0});
    *held = (cs_held){0};
}

/* An exception return is cancelled with its instruction. On the M profile it is a step of its own,
 * which another exception may preempt. */
static void hold_return(cs_decoder *decoder)
{
    cs_state *state = decoder->state;
    if (decoder->config->m_profile || state->held.returns)
        cs_release_held(decoder);
    state->held.returns = state->started;
}

static void follow_instruction(cs_decoder *decoder, bool executed, uint32_t cycles)
{
    cs_state *state = decoder->state;
    cs_release_held(decoder);
    uint32_t number = cs_block_at(decoder, state->flow.address, state->flow.isa);
    const cs_block *block = &decoder->blocks->blocks[number];
    if (block->walk_end != CS_REACHED) {
        cs_show_failed_walk(decoder, block, cycles);
        return;
    }
    state->held = (cs_held){block->start, cycles, block->isa, true, executed, false};
    cs_leave_block(decoder, block, executed);
}

static void follow_p_header(cs_decoder *decoder, const cs_packet *packet)
{
    uint32_t atoms = packet->atoms, cycles = packet->cycles;
    unsigned count = cs_atom_count(atoms);
    if (!packet->has && count > 1 && decoder->state->flow.known) {
        cs_release_held(decoder);
        cs_follow_atoms(decoder, atoms, count - 1);
        atoms >>= count - 1;
    }
    /* Each atom has one cycle, or else the first has all. */
    for (; atoms > 1 && decoder->state->flow.known; atoms >>= 1) {
        uint32_t own = packet->cycles == count ? 1 : cycles;
        cycles -= own;
        follow_instruction(decoder, atoms & 1, own);
    }
    if (atoms > 1)
        cs_drop_atoms(decoder);
    if (cycles)
        cs_release_held(decoder);
    cs_put_cycles(decoder, cycles);
}

static void follow_etm3_branch(cs_decoder *decoder, const cs_packet *packet)
{
    cs_state *state = decoder->state;
    /* An exception returns to the instruction that it cancels, or else to the next. */
    bool returns_known = packet->cancel ? state->held.present : state->flow.known;
    cs_packet exception = {.number = packet->number,
                           .value = packet->cancel ? state->held.address : state->flow.address,
                           .has = returns_known ? CS_HAS_VALUE : 0};
    if (packet->cancel) {
        cs_put_cycles(decoder, state->held.cycles);
        state->held = (cs_held){0};
    }
    cs_release_held(decoder);
    if (!state->started)
        return;
    change_context(decoder, packet);
    if (packet->number)
        cs_put_exception(decoder, exception);
    else if (!packet->cancel)
        cs_check_address(decoder, packet->address);
    cs_go_to(&state->flow, packet->address, packet->isa);
}

void cs_follow_etm3(cs_decoder *decoder, const cs_packet *packet)
{
    if (packet->kind == CS_PACKET_ATOMS) {
        follow_p_header(decoder, packet);
    } else if (packet->kind == CS_PACKET_BRANCH) {
        follow_etm3_branch(decoder, packet);
    } else if (packet->kind == CS_PACKET_EXCEPTION_RETURN) {
        hold_return(decoder);
    } else if (packet->kind != CS_PACKET_DATA && packet->kind != CS_PACKET_SYNC &&
               packet->kind != CS_PACKET_IGNORE && packet->kind != CS_PACKET_EXCEPTION) {
        cs_release_held(decoder);
        if (packet->kind == CS_PACKET_CYCLES)
            cs_put_cycles(decoder, packet->cycles);
        if (decoder->state->started || packet->kind == CS_PACKET_I_SYNC ||
            packet->kind == CS_PACKET_TIMESTAMP)
            follow_shared(decoder, packet);
    }
}
