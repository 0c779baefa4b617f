/* Writes numbers as text, without printf(). Each function returns the end of its text, and may
 * overwrite up to USP_DIGITS_ROOM bytes from the start. */
#ifndef USP_BASE_DIGITS_H
#define USP_BASE_DIGITS_H

#include "base/byte_vector.h"

#define USP_DIGITS_ROOM 80
#define USP_REPEATED(byte)                                                                         \
    {                                                                                              \
        byte, byte, byte, byte, byte, byte, byte, byte, byte, byte, byte, byte, byte, byte, byte,  \
            byte                                                                                   \
    }

/* Copies a string literal without its NUL. This compiles to a few moves, whereas stpcpy() is a real
 * call in strict C11. */
#define USP_PUT(out, text) ((char *)memcpy(out, text, sizeof(text) - 1) + sizeof(text) - 1)

/* Each vector repeats one byte. They are defined in digits.c because gcc 12, if it sees their
 * values, builds them again with three instructions at every use. */
typedef struct usp_digit_tables {
    usp_byte_vector fifteen, nine, zero, to_letter;
    /* These two are small enough to stay in the first-level cache. */
    char three_digits[1000][4];
    char first_digits[1000][4]; /* without leading zeros; the last byte is their number */
} usp_digit_tables;

extern const usp_digit_tables usp_digits __attribute__((visibility("hidden")));

USP_INLINE char *usp_put_three_digits(char *out, uint32_t value)
{
    memcpy(out, usp_digits.three_digits[value], 4);
    return out + 3;
}

USP_INLINE char *usp_put_six_digits(char *out, uint32_t value)
{
    return usp_put_three_digits(usp_put_three_digits(out, value / 1000), value % 1000);
}

/* Nine digits, as after the point in a time. */
USP_INLINE char *usp_put_nanoseconds(char *out, uint32_t value)
{
    return usp_put_six_digits(usp_put_three_digits(out, value / 1000000), value % 1000000);
}

/* A value below 1000. */
USP_INLINE char *usp_put_first_digits(char *out, uint32_t value)
{
    uint32_t digits = usp_load_le32(usp_digits.first_digits[value]);
    usp_store_le32(out, digits);
    return out + (digits >> 24);
}

/* A value below 10^9. */
USP_INLINE char *usp_put_short_decimal(char *out, uint32_t value)
{
    if (value < 1000)
        return usp_put_first_digits(out, value);
    if (value < 1000000)
        return usp_put_three_digits(usp_put_first_digits(out, value / 1000), value % 1000);
    return usp_put_six_digits(usp_put_first_digits(out, value / 1000000), value % 1000000);
}

USP_INLINE char *usp_put_unsigned(char *out, uint64_t value)
{
    const uint32_t billion = 1000000000;
    if (USP_LIKELY(value < billion))
        return usp_put_short_decimal(out, (uint32_t)value);
    uint64_t high = value / billion;
    if (high < billion)
        out = usp_put_short_decimal(out, (uint32_t)high);
    else
        out = usp_put_nanoseconds(usp_put_first_digits(out, (uint32_t)(high / billion)),
                                  (uint32_t)(high % billion));
    return usp_put_nanoseconds(out, (uint32_t)(value % billion));
}

USP_INLINE char *usp_put_signed(char *out, int64_t value)
{
    *out = '-';
    return usp_put_unsigned(out + (value < 0), value < 0 ? -(uint64_t)value : (uint64_t)value);
}

/* Upper case, with no prefix and no padding. */
USP_INLINE char *usp_put_hexadecimal(char *out, uint64_t value)
{
    typedef uint64_t words __attribute__((vector_size(16)));
    unsigned leading = (unsigned)__builtin_clzll(value | 1) & 60;
    words word = {htobe64(value << leading), 0};
    usp_byte_vector nibbles =
        usp_digits.fifteen & __builtin_shufflevector((usp_byte_vector)(word >> 4),
                                                     (usp_byte_vector)word, 0, 16, 1, 17, 2, 18, 3,
                                                     19, 4, 20, 5, 21, 6, 22, 7, 23);
    usp_byte_vector digits =
        nibbles + usp_digits.zero + ((nibbles > usp_digits.nine) & usp_digits.to_letter);
    memcpy(out, &digits, sizeof digits);
    return out + 16 - leading / 4;
}

/* Two digits, in lower case. */
USP_INLINE char *usp_put_hex_byte(char *out, uint8_t byte)
{
    *out++ = "0123456789abcdef"[byte >> 4];
    *out++ = "0123456789abcdef"[byte & 15];
    return out;
}

/* At least `width` digits (64 at most), in base 2, 8 or 10. */
char *usp_put_padded(char *out, uint64_t value, unsigned base, unsigned width);

/* As "%g" does in the C locale. */
char *usp_put_float(char *out, double value);
/* A finite value in the fewest digits that read back the same in a float of `bits`, always with a
 * point or an exponent. */
char *usp_put_exact_float(char *out, double value, unsigned bits);

#endif
