/* STM and ITM, whose packets are events as they stand. */
#include "formats/coresight/events/exceptions.h"
#include "formats/coresight/flow/protocols.h"

void cs_follow_stm(cs_decoder *decoder, const cs_packet *packet)
{
    if (packet->kind == CS_PACKET_STM_DATA)
        cs_put(decoder->output, CS_STM_DATA, packet);
    else if (packet->kind == CS_PACKET_STM_FLAG)
        cs_put(decoder->output, CS_STM_FLAG, packet);
    else if (packet->kind == CS_PACKET_STM_FREQUENCY)
        cs_put(decoder->output, CS_STM_FREQUENCY, packet);
}

/* By the discriminator and the size, as the Armv7-M and Armv8-M manuals assign them. */
static cs_hardware_kind hardware_kind(const cs_packet *packet)
{
    uint32_t id = packet->number;
    if (id == 0 && packet->bits == 8)
        return CS_DWT_COUNTER_WRAP;
    if (id == 1 && packet->bits == 16)
        return CS_DWT_EXCEPTION;
    if (id == 2 && packet->bits != 16)
        return packet->bits == 32 ? CS_DWT_PC_SAMPLE : CS_DWT_SLEEP;
    if (id >> 3 == 1 && id & 1)
        return CS_DWT_DATA_ADDRESS;
    if (id >> 3 == 1)
        return packet->bits == 32 ? CS_DWT_DATA_PC : CS_DWT_DATA_MATCH;
    if (id >> 3 == 2)
        return id & 1 ? CS_DWT_DATA_WRITE : CS_DWT_DATA_READ;
    return CS_DWT_OTHER;
}

static void follow_hardware(cs_decoder *decoder, cs_packet event)
{
    cs_output *output = decoder->output;
    cs_hardware_kind kind = hardware_kind(&event);
    event.reason = (uint8_t)kind;
    if (kind >= CS_DWT_DATA_PC) {
        event.count = cs_bits(event.number, 2, 1);
        event.has |= CS_HAS_COUNT;
    }
    if (kind == CS_DWT_EXCEPTION) {
        event.count = cs_bits((uint32_t)event.value, 8, 0);
        event.follows = (uint8_t)cs_bits((uint32_t)event.value, 13, 12);
        cs_identify_exception(decoder->config, event.count, &event);
        cs_put(output, CS_ITM_EXCEPTION, &event);
    } else if (kind == CS_DWT_PC_SAMPLE || kind == CS_DWT_DATA_PC) {
        cs_place place = {0};
        event.address = event.value & ~(uint64_t)1;
        if (output->wanted)
            place = cs_image_place(output->code.image, decoder->view.space, event.address);
        cs_put_placed(output, CS_ITM_PC, &event, &place);
    } else {
        cs_put(output, kind > CS_DWT_DATA_PC ? CS_ITM_WATCH : CS_ITM_HARDWARE, &event);
    }
}

/* Letters such as 'h' and 'x' read as page packets, and one moves all the writes after it. */
static void doubt_page(cs_decoder *decoder, const cs_packet *packet)
{
    const cs_parser *parser = &decoder->state->parser;
    bool selects_page = !cs_bit(packet->header, 7) && !cs_bit(packet->header, 2);
    if (selects_page && parser->page && !parser->had_sync)
        cs_notice(decoder, UNSPOOL_NOTICE_WARNING,
                  "moves its ports up by %u here, before any sync. If it has only 32 ports, this "
                  "byte is the tail of another packet: --skip past it",
                  32u * parser->page);
}

void cs_follow_itm(cs_decoder *decoder, const cs_packet *packet)
{
    if (packet->kind == CS_PACKET_ITM_DATA)
        cs_put(decoder->output, CS_ITM_DATA, packet);
    else if (packet->kind == CS_PACKET_ITM_HARDWARE)
        follow_hardware(decoder, *packet);
    else if (packet->kind == CS_PACKET_ITM_LOCAL_TIME)
        cs_put(decoder->output, CS_ITM_LOCAL_TIME, packet);
    else if (packet->kind == CS_PACKET_OVERFLOW)
        cs_put(decoder->output, CS_ITM_OVERFLOW, packet);
    else if (packet->kind == CS_PACKET_ITM_EXTENSION)
        doubt_page(decoder, packet);
    else if (packet->has & CS_HAS_TIMESTAMP)
        cs_put(decoder->output, CS_TIMESTAMP, packet);
}
