#include "export/text/bodies.h"

#include "base/zeros.h"

#define PLACES_BYTES (USP_RECURRING_NUMBERS * sizeof(uint32_t))
#define TEXT_BYTES ((size_t)9 << 20)

_Static_assert(TEXT_BYTES / USP_LITERAL_BLOCK <= UINT32_MAX >> USP_BODY_SIZE_BITS,
               "a place is one word");

unspool_status usp_bodies_init(usp_bodies *bodies, unspool_error *error)
{
    bodies->places = usp_reserve_zeros(PLACES_BYTES + TEXT_BYTES);
    if (!bodies->places)
        return usp_fail_memory(error);
    bodies->text = (char *)bodies->places + PLACES_BYTES;
    return UNSPOOL_OK;
}

void usp_bodies_free(usp_bodies *bodies)
{
    usp_release_zeros((void *)bodies->places, PLACES_BYTES + TEXT_BYTES);
}

/* Two threads may keep the same body. Either copy will do. */
void usp_keep_body(usp_bodies *bodies, const unspool_event *event, usp_literal body)
{
    size_t room = (body.size / USP_BODY_STEP + 1) * USP_BODY_STEP;
    if (body.size >> USP_BODY_SIZE_BITS || usp_body_place(bodies->places, event->offset) ||
        atomic_load(&bodies->size) > TEXT_BYTES)
        return;
    size_t at = atomic_fetch_add(&bodies->size, room);
    if (at + room > TEXT_BYTES)
        return;
    memcpy(bodies->text + at, body.bytes, body.size);
    uint32_t place = (uint32_t)(at / USP_LITERAL_BLOCK << USP_BODY_SIZE_BITS | body.size);
    atomic_store_explicit(&bodies->places[usp_recurring_number(event->offset)], place,
                          memory_order_release);
}
