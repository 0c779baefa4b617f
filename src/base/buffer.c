#include "base/buffer.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

bool usp_vector_reserve(void *items, size_t *capacity, size_t needed, size_t item_size)
{
    if (needed <= *capacity)
        return true;
    size_t grown = USP_MAX(needed, *capacity + *capacity / 2 + 8);
    void *storage;
    memcpy(&storage, items, sizeof storage);
    storage = reallocarray(storage, grown, item_size);
    if (!storage)
        return false;
    memcpy(items, &storage, sizeof storage);
    *capacity = grown;
    return true;
}

bool usp_vector_resize(void *items, size_t *count, size_t *capacity, size_t new_count,
                       size_t item_size)
{
    if (!usp_vector_reserve(items, capacity, new_count, item_size))
        return false;
    char *storage;
    memcpy(&storage, items, sizeof storage);
    if (new_count > *count)
        memset(storage + *count * item_size, 0, (new_count - *count) * item_size);
    *count = new_count;
    return true;
}

void usp_sort(void *items, size_t count, size_t item_size,
              int (*compare)(const void *, const void *))
{
    if (count > 1)
        qsort(items, count, item_size, compare);
}

char *usp_buffer_grow(usp_buffer *buffer, size_t room)
{
    size_t needed = usp_add_saturating(buffer->size + 1, room);
    if (buffer->failed || !usp_vector_reserve(&buffer->data, &buffer->capacity, needed, 1)) {
        buffer->failed = true;
        return NULL;
    }
    return buffer->data + buffer->size;
}

void usp_buffer_free(usp_buffer *buffer)
{
    free(buffer->data);
    *buffer = (usp_buffer){0};
}

const char *usp_buffer_string(usp_buffer *buffer)
{
    char *end = usp_buffer_reserve(buffer, 1);
    if (!end || buffer->failed)
        return "";
    *end = '\0';
    return buffer->data;
}

char *usp_buffer_move_to(usp_buffer *buffer, char *text, size_t size)
{
    snprintf(text, size, "%s", usp_buffer_string(buffer));
    usp_buffer_free(buffer);
    return text;
}

void usp_append_format(usp_buffer *buffer, const char *format, ...)
{
    size_t room = 128;
    for (char *end; (end = usp_buffer_reserve(buffer, room));) {
        va_list arguments;
        va_start(arguments, format);
        int size = vsnprintf(end, room, format, arguments);
        va_end(arguments);
        if (size < 0) {
            buffer->failed = true;
            return;
        }
        if ((size_t)size < room) {
            buffer->size += (size_t)size;
            return;
        }
        room = (size_t)size + 1;
    }
}
