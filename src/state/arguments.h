/* The values that were given for the parameters of analyses. */
#ifndef USP_STATE_ARGUMENTS_H
#define USP_STATE_ARGUMENTS_H

#include <stdint.h>

#include "base/arena.h"

typedef struct usp_argument {
    const char *name, *text;
    int64_t number; /* of a number or a time */
} usp_argument;

/* A zeroed one is empty. */
typedef struct usp_arguments {
    usp_argument *items;
    size_t count, capacity;
    usp_arena texts;
} usp_arguments;

/* Copies the text, but not the name. Unless the parameter `repeats`, the argument replaces an
 * earlier one of its name. Gives false when out of memory. */
bool usp_add_argument(usp_arguments *arguments, usp_argument added, bool repeats);
/* The `index`th argument of this name, or NULL. */
const usp_argument *usp_find_argument(const usp_arguments *arguments, const char *name,
                                      size_t index);
void usp_arguments_free(usp_arguments *arguments);

#endif
