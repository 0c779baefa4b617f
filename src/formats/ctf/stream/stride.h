/* The quick way from the start of an event to its end, for the sprint and its scout. */
#ifndef USP_FORMATS_CTF_STREAM_STRIDE_H
#define USP_FORMATS_CTF_STREAM_STRIDE_H

#include "base/byte_vector.h"
#include "formats/ctf/stream/decoder.h"

/* Gives the end of the fields that begin at bit `start`, or a place past every limit. It moves the
 * walk. */
uint64_t ctf_skip_fields(const ctf_class_entry *entry, usp_walk *walk, uint64_t start);

/* A field of a bytewise header that begins at byte `start`, with other bits above it. */
USP_INLINE uint64_t ctf_bytewise_field(const ctf_header_field *field, const uint8_t *data,
                                       uint64_t start)
{
    return usp_load_le64(data + start + field->offset / 8) >> field->offset % 8;
}

_Static_assert(2 * sizeof(usp_byte_vector) <= USP_SLACK, "NULs are looked for past the limit too");

/* One bit for each NUL among 32 bytes, which hold most strings whole. */
USP_INLINE uint32_t ctf_find_nuls(const uint8_t *text)
{
    usp_byte_vector front, back;
    memcpy(&front, text, sizeof front);
    memcpy(&back, text + sizeof front, sizeof back);
    return usp_match_bits(front == 0) | usp_match_bits(back == 0) << sizeof front;
}

/* The end of an event that has a bytewise header and no fixed size, in bytes. It lies past the
 * walk's limit if the event does, or needs more checks. */
USP_INLINE uint64_t ctf_varying_end(const ctf_stream_decoder *stream, usp_walk *walk,
                                    uint64_t start, uint64_t id)
{
    const ctf_text_stride *stride = &stream->text_strides[id];
    uint64_t text = start + stride->text_at;
    uint32_t nuls =
        !stride->has_no_text && text < walk->limit / 8 ? ctf_find_nuls(walk->data + text) : 0;
    if (nuls)
        return start + stride->bytes + (unsigned)__builtin_ctz(nuls);
    uint64_t end =
        ctf_skip_fields(&stream->entries[id], walk, start * 8 + stream->short_header.size);
    return end % 8 || end == start * 8 ? USP_NO_LIMIT : end / 8;
}

#endif
