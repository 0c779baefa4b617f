/* Numbers in as few bytes as they need, and texts, for what a process stores for a later one. */
#ifndef USP_BASE_VARINT_H
#define USP_BASE_VARINT_H

#include "base/buffer.h"

#define USP_VARINT_ROOM 10

USP_INLINE void usp_append_varint(usp_buffer *bytes, uint64_t number)
{
    char *out = usp_buffer_reserve(bytes, USP_VARINT_ROOM);
    if (!out)
        return;
    for (; number >= 0x80; number >>= 7)
        *out++ = (char)(number | 0x80);
    *out++ = (char)number;
    usp_buffer_commit(bytes, out);
}

/* Short if it is near 0 on either side. */
USP_INLINE void usp_append_signed_varint(usp_buffer *bytes, uint64_t number)
{
    usp_append_varint(bytes, number << 1 ^ -(number >> 63));
}

/* Takes NULL. */
static inline void usp_append_counted_text(usp_buffer *bytes, const char *text)
{
    size_t size = text ? strlen(text) + 1 : 0;
    usp_append_varint(bytes, size);
    usp_append(bytes, text, size);
}

/* Once it has failed, it gives 0 and NULL. */
typedef struct usp_varint_reader {
    const char *at, *end;
    bool failed;
} usp_varint_reader;

USP_INLINE uint64_t usp_take_varint(usp_varint_reader *reader)
{
    uint64_t number = 0;
    for (unsigned shift = 0; shift < 64 && reader->at < reader->end && !reader->failed;
         shift += 7) {
        uint8_t byte = (uint8_t)*reader->at++;
        number |= (uint64_t)(byte & 0x7F) << shift;
        if (byte < 0x80)
            return number;
    }
    reader->failed = true;
    return 0;
}

/* Fails unless the number is below `limit`. */
USP_INLINE size_t usp_take_index(usp_varint_reader *reader, size_t limit)
{
    uint64_t number = usp_take_varint(reader);
    reader->failed |= number >= limit;
    return reader->failed ? 0 : (size_t)number;
}

/* Of things that take a byte or more each. */
USP_INLINE size_t usp_take_count(usp_varint_reader *reader)
{
    return usp_take_index(reader, (size_t)(reader->end - reader->at));
}

/* It lies in the reader's bytes. */
static inline const char *usp_take_counted_text(usp_varint_reader *reader)
{
    uint64_t size = usp_take_varint(reader);
    const char *text = reader->at;
    reader->failed |= size > (size_t)(reader->end - text) || (size && text[size - 1]);
    if (reader->failed || !size)
        return NULL;
    reader->at += size;
    return text;
}

#endif
