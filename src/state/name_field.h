/* A field that names a thread in very many events, and nearly always as before. */
#ifndef USP_STATE_NAME_FIELD_H
#define USP_STATE_NAME_FIELD_H

#include "base/byte_vector.h"
#include "model/plan.h"
#include "state/tracker.h"

typedef struct usp_name_field {
    const unspool_field *field; /* or NULL */
    uint32_t bit;               /* from the event's start, if `is_block` */
    bool is_block;              /* it has a fixed place, and fills a vector at least */
} usp_name_field;

static inline usp_name_field usp_bind_name(const unspool_field *field)
{
    const unspool_type *type = field ? field->reached : NULL;
    bool is_block = type && !field->in_packet && !field->plan->count &&
                    field->plan->tail <= UINT32_MAX && type->kind == UNSPOOL_STRING &&
                    type->encoding == USP_UTF8 && type->extent == USP_FIXED &&
                    type->length >= sizeof(usp_byte_vector);
    return (usp_name_field){field, is_block ? (uint32_t)field->plan->tail : 0, is_block};
}

/* The field is not NULL. */
USP_INLINE void usp_read_name(usp_pass *pass, usp_thread *thread, const usp_name_field *name,
                              const unspool_event *event)
{
    usp_byte_vector given, known;
    _Static_assert(_Alignof(max_align_t) >= sizeof known, "an arena's text fills a vector");
    if (name->is_block && thread->name && thread->name_size < sizeof known) {
        memcpy(&given, event->packet->data + ((uint64_t)event->offset + name->bit) / 8,
               sizeof given);
        memcpy(&known, thread->name, sizeof known);
        if (USP_LIKELY(!(~usp_match_bits(given == known) & ((2u << thread->name_size) - 1))))
            return;
    }
    usp_name_thread(pass, thread, usp_read_text(event, name->field));
}

#endif
