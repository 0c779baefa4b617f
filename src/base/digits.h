/* Numbers as text, without printf(). Each function returns the end of what it wrote, and may
 * scribble over USP_DIGITS_ROOM bytes from the start. */
#ifndef USP_BASE_DIGITS_H
#define USP_BASE_DIGITS_H

#include "base/bytes.h"

#define USP_DIGITS_ROOM 80
#define USP_ASCII_ZEROS 0x3030303030303030u

/* A string literal without its NUL, as a few moves. Strict C11 makes stpcpy() a real call. */
#define USP_PUT(out, text) ((char *)memcpy(out, text, sizeof(text) - 1) + sizeof(text) - 1)

/* The eight decimal digits of a value below 10^8, one a byte, the first in the lowest. Each step
 * splits all the lanes at once, dividing by a multiplication that is exact in that range. */
USP_INLINE uint64_t usp_eight_digits(uint32_t value)
{
    uint64_t fours = value / 10000 | (uint64_t)(value % 10000) << 32;
    uint64_t hundreds = (fours * 10486 >> 20) & 0x0000007F0000007Fu;
    uint64_t twos = hundreds | (fours - 100 * hundreds) << 16;
    uint64_t tens = (twos * 103 >> 10) & 0x000F000F000F000Fu;
    return tens | (twos - 10 * tens) << 8;
}

USP_INLINE char *usp_put_eight_digits(char *out, uint32_t value)
{
    usp_store_le64(out, usp_eight_digits(value) | USP_ASCII_ZEROS);
    return out + 8;
}

/* Nine digits, as after the point in a time. */
USP_INLINE char *usp_put_nanoseconds(char *out, uint32_t value)
{
    *out = (char)('0' + value / 100000000);
    return usp_put_eight_digits(out + 1, value % 100000000);
}

USP_INLINE char *usp_put_short_decimal(char *out, uint32_t value)
{
    uint64_t digits = usp_eight_digits(value);
    unsigned leading = (unsigned)__builtin_ctzll(digits | (uint64_t)1 << 56) & 56;
    usp_store_le64(out, (digits | USP_ASCII_ZEROS) >> leading);
    return out + 8 - leading / 8;
}

USP_INLINE char *usp_put_unsigned(char *out, uint64_t value)
{
    if (value < 100000000)
        return usp_put_short_decimal(out, (uint32_t)value);
    uint64_t high = value / 100000000;
    if (high < 100000000) {
        out = usp_put_short_decimal(out, (uint32_t)high);
    } else {
        out = usp_put_short_decimal(out, (uint32_t)(high / 100000000));
        out = usp_put_eight_digits(out, (uint32_t)(high % 100000000));
    }
    return usp_put_eight_digits(out, (uint32_t)(value % 100000000));
}

USP_INLINE char *usp_put_signed(char *out, int64_t value)
{
    *out = '-';
    return usp_put_unsigned(out + (value < 0), value < 0 ? -(uint64_t)value : (uint64_t)value);
}

/* Upper case, with no prefix and no padding. */
USP_INLINE char *usp_put_hexadecimal(char *out, uint64_t value)
{
    typedef int8_t bytes __attribute__((vector_size(16)));
    typedef uint64_t words __attribute__((vector_size(16)));
    unsigned leading = (unsigned)__builtin_clzll(value | 1) & 60;
    words word = {htobe64(value << leading), 0};
    bytes nibbles = __builtin_shufflevector((bytes)(word >> 4), (bytes)word, 0, 16, 1, 17, 2, 18, 3,
                                            19, 4, 20, 5, 21, 6, 22, 7, 23) &
                    15;
    bytes digits = nibbles + '0' + ((nibbles > 9) & ('A' - '9' - 1));
    memcpy(out, &digits, sizeof digits);
    return out + 16 - leading / 4;
}

/* At least `width` digits (64 at most), in base 2, 8 or 10. */
char *usp_put_padded(char *out, uint64_t value, unsigned base, unsigned width);

/* As "%g" does in the C locale. */
char *usp_put_float(char *out, double value);
/* A finite value in the fewest digits that read back the same in a float of `bits`, always with a
 * point or an exponent. */
char *usp_put_exact_float(char *out, double value, unsigned bits);

#endif
