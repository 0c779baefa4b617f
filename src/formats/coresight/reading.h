/* Reading the events of instruction flow back, for code that follows the program. */
#ifndef CS_READING_H
#define CS_READING_H

#include "formats/coresight/events/code.h"
#include "formats/coresight/flow/decoder.h"

/* What the events of one class hold. */
typedef struct cs_layout {
    cs_shape_id shape; /* CS_SHAPE_COUNT if the class is not CoreSight's */
    uint16_t has;
} cs_layout;

cs_layout cs_layout_of(const unspool_class *event_class);
/* The stream's source has USP_HAS_INSTRUCTIONS. */
const cs_setup *cs_setup_of(const unspool_stream *stream);

/* The values that cs_put() was given, for any shape but a range or a packet. An exception has its
 * `exception`, and its return address also where the protocol only implies one. A context's
 * `value` is 1 if nothing of the source before it was decoded with it. */
cs_packet cs_read_event(const unspool_event *event, cs_layout layout);

/* In a reel, each starts where the one before leads by the code, unless that ends in an indirect
 * branch. */
typedef struct cs_range {
    uint64_t start, end;
    uint32_t count;
    uint8_t isa;
    bool executed;
} cs_range;

USP_INLINE const uint8_t *cs_event_bytes(const unspool_event *event)
{
    return event->packet->data + event->offset / 8;
}

USP_INLINE cs_range cs_read_range(const unspool_event *event)
{
    const uint8_t *bytes = cs_event_bytes(event);
    uint8_t isa = bytes[21] == '6' ? CS_A64 : bytes[20] == 't' ? CS_T32 : CS_A32;
    return (cs_range){usp_load_le64(bytes), usp_load_le64(bytes + 8), usp_load_le32(bytes + 16),
                      isa, bytes[23]};
}

/* Of a range whose layout has CS_HAS_CYCLES. */
USP_INLINE uint32_t cs_read_range_cycles(const unspool_event *event)
{
    return usp_load_le32(cs_event_bytes(event) + CS_RANGE_BYTES);
}

/* Of an event with the shape CS_CYCLES. */
USP_INLINE uint32_t cs_read_cycles(const unspool_event *event)
{
    return usp_load_le32(cs_event_bytes(event));
}

#endif
