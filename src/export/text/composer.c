#include "export/text/composer.h"

usp_literal usp_keep_literal(usp_arena *arena, usp_buffer *text)
{
    static const char nothing[USP_LITERAL_BLOCK];
    usp_literal literal = {nothing, 0};
    char *copy = text->size ? usp_arena_alloc(arena, 1, text->size + USP_LITERAL_BLOCK) : NULL;
    if (copy)
        literal = (usp_literal){memcpy(copy, text->data, text->size), text->size};
    arena->failed |= text->failed;
    text->size = 0;
    return literal;
}
