/* "Did you mean", for options, their values and commands. */
#include <string.h>

#include "framework.h"

#define LONGEST 40

static size_t least(size_t a, size_t b)
{
    return a < b ? a : b;
}

/* Counts slips of the fingers: a letter dropped, added or changed, or two of them swapped. */
static size_t count_slips(const char *typed, const char *name)
{
    size_t rows = strnlen(typed, LONGEST), columns = strnlen(name, LONGEST);
    size_t slips[LONGEST + 1][LONGEST + 1];
    for (size_t i = 0; i <= rows; i++)
        for (size_t j = 0; j <= columns; j++) {
            if (!i || !j) {
                slips[i][j] = i + j;
                continue;
            }
            slips[i][j] = least(least(slips[i - 1][j], slips[i][j - 1]) + 1,
                                slips[i - 1][j - 1] + (typed[i - 1] != name[j - 1]));
            if (i > 1 && j > 1 && typed[i - 1] == name[j - 2] && typed[i - 2] == name[j - 1])
                slips[i][j] = least(slips[i][j], slips[i - 2][j - 2] + 1);
        }
    return slips[rows][columns];
}

void cli_offer_name(cli_nearest *nearest, const char *name)
{
    size_t length = strlen(nearest->wrong);
    size_t distance = count_slips(nearest->wrong, name);
    if (length >= 3 && strstr(name, nearest->wrong))
        distance = least(distance, 1);
    if (distance <= (length + 2) / 3 && (!nearest->name || distance < nearest->distance)) {
        nearest->name = name;
        nearest->distance = distance;
    }
}
