/* Unaligned loads and stores in either byte order. */
#ifndef USP_BASE_BYTES_H
#define USP_BASE_BYTES_H

#include <endian.h>
#include <string.h>

#include "base/compiler.h"

/* Defines usp_load_le16(), usp_store_le16() and so on. */
#define USP_DEFINE_ACCESS(order, bits)                                                             \
    USP_INLINE uint##bits##_t usp_load_##order##bits(const void *from)                             \
    {                                                                                              \
        uint##bits##_t value;                                                                      \
        memcpy(&value, from, sizeof value);                                                        \
        return order##bits##toh(value);                                                            \
    }                                                                                              \
    USP_INLINE void usp_store_##order##bits(void *to, uint##bits##_t value)                        \
    {                                                                                              \
        value = hto##order##bits(value);                                                           \
        memcpy(to, &value, sizeof value);                                                          \
    }

USP_DEFINE_ACCESS(le, 16)
USP_DEFINE_ACCESS(le, 32)
USP_DEFINE_ACCESS(le, 64)
USP_DEFINE_ACCESS(be, 16)
USP_DEFINE_ACCESS(be, 32)
USP_DEFINE_ACCESS(be, 64)

/* `bits` is 1 to 64. */
USP_INLINE uint64_t usp_low_mask(unsigned bits)
{
    return UINT64_MAX >> ((64 - bits) & 63);
}

USP_INLINE int64_t usp_sign_extend(uint64_t value, unsigned bits)
{
    unsigned spare = (64 - bits) & 63;
    return (int64_t)(value << spare) >> spare;
}

#endif
