/* An Arrow array that is being built. A failure to allocate is remembered, and reported when the
 * array is exported. */
#ifndef USP_EXPORT_ARROW_ARRAY_H
#define USP_EXPORT_ARROW_ARRAY_H

#include "export/arrow/shape.h"

/* Null flags and booleans take a byte each until the export, so that arrays can be joined by
 * copying. */
typedef struct usp_array {
    const usp_shape *shape;
    size_t length;
    usp_buffer nulls;  /* 1 for a null; may end before `length` */
    usp_buffer ends;   /* uint32_t: where each value ends, in `values` or in the child */
    usp_buffer values; /* numbers, or the bytes of texts */
    struct usp_array *children;
} usp_array;

/* Free the array whatever the result. A zeroed one may be freed too. */
bool usp_array_init(usp_array *array, const usp_shape *shape);
void usp_array_free(usp_array *array);
void usp_array_clear(usp_array *array);
size_t usp_array_bytes(const usp_array *array);

void usp_array_add_null(usp_array *array);
void usp_array_add_float(usp_array *array, double value);
/* Invalid UTF-8 becomes U+FFFD. */
void usp_array_add_text(usp_array *array, const void *bytes, size_t size);
/* Ends a structure whose members were added; those that were not become null. */
void usp_array_end_struct(usp_array *array);
/* Adds all of `more`, which has the same shape. */
void usp_array_join(usp_array *array, const usp_array *more);

/* Ends a text whose bytes, or a list whose elements, were added. */
USP_INLINE void usp_array_end_value(usp_array *array)
{
    uint32_t end = (uint32_t)(array->children ? array->children->length : array->values.size);
    usp_append(&array->ends, &end, sizeof end);
    array->length++;
}

/* Stores an integer or a boolean of `width` bytes. Only a decimal looks at `negative`. */
USP_INLINE void usp_store_integer(char *to, unsigned width, uint64_t value, bool negative)
{
    if (width == 8) {
        memcpy(to, &value, 8);
    } else if (width == 4) {
        memcpy(to, &(uint32_t){(uint32_t)value}, 4);
    } else if (width == 2) {
        memcpy(to, &(uint16_t){(uint16_t)value}, 2);
    } else if (width == 1) {
        *to = (char)value;
    } else {
        __extension__ __int128 wide = negative ? (__int128)(int64_t)value : (__int128)value;
        memcpy(to, &wide, sizeof wide);
    }
}

USP_INLINE void usp_array_add_integer(usp_array *array, uint64_t value, bool negative)
{
    unsigned width = array->shape->width;
    char *end = usp_buffer_reserve(&array->values, width);
    if (end) {
        usp_store_integer(end, width, value, negative);
        array->values.size += width;
    }
    array->length++;
}

/* Moves the content into `out`, which owns all its parts, and leaves the array empty. */
unspool_status usp_array_export(usp_array *array, struct ArrowArray *out, unspool_error *error);

#endif
