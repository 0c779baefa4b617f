/* Making, searching and copying draft types. */
#include "formats/ctf/metadata/builder.h"

/* Longer lists of names get an index. */
#define SHORT_LIST 32

ctf_draft *ctf_new_draft(ctf_builder *builder, unspool_kind kind, size_t at)
{
    ctf_count_declaration(builder, at);
    ctf_draft *draft = CTF_NEW(builder, ctf_draft);
    draft->type.kind = kind;
    draft->type.align = 1;
    draft->fields = 1;
    draft->depth = 1;
    return draft;
}

static void adopt(ctf_builder *builder, ctf_draft *parent, const ctf_draft *child, size_t at)
{
    if (child->depth >= parent->depth) {
        ctf_check_depth(builder, child->depth + 1u, at);
        parent->depth = child->depth + 1;
    }
    parent->fields = USP_MIN(parent->fields + child->fields, CTF_MAX_FIELDS + 1);
    parent->max_align = USP_MAX(parent->max_align, USP_MAX(child->max_align, child->type.align));
    parent->contextual |= child->contextual;
}

ctf_draft *ctf_new_wrapper(ctf_builder *builder, unspool_kind kind, ctf_draft *element, size_t at)
{
    ctf_draft *draft = ctf_new_draft(builder, kind, at);
    draft->type.element = &element->type;
    adopt(builder, draft, element, at);
    return draft;
}

void ctf_add_member(ctf_builder *builder, ctf_name *name, usp_member member, size_t at)
{
    ctf_count_declaration(builder, at);
    CTF_PUSH(builder, &builder->members, (ctf_pending_member){name, member});
}

ctf_draft *ctf_new_compound(ctf_builder *builder, unspool_kind kind, size_t first, size_t at)
{
    ctf_draft *draft = ctf_new_draft(builder, kind, at);
    size_t count = builder->members.count - first;
    uint32_t list = ++builder->lists;
    draft->type.member_count = (uint32_t)count;
    draft->type.members = CTF_NEW_ARRAY(builder, usp_member, count);
    draft->names = CTF_NEW_ARRAY(builder, ctf_name *, count);
    for (size_t i = 0; i < count; i++) {
        const ctf_pending_member *pending = &builder->members.items[first + i];
        if (pending->name && ctf_name_repeats(pending->name, list, i))
            ctf_invalid(builder, at, "two %s are named `%s`",
                        kind == UNSPOOL_STRUCT ? "members" : "options", pending->name->text);
        draft->names[i] = pending->name;
        draft->type.members[i] = pending->member;
        adopt(builder, draft, ctf_draft_of(pending->member.type), at);
    }
    builder->members.count = first;
    return draft;
}

void ctf_add_label_range(ctf_builder *builder, ctf_name *label, usp_range range, size_t at)
{
    ctf_count_declaration(builder, at);
    CTF_PUSH(builder, &builder->ranges, (ctf_pending_range){label, range});
}

void ctf_set_labels(ctf_builder *builder, ctf_draft *draft)
{
    const ctf_pending_range *pending = builder->ranges.items;
    size_t range_count = builder->ranges.count;
    uint32_t list = ++builder->lists;
    uint32_t count = 0;
    for (size_t i = 0; i < range_count; i++)
        count += !ctf_name_repeats(pending[i].label, list, count);

    usp_label *labels = CTF_NEW_ARRAY(builder, usp_label, count);
    usp_range *ranges = CTF_NEW_ARRAY(builder, usp_range, range_count);
    draft->names = CTF_NEW_ARRAY(builder, ctf_name *, count);
    for (size_t i = 0; i < range_count; i++) {
        ctf_name *name = pending[i].label;
        draft->names[name->position] = name;
        labels[name->position].name = name->text;
        labels[name->position].ranges.count++;
    }
    for (size_t i = 0, used = 0; i < count; i++) {
        labels[i].ranges.items = ranges + used;
        used += labels[i].ranges.count;
        labels[i].ranges.count = 0;
    }
    for (size_t i = 0; i < range_count; i++) {
        usp_ranges *own = &labels[pending[i].label->position].ranges;
        ranges[(size_t)(own->items - ranges) + own->count++] = pending[i].range;
    }
    draft->type.labels = labels;
    draft->type.label_count = count;
    builder->ranges.count = 0;
}

void ctf_set_location(ctf_draft *draft, const ctf_location *location)
{
    draft->location = location;
    draft->contextual = true;
    if (draft->type.kind != UNSPOOL_VARIANT && draft->type.kind != UNSPOOL_OPTIONAL)
        draft->type.extent = USP_KEYED;
}

size_t ctf_find_name(ctf_builder *builder, const ctf_draft *draft, const ctf_name *name)
{
    ctf_name **names = draft->names;
    size_t count = draft->type.member_count + draft->type.label_count;
    if (count <= SHORT_LIST) {
        for (size_t i = 0; i < count; i++)
            if (names[i] == name)
                return i;
        return SIZE_MAX;
    }
    /* An entry with a NULL name marks that the list has been indexed. */
    if (!ctf_related(builder, names, NULL)) {
        ctf_relate(builder, names, NULL, names);
        for (size_t i = 0; i < count; i++)
            ctf_relate(builder, names, names[i], &names[i]);
    }
    ctf_name **found = ctf_related(builder, names, name);
    return found ? (size_t)(found - names) : SIZE_MAX;
}

ctf_draft *ctf_own(ctf_builder *builder, unspool_type **slot)
{
    ctf_draft *shared = ctf_draft_of(*slot);
    if (shared->owned)
        return shared;
    ctf_draft *copy = CTF_NEW(builder, ctf_draft);
    *copy = *shared;
    copy->owned = true;
    size_t count = shared->type.member_count;
    if (count) {
        copy->type.members = CTF_NEW_ARRAY(builder, usp_member, count);
        memcpy(copy->type.members, shared->type.members, count * sizeof(usp_member));
    }
    *slot = &copy->type;
    return copy;
}
