/* Android's convention for what programs write to trace_marker, as events with typed fields. */
#ifndef USP_FORMATS_TRACEPOINTS_MARKERS_H
#define USP_FORMATS_TRACEPOINTS_MARKERS_H

#include "formats/tracepoints/layout.h"

typedef enum tp_marker_kind {
    TP_MARKER_BEGIN,       /* B|pid|name */
    TP_MARKER_END,         /* E, or E|pid */
    TP_MARKER_COUNTER,     /* C|pid|name|value */
    TP_MARKER_ASYNC_BEGIN, /* S|pid|name|cookie */
    TP_MARKER_ASYNC_END,   /* F|pid|name|cookie */
    TP_MARKER_INSTANT,     /* I|pid|name */
    TP_MARKER_KINDS
} tp_marker_kind;

typedef struct tp_marker {
    tp_marker_kind kind;
    int32_t pid; /* -1 if an end names none */
    const char *name;
    size_t name_size;
    int64_t value;
} tp_marker;

/* What tp_pack_marker() writes at most, beyond the text's size. */
#define TP_MARKER_ROOM 16

/* Gives false if the text is not of this kind. It ends at `size`, a NUL or a last line end. */
bool tp_parse_marker(const char *text, size_t size, tp_marker *marker);
const char *tp_marker_event_name(tp_marker_kind kind);
/* The field that holds `value`, or NULL if the kind has none. */
const char *tp_marker_number_name(tp_marker_kind kind);
/* NULL when out of memory. */
unspool_type *tp_marker_payload(usp_arena *arena, tp_marker_kind kind);
uint8_t *tp_pack_marker(const tp_marker *marker, uint8_t *out);

#endif
