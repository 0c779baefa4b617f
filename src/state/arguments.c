#include "state/arguments.h"

#include <stdlib.h>

#include "base/buffer.h"

bool usp_add_argument(usp_arguments *arguments, usp_argument added, bool repeats)
{
    if (!(added.text = usp_arena_string(&arguments->texts, added.text)))
        return false;
    const usp_argument *earlier = repeats ? NULL : usp_find_argument(arguments, added.name, 0);
    if (earlier)
        arguments->items[earlier - arguments->items] = added;
    return earlier || USP_PUSH(arguments, added);
}

const usp_argument *usp_find_argument(const usp_arguments *arguments, const char *name,
                                      size_t index)
{
    for (size_t i = 0; i < arguments->count; i++)
        if (strcmp(arguments->items[i].name, name) == 0 && !index--)
            return &arguments->items[i];
    return NULL;
}

void usp_arguments_free(usp_arguments *arguments)
{
    free(arguments->items);
    usp_arena_free(&arguments->texts);
}
