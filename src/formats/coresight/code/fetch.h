/* Reads instructions from an image, through a small cache of pages. It serves one thread. */
#ifndef CS_CODE_FETCH_H
#define CS_CODE_FETCH_H

#include "base/bytes.h"
#include "formats/coresight/code/image.h"
#include "formats/coresight/packets/packet.h"

typedef struct cs_fetcher {
    cs_image *image;
    /* The bytes at the address last asked for. */
    cs_space space;
    uint64_t start;
    size_t size;
    const uint8_t *bytes;

    cs_extent extent;
    struct cs_page *pages;
    const cs_file *open_file;
    int descriptor;
    unspool_error error; /* its code stays negative once a file could not be read */
} cs_fetcher;

void cs_fetcher_init(cs_fetcher *fetcher, cs_image *image);
void cs_fetcher_free(cs_fetcher *fetcher);

/* Gives false unless the image has all the bytes. */
bool cs_fetch_bytes(cs_fetcher *fetcher, cs_space space, uint64_t address, uint8_t *bytes,
                    size_t size);

/* Gives the instruction's size, or 0 if the image lacks it. A 32-bit T32 instruction has its first
 * halfword in the high bits. */
USP_INLINE unsigned cs_fetch(cs_fetcher *fetcher, cs_space space, uint64_t address, cs_isa isa,
                             uint32_t *instruction)
{
    uint8_t copy[4] = {0};
    const uint8_t *bytes = copy;
    uint64_t distance = address - fetcher->start;
    if (USP_LIKELY(distance < fetcher->size && fetcher->size - distance >= 4 &&
                   space.chain == fetcher->space.chain && space.levels == fetcher->space.levels))
        bytes = fetcher->bytes + distance;
    else if (!cs_fetch_bytes(fetcher, space, address, copy, 2) ||
             ((isa != CS_T32 || usp_load_le16(copy) >= 0xE800) &&
              !cs_fetch_bytes(fetcher, space, address + 2, copy + 2, 2)))
        return 0;
    uint32_t word = usp_load_le32(bytes);
    if (isa == CS_T32 && (word & 0xFFFF) < 0xE800) {
        *instruction = word & 0xFFFF;
        return 2;
    }
    *instruction = isa == CS_T32 ? word << 16 | word >> 16 : word;
    return 4;
}

#endif
