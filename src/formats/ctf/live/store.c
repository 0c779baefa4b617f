#include "formats/ctf/live/store.h"

#include <assert.h>
#include <stdlib.h>

static void *keep(ctf_store *store, const void *bytes, size_t size)
{
    if (!size || store->arena.failed)
        return NULL;
    void *kept = usp_name_map_get(&store->by_content, bytes, size);
    if (!kept) {
        kept = usp_arena_copy(&store->arena, bytes, size);
        store->arena.failed |= !kept || !usp_name_map_put(&store->by_content, bytes, size, kept);
    }
    return kept;
}

/* Keeps the content of a buffer, and frees it. */
static void *keep_all(ctf_store *store, usp_buffer *items)
{
    store->arena.failed |= items->failed;
    void *kept = keep(store, items->data, items->size);
    usp_buffer_free(items);
    return kept;
}

const char *ctf_store_text(ctf_store *store, const char *text)
{
    return text ? keep(store, text, strlen(text) + 1) : NULL;
}

static usp_ranges keep_ranges(ctf_store *store, usp_ranges ranges)
{
    return (usp_ranges){keep(store, ranges.items, ranges.count * sizeof *ranges.items),
                        ranges.count};
}

static usp_member *keep_members(ctf_store *store, const unspool_type *type)
{
    usp_buffer members = {0};
    for (size_t i = 0; i < type->member_count; i++) {
        const usp_member *old = &type->members[i];
        usp_member member = {ctf_store_text(store, old->name), ctf_store_type(store, old->type),
                             keep_ranges(store, old->ranges)};
        usp_append(&members, &member, sizeof member);
    }
    return keep_all(store, &members);
}

static const usp_label *keep_labels(ctf_store *store, const unspool_type *type)
{
    usp_buffer labels = {0};
    for (size_t i = 0; i < type->label_count; i++) {
        usp_label label = {ctf_store_text(store, type->labels[i].name),
                           keep_ranges(store, type->labels[i].ranges)};
        usp_append(&labels, &label, sizeof label);
    }
    return keep_all(store, &labels);
}

/* Types are compared as bytes, so their padding must be zero, which no assignment promises. */
static void copy_scalars(unspool_type *copy, const unspool_type *type)
{
    static_assert(sizeof *type == 120, "copy the new member of unspool_type here too");
    memset(copy, 0, sizeof *copy);
    copy->kind = type->kind;
    copy->extent = type->extent;
    copy->encoding = type->encoding;
    copy->align = type->align;
    copy->bits = type->bits;
    copy->base = type->base;
    copy->big_endian = type->big_endian;
    copy->bits_reversed = type->bits_reversed;
    copy->roles = type->roles;
    copy->stores = type->stores;
    copy->key = type->key;
    copy->key_signed = type->key_signed;
    copy->member_count = type->member_count;
    copy->label_count = type->label_count;
    copy->length = type->length;
    copy->hidden = type->hidden;
    copy->has_hidden = type->has_hidden;
    copy->ascends = type->ascends;
    copy->plain = type->plain;
    memcpy(copy->first_options, type->first_options, sizeof copy->first_options);
    copy->weight = type->weight;
    copy->size = type->size;
}

unspool_type *ctf_store_type(ctf_store *store, const unspool_type *type)
{
    unspool_type *kept = usp_map_get(&store->by_origin, (uintptr_t)type);
    if (kept || !type || store->arena.failed)
        return kept;
    unspool_type copy;
    copy_scalars(&copy, type);
    copy.members = keep_members(store, type);
    copy.element = ctf_store_type(store, type->element);
    copy.labels = keep_labels(store, type);
    copy.present = keep_ranges(store, type->present);
    copy.media_type = ctf_store_text(store, type->media_type);
    kept = keep(store, &copy, sizeof copy);
    store->arena.failed |= !kept || !usp_map_put(&store->by_origin, (uintptr_t)type, kept);
    return kept;
}

usp_identity ctf_store_identity(ctf_store *store, usp_identity identity)
{
    return (usp_identity){ctf_store_text(store, identity.name_space),
                          ctf_store_text(store, identity.name),
                          ctf_store_text(store, identity.uid)};
}

unspool_env_entry *ctf_store_env(ctf_store *store, const unspool_env_entry *env, size_t count)
{
    usp_buffer entries = {0};
    for (size_t i = 0; i < count; i++) {
        unspool_env_entry entry = {ctf_store_text(store, env[i].name),
                                   ctf_store_text(store, env[i].text), env[i].number};
        usp_append(&entries, &entry, sizeof entry);
    }
    return keep_all(store, &entries);
}

usp_clock *ctf_store_clock(ctf_store *store, const usp_clock *clock)
{
    usp_clock copy = *clock;
    copy.id = ctf_store_text(store, clock->id);
    copy.description = ctf_store_text(store, clock->description);
    copy.identity = ctf_store_identity(store, clock->identity);
    copy.origin = ctf_store_identity(store, clock->origin);
    return usp_arena_copy(&store->arena, &copy, sizeof copy);
}

void ctf_store_forget_origins(ctf_store *store)
{
    usp_map_free(&store->by_origin);
}

void ctf_store_free(ctf_store *store)
{
    usp_map_free(&store->by_origin);
    usp_name_map_free(&store->by_content);
    usp_arena_free(&store->arena);
}
