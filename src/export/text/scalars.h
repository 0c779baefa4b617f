/* Numbers, strings and BLOBs in Babeltrace's text and in JSON. */
#ifndef USP_EXPORT_TEXT_SCALARS_H
#define USP_EXPORT_TEXT_SCALARS_H

#include "base/digits.h"
#include "export/text/style.h"
#include "model/type.h"

#define USP_TEXT_BLOCK 16

/* With its quotes. */
void usp_append_quoted(usp_buffer *text, const usp_style *style, const char *bytes, size_t size);
/* Any scalar, without its labels. */
void usp_append_scalar(usp_buffer *text, const usp_style *style, const unspool_value *value);

/* The bytes that need an escape: those below the first, and the others. */
extern const usp_byte_vector usp_special_bytes[6] __attribute__((visibility("hidden")));

/* Copies a block, and gives how many of its first bytes need no escape in either format. */
USP_INLINE size_t usp_copy_plain_text(char *out, const uint8_t *bytes)
{
    const usp_byte_vector *kinds = usp_special_bytes;
    usp_byte_vector text;
    memcpy(&text, bytes, sizeof text);
    memcpy(out, &text, sizeof text);
    /* Bytes from 0x80 on are negative here. */
    usp_byte_vector special = (text < kinds[0]) | (text == kinds[1]) | (text == kinds[2]) |
                              (text == kinds[3]) | (text == kinds[4]) | (text == kinds[5]);
    return (size_t)__builtin_ctz(usp_match_bits(special) | 1u << sizeof text);
}

#endif
