/* What a compiler of plans knows about a field's place before any data is seen. */
#ifndef USP_MODEL_LAYOUT_H
#define USP_MODEL_LAYOUT_H

#include "model/type.h"

/* The field lies `offset` bits after a base. The base's position depends on the data, but is always
 * a multiple of `known`. */
typedef struct usp_layout {
    uint64_t offset;
    uint32_t known;
} usp_layout;

/* The alignment that the present place is sure to have. */
static inline uint32_t usp_layout_alignment(usp_layout layout)
{
    uint64_t bits = layout.offset | layout.known;
    return (uint32_t)(bits & -bits);
}

/* Aligns the offset, or gives false if that depends on the base. */
static inline bool usp_layout_align(usp_layout *layout, uint32_t align)
{
    if (align > layout->known)
        return false;
    layout->offset = usp_align_up(layout->offset, align);
    return true;
}

/* Steps over a field of fixed size. A size that no event can hold is capped, so that it still fails
 * every bounds check but cannot overflow. */
static inline void usp_layout_pass(usp_layout *layout, const unspool_type *type)
{
    layout->offset += USP_MIN(type->size, (uint64_t)1 << 36);
}

#endif
