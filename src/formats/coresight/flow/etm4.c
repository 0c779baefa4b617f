/* ETMv4 and ETE trace speculatively: packets become elements, which wait in a queue until they are
 * committed or cancelled. */
#include "formats/coresight/flow/elements.h"

#define IN_TRANSACTION 0x40 /* in a Trace Info packet */

/* Whether the element reports time or an external event. Such elements cannot be cancelled. */
static bool is_report(const cs_element *element)
{
    return element->kind == CS_PACKET_TIMESTAMP || element->kind == CS_PACKET_TIMESTAMP_MARKER ||
           element->kind == CS_PACKET_CYCLES || element->kind == CS_PACKET_EVENT;
}

static void commit(cs_decoder *decoder, uint32_t count)
{
    cs_state *state = decoder->state;
    count = USP_MIN(count, state->speculation);
    state->speculation -= count;
    uint32_t unseen = USP_MIN(count, state->unseen);
    state->unseen -= unseen;
    count -= unseen;
    while (count) {
        cs_element *element = &state->queue[state->first];
        unsigned taken = USP_MIN(count, element->p0);
        cs_apply_element(decoder, element, taken);
        count -= taken;
        element->p0 -= (uint8_t)taken;
        if (element->p0)
            element->value >>= taken;
        else
            state->first++;
    }
    if (state->first == state->end)
        state->first = state->end = 0;
}

static void make_room(cs_decoder *decoder)
{
    cs_state *state = decoder->state;
    if (state->end - state->first == CS_QUEUE_SIZE) {
        /* No core speculates this far, so the oldest can no longer be cancelled. */
        const cs_element *oldest = &state->queue[state->first++];
        cs_apply_element(decoder, oldest, oldest->p0);
        state->speculation -= oldest->p0;
    }
    state->end -= state->first;
    memmove(state->queue, state->queue + state->first, state->end * sizeof *state->queue);
    state->first = 0;
}

static void add(cs_decoder *decoder, cs_element element)
{
    cs_state *state = decoder->state;
    bool is_certain = element.p0 ? !decoder->config->max_speculation
                                 : element.kind == CS_PACKET_ADDRESS || is_report(&element);
    if (is_certain && state->first == state->end && !state->unseen) {
        cs_apply_element(decoder, &element, element.p0);
        return;
    }
    if (state->end == CS_QUEUE_SIZE)
        make_room(decoder);
    state->queue[state->end++] = element;
    state->speculation += element.p0;
}

static void add_atoms(cs_decoder *decoder, uint32_t atoms)
{
    unsigned count = cs_atom_count(atoms);
    if (count)
        add(decoder, (cs_element){.kind = CS_PACKET_ATOMS,
                                  .value = atoms & usp_low_mask(count),
                                  .p0 = (uint8_t)count});
}

/* Removes the elements that were given the kind CS_PACKET_SKIPPED, from `from` on. */
static void sweep(cs_state *state, size_t from)
{
    size_t end = from;
    for (size_t i = from; i < state->end; i++)
        if (state->queue[i].kind != CS_PACKET_SKIPPED)
            state->queue[end++] = state->queue[i];
    state->end = (uint16_t)end;
}

static void cancel(cs_state *state, uint32_t count)
{
    count = USP_MIN(count, state->speculation);
    state->speculation -= count;
    size_t at = state->end;
    while (count && at > state->first) {
        cs_element *element = &state->queue[--at];
        unsigned taken = USP_MIN(count, element->p0);
        count -= taken;
        element->p0 -= (uint8_t)taken;
        if (element->p0)
            element->value &= usp_low_mask(element->p0);
        else if (!is_report(element) && element->kind != CS_PACKET_INSTRUMENTATION &&
                 element->kind != CS_PACKET_TRACE_INFO)
            element->kind = CS_PACKET_SKIPPED;
    }
    state->unseen -= count;
    sweep(state, at);
}

static void mispredict(cs_state *state)
{
    size_t after = state->end;
    while (after > state->first && state->queue[after - 1].kind != CS_PACKET_ATOMS)
        after--;
    if (after == state->first)
        return;
    cs_element *atoms = &state->queue[after - 1];
    atoms->value ^= (uint64_t)1 << (atoms->p0 - 1);
    for (size_t i = after; i < state->end; i++)
        if (state->queue[i].kind == CS_PACKET_ADDRESS)
            state->queue[i].kind = CS_PACKET_SKIPPED;
    sweep(state, after);
}

/* After a gap nothing counts until the next Trace Info packet. */
static void abandon(cs_decoder *decoder)
{
    cs_state *state = decoder->state;
    for (size_t i = state->first; i < state->end; i++)
        if (is_report(&state->queue[i]))
            cs_apply_element(decoder, &state->queue[i], 0);
    state->first = state->end = 0;
    state->speculation = state->unseen = 0;
    state->pending = (cs_element){0};
    state->started = state->flow.has_context = state->flow.no_pushes = false;
    cs_forget_address(&state->flow);
    cs_clear_return_stack(&state->flow);
}

void cs_end_etm4(cs_decoder *decoder)
{
    cs_state *state = decoder->state;
    for (; state->first < state->end; state->first++) {
        const cs_element *element = &state->queue[state->first];
        if (element->p0 || element->kind == CS_PACKET_TRACE_ON ||
            element->kind == CS_PACKET_EXCEPTION_RETURN)
            break;
        bool ends_transaction =
            element->kind == CS_PACKET_TRANSACTION && !state->speculation &&
            (element->detail == CS_TRANSACTION_COMMIT || element->detail == CS_TRANSACTION_FAIL);
        if (is_report(element) || element->kind == CS_PACKET_INSTRUMENTATION || ends_transaction)
            cs_apply_element(decoder, element, 0);
    }
}

static void follow_trace_info(cs_decoder *decoder, const cs_packet *packet)
{
    cs_state *state = decoder->state;
    if (!state->started) {
        state->started = true;
        state->speculation = state->unseen = USP_MIN(packet->count, UINT16_MAX);
        if (packet->value & IN_TRANSACTION && decoder->config->protocol == UNSPOOL_PROTOCOL_ETE)
            add(decoder,
                (cs_element){.kind = CS_PACKET_TRANSACTION, .detail = CS_TRANSACTION_INIT});
    }
    if (decoder->config->return_stack)
        add(decoder, (cs_element){.kind = CS_PACKET_TRACE_INFO});
}

static void follow_address(cs_decoder *decoder, const cs_packet *packet)
{
    cs_state *state = decoder->state;
    cs_element element = {.kind = CS_PACKET_ADDRESS};
    if (state->pending.p0) {
        element = state->pending;
        state->pending = (cs_element){0};
        if (packet->has & CS_HAS_CONTEXT)
            element.context = cs_context_of(packet);
    } else if (packet->has & CS_HAS_CONTEXT) {
        add(decoder, (cs_element){.kind = CS_PACKET_CONTEXT, .context = cs_context_of(packet)});
    }
    element.value = packet->address;
    element.isa = packet->isa;
    add(decoder, element);
}

/* For the packets that are one element each. Gives false for the others. */
static bool make_element(cs_decoder *decoder, const cs_packet *packet, cs_element *element)
{
    const cs_config *config = decoder->config;
    *element = (cs_element){.kind = packet->kind};
    switch (packet->kind) {
    case CS_PACKET_CONTEXT:
        element->context = cs_context_of(packet);
        return packet->has;
    case CS_PACKET_EXCEPTION:
        *element = (cs_element){
            .kind = packet->kind, .count = packet->number, .detail = packet->follows, .p0 = 1};
        return true;
    case CS_PACKET_Q:
    case CS_PACKET_SOURCE_ADDRESS:
        element->value = packet->address;
        element->isa = packet->isa;
        element->count = packet->count;
        element->p0 = 1;
        return true;
    case CS_PACKET_EXCEPTION_RETURN:
    case CS_PACKET_FUNCTION_RETURN:
        element->p0 = config->m_profile;
        return true;
    case CS_PACKET_TRANSACTION:
        element->detail = packet->reason;
        element->p0 = packet->reason == CS_TRANSACTION_START && config->transaction_start_is_p0;
        return true;
    case CS_PACKET_INSTRUMENTATION:
        element->value = packet->value;
        element->detail = packet->el;
        return true;
    case CS_PACKET_TIMESTAMP:
        element->value = packet->timestamp;
        element->count = packet->cycles;
        return decoder->state->had_marker || !config->timestamp_markers;
    case CS_PACKET_TIMESTAMP_MARKER:
        decoder->state->had_marker = config->timestamp_markers;
        return true;
    case CS_PACKET_CYCLES:
        element->count = packet->cycles;
        return packet->cycles;
    case CS_PACKET_EVENT:
        element->count = packet->number;
        return true;
    default:
        return packet->kind == CS_PACKET_TRACE_ON;
    }
}

static void follow_started(cs_decoder *decoder, const cs_packet *packet)
{
    cs_state *state = decoder->state;
    cs_element element;
    if (packet->kind == CS_PACKET_ADDRESS) {
        follow_address(decoder, packet);
    } else if (packet->kind == CS_PACKET_ATOMS || packet->kind == CS_PACKET_CANCEL) {
        state->pending = (cs_element){0};
        add_atoms(decoder, packet->atoms);
        if (packet->cancel)
            cancel(state, packet->cancel);
        if (packet->mispredict)
            mispredict(state);
    } else if (make_element(decoder, packet, &element)) {
        bool needs_address = packet->kind == CS_PACKET_Q ? !(packet->has & CS_HAS_ADDRESS)
                                                         : packet->follows != CS_FOLLOWS_NOTHING;
        if (needs_address)
            state->pending = element;
        else
            add(decoder, element);
    }
    if (packet->commit)
        commit(decoder, packet->commit);
    if (state->speculation > decoder->config->max_speculation)
        commit(decoder, state->speculation - decoder->config->max_speculation);
}

void cs_follow_etm4(cs_decoder *decoder, const cs_packet *packet)
{
    cs_state *state = decoder->state;
    state->overflowed |= packet->kind == CS_PACKET_OVERFLOW;
    if (packet->kind == CS_PACKET_OVERFLOW || packet->kind == CS_PACKET_DISCARD ||
        packet->kind == CS_PACKET_BAD)
        abandon(decoder);
    else if (packet->kind == CS_PACKET_TRACE_INFO)
        follow_trace_info(decoder, packet);
    else if (state->started)
        follow_started(decoder, packet);
    else if (packet->kind == CS_PACKET_EVENT && decoder->config->protocol == UNSPOOL_PROTOCOL_ETE)
        cs_put(decoder->output, CS_EVENT, packet);
}
