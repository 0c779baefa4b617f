/* Following the program from atom to atom. */
#include <inttypes.h>

#include "formats/coresight/flow/protocols.h"

cs_context cs_context_of(const cs_packet *packet)
{
    const unsigned parts = CS_HAS_CONTEXT | CS_HAS_EL | CS_HAS_VMID | CS_HAS_CONTEXT_ID;
    return (cs_context){.vmid = packet->vmid,
                        .context_id = packet->context_id,
                        .has = packet->has & parts,
                        .el = packet->el,
                        .security = packet->security,
                        .bits = packet->has & CS_HAS_EL ? packet->bits : 32};
}

void cs_update_view(cs_decoder *decoder)
{
    const cs_config *config = decoder->config;
    const cs_context *context = &decoder->state->flow.context;
    const cs_image *image = decoder->blocks->fetcher.image;
    cs_space space = {decoder->setup->chain, CS_ALL_LEVELS};
    if (image->processes.count &&
        context->has & (config->thread_in_vmid ? CS_HAS_VMID : CS_HAS_CONTEXT_ID)) {
        uint32_t thread = cs_linux_thread(config, context->vmid, context->context_id);
        space.chain = cs_image_thread_chain(image, thread, decoder->setup->time, space.chain);
    }
    if (image->by_level && context->has & CS_HAS_CONTEXT)
        space.levels =
            (uint16_t)(context->has & CS_HAS_EL ? CS_LEVEL(context->security, context->el)
                                                : 15 * CS_LEVEL(context->security, 0));
    unsigned rules = (config->waits_are_waypoints ? CS_STOP_AT_WAITS : 0) |
                     (config->barriers_are_waypoints ? CS_STOP_AT_BARRIERS : 0) |
                     (config->protocol == UNSPOOL_PROTOCOL_ETM3 ? CS_STOP_AT_ALL : 0) |
                     (config->return_stack ? CS_WITH_RETURN_STACK : 0) |
                     (config->protocol == UNSPOOL_PROTOCOL_ETE ? CS_WITH_RETURN_EVENTS : 0);
    decoder->view = (cs_view){space, (uint8_t)rules};
    cs_output_set_space(decoder->output, space);
}

void cs_change_context(cs_decoder *decoder, const cs_context *change)
{
    cs_flow *flow = &decoder->state->flow;
    cs_context *context = &flow->context;
    if (change->has & CS_HAS_CONTEXT) {
        context->el = change->el;
        context->security = change->security;
        context->bits = change->bits;
        flow->has_context = true;
    }
    if (change->has & CS_HAS_VMID)
        context->vmid = change->vmid;
    if (change->has & CS_HAS_CONTEXT_ID)
        context->context_id = change->context_id;
    context->has |= change->has;
    cs_update_view(decoder);
    if (memcmp(context, &flow->shown, sizeof *context) == 0)
        return;
    bool is_first = !flow->shown.has;
    flow->shown = *context;
    cs_put(decoder->output, CS_CONTEXT,
           &(cs_packet){.has = context->has | CS_HAS_VALUE,
                        .value = is_first,
                        .el = context->el,
                        .security = context->security,
                        .bits = context->bits,
                        .vmid = context->vmid,
                        .context_id = context->context_id});
}

static void push_return(cs_flow *flow, uint64_t entry)
{
    if (flow->depth == CS_RETURN_STACK_SIZE)
        memmove(flow->stack, flow->stack + 1, --flow->depth * sizeof *flow->stack);
    flow->stack[flow->depth++] = entry;
}

void cs_settle_link(cs_flow *flow)
{
    if (flow->link)
        push_return(flow, flow->link);
    flow->link = 0;
    flow->pop_pending = false;
}

void cs_clear_return_stack(cs_flow *flow)
{
    memset(flow->stack, 0, sizeof flow->stack);
    flow->depth = 0;
    flow->link = 0;
    flow->pop_pending = false;
}

bool cs_find_address(cs_flow *flow)
{
    if (flow->pop_pending && flow->depth) {
        uint64_t entry = flow->stack[--flow->depth];
        flow->stack[flow->depth] = 0;
        cs_go_to(flow, entry & ~(uint64_t)1, entry & 1 ? CS_T32 : CS_A32);
    } else if (flow->pop_pending) {
        cs_settle_link(flow);
    }
    return flow->known && flow->has_context;
}

uint32_t cs_block_at(cs_decoder *decoder, uint64_t address, cs_isa isa)
{
    return cs_find_recent_block(decoder->blocks, decoder->view, address, isa);
}

USP_INLINE uint32_t current_block(cs_decoder *decoder)
{
    const cs_flow *flow = &decoder->state->flow;
    return cs_find_recent_block(decoder->blocks, decoder->view, cs_fit_address(flow, flow->address),
                                cs_current_isa(flow));
}

/* For a block that is not in the cache. */
static void show_range(cs_decoder *decoder, const cs_block *block)
{
    cs_place place = {0};
    if (decoder->blocks->places)
        place = cs_image_place(decoder->blocks->fetcher.image, decoder->view.space, block->start);
    if (block->count)
        cs_put_range(decoder->output, block, true, 0, &place);
}

/* The calls that the core makes in unknown code are not seen, so the return stack is cleared too.
 */
static void lose_track(cs_flow *flow)
{
    cs_forget_address(flow);
    cs_clear_return_stack(flow);
}

void cs_show_failed_walk(cs_decoder *decoder, const cs_block *block, uint32_t cycles)
{
    lose_track(&decoder->state->flow);
    if (block->walk_end == CS_GAVE_UP) {
        cs_notice(decoder, UNSPOOL_NOTICE_WARNING,
                  "would run more than %u instructions in a row from 0x%" PRIx64
                  ", which is left out; the image may be the wrong one",
                  CS_MAX_WALK, block->start);
        return;
    }
    show_range(decoder, block);
    cs_tally *tally = &decoder->output->tally;
    if (!tally->events[CS_NO_IMAGE]) {
        tally->first_missing = block->end;
        tally->missing_space = decoder->view.space;
    }
    cs_put_with_cycles(decoder, CS_NO_IMAGE, (cs_packet){.address = block->end, .cycles = cycles});
}

void cs_count_contradiction(cs_decoder *decoder)
{
    cs_tally *tally = &decoder->output->tally;
    if (!tally->contradictions++)
        tally->first_contradiction = decoder->state->parser.addresses[0];
    decoder->state->flow.expects = CS_EXPECTS_NOTHING;
}

/* Goes to an address that comes from the code, and not from the trace. */
USP_INLINE void walk_to(cs_flow *flow, uint64_t address, uint8_t isa)
{
    cs_go_to(flow, address, isa);
    flow->expects = CS_EXPECTS_SAME_ADDRESS;
}

static uint8_t target_isa(const cs_decoder *decoder, const cs_waypoint *branch)
{
    return decoder->config->m_profile ? CS_T32 : branch->target_isa;
}

void cs_leave_block(cs_decoder *decoder, const cs_block *block, bool executed)
{
    cs_flow *flow = &decoder->state->flow;
    const cs_waypoint *last = &block->last;
    if (!executed || last->kind < CS_DIRECT) {
        walk_to(flow, block->end, block->isa);
        return;
    }
    bool stacks = decoder->config->return_stack;
    uint64_t link =
        stacks && last->link && !flow->no_pushes ? block->end | (block->isa == CS_T32) : 0;
    if (last->kind == CS_DIRECT) {
        walk_to(flow, last->target, target_isa(decoder, last));
        if (link)
            push_return(flow, link);
        return;
    }
    cs_forget_address(flow);
    flow->expects = stacks ? CS_EXPECTS_NOTHING : CS_EXPECTS_NO_ATOM;
    flow->pop_pending = stacks && !last->returns_from_exception;
    flow->link = link;
    if (last->returns_from_exception && decoder->view.rules & CS_WITH_RETURN_EVENTS)
        cs_put(decoder->output, CS_EXCEPTION_RETURN, &(cs_packet){0});
}

uint32_t cs_kept_range(cs_decoder *decoder, uint32_t number, bool executed)
{
    cs_blocks *blocks = decoder->blocks;
    if (!blocks->kept)
        return 0;
    uint32_t *kept = &blocks->kept[number][executed];
    if (!*kept)
        *kept = cs_keep_range(decoder->output, &blocks->blocks[number], executed,
                              cs_block_place(blocks, number));
    return *kept;
}

/* Shows a block that was walked to its end. */
static void show_block(cs_decoder *decoder, uint32_t number, bool executed, uint32_t cycles)
{
    const cs_blocks *blocks = decoder->blocks;
    cs_output *output = decoder->output;
    uint32_t kept =
        output->records_ranges && !cycles ? cs_kept_range(decoder, number, executed) : 0;
    if (kept)
        cs_put_kept_ranges(output, &kept, 1);
    else
        cs_put_range(output, &blocks->blocks[number], executed, cycles,
                     cs_block_place(blocks, number));
}

static void pass_block(cs_decoder *decoder, uint32_t number, bool executed, uint32_t cycles)
{
    const cs_block *block = &decoder->blocks->blocks[number];
    if (block->walk_end != CS_REACHED) {
        cs_show_failed_walk(decoder, block, 0);
        return;
    }
    show_block(decoder, number, executed, cycles);
    cs_leave_block(decoder, block, executed);
}

void cs_follow_atom(cs_decoder *decoder, bool executed, uint32_t cycles)
{
    if (cs_find_address(&decoder->state->flow))
        pass_block(decoder, current_block(decoder), executed, cycles);
    else
        cs_drop_atoms(decoder);
}

uint32_t cs_link_block(cs_decoder *decoder, uint32_t number, bool executed)
{
    cs_blocks *blocks = decoder->blocks;
    const cs_block *block = &blocks->blocks[number];
    const cs_waypoint *last = &block->last;
    bool uses_stack = decoder->config->return_stack && (last->link || last->kind == CS_INDIRECT);
    if (block->walk_end != CS_REACHED || (executed && (uses_stack || last->returns_from_exception)))
        return CS_UNLINKED;
    bool branches = executed && last->kind >= CS_DIRECT;
    uint32_t next = CS_LEADS_NOWHERE, generation = blocks->generation;
    if (!branches || last->kind == CS_DIRECT) {
        const cs_flow *flow = &decoder->state->flow;
        uint8_t isa = branches ? target_isa(decoder, last) : block->isa;
        next = cs_find_block(blocks, decoder->view,
                             cs_fit_address(flow, branches ? last->target : block->end),
                             flow->context.bits == 64 ? CS_A64
                             : isa == CS_A64          ? CS_A32
                                                      : isa);
    }
    return generation == blocks->generation ? blocks->links[number][executed] = next : CS_UNLINKED;
}

/* Passes a block, and links it for the next time. */
static USP_NOINLINE void pass_and_link(cs_decoder *decoder, uint32_t number, bool executed)
{
    pass_block(decoder, number, executed, 0);
    cs_link_block(decoder, number, executed);
}

/* These follow links from a block for as long as they last, and give how many atoms that took. The
 * loops test the count and not the link, so the processor need not wait for the load. */

USP_INLINE unsigned count_links(cs_decoder *decoder, uint32_t *at, uint64_t atoms, unsigned count)
{
    uint32_t(*links)[2] = decoder->blocks->links;
    uint32_t number = *at;
    unsigned done = 0;
    do {
        uint32_t next = links[number][atoms & 1];
        if (USP_UNLIKELY(next == CS_UNLINKED))
            break;
        number = next;
        atoms >>= 1;
    } while (++done < count);
    decoder->output->tally.events[CS_RANGE] += done;
    *at = number;
    return done;
}

/* The chunk has room for the records. It also stops at a range that is not kept. */
USP_INLINE unsigned record_links(cs_decoder *decoder, uint32_t *at, uint64_t atoms, unsigned count)
{
    cs_output *output = decoder->output;
    uint32_t(*links)[2] = decoder->blocks->links, (*kept)[2] = decoder->blocks->kept;
    unspool_event *records = output->chunk->records + output->chunk->count;
    const usp_packet *packet = output->kept_packet;
    uint32_t first_class = output->classes->shapes[CS_RANGE].first;
    uint32_t number = *at;
    unsigned done = 0;
    do {
        uint32_t next = links[number][atoms & 1], range = kept[number][atoms & 1];
        if (USP_UNLIKELY(next == CS_UNLINKED || !range))
            break;
        cs_write_kept_range(records++, packet, first_class, range);
        number = next;
        atoms >>= 1;
    } while (++done < count);
    output->tally.events[CS_RANGE] += done;
    output->chunk->count += done;
    *at = number;
    return done;
}

/* For any output that records ranges. */
static USP_NOINLINE unsigned show_links(cs_decoder *decoder, uint32_t *at, uint64_t atoms,
                                        unsigned count)
{
    unsigned done = 0;
    for (uint32_t next;
         done < count && (next = decoder->blocks->links[*at][atoms & 1]) != CS_UNLINKED; done++) {
        show_block(decoder, *at, atoms & 1, 0);
        *at = next;
        atoms >>= 1;
    }
    return done;
}

USP_INLINE unsigned follow_links(cs_decoder *decoder, uint32_t *at, uint64_t atoms, unsigned count)
{
    const cs_output *output = decoder->output;
    if (!output->records_ranges)
        return count_links(decoder, at, atoms, count);
    bool fits = decoder->blocks->kept && output->chunk->capacity - output->chunk->count >= count;
    unsigned done = fits ? record_links(decoder, at, atoms, count) : 0;
    if (USP_LIKELY(done == count))
        return done;
    uint32_t number = *at; /* so that the caller's can stay in a register */
    done += show_links(decoder, &number, atoms >> done, count - done);
    *at = number;
    return done;
}

/* Goes on where a link has led. */
USP_INLINE void arrive_at_block(cs_decoder *decoder, uint32_t number)
{
    cs_flow *flow = &decoder->state->flow;
    if (number == CS_LEADS_NOWHERE) {
        cs_forget_address(flow);
        flow->expects = CS_EXPECTS_NO_ATOM;
    } else {
        walk_to(flow, decoder->blocks->blocks[number].start, decoder->blocks->blocks[number].isa);
    }
}

void cs_follow_atoms(cs_decoder *decoder, uint64_t atoms, unsigned count)
{
    cs_flow *flow = &decoder->state->flow;
    while (count && (USP_LIKELY(flow->known && flow->has_context) || cs_find_address(flow))) {
        uint32_t number = current_block(decoder);
        unsigned done = follow_links(decoder, &number, atoms, count);
        if (number == CS_LEADS_NOWHERE || done == count) {
            arrive_at_block(decoder, number);
            count -= done;
            break;
        }
        atoms >>= done;
        pass_and_link(decoder, number, atoms & 1);
        atoms >>= 1;
        count -= done + 1;
    }
    if (USP_UNLIKELY(count))
        cs_drop_atoms(decoder);
}

cs_block cs_walk_from_here(cs_decoder *decoder, uint64_t last, uint32_t most)
{
    const cs_flow *flow = &decoder->state->flow;
    return cs_walk_through(decoder->blocks, decoder->view.space,
                           cs_fit_address(flow, flow->address), cs_current_isa(flow), last, most);
}

bool cs_show_walk(cs_decoder *decoder, const cs_block *block)
{
    if (block->walk_end == CS_REACHED)
        show_range(decoder, block);
    else
        cs_show_failed_walk(decoder, block, 0);
    return block->walk_end == CS_REACHED;
}
