/* What the decoders of the protocols share: following the program, and telling of trouble. */
#ifndef CS_FLOW_PROTOCOLS_H
#define CS_FLOW_PROTOCOLS_H

#include "formats/coresight/flow/decoder.h"

/* Each acts on one packet. A bad packet has been reported already. */
typedef void cs_follow_fn(cs_decoder *decoder, const cs_packet *packet);
cs_follow_fn cs_follow_ptm, cs_follow_etm3, cs_follow_etm4, cs_follow_stm, cs_follow_itm;

/* Takes a run of the commonest packets from the state's position, if the state allows it. */
void cs_sprint_etm4(cs_decoder *decoder, uint64_t end, bool may_stop);
void cs_end_etm4(cs_decoder *decoder);
void cs_release_held(cs_decoder *decoder);

/* Reports any overflow that the packet tells of, and follows or lists it. */
void cs_take_packet(cs_decoder *decoder, const cs_packet *packet);
/* For ITM that is timed by cycles: takes the packet once the next local timestamp has come. */
cs_follow_fn cs_await_local_time;
/* Takes the packets that wait, and gives them no time. */
void cs_release_untimed(cs_decoder *decoder);

/* In the file, of the packet that is being followed. */
uint64_t cs_packet_offset(cs_decoder *decoder);
/* About the packet at the state's position. The message follows the source's name. */
void cs_notice(cs_decoder *decoder, unspool_notice_kind kind, const char *format, ...)
    USP_PRINTF(3, 4);

/* Shows the values with cycles only if they are not 0. */
void cs_put_with_cycles(cs_decoder *decoder, cs_shape_id shape, cs_packet values);
/* Adds the architecture's number and name to the protocol's `number`. */
void cs_put_exception(cs_decoder *decoder, cs_packet values);
void cs_put_cycles(cs_decoder *decoder, uint32_t cycles);

/* ---- The context ---- */

cs_context cs_context_of(const cs_packet *packet);
/* Copies the parts that `change` has, and writes a context event if the result is new. */
void cs_change_context(cs_decoder *decoder, const cs_context *change);
/* Picks the address space and the block rules for the present context. */
void cs_update_view(cs_decoder *decoder);

/* ---- The address ---- */

void cs_settle_link(cs_flow *flow);

USP_INLINE void cs_go_to(cs_flow *flow, uint64_t address, uint8_t isa)
{
    if (USP_UNLIKELY(flow->pop_pending))
        cs_settle_link(flow);
    flow->address = address;
    flow->isa = isa == CS_A64 ? CS_A32 : isa;
    flow->known = true;
    flow->expects = CS_EXPECTS_NOTHING;
}

USP_INLINE void cs_forget_address(cs_flow *flow)
{
    flow->address = 0;
    flow->isa = 0;
    flow->known = false;
    flow->expects = CS_EXPECTS_NOTHING;
}

void cs_clear_return_stack(cs_flow *flow);
/* Whether code can be walked from the address, which it takes from the return stack if it must. */
bool cs_find_address(cs_flow *flow);

USP_INLINE cs_isa cs_current_isa(const cs_flow *flow)
{
    return flow->context.bits == 64 ? CS_A64 : flow->isa;
}

/* Packets may leave high bits of a 64-bit context's address standing in a 32-bit one. */
USP_INLINE uint64_t cs_fit_address(const cs_flow *flow, uint64_t address)
{
    return flow->context.bits == 32 ? address & UINT32_MAX : address;
}

/* ---- Checking the image against the trace ---- */

void cs_count_contradiction(cs_decoder *decoder);

/* For an address that the trace gives as the place where execution goes on, with no exception. */
USP_INLINE void cs_check_address(cs_decoder *decoder, uint64_t address)
{
    const cs_flow *flow = &decoder->state->flow;
    if (USP_UNLIKELY(flow->expects == CS_EXPECTS_SAME_ADDRESS) &&
        (uint32_t)flow->address != (uint32_t)address)
        cs_count_contradiction(decoder);
}

/* For atoms that cannot be followed, because the address is not known. */
USP_INLINE void cs_drop_atoms(cs_decoder *decoder)
{
    if (decoder->state->flow.expects == CS_EXPECTS_NO_ATOM)
        cs_count_contradiction(decoder);
}

/* ---- Walking ---- */

/* The number of the block at an address, in the decoder's view. */
uint32_t cs_block_at(cs_decoder *decoder, uint64_t address, cs_isa isa);
/* Shows a walk that left the image or gave up, and forgets the address. */
void cs_show_failed_walk(cs_decoder *decoder, const cs_block *block, uint32_t cycles);
/* Goes on after a block whose last instruction was, or was not, executed. */
void cs_leave_block(cs_decoder *decoder, const cs_block *block, bool executed);

/* Links a block to where an atom leads, and gives that. Gives CS_UNLINKED if passing it also
 * changes other state, or if the cache was emptied meanwhile. */
uint32_t cs_link_block(cs_decoder *decoder, uint32_t number, bool executed);
/* What cs_keep_range() gives for a block. The output records ranges. */
uint32_t cs_kept_range(cs_decoder *decoder, uint32_t number, bool executed);

void cs_follow_atom(cs_decoder *decoder, bool executed, uint32_t cycles);
/* Up to 64, the oldest in bit 0. */
void cs_follow_atoms(cs_decoder *decoder, uint64_t atoms, unsigned count);

/* Walks from the current address past waypoints, as cs_walk_through() does. */
cs_block cs_walk_from_here(cs_decoder *decoder, uint64_t last, uint32_t most);
/* Shows such a walk, and gives whether it got there. */
bool cs_show_walk(cs_decoder *decoder, const cs_block *block);

#endif
