#include "base/digits.h"

#include <locale.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

/* These list all the strings that have one or two digits between a prefix and a suffix. */
#define TEN(p, s)                                                                                  \
    p "0" s, p "1" s, p "2" s, p "3" s, p "4" s, p "5" s, p "6" s, p "7" s, p "8" s, p "9" s
#define NINETY(p, s)                                                                               \
    TEN(p "1", s), TEN(p "2", s), TEN(p "3", s), TEN(p "4", s), TEN(p "5", s), TEN(p "6", s),      \
        TEN(p "7", s), TEN(p "8", s), TEN(p "9", s)
#define HUNDRED(p, s) TEN(p "0", s), NINETY(p, s)
#define NINE_HUNDRED(s)                                                                            \
    HUNDRED("1", s), HUNDRED("2", s), HUNDRED("3", s), HUNDRED("4", s), HUNDRED("5", s),           \
        HUNDRED("6", s), HUNDRED("7", s), HUNDRED("8", s), HUNDRED("9", s)

const usp_digit_tables usp_digits = {
    .fifteen = USP_REPEATED(15),
    .nine = USP_REPEATED(9),
    .zero = USP_REPEATED('0'),
    .to_letter = USP_REPEATED('A' - '9' - 1),
    .three_digits = {HUNDRED("0", ""), NINE_HUNDRED("")},
    .first_digits = {TEN("", "  \1"), NINETY("", " \2"), NINE_HUNDRED("\3")},
};

char *usp_put_padded(char *out, uint64_t value, unsigned base, unsigned width)
{
    char digits[64];
    unsigned count = 0;
    for (; value || count < width; value /= base)
        digits[sizeof digits - ++count] = (char)('0' + value % base);
    return mempcpy(out, digits + sizeof digits - count, count);
}

/* The program that uses the library may have set a locale with a decimal comma. */
static char *put_with_precision(char *out, double value, int least, int most, bool is_narrow)
{
    locale_t plain = newlocale(LC_ALL_MASK, "C", (locale_t)0), before = uselocale(plain);
    int size = 0;
    for (int precision = least; precision <= most; precision++) {
        size = snprintf(out, USP_DIGITS_ROOM, "%.*g", precision, value);
        if (precision == most || (is_narrow ? strtof(out, NULL) : strtod(out, NULL)) == value)
            break;
    }
    uselocale(before);
    if (plain)
        freelocale(plain);
    return out + size;
}

char *usp_put_float(char *out, double value)
{
    static const double powers[] = {1, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8, 1e9};
    double size = fabs(value);
    size_t decimals = 0;
    while (decimals + 1 < USP_COUNT(powers) && size * powers[decimals] < 1e5)
        decimals++;
    double scaled = size * powers[decimals];
    /* The quick path writes six digits with no exponent. It is not taken where a rounding error in
     * `scaled` could change the last digit. */
    bool is_plain = scaled > 1e5 && scaled < 999999 && fabs(scaled - floor(scaled) - 0.5) > 1e-6;
    if (!is_plain && !(size < 1e6 && size == floor(size)))
        return put_with_precision(out, value, 6, 6, false);
    uint64_t digits = (uint64_t)(scaled + 0.5), unit = (uint64_t)powers[decimals];
    *out = '-';
    out = usp_put_unsigned(out + (signbit(value) != 0), digits / unit);
    if (digits % unit == 0)
        return out;
    *out++ = '.';
    out = usp_put_padded(out, digits % unit, 10, (unsigned)decimals);
    while (out[-1] == '0')
        out--;
    return out;
}

char *usp_put_exact_float(char *out, double value, unsigned bits)
{
    char *end = bits == 64 ? put_with_precision(out, value, 15, 17, false)
                           : put_with_precision(out, value, 6, 9, true);
    return strpbrk(out, ".e") ? end : mempcpy(end, ".0", 2);
}
