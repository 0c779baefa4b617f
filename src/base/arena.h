/* An arena holds many small allocations that are freed together. A zeroed arena is empty, and none
 * is thread-safe. Each function returns zeroed or filled memory, or sets `failed` and returns
 * NULL. */
#ifndef USP_BASE_ARENA_H
#define USP_BASE_ARENA_H

#include "base/compiler.h"

typedef struct usp_arena {
    struct usp_arena_block *blocks;
    char *next;
    size_t room;
    size_t bytes; /* held in all */
    bool failed;
} usp_arena;

void *usp_arena_alloc(usp_arena *arena, size_t count, size_t size);
void *usp_arena_copy(usp_arena *arena, const void *bytes, size_t size);
char *usp_arena_text(usp_arena *arena, const char *bytes, size_t size);
char *usp_arena_string(usp_arena *arena, const char *string);
char *usp_arena_format(usp_arena *arena, const char *format, ...) USP_PRINTF(2, 3);
void usp_arena_free(usp_arena *arena);

#define USP_NEW(arena, type) ((type *)usp_arena_alloc((arena), 1, sizeof(type)))
#define USP_NEW_ARRAY(arena, type, count) ((type *)usp_arena_alloc((arena), (count), sizeof(type)))

#endif
