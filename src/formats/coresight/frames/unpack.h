/* Restores the data bytes of formatter frames, whose last byte holds bit 0 of each even byte. */
#ifndef CS_FRAMES_UNPACK_H
#define CS_FRAMES_UNPACK_H

#include "base/bytes.h"

#define CS_FRAME_SIZE 16
#define CS_FRAME_DATA 15
#define CS_ID_FLAGS 0x0001000100010001u /* in half a frame: the bits that announce an ID */

/* Unpacks up to `count` frames, and stops before one that holds an ID or a sync. Gives how many it
 * did. `out` has room for one byte more than their data. */
typedef size_t cs_unpack_fn(const uint8_t *frames, size_t count, uint8_t *out);

cs_unpack_fn cs_unpack_portable;
/* Gives the fastest version that this processor can run. */
cs_unpack_fn *cs_choose_unpack(void);

/* Writes 16 bytes: the frame as if it held no ID. */
USP_INLINE void cs_unpack_frame(const uint8_t *frame, uint8_t *out)
{
    const uint64_t spread = 0x0000200040008001u; /* moves bit k of a nibble to bit 16 k */
    uint64_t low = (frame[CS_FRAME_DATA] & 15u) * spread & CS_ID_FLAGS;
    uint64_t high = (frame[CS_FRAME_DATA] >> 4) * spread & CS_ID_FLAGS;
    usp_store_le64(out, usp_load_le64(frame) | low);
    usp_store_le64(out + 8, usp_load_le64(frame + 8) | high);
}

USP_INLINE bool cs_frame_has_id(const uint8_t *frame)
{
    return (usp_load_le64(frame) | usp_load_le64(frame + 8)) & CS_ID_FLAGS;
}

#endif
