/* Reading one field of an event through a handle. The inline readers are for hot loops: they
 * trust that the handle is not NULL and was made for the event's class. */
#ifndef USP_MODEL_FIELD_H
#define USP_MODEL_FIELD_H

#include "model/bits.h"
#include "model/chunk.h"

/* One step of a path: a member's name, or with a NULL name an element's index. */
typedef struct usp_path_step {
    const char *name;
    uint64_t index;
} usp_path_step;

struct unspool_field {
    /* The field is an integer that one little-endian load can read, at `byte` from the event's
     * start. */
    bool direct;
    bool is_signed;
    uint8_t spare_bits; /* the bits of that load above the integer */
    uint32_t byte;

    const unspool_type *type; /* NULL if it depends on the event */
    size_t class_index;
    bool in_packet;
    /* `plan` leads as far along the path as is the same in every event, to a field of type
     * `reached`. The steps in `rest` are followed for each event. */
    const struct usp_plan *plan;
    const unspool_type *reached;
    const usp_path_step *rest;
    size_t rest_count;
};

/* The slow part of usp_read_integer(). */
uint64_t usp_find_integer(const unspool_event *event, const unspool_field *field);

/* Reads an integer, a boolean or a bit field, and sign-extends a signed one. Returns 0 if the field
 * is absent or of another kind. */
USP_INLINE uint64_t usp_read_integer(const unspool_event *event, const unspool_field *field)
{
    if (USP_UNLIKELY(!field->direct))
        return usp_find_integer(event, field);
    const uint8_t *at = event->packet->data + event->offset / 8 + field->byte;
    uint64_t raised = usp_load_le64(at) << field->spare_bits;
    return field->is_signed ? (uint64_t)((int64_t)raised >> field->spare_bits)
                            : raised >> field->spare_bits;
}

typedef struct usp_text {
    const char *bytes; /* not terminated; valid as long as the event */
    size_t size;
} usp_text;

/* Reads a UTF-8 string or a BLOB. The result is empty if the field is absent or of another kind. */
usp_text usp_read_text(const unspool_event *event, const unspool_field *field);

#endif
