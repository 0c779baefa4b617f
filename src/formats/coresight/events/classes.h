/* The kinds of CoreSight event, and the classes that describe their bytes.
 *
 * A shape is a name and a list of fields, whose values are taken from a cs_packet. It has one class
 * for each set of optional fields that is present, so that every class has a fixed layout up to
 * its first text. */
#ifndef CS_EVENTS_CLASSES_H
#define CS_EVENTS_CLASSES_H

#include "formats/coresight/packets/packet.h"
#include "model/trace.h"

typedef enum cs_shape_id {
    CS_RANGE, /* written by cs_put_range() alone */
    CS_RANGE_NO_PATH,
    CS_NO_IMAGE,
    CS_EXCEPTION,
    CS_EXCEPTION_RETURN,
    CS_CONTEXT,
    CS_TRACE_ON,
    CS_TIMESTAMP,
    CS_TIMESTAMP_MARKER,
    CS_CYCLES,
    CS_EVENT,
    CS_TRIGGER,
    CS_TRANSACTION,
    CS_INSTRUMENTATION,
    CS_STM_DATA,
    CS_STM_FLAG,
    CS_STM_FREQUENCY,
    CS_ITM_DATA,
    CS_ITM_HARDWARE, /* this and the next three share a name */
    CS_ITM_EXCEPTION,
    CS_ITM_PC,
    CS_ITM_WATCH,
    CS_ITM_LOCAL_TIME,
    CS_ITM_OVERFLOW,
    CS_FIRST_PACKET_SHAPE, /* the others follow in the order of cs_packet_kind */
    CS_SHAPE_COUNT = CS_FIRST_PACKET_SHAPE + CS_PACKET_KIND_COUNT
} cs_shape_id;

/* The `kind` of an itm_hardware event, kept in a packet's `reason`. */
typedef enum cs_hardware_kind {
    CS_DWT_OTHER,
    CS_DWT_COUNTER_WRAP,
    CS_DWT_EXCEPTION,
    CS_DWT_PC_SAMPLE,
    CS_DWT_SLEEP,
    CS_DWT_DATA_PC,
    CS_DWT_DATA_MATCH,
    CS_DWT_DATA_ADDRESS,
    CS_DWT_DATA_READ,
    CS_DWT_DATA_WRITE
} cs_hardware_kind;

typedef enum cs_field_form {
    CS_DECIMAL,
    CS_HEXADECIMAL,
    CS_WORD,     /* an index into `words` */
    CS_ISA_WORD, /* of three letters */
    CS_EXCEPTION_NAME,
    CS_ATOM_STRING /* such as "EEN" */
} cs_field_form;

typedef struct cs_field {
    const char *name;
    const char *const *words;
    uint16_t needs;     /* the bit of `has` without which it is left out; or 0 */
    uint8_t from, size; /* the member of cs_packet */
    uint8_t form;
} cs_field;

#define CS_MAX_FIELDS 10

typedef struct cs_shape {
    const char *name;
    uint8_t protocols; /* that have it, one bit each */
    bool has_place;    /* a function may follow the fields, and then a file and a line */
    cs_field fields[CS_MAX_FIELDS + 1];
} cs_shape;

extern const cs_shape cs_shapes[CS_SHAPE_COUNT];

typedef enum cs_place_level {
    CS_NO_PLACE,
    CS_FUNCTION,
    CS_FUNCTION_AND_LINE,
    CS_PLACE_LEVELS
} cs_place_level;

/* The classes of one source. */
typedef struct cs_classes {
    struct cs_shape_classes {
        bool exists;
        uint16_t optional; /* the bits of `has` that matter */
        uint32_t first;    /* the class without any optional field */
    } shapes[CS_SHAPE_COUNT];
    size_t first_index;
} cs_classes;

/* Adds the classes of these protocols' events, or of their packets. The packet context is the
 * source's ID in one byte, and `with_cpu` the CPU's number in four more. */
unspool_status cs_add_classes(cs_classes *classes, unspool_source *source, unsigned protocols,
                              bool packets, bool with_cpu, unspool_error *error);

USP_INLINE uint32_t cs_class_index(const cs_classes *classes, cs_shape_id shape, unsigned has,
                                   cs_place_level level)
{
    uint32_t index = classes->shapes[shape].first + level;
    uint32_t step = cs_shapes[shape].has_place ? CS_PLACE_LEVELS : 1;
    for (unsigned left = classes->shapes[shape].optional; left; left &= left - 1, step *= 2)
        index += has & left & -left ? step : 0;
    return index;
}

#endif
