#include "state/open_spans.h"

#include <stdlib.h>

#include "state/keeper.h"

/* The open spans of one key. An empty group is kept for the next key, with its storage. */
typedef struct usp_span_group {
    struct usp_span_group *next; /* with the same hash, or spare */
    bool is_text;
    uint64_t number;
    USP_VECTOR(char) text;
    USP_VECTOR(usp_open_span) spans; /* the oldest first */
} group;

static uint64_t hash_of(const usp_span_key *key)
{
    return key->is_text ? usp_hash_bytes(key->text.bytes, key->text.size) : key->number;
}

USP_INLINE bool has_key(const group *each, const usp_span_key *key)
{
    return each->is_text == key->is_text && each->number == key->number &&
           each->text.count == key->text.size &&
           (!key->text.size || memcmp(each->text.items, key->text.bytes, key->text.size) == 0);
}

USP_INLINE group **find_link(group **link, const usp_span_key *key)
{
    while (*link && !has_key(*link, key))
        link = &(*link)->next;
    return link;
}

static USP_NOINLINE group *add_group(usp_open_spans *open, const usp_span_key *key, uint64_t hash,
                                     group *others)
{
    if (!open->spare && !(open->spare = calloc(1, sizeof(group))))
        return NULL;
    group *added = open->spare;
    if ((added->text.count != key->text.size && !USP_RESIZE(&added->text, key->text.size)) ||
        !usp_map_put(&open->by_hash, hash, added))
        return NULL;
    open->spare = added->next;
    added->next = others;
    added->is_text = key->is_text;
    added->number = key->number;
    if (key->text.size)
        memcpy(added->text.items, key->text.bytes, key->text.size);
    return added;
}

static void remove_spans(group *each, size_t first, size_t count)
{
    usp_open_span *spans = each->spans.items + first;
    each->spans.count -= count;
    if (first < each->spans.count)
        memmove(spans, spans + count, (each->spans.count - first) * sizeof *spans);
}

static void give_up(const group *each, size_t count)
{
    for (size_t i = 0; i < count; i++)
        each->spans.items[i].kind->unfinished += each->spans.items[i].selected;
}

bool usp_add_open_span(usp_open_spans *open, const usp_span_key *key, const usp_open_span *span)
{
    uint64_t hash = hash_of(key);
    group *first = usp_map_get(&open->by_hash, hash), *own = *find_link(&first, key);
    if (!own && !(own = add_group(open, key, hash, first)))
        return false;
    if (own->spans.count == USP_MAX_OPEN_SPANS) {
        give_up(own, USP_MAX_OPEN_SPANS / 2);
        remove_spans(own, 0, USP_MAX_OPEN_SPANS / 2);
    }
    return USP_PUSH(&own->spans, *span);
}

static size_t choose(const group *own, const usp_thread *thread)
{
    size_t none = own->spans.count, in_process = none;
    for (size_t i = own->spans.count; thread && i-- > 0;) {
        const usp_thread *other = own->spans.items[i].thread;
        if (other == thread)
            return i;
        if (in_process == none && other && other->process && other->process == thread->process)
            in_process = i;
    }
    return in_process == none ? own->spans.count - 1 : in_process;
}

bool usp_take_open_span(usp_open_spans *open, const usp_span_key *key, const usp_thread *thread,
                        usp_open_span *span)
{
    uint64_t hash = hash_of(key);
    group *first = usp_map_get(&open->by_hash, hash), **link = find_link(&first, key), *own = *link;
    if (!own || !own->spans.count)
        return false;
    size_t chosen = choose(own, thread);
    *span = own->spans.items[chosen];
    remove_spans(own, chosen, 1);
    if (own->spans.count)
        return true;
    *link = own->next;
    if (first)
        usp_map_probe(&open->by_hash, hash)->value = first;
    else
        usp_map_remove(&open->by_hash, hash);
    own->next = open->spare;
    open->spare = own;
    return true;
}

static void free_groups(group *each)
{
    for (group *next; each; each = next) {
        next = each->next;
        give_up(each, each->spans.count);
        free(each->spans.items);
        free(each->text.items);
        free(each);
    }
}

void usp_give_up_open_spans(usp_open_spans *open)
{
    for (size_t at = 0; at < open->by_hash.capacity; at++)
        free_groups(open->by_hash.entries[at].value);
    free_groups(open->spare);
    usp_map_free(&open->by_hash);
    open->spare = NULL;
}

/* ---- Checkpoints ---- */

static USP_KEEPER(keep_span, usp_open_span, USP_KEPT(begin), USP_KEPT(thread), USP_KEPT(lane),
                  USP_KEPT(kind), USP_KEPT(selected), USP_KEPT(value));

/* A span with no kind could not be given up. */
static void keep_spans(usp_keeper *keeper, group *each)
{
    USP_KEEP_VECTOR(keeper, &each->spans, keep_span);
    if (keeper->restoring && keeper->failed)
        each->spans.count = 0;
}

static USP_KEEPER(keep_group, group, USP_SETUP(next), USP_KEPT(is_text), USP_KEPT(number),
                  USP_KEPT_VECTOR(text, usp_keep_8_bits), USP_KEPT_BY(spans, keep_spans));

static void keep_groups(usp_keeper *keeper, void *first)
{
    for (group **link = first;; link = &(*link)->next) {
        usp_keep_allocated(keeper, link, sizeof **link, keep_group);
        if (!*link)
            return;
    }
}

static void keep_by_hash(usp_keeper *keeper, usp_open_spans *open)
{
    usp_keep_map_by(keeper, &open->by_hash, keep_groups);
}

USP_KEEPER(usp_keep_open_spans, usp_open_spans, USP_KEPT_BY(by_hash, keep_by_hash),
           USP_SETUP(spare));
