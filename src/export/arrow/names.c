#include "export/arrow/names.h"

#include <stdlib.h>

#include "base/text.h"

static void fold_case(char *name)
{
    for (; *name; name++)
        if (*name >= 'A' && *name <= 'Z')
            *name += 'a' - 'A';
}

/* Returns the owner of the name, ignoring case, and gives a free name to `owner`. Returns NULL when
 * out of memory. */
static void *holder_of(usp_name_map *taken, usp_arena *arena, usp_buffer *name, void *owner)
{
    char *folded = usp_arena_string(arena, usp_buffer_string(name));
    if (!folded || name->failed)
        return NULL;
    fold_case(folded);
    void *holder = usp_name_map_get(taken, folded, name->size);
    return holder ? holder : usp_name_map_put(taken, folded, name->size, owner) ? owner : NULL;
}

bool usp_reserve_name(usp_name_map *taken, usp_arena *arena, const char *name, void *owner)
{
    usp_buffer text = {0};
    usp_append_utf8(&text, name, strlen(name));
    bool done = holder_of(taken, arena, &text, owner) != NULL;
    usp_buffer_free(&text);
    return done;
}

const char *usp_claim_name(usp_name_map *taken, usp_arena *arena, const char *name, void *owner)
{
    usp_buffer text = {0};
    usp_append_utf8(&text, name, strlen(name));
    size_t stem = text.size;
    void *holder;
    for (unsigned n = 2; (holder = holder_of(taken, arena, &text, owner)) && holder != owner; n++) {
        text.size = stem;
        usp_append_format(&text, "_%u", n);
    }
    const char *claimed = holder ? usp_arena_string(arena, usp_buffer_string(&text)) : NULL;
    usp_buffer_free(&text);
    return claimed;
}
