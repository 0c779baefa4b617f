/* The text of the fields that recur, which is written once and copied from then on. All the pages
 * of a print share it. */
#ifndef USP_EXPORT_TEXT_BODIES_H
#define USP_EXPORT_TEXT_BODIES_H

#include "export/text/composer.h"
#include "model/reels.h"

/* A body starts at a multiple of USP_LITERAL_BLOCK, and its place is one word: that multiple, and
 * below it the size. */
#define USP_BODY_SIZE_BITS 12
#define USP_BODY_STEP ((size_t)3 * USP_LITERAL_BLOCK) /* bytes that are copied at once */
/* The most bytes that usp_put_body() may overwrite. */
#define USP_BODY_ROOM ((1u << USP_BODY_SIZE_BITS) + USP_BODY_STEP)

typedef struct usp_bodies {
    _Atomic uint32_t *places; /* by usp_recurring_number(); 0 until the body is kept */
    char *text;
    char apart[128]; /* so that adding a body does not disturb the reading of the two above */
    atomic_size_t size;
} usp_bodies;

/* On zeroed bodies, which are to be freed also if this fails. */
unspool_status usp_bodies_init(usp_bodies *bodies, unspool_error *error);
void usp_bodies_free(usp_bodies *bodies);

/* Keeps the event's body if there is room. */
void usp_keep_body(usp_bodies *bodies, const unspool_event *event, usp_literal body);

USP_INLINE uint32_t usp_body_place(const _Atomic uint32_t *places, uint32_t offset)
{
    return atomic_load_explicit(&places[usp_recurring_number(offset)], memory_order_acquire);
}

typedef char usp_text_block __attribute__((vector_size(USP_LITERAL_BLOCK), aligned(1), may_alias));

/* Like usp_put_literal(), for text that is seldom short. */
USP_INLINE char *usp_put_blocks(char *out, usp_literal text)
{
    size_t at = 0;
    do
        *(usp_text_block *)(out + at) = *(const usp_text_block *)(text.bytes + at);
    while (USP_UNLIKELY((at += sizeof(usp_text_block)) < text.size));
    return out + text.size;
}

/* `place` is not 0. */
USP_INLINE char *usp_put_body(char *out, const char *text, uint32_t place)
{
    const usp_text_block *from = (const usp_text_block *)text + (place >> USP_BODY_SIZE_BITS);
    usp_text_block *to = (usp_text_block *)out;
    char *end = out + place % (1u << USP_BODY_SIZE_BITS);
    do {
        to[0] = from[0];
        to[1] = from[1];
        to[2] = from[2];
        to += 3;
        from += 3;
    } while ((char *)to < end);
    return end;
}

#endif
