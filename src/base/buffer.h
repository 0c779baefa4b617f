/* Growable byte buffers and arrays. A zeroed one is empty. */
#ifndef USP_BASE_BUFFER_H
#define USP_BASE_BUFFER_H

#include <string.h>

#include "base/compiler.h"

/* Once an allocation fails, `failed` stays set. A writer therefore needs to check only at its
 * end. */
typedef struct usp_buffer {
    char *data;
    size_t size, capacity;
    bool failed;
} usp_buffer;

char *usp_buffer_grow(usp_buffer *buffer, size_t room);
void usp_buffer_free(usp_buffer *buffer);
/* Terminates the content, not counting the NUL in `size`. Gives "" if the buffer has failed. */
const char *usp_buffer_string(usp_buffer *buffer);
/* Copies the content to `text`, cut to `size` and terminated, and frees the buffer. */
char *usp_buffer_move_to(usp_buffer *buffer, char *text, size_t size);
void usp_append_format(usp_buffer *buffer, const char *format, ...) USP_PRINTF(2, 3);

/* Makes `room` bytes available after the content, and returns their start, or NULL. */
USP_INLINE char *usp_buffer_reserve(usp_buffer *buffer, size_t room)
{
    if (USP_LIKELY(buffer->capacity - buffer->size > room))
        return buffer->data + buffer->size;
    return usp_buffer_grow(buffer, room);
}

/* Ends the content at `end`, after writing to reserved room. */
USP_INLINE void usp_buffer_commit(usp_buffer *buffer, const char *end)
{
    buffer->size = (size_t)(end - buffer->data);
}

static inline void usp_append(usp_buffer *buffer, const void *bytes, size_t size)
{
    char *end = usp_buffer_reserve(buffer, size);
    if (end && size) {
        memcpy(end, bytes, size);
        buffer->size += size;
    }
}

static inline void usp_append_string(usp_buffer *buffer, const char *string)
{
    usp_append(buffer, string, strlen(string));
}

static inline void usp_append_char(usp_buffer *buffer, char character)
{
    usp_append(buffer, &character, 1);
}

/* An array to be freed with free(vector.items). Growing moves the items. */
#define USP_VECTOR(type)                                                                           \
    struct {                                                                                       \
        type *items;                                                                               \
        size_t count, capacity;                                                                    \
    }

/* These give false when out of memory. USP_RESIZE zeroes the items that it adds. */
#define USP_RESIZE(vector, new_count)                                                              \
    usp_vector_resize(&(vector)->items, &(vector)->count, &(vector)->capacity, (new_count),        \
                      sizeof(__typeof__(*(vector)->items)))
#define USP_PUSH(vector, ...)                                                                      \
    (((vector)->count < (vector)->capacity ||                                                      \
      usp_vector_reserve(&(vector)->items, &(vector)->capacity, (vector)->count + 1,               \
                         sizeof(__typeof__(*(vector)->items)))) &&                                 \
     ((vector)->items[(vector)->count] = (__VA_ARGS__), ++(vector)->count))

bool usp_vector_reserve(void *items, size_t *capacity, size_t needed, size_t item_size);
bool usp_vector_resize(void *items, size_t *count, size_t *capacity, size_t new_count,
                       size_t item_size);

/* Like qsort(), but `items` may be NULL if the array is empty. */
void usp_sort(void *items, size_t count, size_t item_size,
              int (*compare)(const void *, const void *));

#endif
