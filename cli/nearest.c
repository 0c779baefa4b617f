/* "Did you mean", for options, their values and commands. */
#include <string.h>
#include <unspool/arguments.h>

#include "framework.h"

void cli_offer_name(cli_nearest *nearest, const char *name)
{
    size_t length = strlen(nearest->wrong);
    size_t distance = unspool_edit_distance(nearest->wrong, name);
    if (length >= 3 && strstr(name, nearest->wrong))
        distance = distance ? 1 : 0;
    if (distance <= (length + 2) / 3 && (!nearest->name || distance < nearest->distance)) {
        nearest->name = name;
        nearest->distance = distance;
    }
}
