/* An event's format, lowered to a payload type and the steps that pack a record for it.
 *
 * The kernel's records have holes, either byte order, and strings that lie behind offsets. Packing
 * gives them one plain layout, so that plans, handles and templates take their quickest paths.
 *
 * - The common fields are left to the caller, which makes the context.
 * - `char` arrays are strings. So is a `const char *`, by the recording's printk formats.
 * - An array of varying length follows its count, `_NAME_length`.
 * - trace_printk()'s `bprint` has the formatted text as `buf`, in place of its arguments.
 * - In ftrace's own events, a code address is followed by its function, `NAME_symbol`. */
#ifndef USP_FORMATS_TRACEPOINTS_FORMAT_H
#define USP_FORMATS_TRACEPOINTS_FORMAT_H

#include "formats/tracepoints/chunks.h"
#include "formats/tracepoints/layout.h"
#include "formats/tracepoints/tracing_data.h"

#define TP_MAX_FIELDS 256
#define TP_MAX_FORMAT_BYTES 65536 /* before its `print fmt` */
/* Packing may read this much past a record, and write this much past what it packs. */
#define TP_SLACK USP_SLACK

/* Where the common fields lie in a record. */
enum {
    TP_AT_TYPE = 0,  /* 16 bits: the ID */
    TP_AT_FLAGS = 2, /* 8 bits, and 8 of the preemption count */
    TP_AT_PID = 4,   /* 32 bits */
    TP_COMMON_BYTES = 8
};

typedef enum tp_step_kind {
    TP_COPY,
    TP_SWAP,     /* big-endian numbers of `unit` bytes */
    TP_DATA_LOC, /* a word with a length, and an offset from the record's start */
    TP_REL_LOC,  /* the same, from the word's end */
    TP_TAIL,     /* the rest of the record */
    TP_STACK,    /* the same, but no more elements than the record's first field says */
    TP_CONSTANT, /* the address of a constant string */
    TP_MESSAGE,  /* the same for a format, whose arguments follow it */
    TP_SYMBOL    /* a code address */
} tp_step_kind;

typedef struct tp_step {
    tp_step_kind kind;
    uint32_t offset, size;
    uint32_t unit; /* the size of an element; 0 for a string */
} tp_step;

typedef struct tp_format {
    const char *name, *system;
    unspool_type *payload;
    const tp_names *names;
    bool big_endian;
    uint32_t least_size;  /* of a record */
    uint32_t marker_text; /* for what is written to trace_marker, where the text starts; or 0 */
    size_t fixed_room, varying_count;
    /* If one copy of at most TP_SLACK bytes is all the steps, as for most formats; else 0. */
    uint32_t copy_offset, copy_size;
    size_t step_count;
    const tp_step *steps;
} tp_format;

/* Gives UNSPOOL_END if the data has no such ID, and UNSPOOL_ERROR_FORMAT if that one format is
 * damaged. The format lasts as long as the data, which must not move. Not for several threads. */
unspool_status tp_lower(tp_data *data, uint64_t id, usp_place place, const tp_format **format,
                        unspool_error *error);

/* The most that tp_pack() writes for a record of `size` bytes, apart from TP_SLACK. */
USP_INLINE size_t tp_packed_room(const tp_format *format, size_t size)
{
    return format->fixed_room + format->varying_count * size;
}

/* The slow part of tp_pack(). */
uint8_t *tp_pack_steps(const tp_format *format, const uint8_t *record, size_t size, uint8_t *out);

/* Packs the payload of a record, which starts with its common fields. Gives the end, or NULL if
 * the record is too short for its fields. */
USP_INLINE uint8_t *tp_pack(const tp_format *format, const uint8_t *record, size_t size,
                            uint8_t *out)
{
    if (USP_UNLIKELY(size < format->least_size))
        return NULL;
    if (!format->copy_size)
        return tp_pack_steps(format, record, size, out);
    return (uint8_t *)memcpy(out, record + format->copy_offset, TP_SLACK) + format->copy_size;
}

#endif
