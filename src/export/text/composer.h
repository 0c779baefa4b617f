/* What compiling a line shares with compiling its labels: text that is written ahead of time. */
#ifndef USP_EXPORT_TEXT_COMPOSER_H
#define USP_EXPORT_TEXT_COMPOSER_H

#include "base/map.h"
#include "export/text/style.h"

/* Literals are copied in blocks, which may reach up to one block past their end. */
#define USP_LITERAL_BLOCK 32

typedef struct usp_literal {
    const char *bytes;
    size_t size;
} usp_literal;

/* Compiles lines. Not thread-safe; zero it, and set the style. */
typedef struct usp_composer {
    const usp_style *style;
    usp_arena arena;
    usp_map label_tables; /* by type */
} usp_composer;

/* Moves the text into the arena, and empties the buffer. */
usp_literal usp_keep_literal(usp_arena *arena, usp_buffer *text);

/* Copies half a block first, since most literals are short and a wide unaligned store is slow. */
USP_INLINE char *usp_put_literal(char *out, usp_literal literal)
{
    /* The block is a vector, so that copying it is one instruction where the processor allows. */
    typedef char block __attribute__((vector_size(USP_LITERAL_BLOCK), aligned(1), may_alias));
    size_t at = sizeof(block) / 2;
    memcpy(out, literal.bytes, at);
    for (; USP_UNLIKELY(at < literal.size); at += sizeof(block))
        *(block *)(out + at) = *(const block *)(literal.bytes + at);
    return out + literal.size;
}

#endif
