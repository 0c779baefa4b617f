/* Finds the field that each length and selector names, and ties the two together with a key. */
#include <stdio.h>

#include "formats/ctf/metadata/builder.h"

/* The frame index of a type that does not enclose the dependent field. */
#define OUTSIDE SIZE_MAX

/* A site is the set of fields that one path of member names reaches from a scope's root. If there
 * are several, they lie in different options of a variant, so they can share a key. */
typedef struct site {
    usp_key key;
} site;

/* A compound around the field being bound, and which child leads to it. */
typedef struct frame {
    unspool_type **slot;
    size_t child;
} frame;

typedef struct binder {
    ctf_builder *builder;
    ctf_stream_draft *stream;
    ctf_event_draft *event;
    ctf_scope scope;
    unsigned roles;
    size_t depth;
    frame frames[USP_MAX_NESTING];
} binder;

typedef struct search {
    binder *binder;
    const ctf_location *location;
    ctf_scope scope;
    ctf_draft *target; /* the last one found */
} search;

static bool is_tsdl(const binder *b)
{
    return b->builder->schema->version == 1;
}

static _Noreturn void refuse_location(const search *s, const char *problem)
{
    char path[256] = "";
    size_t size = 0;
    for (size_t i = 0; i < s->location->step_count && size < sizeof path; i++)
        size += (size_t)snprintf(path + size, sizeof path - size, "%s%s", i ? "." : "",
                                 s->location->steps[i]->text);
    ctf_invalid(s->binder->builder, s->location->at, "the length or selector `%s` %s", path,
                problem);
}

/* A shared key gets a number above every key so far, and a class's private key skips the shared
 * numbers. */
static unsigned take_key(const search *s, ctf_key_pool *pool, unsigned *last_private)
{
    unsigned key = last_private ? *last_private + 1 : pool->highest + 1;
    while (key <= USP_MAX_KEYS && (pool->shared[key / 64] >> (key % 64) & 1))
        key++;
    if (key > USP_MAX_KEYS)
        ctf_refuse(s->binder->builder, UNSPOOL_ERROR_LIMIT, s->location->at,
                   "an event or a packet is past the limit of %d lengths and selectors",
                   USP_MAX_KEYS);
    if (last_private)
        *last_private = key;
    else
        pool->shared[key / 64] |= (uint64_t)1 << (key % 64);
    pool->highest = USP_MAX(pool->highest, key);
    return key;
}

static usp_key new_key(const search *s)
{
    binder *b = s->binder;
    if (s->scope <= CTF_PACKET_CONTEXT) {
        unsigned *last = s->scope == CTF_PACKET_CONTEXT ? &b->stream->last_packet_key : NULL;
        return (usp_key)(take_key(s, &b->builder->packet_keys, last) | USP_KEY_IN_PACKET);
    }
    unsigned *last = s->scope > CTF_COMMON_CONTEXT ? &b->event->last_key : NULL;
    return (usp_key)take_key(s, &b->stream->event_keys, last);
}

static site *site_below(ctf_builder *builder, const void *parent, const ctf_name *name)
{
    site *below = ctf_related(builder, parent, name);
    if (!below) {
        below = CTF_NEW(builder, site);
        ctf_relate(builder, parent, name, below);
    }
    return below;
}

static site *root_site(const search *s)
{
    binder *b = s->binder;
    return site_below(b->builder, ctf_scope_slot(b->builder, b->stream, b->event, s->scope), NULL);
}

static void take_target(search *s, unspool_type **slot, site *where)
{
    unspool_kind kind = (*slot)->kind;
    if (!usp_type_is_integer(*slot) && kind != UNSPOOL_BOOLEAN)
        refuse_location(s, "is not an integer");
    if (s->target && s->target->type.kind != kind)
        refuse_location(s, "is of different kinds in a variant's options");
    if (!where->key)
        where->key = new_key(s);
    s->target = ctf_own(s->binder->builder, slot);
    s->target->type.stores = where->key;
}

static ctf_draft *frame_draft(const binder *b, size_t level)
{
    return ctf_draft_of(*b->frames[level].slot);
}

static bool choose_alike(const unspool_type *a, const unspool_type *b, size_t option_count)
{
    for (size_t i = 0; i < option_count; i++)
        if (a->members[i].ranges.items != b->members[i].ranges.items)
            return false;
    return true;
}

/* Whether a variant around the dependent field proves that `variant` took `option`. */
static bool is_known_choice(const search *s, const unspool_type *variant, size_t option)
{
    const binder *b = s->binder;
    for (size_t level = 0; level < b->depth; level++) {
        const unspool_type *around = *b->frames[level].slot;
        if (around->kind != UNSPOOL_VARIANT || around->key != variant->key ||
            b->frames[level].child != option)
            continue;
        ctf_count_fields(b->builder, option, s->location->at);
        if (choose_alike(around, variant, option + 1))
            return true;
    }
    return false;
}

static bool follow(search *s, unspool_type **slot, size_t level, size_t step, site *where);

static bool follow_variant(search *s, ctf_draft *variant, size_t level, size_t step, site *where)
{
    binder *b = s->binder;
    usp_member *options = variant->type.members;
    if (is_tsdl(b)) {
        /* A TSDL path names the option too. */
        if (step == s->location->step_count)
            refuse_location(s, "is not an integer");
        size_t named = ctf_find_name(b->builder, variant, s->location->steps[step++]);
        if (named == SIZE_MAX || (level != OUTSIDE && named != b->frames[level].child))
            return false;
        if (level == OUTSIDE && is_known_choice(s, &variant->type, named))
            return follow(s, &options[named].type, OUTSIDE, step, where);
    }
    if (level != OUTSIDE)
        return follow(s, &options[b->frames[level].child].type, level + 1, step, where);
    ctf_count_fields(b->builder, variant->type.member_count, s->location->at);
    for (size_t i = 0; i < variant->type.member_count; i++)
        if (!follow(s, &options[i].type, OUTSIDE, step, where))
            refuse_location(s, "is missing from an option of the variant that holds it");
    return variant->type.member_count > 0;
}

/* Follows the path from `step` on. `level` is the index of the type's frame, or OUTSIDE. */
static bool follow(search *s, unspool_type **slot, size_t level, size_t step, site *where)
{
    binder *b = s->binder;
    unspool_kind kind = (*slot)->kind;
    if (level == b->depth)
        return false; /* the dependent field itself */
    if (kind == UNSPOOL_VARIANT)
        return follow_variant(s, ctf_own(b->builder, slot), level, step, where);
    if ((*slot)->element && level != OUTSIDE)
        return follow(s, &(*slot)->element, level + 1, step, where);
    if (step == s->location->step_count) {
        if (level == OUTSIDE)
            take_target(s, slot, where);
        return level == OUTSIDE;
    }
    if (kind != UNSPOOL_STRUCT)
        return false;
    const ctf_name *name = s->location->steps[step];
    size_t index = ctf_find_name(b->builder, ctf_draft_of(*slot), name);
    if (index == SIZE_MAX || (level != OUTSIDE && index > b->frames[level].child))
        return false;
    bool encloses = level != OUTSIDE && index == b->frames[level].child;
    return follow(s, &ctf_own(b->builder, slot)->type.members[index].type,
                  encloses ? level + 1 : OUTSIDE, step + 1, site_below(b->builder, where, name));
}

static bool search_scope(search *s, ctf_scope scope)
{
    binder *b = s->binder;
    unspool_type **root = ctf_scope_slot(b->builder, b->stream, b->event, scope);
    if (scope > b->scope || !*root)
        return false;
    s->scope = scope;
    return follow(s, root, scope == b->scope ? 0 : OUTSIDE, 0, root_site(s));
}

static bool search_frame(search *s, size_t level)
{
    binder *b = s->binder;
    if (ctf_find_name(b->builder, frame_draft(b, level), s->location->steps[0]) == SIZE_MAX)
        return false;
    site *where = root_site(s);
    for (size_t i = 0; i < level; i++)
        if (frame_draft(b, i)->type.kind == UNSPOOL_STRUCT)
            where = site_below(b->builder, where, frame_draft(b, i)->names[b->frames[i].child]);
    return follow(s, b->frames[level].slot, level, 0, where);
}

/* CTF 2 starts at exactly one of the structures around the field. */
static bool search_one_structure(search *s)
{
    size_t ups = s->location->ups;
    for (size_t level = s->binder->depth; level-- > 0;)
        if (frame_draft(s->binder, level)->type.kind == UNSPOOL_STRUCT && ups-- == 0)
            return search_frame(s, level);
    return false;
}

/* TSDL searches outwards from the structure in which the name was visible where it was written, and
 * then in earlier scopes. */
static bool search_outwards(search *s)
{
    binder *b = s->binder;
    size_t start = b->depth;
    for (size_t level = 0; level < b->depth && s->location->home; level++)
        if (frame_draft(b, level)->body == s->location->home)
            start = level + 1;
    for (size_t level = start; level-- > 0;)
        if (search_frame(s, level))
            return true;
    for (ctf_scope scope = b->scope; scope-- > CTF_PACKET_HEADER;)
        if (search_scope(s, scope))
            return true;
    return false;
}

/* The result is cached, since an alias may bring the same long name here many times. */
static const ctf_name *shown_name(const search *s, const usp_member *option)
{
    ctf_builder *builder = s->binder->builder;
    ctf_name *name = ctf_related(builder, option->name, NULL);
    if (!name) {
        name = ctf_intern(builder, option->name, strlen(option->name), s->location->at);
        ctf_relate(builder, option->name, NULL, name);
    }
    return name;
}

/* A TSDL option is chosen by the label that has the option's name, either as spelled or as
 * shown. */
static void select_by_labels(const search *s, ctf_draft *variant)
{
    ctf_builder *builder = s->binder->builder;
    if (!s->target->type.label_count)
        refuse_location(s, "is not an enumeration");
    for (size_t i = 0; i < variant->type.member_count; i++) {
        usp_member *option = &variant->type.members[i];
        size_t label = ctf_find_name(builder, s->target, variant->names[i]);
        if (label == SIZE_MAX) {
            const ctf_name *shown = shown_name(s, option);
            if (ctf_find_name(builder, variant, shown) == SIZE_MAX)
                label = ctf_find_name(builder, s->target, shown);
        }
        if (label != SIZE_MAX)
            option->ranges = s->target->type.labels[label].ranges;
    }
}

static void check_target(const search *s, const ctf_draft *dependent)
{
    unspool_kind kind = s->target->type.kind;
    bool takes_boolean = dependent->type.kind == UNSPOOL_OPTIONAL && !dependent->type.present.count;
    if (takes_boolean && kind != UNSPOOL_BOOLEAN)
        refuse_location(s, "is an integer, so its optional needs `selector-field-ranges`");
    if (!takes_boolean && kind == UNSPOOL_BOOLEAN)
        refuse_location(s, "is a boolean, where an integer is needed");
    if (dependent->type.extent == USP_KEYED && kind == UNSPOOL_SIGNED)
        refuse_location(s, "is signed, but a length must be unsigned");
    if (kind == UNSPOOL_SIGNED ? dependent->needs_unsigned : dependent->needs_signed)
        refuse_location(s, "cannot hold the values in the selector's ranges");
}

static void bind_location(binder *b, ctf_draft *dependent)
{
    const ctf_location *location = dependent->location;
    search s = {.binder = b, .location = location, .scope = b->scope};
    bool found = location->absolute ? search_scope(&s, location->origin)
                 : is_tsdl(b)       ? search_outwards(&s)
                                    : search_one_structure(&s);
    if (!found)
        refuse_location(&s, "names no field that is decoded before it");
    check_target(&s, dependent);
    dependent->type.key = s.target->type.stores;
    dependent->type.key_signed = s.target->type.kind == UNSPOOL_SIGNED;
    if (is_tsdl(b) && dependent->type.kind == UNSPOOL_VARIANT)
        select_by_labels(&s, dependent);
    if (s.scope == CTF_EVENT_HEADER && b->scope == CTF_COMMON_CONTEXT)
        b->stream->context_uses_header = true;
    else if (s.scope == CTF_EVENT_HEADER && b->scope > CTF_COMMON_CONTEXT)
        b->event->uses_header = true;
}

static void bind_type(binder *b, unspool_type **slot)
{
    if (!ctf_draft_of(*slot)->contextual)
        return;
    ctf_draft *draft = ctf_own(b->builder, slot);
    unspool_type *type = &draft->type;
    b->roles |= type->roles;
    if (draft->location)
        bind_location(b, draft);
    if (!usp_type_is_compound(type))
        return;
    frame *own = &b->frames[b->depth++];
    *own = (frame){slot, 0};
    if (type->element)
        bind_type(b, &type->element);
    for (; own->child < type->member_count; own->child++)
        bind_type(b, &type->members[own->child].type);
    b->depth--;
}

unsigned ctf_bind(ctf_builder *builder, ctf_stream_draft *stream, ctf_event_draft *event,
                  ctf_scope scope)
{
    unspool_type **root = ctf_scope_slot(builder, stream, event, scope);
    if (!*root || !ctf_draft_of(*root)->contextual)
        return 0;
    binder b = {.builder = builder, .stream = stream, .event = event, .scope = scope};
    bind_type(&b, root);
    return b.roles;
}
