/* ITM's local timestamp comes after the packets that it dates, so they wait for it. */
#include "formats/coresight/flow/protocols.h"

static void release(cs_decoder *decoder, cs_tick tick, uint64_t cycles)
{
    cs_state *state = decoder->state;
    if (decoder->output->time_base)
        cs_put_tick(decoder->output->chunk, tick, cycles);
    for (size_t i = 0; i < state->end; i++) {
        const cs_waiting *waiting = decoder->released = &state->waiting[i];
        cs_take_packet(decoder, &(cs_packet){.value = waiting->value,
                                             .timestamp = waiting->timestamp,
                                             .number = waiting->number,
                                             .has = waiting->has,
                                             .kind = waiting->kind,
                                             .header = waiting->header,
                                             .bits = waiting->bits,
                                             .reason = waiting->reason});
    }
    decoder->released = NULL;
    state->end = 0;
}

void cs_release_untimed(cs_decoder *decoder)
{
    if (decoder->state->end)
        release(decoder, CS_TICK_UNKNOWN, 0);
}

void cs_await_local_time(cs_decoder *decoder, const cs_packet *packet)
{
    cs_state *state = decoder->state;
    if (packet->kind == CS_PACKET_ITM_LOCAL_TIME)
        release(decoder, CS_TICK_ADDS, packet->value * decoder->setup->itm_prescale);
    if (packet->kind == CS_PACKET_ITM_LOCAL_TIME || packet->kind == CS_PACKET_BAD) {
        cs_take_packet(decoder, packet);
        return;
    }
    if (state->end == CS_QUEUE_SIZE)
        cs_release_untimed(decoder);
    state->waiting[state->end++] = (cs_waiting){.value = packet->value,
                                                .timestamp = packet->timestamp,
                                                .offset = cs_packet_offset(decoder),
                                                .number = (uint16_t)packet->number,
                                                .has = packet->has,
                                                .kind = packet->kind,
                                                .header = packet->header,
                                                .bits = packet->bits,
                                                .reason = packet->reason};
}
