/* Makes the types and classes of packed events: little-endian, byte-aligned, without padding. */
#ifndef USP_FORMATS_TRACEPOINTS_LAYOUT_H
#define USP_FORMATS_TRACEPOINTS_LAYOUT_H

#include "base/buffer.h"
#include "model/trace.h"

typedef enum tp_number_form {
    TP_UNSIGNED,
    TP_SIGNED,
    TP_HEXADECIMAL
} tp_number_form;

/* A structure in the making. Start it as {.arena = ...}. Names are copied. */
typedef struct tp_layout {
    usp_arena *arena;
    USP_VECTOR(usp_member) members;
    usp_key last_key; /* a context and a payload must not both have counted arrays */
} tp_layout;

/* `size` is in bytes. */
void tp_add_number(tp_layout *layout, const char *name, size_t size, tp_number_form form);
/* Of `size` bytes, or with a size of 0 terminated. */
void tp_add_string(tp_layout *layout, const char *name, size_t size);
/* With a `count` of 0, a 32-bit count comes first, as the member `_NAME_length`. */
void tp_add_array(tp_layout *layout, const char *name, size_t count, size_t element_size,
                  tp_number_form form);
/* Gives the sealed structure, or NULL when out of memory. */
unspool_type *tp_layout_end(tp_layout *layout);

/* The scopes may be NULL. `name` and they must last as long as the source. */
unspool_status tp_add_class(unspool_source *source, const char *name, uint64_t id,
                            unspool_type *packet, unspool_type *context, unspool_type *payload,
                            uint32_t *index, unspool_error *error);

/* Writes a terminated string of the bytes before the first NUL, and gives its end. */
USP_INLINE uint8_t *tp_put_string(uint8_t *out, const void *bytes, size_t size)
{
    out = mempcpy(out, bytes, strnlen(bytes, size));
    *out = 0;
    return out + 1;
}

#endif
