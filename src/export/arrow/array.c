#include "export/arrow/array.h"

#include <stdlib.h>

#include "base/text.h"

bool usp_array_init(usp_array *array, const usp_shape *shape)
{
    *array = (usp_array){.shape = shape};
    if (!shape->child_count)
        return true;
    array->children = calloc(shape->child_count, sizeof *array->children);
    for (size_t i = 0; array->children && i < shape->child_count; i++)
        if (!usp_array_init(&array->children[i], &shape->children[i]))
            return false;
    return array->children != NULL;
}

void usp_array_free(usp_array *array)
{
    for (size_t i = 0; array->children && i < array->shape->child_count; i++)
        usp_array_free(&array->children[i]);
    free(array->children);
    usp_buffer_free(&array->nulls);
    usp_buffer_free(&array->ends);
    usp_buffer_free(&array->values);
    *array = (usp_array){0};
}

void usp_array_clear(usp_array *array)
{
    for (size_t i = 0; i < array->shape->child_count; i++)
        usp_array_clear(&array->children[i]);
    array->length = array->nulls.size = array->ends.size = array->values.size = 0;
}

size_t usp_array_bytes(const usp_array *array)
{
    size_t bytes = array->nulls.size + array->ends.size + array->values.size;
    for (size_t i = 0; i < array->shape->child_count; i++)
        bytes += usp_array_bytes(&array->children[i]);
    return bytes;
}

static bool has_failed(const usp_array *array)
{
    return array->nulls.failed || array->ends.failed || array->values.failed;
}

static void pad_with_zeros(usp_buffer *buffer, size_t size)
{
    char *end = usp_buffer_reserve(buffer, size - buffer->size);
    if (end) {
        memset(end, 0, size - buffer->size);
        buffer->size = size;
    }
}

void usp_array_add_null(usp_array *array)
{
    pad_with_zeros(&array->nulls, array->length);
    usp_append_char(&array->nulls, 1);
    if (array->shape->width)
        usp_array_add_integer(array, 0, false);
    else if (array->shape->kind == USP_SHAPE_STRUCT)
        usp_array_end_struct(array);
    else
        usp_array_end_value(array);
}

void usp_array_add_float(usp_array *array, double value)
{
    if (array->shape->width == sizeof value)
        usp_append(&array->values, &value, sizeof value);
    else
        usp_append(&array->values, &(float){(float)value}, sizeof(float));
    array->length++;
}

void usp_array_add_text(usp_array *array, const void *bytes, size_t size)
{
    char *end = usp_buffer_reserve(&array->values, size);
    uint8_t all_bits = 0;
    for (size_t i = 0; end && i < size; i++)
        all_bits |= (uint8_t)(end[i] = ((const char *)bytes)[i]);
    if (USP_LIKELY(end && all_bits < 0x80))
        array->values.size += size;
    else
        usp_append_utf8(&array->values, bytes, size);
    usp_array_end_value(array);
}

void usp_array_end_struct(usp_array *array)
{
    array->length++;
    for (size_t i = 0; i < array->shape->child_count; i++)
        if (array->children[i].length < array->length)
            usp_array_add_null(&array->children[i]);
}

void usp_array_join(usp_array *array, const usp_array *more)
{
    if (more->nulls.size) {
        pad_with_zeros(&array->nulls, array->length);
        usp_append(&array->nulls, more->nulls.data, more->nulls.size);
    }
    uint32_t *ends =
        more->ends.size ? (void *)usp_buffer_reserve(&array->ends, more->ends.size) : 0;
    if (ends) {
        uint32_t base = (uint32_t)(array->children ? array->children->length : array->values.size);
        const uint32_t *more_ends = (const void *)more->ends.data;
        for (size_t i = 0; i < more->ends.size / sizeof *ends; i++)
            ends[i] = base + more_ends[i];
        array->ends.size += more->ends.size;
    }
    usp_append(&array->values, more->values.data, more->values.size);
    array->values.failed |= has_failed(more);
    array->length += more->length;
    for (size_t i = 0; i < array->shape->child_count; i++)
        usp_array_join(&array->children[i], &more->children[i]);
}

/* Turns a byte for each of `count` flags into a bit, in place. Returns how many were set. */
static size_t pack_bits(usp_buffer *flags, size_t count, uint8_t invert)
{
    size_t bytes = (count + 7) / 8, set = 0;
    pad_with_zeros(flags, 8 * bytes);
    for (size_t i = 0; !flags->failed && i < bytes; i++) {
        uint8_t bits = (uint8_t)(usp_load_le64(flags->data + 8 * i) * 0x0102040810204080u >> 56);
        set += (size_t)__builtin_popcount(bits);
        flags->data[i] = (char)(bits ^ invert);
    }
    flags->size = flags->failed ? 0 : bytes;
    return set;
}

/* Arrow's offsets are the ends with a zero before them. */
static void ends_to_offsets(usp_buffer *ends)
{
    if (!usp_buffer_reserve(ends, sizeof(uint32_t)))
        return;
    memmove(ends->data + sizeof(uint32_t), ends->data, ends->size);
    memset(ends->data, 0, sizeof(uint32_t));
    ends->size += sizeof(uint32_t);
}

/* Returns a buffer's storage, shrunk to its content, and leaves the buffer empty. */
static void *take_storage(usp_buffer *buffer)
{
    void *fitted = realloc(buffer->data, USP_MAX(buffer->size, 1));
    void *storage = fitted ? fitted : buffer->data;
    *buffer = (usp_buffer){.failed = buffer->failed || !storage};
    return storage;
}

typedef struct array_parts {
    void *buffers[3];
    struct ArrowArray children[]; /* and after them, a pointer to each */
} array_parts;

static void release_array(struct ArrowArray *array)
{
    array_parts *parts = array->private_data;
    for (int64_t i = 0; i < array->n_children; i++)
        if (parts->children[i].release)
            parts->children[i].release(&parts->children[i]);
    for (size_t i = 0; i < USP_COUNT(parts->buffers); i++)
        free(parts->buffers[i]);
    free(parts);
    array->release = NULL;
}

unspool_status usp_array_export(usp_array *array, struct ArrowArray *out, unspool_error *error)
{
    const usp_shape *shape = array->shape;
    if (array->length > INT32_MAX || array->values.size > INT32_MAX)
        return usp_fail(error, UNSPOOL_ERROR_LIMIT, USP_NOWHERE,
                        "one batch of the column %s would exceed 2 GiB", shape->name);
    size_t count = shape->child_count;
    array_parts *parts =
        calloc(1, sizeof *parts + count * (sizeof(struct ArrowArray) + sizeof(void *)));
    if (!parts)
        return usp_fail_memory(error);
    *out = (struct ArrowArray){.length = (int64_t)array->length,
                               .n_buffers = 1,
                               .n_children = (int64_t)count,
                               .buffers = (const void **)parts->buffers,
                               .children = (void *)(parts->children + count),
                               .release = release_array,
                               .private_data = parts};
    if (array->nulls.size) {
        out->null_count = (int64_t)pack_bits(&array->nulls, array->length, 0xFF);
        parts->buffers[0] = take_storage(&array->nulls);
    }
    if (usp_shape_has_offsets(shape)) {
        ends_to_offsets(&array->ends);
        parts->buffers[out->n_buffers++] = take_storage(&array->ends);
    }
    if (shape->kind == USP_SHAPE_BOOLEAN)
        pack_bits(&array->values, array->length, 0);
    if (shape->kind != USP_SHAPE_LIST && shape->kind != USP_SHAPE_STRUCT)
        parts->buffers[out->n_buffers++] = take_storage(&array->values);
    array->length = 0;
    unspool_status status = has_failed(array) ? usp_fail_memory(error) : UNSPOOL_OK;
    for (size_t i = 0; status == UNSPOOL_OK && i < count; i++) {
        out->children[i] = &parts->children[i];
        status = usp_array_export(&array->children[i], out->children[i], error);
    }
    if (status < 0)
        release_array(out);
    return status;
}
