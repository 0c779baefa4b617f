/* One data stream file being written, with its index. Bits are gathered in a buffer that can be
 * flushed at any time, so a packet may be of any size: its lengths are patched in at its end. */
#ifndef USP_FORMATS_CTF_WRITE_OUTPUT_H
#define USP_FORMATS_CTF_WRITE_OUTPUT_H

#include "base/arena.h"
#include "base/buffer.h"
#include "io/staging.h"
#include "model/bits.h"

/* An output is worth flushing once it holds this much. */
#define CTF_FLUSH_BYTES (256u << 10)

/* A fixed-length field of the open packet that ctf_output_end() fills in. */
typedef struct ctf_slot {
    const unspool_type *type; /* or NULL */
    uint64_t position;
} ctf_slot;

typedef struct ctf_output {
    usp_staging *staging;
    const char *file, *index_file;
    bool holds_open_packet; /* so that the file can be read after any flush */

    /* The open packet. Its writer sets `head_bits` to the position after the context. */
    bool in_packet;
    uint64_t position, head_bits;
    uint64_t cycles; /* what a reader's clock is at the position */
    uint64_t roles[USP_ROLE_COUNT];
    ctf_slot slots[USP_ROLE_COUNT];

    usp_buffer bytes; /* from byte `flushed` of the file through the position's */
    uint64_t flushed, packet_start, packet_count;
    usp_buffer head; /* the start of the open packet, once that has been flushed */
    usp_buffer index;
} ctf_output;

/* Whether readers would take a file of this name for a stream, and its index can be named. */
bool ctf_is_stream_name(const char *name);
/* Names the output FOLDER/NAME; `folder` may be empty. False when out of memory. */
bool ctf_output_init(ctf_output *out, usp_staging *staging, usp_arena *arena, const char *folder,
                     const char *name);
void ctf_output_free(ctf_output *out);

/* Starts a packet with no bits and no slots. The roles stay as they were. */
void ctf_output_begin(ctf_output *out);
/* Takes back an open packet that has nothing but its head. */
void ctf_output_drop(ctf_output *out);
/* Pads the packet to whole bytes and to at least `total_bits`, sets its two lengths, and fills
 * the slots and the index from the roles. */
unspool_status ctf_output_end(ctf_output *out, uint64_t total_bits, unspool_error *error);
/* Writes the buffered bytes out, and with `release` also frees the buffers. It reports any earlier
 * failure to allocate. */
unspool_status ctf_output_flush(ctf_output *out, bool release, unspool_error *error);

/* Replaces the bits of a fixed-length number, and no others. */
void ctf_store_number(uint8_t *data, uint64_t position, const unspool_type *type, uint64_t value);

/* Advances by `bits`, and returns the byte in which they start, or NULL. The new bytes are not
 * cleared, and the 8 bytes after them may be overwritten too. */
USP_INLINE uint8_t *ctf_output_take(ctf_output *out, uint64_t bits)
{
    size_t start = out->packet_start + out->position / 8 - out->flushed;
    size_t end = out->packet_start + (out->position + bits + 7) / 8 - out->flushed;
    if (USP_UNLIKELY(!usp_buffer_reserve(&out->bytes, end - out->bytes.size + 8)))
        return NULL;
    out->position += bits;
    out->bytes.size = end;
    return (uint8_t *)out->bytes.data + start;
}

/* The start of the open packet, while that has not been flushed. */
static inline char *ctf_output_head(const ctf_output *out)
{
    return out->bytes.data + (out->packet_start - out->flushed);
}

void ctf_put_zeros(ctf_output *out, uint64_t bits);

USP_INLINE void ctf_put_alignment(ctf_output *out, uint32_t align)
{
    if (out->position & (align - 1))
        ctf_put_zeros(out, usp_align_up(out->position, align) - out->position);
}

/* The position is on a byte. */
USP_INLINE void ctf_put_bytes(ctf_output *out, const void *bytes, size_t size)
{
    uint8_t *to = ctf_output_take(out, size * (uint64_t)8);
    if (to && size)
        memcpy(to, bytes, size);
}

/* Aligns, and writes a fixed-length number; a float as its raw bits. */
USP_INLINE void ctf_put_number(ctf_output *out, const unspool_type *type, uint64_t value)
{
    ctf_put_alignment(out, type->align);
    unsigned shift = out->position % 8;
    uint8_t *to = ctf_output_take(out, type->bits);
    if (USP_UNLIKELY(!to))
        return;
    if (USP_LIKELY(!type->big_endian && !type->bits_reversed && shift + type->bits <= 64)) {
        uint64_t before = shift ? *to & usp_low_mask(shift) : 0;
        usp_store_le64(to, before | (value & usp_low_mask(type->bits)) << shift);
    } else {
        usp_store_le64(to + (shift != 0), 0);
        ctf_store_number(to, shift, type, value);
    }
}

#endif
