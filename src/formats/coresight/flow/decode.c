#include <inttypes.h>
#include <stdio.h>

#include "formats/coresight/events/exceptions.h"
#include "formats/coresight/flow/decode.h"
#include "formats/coresight/flow/protocols.h"

/* The later overflows of a chunk are reported together. */
#define MOST_SINGLE_OVERFLOWS 64

void cs_state_start(cs_state *state)
{
    memset(state, 0, offsetof(cs_state, queue));
}

void cs_state_restart(cs_state *state)
{
    cs_context shown = state->flow.shown;
    cs_state_start(state);
    state->flow.shown = shown;
}

void cs_state_guess(cs_state *state, uint64_t position)
{
    cs_parser parser = state->parser;
    cs_context context = state->flow.context;
    bool had_marker = state->had_marker;
    cs_state_restart(state);
    state->position = position;
    state->parser = parser;
    state->parser.synced = state->parser.odd = false;
    state->parser.had_sync = true;
    state->flow.context = context;
    state->had_marker = had_marker;
}

uint64_t cs_packet_offset(cs_decoder *decoder)
{
    if (decoder->released)
        return decoder->released->offset;
    const cs_bytes *bytes = decoder->bytes;
    size_t position = decoder->state->position - bytes->start;
    if (!bytes->mark_count)
        return 0;
    size_t next = decoder->mark + 1;
    if (next < bytes->mark_count && bytes->marks[next].position <= position)
        decoder->mark = cs_mark_at(bytes->marks, bytes->mark_count, position);
    return cs_mark_offset(&bytes->marks[decoder->mark], position);
}

static void mark_gap(const cs_output *output)
{
    if (output->wanted)
        usp_chunk_mark(output->chunk, USP_MARK_GAP, UNSPOOL_NO_TIME, output->packet);
}

void cs_notice(cs_decoder *decoder, unspool_notice_kind kind, const char *format, ...)
{
    const cs_output *output = decoder->output;
    if (!output->chunk)
        return;
    char message[256];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    usp_chunk_notice(output->chunk, kind, UNSPOOL_NO_TIME, output->stream,
                     USP_AT_OFFSET(decoder->bytes->file, cs_packet_offset(decoder)), "%s %s",
                     decoder->setup->title, message);
    if (kind != UNSPOOL_NOTICE_WARNING)
        mark_gap(output);
}

void cs_put_with_cycles(cs_decoder *decoder, cs_shape_id shape, cs_packet values)
{
    values.has = (uint16_t)((values.has & ~CS_HAS_CYCLES) | (values.cycles ? CS_HAS_CYCLES : 0));
    cs_put(decoder->output, shape, &values);
}

void cs_put_exception(cs_decoder *decoder, cs_packet values)
{
    cs_identify_exception(decoder->config, values.number, &values);
    cs_put_with_cycles(decoder, CS_EXCEPTION, values);
}

void cs_put_cycles(cs_decoder *decoder, uint32_t cycles)
{
    if (cycles)
        cs_put(decoder->output, CS_CYCLES, &(cs_packet){.cycles = cycles});
}

static void list_packet(cs_decoder *decoder, const cs_packet *packet)
{
    cs_packet listed = *packet;
    listed.offset = cs_packet_offset(decoder);
    /* Only the context tells A64 from A32. */
    cs_context *context = &decoder->state->flow.context;
    if (packet->has & CS_HAS_EL)
        context->bits = packet->bits;
    if (context->bits == 64)
        listed.isa = CS_A64;
    cs_put(decoder->output, CS_FIRST_PACKET_SHAPE + packet->kind, &listed);
}

static cs_follow_fn *follower(const cs_setup *setup)
{
    if (setup->packets)
        return list_packet;
    switch (setup->config.protocol) {
    case UNSPOOL_PROTOCOL_PTM:
        return cs_follow_ptm;
    case UNSPOOL_PROTOCOL_ETM3:
        return cs_follow_etm3;
    case UNSPOOL_PROTOCOL_STM:
        return cs_follow_stm;
    case UNSPOOL_PROTOCOL_ITM:
        return cs_follow_itm;
    default:
        return cs_follow_etm4;
    }
}

static bool awaits_local_time(const cs_setup *setup)
{
    return setup->time_base == CS_BY_CYCLES && setup->config.protocol == UNSPOOL_PROTOCOL_ITM;
}

static void prepare(cs_decoder *decoder)
{
    decoder->config = &decoder->setup->config;
    cs_update_view(decoder);
}

static void pack_queue(cs_state *state)
{
    state->end -= state->first;
    memmove(state->queue, state->queue + state->first, state->end * sizeof *state->queue);
    state->first = 0;
}

static void report_bad_packet(cs_decoder *decoder, const cs_packet *packet)
{
    if (awaits_local_time(decoder->setup))
        cs_release_untimed(decoder);
    decoder->output->tally.bad_packets++;
    cs_notice(decoder, UNSPOOL_NOTICE_FAULT,
              "has a bad packet, with header 0x%02X; it goes on at its next sync", packet->header);
}

/* All of one source's overflows have the same `place`. */
static USP_NOINLINE void report_overflow(cs_decoder *decoder, const char *place)
{
    cs_output *output = decoder->output;
    if (!output->chunk)
        return;
    int64_t offset = (int64_t)cs_packet_offset(decoder);
    if (output->overflows++ >= MOST_SINGLE_OVERFLOWS && output->bundles_overflows &&
        output->last_overflow)
        usp_chunk_repeat_notice(output->chunk, output->last_overflow, offset);
    else
        output->last_overflow =
            usp_chunk_notice(output->chunk, UNSPOOL_NOTICE_LOST_EVENTS, UNSPOOL_NO_TIME,
                             output->stream, USP_AT_OFFSET(decoder->bytes->file, offset),
                             "%s overflowed, and lost trace %s", decoder->setup->title, place);
    mark_gap(output);
}

/* Each protocol has its own way to say that the source had no room for some of its trace. */
USP_INLINE void report_any_overflow(cs_decoder *decoder, const cs_packet *packet)
{
    if (packet->kind == CS_PACKET_OVERFLOW) {
        report_overflow(decoder, cs_is_etm4(decoder->config->protocol)
                                     ? "here; it goes on at its next sync"
                                     : "here");
    } else if (packet->kind == CS_PACKET_I_SYNC && packet->reason == CS_AFTER_OVERFLOW) {
        cs_release_held(decoder);
        report_overflow(decoder, "before this place");
    } else if (packet->kind == CS_PACKET_STM_ERROR) {
        cs_notice(decoder, UNSPOOL_NOTICE_LOST_EVENTS,
                  "reports error 0x%02X, and has lost trace here", (unsigned)packet->value);
    }
}

void cs_take_packet(cs_decoder *decoder, const cs_packet *packet)
{
    report_any_overflow(decoder, packet);
    follower(decoder->setup)(decoder, packet);
}

static void count_unsynced(cs_decoder *decoder, const cs_packet *skipped)
{
    cs_tally *tally = &decoder->output->tally;
    if (decoder->config->from_first_byte)
        tally->strays += skipped->header != 0;
    else
        tally->unsynced += skipped->size;
}

bool cs_decode(cs_decoder *decoder, uint64_t end, bool may_stop)
{
    prepare(decoder);
    cs_state *state = decoder->state;
    const cs_bytes *bytes = decoder->bytes;
    bool awaits = awaits_local_time(decoder->setup);
    cs_follow_fn *follow = awaits ? cs_await_local_time : follower(decoder->setup);
    bool stopped = false;
    while (!stopped) {
        if (follow == cs_follow_etm4)
            cs_sprint_etm4(decoder, end, may_stop);
        cs_packet packet;
        if (state->position >= end || !cs_parse(&state->parser, decoder->config,
                                                bytes->data + (state->position - bytes->start),
                                                end - state->position, &packet))
            break;
        if (USP_UNLIKELY(packet.kind == CS_PACKET_BAD))
            report_bad_packet(decoder, &packet);
        if (!awaits)
            report_any_overflow(decoder, &packet);
        if (USP_UNLIKELY(!state->position) && decoder->config->from_first_byte && packet.header)
            cs_notice(decoder, UNSPOOL_NOTICE_WARNING,
                      "does not start with a sync packet, so its first events may be false");
        decoder->output->tally.syncs += packet.kind == CS_PACKET_SYNC;
        if (packet.kind != CS_PACKET_SKIPPED)
            follow(decoder, &packet);
        else if (!state->parser.had_sync)
            count_unsynced(decoder, &packet);
        state->position += packet.size;
        stopped = may_stop && cs_output_is_full(decoder->output);
    }
    pack_queue(state);
    return !stopped;
}

void cs_decode_end(cs_decoder *decoder)
{
    prepare(decoder);
    if (awaits_local_time(decoder->setup))
        cs_release_untimed(decoder);
    cs_release_held(decoder);
    cs_end_etm4(decoder);
    pack_queue(decoder->state);
}
