#include "timeline/halves.h"

const usp_track usp_pair_track = {.name = "pairs",
                                  .title = "operations",
                                  .owner = USP_BY_THREAD,
                                  .shape = USP_NESTED,
                                  .noun = "operation",
                                  .heading = "Operations",
                                  .order = 45};

static const struct {
    const char *first, *second;
} endings[] = {{"_enter", "_exit"}, {"_entry", "_exit"}, {"", "__return"}};

static void make_key(usp_buffer *key, const unspool_class *event_class, size_t stem,
                     const char *ending)
{
    key->size = 0;
    usp_append(key, &event_class->info.source->index, sizeof event_class->info.source->index);
    usp_append(key, event_class->info.name, stem);
    usp_append_string(key, ending);
}

static bool learn_names(usp_pass *pass, usp_class_names *known)
{
    for (const unspool_class *each; (each = unspool_class_at(pass->trace, known->count));
         known->count++) {
        make_key(&known->key, each, strlen(each->info.name), "");
        if (known->key.failed ||
            !usp_name_map_put(&known->names, known->key.data, known->key.size, known))
            return false;
    }
    return true;
}

usp_half usp_half_of(usp_pass *pass, usp_class_names *known, const unspool_class *event_class)
{
    usp_half half = {0};
    pass->out_of_memory |= !learn_names(pass, known);
    const char *name = event_class->info.name;
    size_t size = strlen(name);
    for (size_t i = 0; i < 2 * USP_COUNT(endings) && !half.is_pair; i++) {
        bool enters = i % 2 == 0;
        const char *own = enters ? endings[i / 2].first : endings[i / 2].second;
        size_t stem = size - USP_MIN(size, strlen(own));
        if (!stem || strcmp(name + stem, own) != 0)
            continue;
        make_key(&known->key, event_class, stem,
                 enters ? endings[i / 2].second : endings[i / 2].first);
        pass->out_of_memory |= known->key.failed;
        bool is_pair =
            !known->key.failed && usp_name_map_get(&known->names, known->key.data, known->key.size);
        if (is_pair || *own)
            half = (usp_half){stem, enters, is_pair};
    }
    return half;
}

void usp_class_names_free(usp_class_names *known)
{
    usp_name_map_free(&known->names);
    usp_buffer_free(&known->key);
}
