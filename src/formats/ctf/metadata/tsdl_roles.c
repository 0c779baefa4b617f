/* CTF 1.8 gives meaning by names and by clock mappings; this turns both into CTF 2's roles. */
#include "formats/ctf/metadata/tsdl.h"

typedef struct walk {
    ctf_builder *builder;
    ctf_stream_draft *stream;
    ctf_scope scope;
    size_t at;
} walk;

static const tsdl_special_name *find_special(const walk *w, const unspool_type *parent,
                                             const char *name, size_t depth)
{
    if (w->scope > CTF_EVENT_HEADER || (depth > 0 && w->scope != CTF_EVENT_HEADER))
        return NULL;
    for (const tsdl_special_name *special = tsdl_special_names; special->name; special++) {
        if (special->scope == w->scope && strcmp(special->name, name) == 0)
            return parent->kind == UNSPOOL_STRUCT || special->role == USP_ROLE_CLOCK ? special
                                                                                     : NULL;
    }
    return NULL;
}

static usp_clock *implicit_clock(const walk *w)
{
    ctf_builder *builder = w->builder;
    if (builder->clocks.count > 1)
        ctf_invalid(builder, w->at,
                    "a timestamp in the %s needs a `map`, since there are several clocks",
                    ctf_scope_name(w->scope));
    if (!builder->clocks.count) {
        usp_clock *clock = CTF_NEW(builder, usp_clock);
        clock->frequency = USP_NS_PER_SECOND;
        clock->identity.name = "default";
        ctf_add_clock(builder, ctf_intern(builder, "default", strlen("default"), w->at), clock,
                      w->at);
    }
    return builder->clocks.items[0];
}

/* Whether the field is on the stream's clock, which the first such field chooses. */
static bool adopt_clock(const walk *w, const ctf_draft *field)
{
    usp_clock *clock = field->clock ? ctf_find_clock(w->builder, field->clock) : implicit_clock(w);
    if (!clock)
        ctf_invalid(w->builder, w->at, "the clock `%s` is not declared", field->clock->text);
    if (!w->stream->default_clock)
        w->stream->default_clock = clock;
    return w->stream->default_clock == clock;
}

static void mark_uuid(const walk *w, unspool_type **slot)
{
    const unspool_type *type = *slot, *element = type->element;
    bool of_bytes = type->kind == UNSPOOL_STRING || (element && usp_type_is_integer(element) &&
                                                     element->bits == 8 && element->align == 8);
    if (!of_bytes || type->length != 16 || !w->builder->schema->has_uuid)
        return;
    ctf_draft *blob = ctf_new_draft(w->builder, UNSPOOL_BLOB, w->at);
    blob->type.length = 16;
    blob->type.roles = USP_ROLE_BIT(USP_ROLE_METADATA_UUID);
    blob->contextual = true;
    *slot = &blob->type;
}

static void mark_special(const walk *w, unspool_type **slot, const tsdl_special_name *special)
{
    ctf_draft *field = ctf_own(w->builder, slot);
    if (field->type.kind == UNSPOOL_SIGNED && field->type.label_count)
        ctf_invalid(w->builder, w->at, "`%s` in the %s must be unsigned", special->name,
                    ctf_scope_name(w->scope));
    bool is_time = special->role == USP_ROLE_CLOCK || special->role == USP_ROLE_PACKET_END_CLOCK;
    if (is_time && !adopt_clock(w, field))
        ctf_invalid(w->builder, w->at, "this stream's timestamps are on different clocks");
    field->type.kind = UNSPOOL_UNSIGNED;
    field->type.roles = (uint16_t)USP_ROLE_BIT(special->role);
    field->contextual = true;
}

static void mark_type(const walk *w, unspool_type **slot, size_t depth);

static void mark_member(const walk *w, const unspool_type *parent, usp_member *member, size_t depth)
{
    const tsdl_special_name *special = find_special(w, parent, member->name, depth);
    if (special && special->role == USP_ROLE_METADATA_UUID)
        mark_uuid(w, &member->type);
    else if (special && usp_type_is_integer(member->type))
        mark_special(w, &member->type, special);
    else if (special && !depth && special->role != USP_ROLE_CLOCK &&
             !usp_type_is_compound(member->type))
        ctf_invalid(w->builder, w->at, "`%s` in the %s must be an integer", special->name,
                    ctf_scope_name(w->scope));
    else
        mark_type(w, &member->type, depth + 1);
}

static void mark_type(const walk *w, unspool_type **slot, size_t depth)
{
    bool has_names = w->scope <= CTF_EVENT_HEADER && usp_type_is_compound(*slot);
    if (!has_names && !ctf_draft_of(*slot)->contextual)
        return;
    ctf_draft *draft = ctf_own(w->builder, slot);
    unspool_type *type = &draft->type;
    /* A field on some other clock stays an ordinary integer. */
    if (draft->clock && w->stream && type->kind == UNSPOOL_UNSIGNED && adopt_clock(w, draft))
        type->roles = USP_ROLE_BIT(USP_ROLE_CLOCK);
    if (type->element) {
        mark_type(w, &type->element, depth + 1);
        draft->contextual |= ctf_draft_of(type->element)->contextual;
    }
    for (size_t i = 0; i < type->member_count; i++) {
        mark_member(w, type, &type->members[i], depth);
        draft->contextual |= ctf_draft_of(type->members[i].type)->contextual;
    }
}

static void mark_scope(ctf_builder *builder, ctf_stream_draft *stream, ctf_event_draft *event,
                       ctf_scope scope, size_t at)
{
    unspool_type **root = ctf_scope_slot(builder, stream, event, scope);
    if (*root)
        mark_type(&(walk){builder, stream, scope, at}, root, 0);
}

void tsdl_assign_roles(ctf_builder *builder)
{
    mark_scope(builder, NULL, NULL, CTF_PACKET_HEADER, builder->trace_at);
    for (size_t i = 0; i < builder->streams.count; i++) {
        ctf_stream_draft *stream = builder->streams.items[i];
        for (ctf_scope scope = CTF_PACKET_CONTEXT; scope <= CTF_COMMON_CONTEXT; scope++)
            mark_scope(builder, stream, NULL, scope, stream->at);
    }
    for (size_t i = 0; i < builder->events.count; i++) {
        ctf_event_draft *event = builder->events.items[i];
        for (ctf_scope scope = CTF_SPECIFIC_CONTEXT; scope <= CTF_PAYLOAD; scope++)
            mark_scope(builder, event->stream, event, scope, event->at);
    }
}
