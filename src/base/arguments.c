#include <ctype.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unspool/arguments.h>

#include "base/compiler.h"

#define LONGEST_NAME 127

size_t unspool_split_address(const char *text, uint64_t *address)
{
    const char *at = strrchr(text, '@');
    if (!at || !isdigit((unsigned char)at[1]))
        return strlen(text);
    char *end;
    errno = 0;
    uint64_t number = strtoull(at + 1, &end, tolower((unsigned char)at[2]) == 'x' ? 16 : 10);
    if (*end || errno)
        return strlen(text);
    *address = number;
    return (size_t)(at - text);
}

size_t unspool_edit_distance(const char *typed, const char *name)
{
    /* Row i holds the distances from the first i bytes typed. A swap looks two rows back. */
    size_t rows[3][LONGEST_NAME + 1];
    size_t height = strlen(typed), width = strnlen(name, LONGEST_NAME);
    for (size_t j = 0; j <= width; j++)
        rows[0][j] = j;
    for (size_t i = 1; i <= height; i++) {
        size_t *row = rows[i % 3];
        const size_t *above = rows[(i + 2) % 3], *two_above = rows[(i + 1) % 3];
        row[0] = i;
        for (size_t j = 1; j <= width; j++) {
            size_t changed = above[j - 1] + (typed[i - 1] != name[j - 1]);
            row[j] = USP_MIN(changed, USP_MIN(above[j], row[j - 1]) + 1);
            if (i > 1 && j > 1 && typed[i - 1] == name[j - 2] && typed[i - 2] == name[j - 1])
                row[j] = USP_MIN(row[j], two_above[j - 2] + 1);
        }
    }
    return rows[height % 3][width];
}
