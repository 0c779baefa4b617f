/* Numbers at any bit position. The data must be readable for 9 bytes from the number's first. */
#ifndef USP_MODEL_BITS_H
#define USP_MODEL_BITS_H

#include "base/bytes.h"
#include "model/type.h"

/* Little-endian fields fill a byte from its lowest bit, and big-endian ones from its highest. */
USP_INLINE uint64_t usp_bits_at(const uint8_t *data, uint64_t position, unsigned bits,
                                bool big_endian)
{
    const uint8_t *at = data + position / 8;
    unsigned shift = position % 8;
    if (big_endian) {
        uint64_t word = usp_load_be64(at) << shift;
        if (USP_UNLIKELY(shift + bits > 64))
            word |= at[8] >> (8 - shift);
        return word >> ((64 - bits) & 63);
    }
    uint64_t word = usp_load_le64(at) >> shift;
    if (USP_UNLIKELY(shift + bits > 64))
        word |= (uint64_t)at[8] << ((64 - shift) & 63);
    return word & usp_low_mask(bits);
}

static inline uint64_t usp_reverse_bits(uint64_t value, unsigned bits)
{
    uint64_t reversed = 0;
    for (unsigned i = 0; i < bits; i++)
        reversed = reversed << 1 | (value >> i & 1);
    return reversed;
}

/* A fixed-length number: sign-extended if signed, and a float as its raw bits. */
USP_INLINE uint64_t usp_number_at(const unspool_type *type, const uint8_t *data, uint64_t position)
{
    uint64_t value = usp_bits_at(data, position, type->bits, type->big_endian);
    if (USP_UNLIKELY(type->bits_reversed))
        value = usp_reverse_bits(value, type->bits);
    return type->kind == UNSPOOL_SIGNED ? (uint64_t)usp_sign_extend(value, type->bits) : value;
}

#endif
