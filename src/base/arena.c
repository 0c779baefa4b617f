#include "base/arena.h"

#include <stdalign.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define SMALLEST_BLOCK ((size_t)1 << 9)
#define LARGEST_BLOCK ((size_t)1 << 20)

struct usp_arena_block {
    struct usp_arena_block *next;
    alignas(max_align_t) char bytes[];
};

static bool add_block(usp_arena *arena, size_t needed)
{
    size_t size = USP_MAX(needed, USP_CLAMP(arena->bytes, SMALLEST_BLOCK, LARGEST_BLOCK));
    struct usp_arena_block *block = size < SIZE_MAX / 2 ? calloc(1, sizeof *block + size) : NULL;
    if (!block) {
        arena->failed = true;
        return false;
    }
    block->next = arena->blocks;
    arena->blocks = block;
    arena->next = block->bytes;
    arena->room = size;
    arena->bytes += size;
    return true;
}

void *usp_arena_alloc(usp_arena *arena, size_t count, size_t size)
{
    uint64_t wanted = USP_CLAMP(usp_multiply_saturating(count, size), 1, SIZE_MAX / 2);
    size_t rounded = usp_align_up(wanted, alignof(max_align_t));
    if (rounded > arena->room && !add_block(arena, rounded))
        return NULL;
    void *memory = arena->next;
    arena->next += rounded;
    arena->room -= rounded;
    return memory;
}

void *usp_arena_copy(usp_arena *arena, const void *bytes, size_t size)
{
    void *copy = usp_arena_alloc(arena, 1, size);
    return copy && size ? memcpy(copy, bytes, size) : copy;
}

char *usp_arena_text(usp_arena *arena, const char *bytes, size_t size)
{
    char *copy = usp_arena_alloc(arena, 1, size + 1);
    return copy && size ? memcpy(copy, bytes, size) : copy;
}

char *usp_arena_string(usp_arena *arena, const char *string)
{
    return usp_arena_text(arena, string, strlen(string));
}

char *usp_arena_format(usp_arena *arena, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    char *made;
    int size = vasprintf(&made, format, arguments);
    va_end(arguments);
    if (size < 0) {
        arena->failed = true;
        return NULL;
    }
    char *copy = usp_arena_text(arena, made, (size_t)size);
    free(made);
    return copy;
}

void usp_arena_free(usp_arena *arena)
{
    while (arena->blocks) {
        struct usp_arena_block *next = arena->blocks->next;
        free(arena->blocks);
        arena->blocks = next;
    }
    *arena = (usp_arena){0};
}
