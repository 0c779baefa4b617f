/* Reads numbers and strings from bytes in memory, in either byte order. Running past the end sets
 * `failed` for good and gives zeros, so that a caller checks once. */
#ifndef USP_FORMATS_TRACEPOINTS_READER_H
#define USP_FORMATS_TRACEPOINTS_READER_H

#include "base/bytes.h"

typedef struct tp_reader {
    const uint8_t *bytes;
    size_t size, at;
    bool big_endian, failed;
} tp_reader;

/* `size` is 1, 2, 4 or 8. */
USP_INLINE uint64_t tp_load(const uint8_t *at, size_t size, bool big_endian)
{
    if (size == 4)
        return big_endian ? usp_load_be32(at) : usp_load_le32(at);
    if (size == 8)
        return big_endian ? usp_load_be64(at) : usp_load_le64(at);
    if (size == 2)
        return big_endian ? usp_load_be16(at) : usp_load_le16(at);
    return *at;
}

/* Gives NULL if there are fewer bytes. */
static inline const uint8_t *tp_take(tp_reader *reader, uint64_t size)
{
    reader->failed |= !reader->bytes || size > reader->size - reader->at;
    if (reader->failed)
        return NULL;
    reader->at += size;
    return reader->bytes + reader->at - size;
}

static inline uint64_t tp_take_number(tp_reader *reader, size_t size)
{
    const uint8_t *at = tp_take(reader, size);
    return at ? tp_load(at, size, reader->big_endian) : 0;
}

static inline const char *tp_take_string(tp_reader *reader)
{
    if (!reader->bytes)
        reader->failed = true;
    if (reader->failed)
        return "";
    const char *text = (const char *)reader->bytes + reader->at;
    return tp_take(reader, strnlen(text, reader->size - reader->at) + 1) ? text : "";
}

/* A length of `length_size` bytes, and then that many bytes. */
static inline tp_reader tp_take_block(tp_reader *reader, size_t length_size)
{
    uint64_t size = tp_take_number(reader, length_size);
    const uint8_t *bytes = tp_take(reader, size);
    return (tp_reader){bytes, bytes ? size : 0, 0, reader->big_endian, !bytes};
}

#endif
