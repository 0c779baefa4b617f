#include "state/space.h"

#include <search.h>
#include <stdlib.h>

static bool has_its_fields(const usp_space_event *bound)
{
    switch (bound->change) {
    case USP_SPACE_LIST:
    case USP_SPACE_OPEN:
        return bound->base && bound->size && bound->path;
    case USP_SPACE_UNLOAD:
    case USP_SPACE_CLOSE:
        return bound->base;
    case USP_SPACE_BUILD_ID:
        return bound->base && bound->build_id;
    default:
        return true;
    }
}

usp_space_event usp_bind_space_event(const unspool_class *event_class)
{
    usp_meaning meaning = usp_meaning_of(event_class);
    if (meaning.kind != USP_MEANS_MAPPING)
        return (usp_space_event){0};
    bool in_dump = meaning.variant == USP_SPACE_DUMPED_BUILD_ID;
    const unspool_field *old_path = usp_role_field(&meaning, USP_AS_OLD_BINARY);
    usp_space_event bound = {
        .change = in_dump ? USP_SPACE_BUILD_ID : meaning.variant,
        .in_dump = in_dump,
        .old_layout = old_path,
        .base = usp_role_field(&meaning, USP_AS_BASE),
        .size = usp_role_field(&meaning, USP_AS_MAPPED_SIZE),
        .path = old_path ? old_path : usp_role_field(&meaning, USP_AS_BINARY),
        .is_pic = usp_role_field(&meaning, USP_AS_IS_PIC),
        .build_id = usp_role_field(&meaning, USP_AS_BUILD_ID),
    };
    return has_its_fields(&bound) ? bound : (usp_space_event){0};
}

/* Spaces share one of these until either changes, so a fork() costs the same with any libraries. */
struct usp_mapping_tree {
    void *root; /* of tsearch(), by base */
    size_t users;
};

static int compare_bases(const void *a, const void *b)
{
    uint64_t left = ((const usp_mapping *)a)->base, right = ((const usp_mapping *)b)->base;
    return (left > right) - (left < right);
}

typedef struct floor_search {
    uint64_t address;
    usp_mapping **found;
} floor_search;

/* Each mapping at or below the address that a search meets is nearer than those before it. */
static int approach(const void *key, const void *node)
{
    const floor_search *search = key;
    usp_mapping *mapping = (usp_mapping *)node;
    if (mapping->base > search->address)
        return -1;
    *search->found = mapping;
    return mapping->base < search->address;
}

/* The mapping with the highest base at or below the address, or NULL. */
static usp_mapping *last_up_to(const usp_space *space, uint64_t address)
{
    usp_mapping *found = NULL;
    if (space->tree)
        tfind(&(floor_search){address, &found}, &space->tree->root, approach);
    return found;
}

static usp_mapping *last_below(const usp_space *space, uint64_t address)
{
    return address ? last_up_to(space, address - 1) : NULL;
}

const usp_mapping *usp_space_find(const usp_space *space, uint64_t address)
{
    const usp_mapping *mapping = last_up_to(space, address);
    return mapping && address < mapping->end ? mapping : NULL;
}

const usp_mapping *usp_space_nearest(const usp_space *space, uint64_t address)
{
    return last_up_to(space, address);
}

static usp_mapping *find_base(usp_space *space, uint64_t base)
{
    usp_mapping *mapping = last_up_to(space, base);
    return mapping && mapping->base == base ? mapping : NULL;
}

void usp_space_clear(usp_space *space)
{
    if (space->tree && !--space->tree->users) {
        tdestroy(space->tree->root, free);
        free(space->tree);
    }
    *space = (usp_space){.generation = space->generation + space->count};
}

void usp_space_share(usp_space *space, const usp_space *from)
{
    *space = *from;
    if (space->tree)
        space->tree->users++;
}

static bool add_copy(usp_mapping_tree *tree, const usp_mapping *mapping)
{
    usp_mapping *copy = malloc(sizeof *copy);
    if (!copy)
        return false;
    *copy = *mapping;
    usp_mapping **held = tsearch(copy, &tree->root, compare_bases);
    if (held && *held == copy)
        return true;
    if (held)
        **held = *mapping;
    free(copy);
    return held;
}

/* Gives the space a tree that no other uses. False when out of memory. */
static bool own_tree(usp_space *space)
{
    if (space->tree && space->tree->users == 1)
        return true;
    usp_space own = {.tree = calloc(1, sizeof *own.tree)};
    if (!own.tree)
        return false;
    own.tree->users = 1;
    for (usp_mapping *each = last_up_to(space, UINT64_MAX); each;
         each = last_below(space, each->base)) {
        if (!add_copy(own.tree, each)) {
            usp_space_clear(&own);
            return false;
        }
    }
    if (space->tree)
        space->tree->users--;
    space->tree = own.tree;
    return true;
}

static void remove_mapping(usp_space *space, usp_mapping *mapping)
{
    tdelete(mapping, &space->tree->root, compare_bases);
    free(mapping);
    space->count--;
    space->generation++;
}

bool usp_space_insert(usp_space *space, const usp_mapping *mapping)
{
    bool replaces = find_base(space, mapping->base);
    if (!own_tree(space) || !add_copy(space->tree, mapping))
        return false;
    space->count += !replaces;
    space->generation++;
    return true;
}

bool usp_space_cover(usp_space *space, const usp_mapping *mapping)
{
    if (mapping->end <= mapping->base)
        return true;
    if (!own_tree(space))
        return false;
    for (usp_mapping *old; (old = last_below(space, mapping->end)) && old->end > mapping->base;) {
        usp_mapping rest = *old;
        rest.base = mapping->end;
        rest.file_offset += rest.base - old->base;
        if (old->base < mapping->base)
            old->end = mapping->base;
        else
            remove_mapping(space, old);
        if (rest.base < rest.end && !usp_space_insert(space, &rest))
            return false;
    }
    return usp_space_insert(space, mapping);
}

static void remove_unlisted(usp_space *space)
{
    for (usp_mapping *each = last_up_to(space, UINT64_MAX), *next; each; each = next) {
        next = last_below(space, each->base);
        if (each->dump != space->dumps)
            remove_mapping(space, each);
    }
}

static bool has_path(const usp_mapping *mapping, usp_text path)
{
    const char *own = mapping->binary->path;
    return strlen(own) == path.size && memcmp(own, path.bytes, path.size) == 0;
}

static usp_mapping *add_mapping(usp_space *space, usp_binaries *binaries,
                                const usp_space_event *binding, const unspool_event *event)
{
    uint64_t base = usp_read_integer(event, binding->base);
    uint64_t end = usp_add_saturating(base, usp_read_integer(event, binding->size));
    usp_text path = usp_read_text(event, binding->path);
    if (end == base || !path.size) /* the vDSO has no size */
        return NULL;
    usp_mapping *old = find_base(space, base);
    if (old && old->end == end && has_path(old, path))
        return old;
    if (old)
        remove_mapping(space, old);
    while (!binding->old_layout && (old = last_up_to(space, end - 1)) && old->end > base)
        remove_mapping(space, old);

    usp_mapping added = {.base = base, .end = end, .binary = usp_binary_of(binaries, path, NULL)};
    added.fixed = binding->is_pic && !usp_read_integer(event, binding->is_pic);
    if (added.binary && usp_space_insert(space, &added))
        return find_base(space, base);
    binaries->arena.failed = true;
    return NULL;
}

/* CTF 1.8 has it as a sequence of bytes, and CTF 2 may have a BLOB. */
static void add_to_build_id(void *context, const char *name, const unspool_value *value)
{
    (void)name;
    usp_build_id *build_id = context;
    if (value->kind == UNSPOOL_BLOB && value->size) {
        build_id->size = USP_MIN(value->size, USP_MAX_BUILD_ID);
        memcpy(build_id->bytes, value->as.bytes, build_id->size);
    } else if (value->kind <= UNSPOOL_SIGNED && build_id->size < USP_MAX_BUILD_ID) {
        build_id->bytes[build_id->size++] = (uint8_t)value->as.u;
    }
}

static void set_build_id(usp_space *space, usp_binaries *binaries, usp_mapping *mapping,
                         const usp_space_event *binding, const unspool_event *event)
{
    usp_build_id build_id = {0};
    unspool_visitor visitor = {
        .size = sizeof visitor, .value = add_to_build_id, .context = &build_id};
    unspool_visit_field(event, binding->build_id, &visitor);
    const char *path = mapping->binary->path;
    usp_binary *binary = usp_binary_of(binaries, (usp_text){path, strlen(path)}, &build_id);
    if (binary && binary != mapping->binary) {
        mapping->binary = binary;
        space->generation++;
    }
    mapping->dumped_build_id |= binding->in_dump;
}

void usp_space_apply(usp_space *space, usp_binaries *binaries, const usp_space_event *binding,
                     const unspool_event *event)
{
    if (!own_tree(space)) {
        binaries->arena.failed = true;
        return;
    }
    usp_mapping *mapping = NULL;
    if (binding->change == USP_SPACE_LIST || binding->change == USP_SPACE_OPEN)
        mapping = add_mapping(space, binaries, binding, event);
    else if (binding->base)
        mapping = find_base(space, usp_read_integer(event, binding->base));

    /* Other threads run during a state dump, so the old mappings serve until it ends. */
    if (binding->change == USP_SPACE_DUMP_START)
        space->dumps++;
    if (binding->change == USP_SPACE_DUMP_END)
        remove_unlisted(space);
    if (!mapping)
        return;

    switch (binding->change) {
    case USP_SPACE_LIST:
        mapping->listed = true;
        mapping->dump = space->dumps;
        break;
    case USP_SPACE_OPEN:
        mapping->opens++;
        mapping->dump = space->dumps;
        break;
    case USP_SPACE_CLOSE:
        if (mapping->opens && !--mapping->opens && !mapping->listed)
            remove_mapping(space, mapping);
        break;
    case USP_SPACE_UNLOAD:
        remove_mapping(space, mapping);
        break;
    case USP_SPACE_BUILD_ID:
        set_build_id(space, binaries, mapping, binding, event);
        break;
    default:
        break;
    }
}

uint64_t usp_address_in_file(usp_binaries *binaries, const usp_mapping *mapping, uint64_t address)
{
    usp_elf *elf = usp_binary_elf(binaries, mapping->binary);
    if (!elf)
        return address - mapping->base;
    const usp_elf_info *info = usp_elf_describe(elf);
    /* Old tracers give a fixed executable the loader's base for it, which is 0. */
    if (!info->position_independent && !mapping->base)
        return address;
    return address - mapping->base + info->low;
}

/* ---- Checkpoints ---- */

static USP_KEEPER(keep_mapping, usp_mapping, USP_KEPT(base), USP_KEPT(end), USP_KEPT(file_offset),
                  USP_KEPT(binary), USP_KEPT(opens), USP_KEPT(dump), USP_KEPT(listed),
                  USP_KEPT(fixed), USP_KEPT(dumped_build_id));

static void keep_mappings(usp_keeper *keeper, void *tree)
{
    usp_space space = {tree};
    usp_mapping restored = {0};
    for (usp_mapping *each = last_up_to(&space, UINT64_MAX);
         usp_keep_number(keeper, each != NULL);) {
        keep_mapping(keeper, each ? each : &restored);
        if (each)
            each = last_below(&space, each->base);
        else
            usp_keeper_check(keeper, add_copy(tree, &restored));
    }
}

static void keep_tree(usp_keeper *keeper, usp_space *space)
{
    usp_keep_allocated(keeper, &space->tree, sizeof *space->tree, keep_mappings);
    if (keeper->restoring && space->tree)
        space->tree->users++;
}

USP_KEEPER(usp_keep_space, usp_space, USP_KEPT_BY(tree, keep_tree), USP_KEPT(count),
           USP_KEPT(dumps), USP_KEPT(generation));
