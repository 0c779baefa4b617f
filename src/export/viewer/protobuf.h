/* The protobuf wire format, and the fields of Perfetto's messages that are written. */
#ifndef USP_EXPORT_VIEWER_PROTOBUF_H
#define USP_EXPORT_VIEWER_PROTOBUF_H

#include "model/field.h"

/* As in Perfetto's protos/perfetto/trace. */
enum pb_field {
    PB_TRACE_PACKET = 1,

    PB_PACKET_FTRACE_EVENTS = 1,
    PB_PACKET_CLOCK_SNAPSHOT = 6,
    PB_PACKET_TIMESTAMP = 8,
    PB_PACKET_SEQUENCE_ID = 10,
    PB_PACKET_TRACK_EVENT = 11,
    PB_PACKET_INTERNED_DATA = 12,
    PB_PACKET_SEQUENCE_FLAGS = 13,
    PB_PACKET_TRACK_DESCRIPTOR = 60,
    PB_PACKET_FIRST_ON_SEQUENCE = 87,

    PB_SNAPSHOT_CLOCK = 1,
    PB_CLOCK_ID = 1,
    PB_CLOCK_TIMESTAMP = 2,

    PB_INTERNED_EVENT_NAME = 2,
    PB_INTERNED_ANNOTATION_NAME = 3,
    PB_NAME_IID = 1,
    PB_NAME_TEXT = 2,

    PB_TRACK_UUID = 1,
    PB_TRACK_NAME = 2,
    PB_TRACK_PROCESS = 3,
    PB_TRACK_THREAD = 4,
    PB_TRACK_PARENT_UUID = 5,
    PB_TRACK_COUNTER = 8,
    PB_PROCESS_PID = 1,
    PB_PROCESS_NAME = 6,
    PB_THREAD_PID = 1,
    PB_THREAD_TID = 2,
    PB_THREAD_NAME = 5,
    PB_COUNTER_UNIT = 3,

    PB_EVENT_ANNOTATION = 4,
    PB_EVENT_TYPE = 9,
    PB_EVENT_NAME_IID = 10,
    PB_EVENT_TRACK_UUID = 11,
    PB_EVENT_COUNTER_VALUE = 30,
    PB_EVENT_FLOW_ID = 47,
    PB_EVENT_TERMINATING_FLOW_ID = 48,

    PB_ANNOTATION_NAME_IID = 1,
    PB_ANNOTATION_BOOL = 2,
    PB_ANNOTATION_UINT = 3,
    PB_ANNOTATION_INT = 4,
    PB_ANNOTATION_DOUBLE = 5,
    PB_ANNOTATION_STRING = 6,
    PB_ANNOTATION_POINTER = 7,
    PB_ANNOTATION_ENTRY = 11,
    PB_ANNOTATION_ELEMENT = 12,

    PB_BUNDLE_CPU = 1,
    PB_BUNDLE_EVENT = 2,
    PB_FTRACE_TIMESTAMP = 1,
    PB_FTRACE_PID = 2,
    PB_FTRACE_SCHED_SWITCH = 4,
    PB_FTRACE_SCHED_WAKING = 20,
    PB_SWITCH_PREV_COMM = 1,
    PB_SWITCH_PREV_PID = 2,
    PB_SWITCH_PREV_PRIO = 3,
    PB_SWITCH_PREV_STATE = 4,
    PB_SWITCH_NEXT_COMM = 5,
    PB_SWITCH_NEXT_PID = 6,
    PB_SWITCH_NEXT_PRIO = 7,
    PB_WAKING_COMM = 1,
    PB_WAKING_PID = 2
};

enum pb_wire_type {
    PB_VARINT = 0,
    PB_FIXED64 = 1,
    PB_SIZED = 2
};

#define PB_SEQUENCE 1              /* of all packets but the next kind */
#define PB_OWNER_SEQUENCE 2        /* of the descriptors of threads and processes */
#define PB_FIELD_ROOM ((size_t)12) /* for a tag and a number or a size */

/* ---- Into reserved room; each gives the end ---- */

USP_INLINE char *pb_put_varint(char *out, uint64_t value)
{
    for (; value >= 0x80; value >>= 7)
        *out++ = (char)(value | 0x80);
    *out++ = (char)value;
    return out;
}

USP_INLINE char *pb_put_tag(char *out, enum pb_field field, enum pb_wire_type type)
{
    return pb_put_varint(out, (uint64_t)field << 3 | type);
}

USP_INLINE char *pb_put_number(char *out, enum pb_field field, uint64_t value)
{
    return pb_put_varint(pb_put_tag(out, field, PB_VARINT), value);
}

USP_INLINE char *pb_put_text(char *out, enum pb_field field, usp_text text)
{
    out = pb_put_varint(pb_put_tag(out, field, PB_SIZED), text.size);
    return text.size ? mempcpy(out, text.bytes, text.size) : out;
}

/* Gives the start of a message's content, after one byte for its size. */
USP_INLINE char *pb_put_open(char *out, enum pb_field field)
{
    return pb_put_tag(out, field, PB_SIZED) + 1;
}

/* Fills that size in, and moves the content if it needs more bytes. */
USP_INLINE char *pb_put_close(char *start, char *end)
{
    size_t size = (size_t)(end - start);
    if (USP_LIKELY(size < 0x80)) {
        start[-1] = (char)size;
        return end;
    }
    size_t more = (size_t)(63 - __builtin_clzll(size)) / 7;
    memmove(start + more, start, size);
    pb_put_varint(start - 1, size);
    return end + more;
}

#endif
