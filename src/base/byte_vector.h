/* Sixteen bytes that are compared at once. */
#ifndef USP_BASE_BYTE_VECTOR_H
#define USP_BASE_BYTE_VECTOR_H

#include "base/bytes.h"

#ifdef __SSE2__
#include <emmintrin.h>
#endif

typedef int8_t usp_byte_vector __attribute__((vector_size(16)));

/* Turns a comparison's result into one bit for each byte, the first byte's lowest. */
USP_INLINE unsigned usp_match_bits(usp_byte_vector matches)
{
#ifdef __SSE2__
    return (unsigned)_mm_movemask_epi8((__m128i)matches);
#else
    /* The mask leaves a different bit in each byte, and the multiplication adds them up in the top
     * byte. */
    const uint64_t own_bits = 0x8040201008040201, ones = 0x0101010101010101;
    uint64_t low = usp_load_le64(&matches) & own_bits;
    uint64_t high = usp_load_le64((const char *)&matches + 8) & own_bits;
    return (unsigned)(low * ones >> 56 | high * ones >> 56 << 8);
#endif
}

#endif
