#include "formats/ctf/write/framing.h"

#include <stdlib.h>

#define ID_ROLE USP_ROLE_BIT(USP_ROLE_EVENT_CLASS_ID)
#define CLOCK_ROLE USP_ROLE_BIT(USP_ROLE_CLOCK)
#define EXTENDED_ID 0xFFFF

/* ---- The standard frame ---- */

typedef struct builder {
    usp_arena *arena;
    bool big_endian;
    USP_VECTOR(usp_member) members;
} builder;

unspool_type *ctf_new_integer(usp_arena *arena, unsigned bits, bool big_endian, unsigned roles)
{
    unspool_type integer = {.kind = UNSPOOL_UNSIGNED,
                            .align = 8,
                            .bits = (uint8_t)bits,
                            .base = 10,
                            .big_endian = big_endian,
                            .roles = (uint16_t)roles};
    return usp_arena_copy(arena, &integer, sizeof integer);
}

/* A byte-aligned structure with a copy of the members, or NULL if the arena has failed. It is not
 * sealed, since that would write to members that belong to an open trace. */
static unspool_type *new_structure(usp_arena *arena, const usp_member *members, size_t count)
{
    unspool_type *type = USP_NEW(arena, unspool_type);
    usp_member *copy = USP_NEW_ARRAY(arena, usp_member, count);
    if (arena->failed)
        return NULL;
    *type = (unspool_type){
        .kind = UNSPOOL_STRUCT, .align = 8, .members = copy, .member_count = (uint32_t)count};
    for (size_t i = 0; i < count; i++) {
        copy[i] = members[i];
        type->align = USP_MAX(type->align, members[i].type->align);
    }
    return type;
}

static unspool_type *add(builder *b, const char *name, unspool_type *type)
{
    b->arena->failed |= !USP_PUSH(&b->members, (usp_member){.name = name, .type = type});
    return type;
}

static unspool_type *add_role(builder *b, const char *name, unsigned bits, usp_role role)
{
    return add(b, name, ctf_new_integer(b->arena, bits, b->big_endian, USP_ROLE_BIT(role)));
}

/* Makes a structure of the members so far, and starts afresh. */
static unspool_type *finish(builder *b)
{
    unspool_type *type = new_structure(b->arena, b->members.items, b->members.count);
    free(b->members.items);
    *b = (builder){.arena = b->arena, .big_endian = b->big_endian};
    return type;
}

/* Adds an integer for each key in `type`. */
static void add_keys(builder *b, const unspool_type *type, size_t first)
{
    if (!type || type->plain)
        return;
    add_keys(b, type->element, first);
    for (size_t i = 0; i < type->member_count; i++)
        add_keys(b, type->members[i].type, first);
    bool is_new = type->stores != 0;
    for (size_t i = first; is_new && !b->arena->failed && i < b->members.count; i++)
        is_new = b->members.items[i].type->stores != type->stores;
    unspool_type *key = is_new ? ctf_new_integer(b->arena, 64, b->big_endian, 0) : NULL;
    if (!key)
        return;
    key->kind = type->kind;
    key->stores = type->stores;
    key->labels = type->labels;
    key->label_count = type->label_count;
    add(b, usp_arena_format(b->arena, "key_%zu", b->members.count - first), key);
}

unspool_type *ctf_standard_packet_header(usp_arena *arena, const ctf_schema *schema,
                                         const unspool_type *replaced)
{
    builder b = {.arena = arena, .big_endian = schema->big_endian};
    unspool_type uuid = {.kind = UNSPOOL_BLOB,
                         .align = 8,
                         .length = sizeof schema->uuid,
                         .roles = USP_ROLE_BIT(USP_ROLE_METADATA_UUID)};
    add_role(&b, "magic", 32, USP_ROLE_MAGIC);
    if (schema->has_uuid)
        add(&b, "uuid", usp_arena_copy(arena, &uuid, sizeof uuid));
    add_role(&b, "stream_id", 64, USP_ROLE_STREAM_CLASS_ID);
    add_role(&b, "stream_instance_id", 64, USP_ROLE_STREAM_ID);
    add_keys(&b, replaced, b.members.count);
    return finish(&b);
}

unspool_type *ctf_standard_packet_context(usp_arena *arena, bool big_endian, bool timed,
                                          const unspool_type *replaced)
{
    static const struct {
        const char *name;
        usp_role role;
    } fields[] = {
        {"timestamp_begin", USP_ROLE_CLOCK},
        {"timestamp_end", USP_ROLE_PACKET_END_CLOCK},
        {"content_size", USP_ROLE_CONTENT_LENGTH},
        {"packet_size", USP_ROLE_TOTAL_LENGTH},
        {"packet_seq_num", USP_ROLE_SEQUENCE_NUMBER},
        {"events_discarded", USP_ROLE_DISCARDED_EVENTS},
    };
    builder b = {.arena = arena, .big_endian = big_endian};
    size_t count = replaced ? replaced->member_count : 0;
    for (size_t i = timed ? 0 : 2; i < USP_COUNT(fields); i++) {
        /* In CTF 2, a field that is shown may have one of these names. */
        const char *name = fields[i].name;
        while (name && replaced && usp_type_member(replaced, name))
            name = usp_arena_format(arena, "%s_", name);
        add_role(&b, name, 64, fields[i].role);
    }
    for (size_t i = 0; i < count; i++)
        if (!replaced->members[i].type->hidden)
            add(&b, replaced->members[i].name, replaced->members[i].type);
    return finish(&b);
}

/* A 16-bit ID and the low 32 bits of the time, or after an ID of all ones both in full. */
static void add_compact_or_extended(builder *b, unsigned id_bits)
{
    static const usp_range compact = {0, EXTENDED_ID - 1}, extended = {EXTENDED_ID, EXTENDED_ID};
    static const usp_label labels[] = {{"compact", {&compact, 1}}, {"extended", {&extended, 1}}};
    usp_member options[2] = {{labels[0].name, NULL, labels[0].ranges},
                             {labels[1].name, NULL, labels[1].ranges}};
    add_role(b, "timestamp", 32, USP_ROLE_CLOCK);
    options[0].type = finish(b);
    add_role(b, "id", id_bits, USP_ROLE_EVENT_CLASS_ID);
    add_role(b, "timestamp", 64, USP_ROLE_CLOCK);
    options[1].type = finish(b);
    unspool_type *id = add_role(b, "id", 16, USP_ROLE_EVENT_CLASS_ID);
    unspool_type *variant = add(b, "v", new_structure(b->arena, options, 2));
    if (!variant)
        return;
    id->labels = labels;
    id->label_count = 2;
    variant->kind = UNSPOOL_VARIANT;
    variant->align = 1;
    /* Later fields may reuse this key, since they store it before reading it. */
    id->stores = variant->key = 1;
}

static bool find_forms(ctf_header_forms *forms, bool timed);

bool ctf_standard_event_header(usp_arena *arena, bool big_endian, bool timed, uint64_t highest_id,
                               const unspool_type *replaced, ctf_header_forms *forms)
{
    builder b = {.arena = arena, .big_endian = big_endian};
    unsigned id_bits = highest_id > UINT32_MAX ? 64 : 32;
    if (timed)
        add_compact_or_extended(&b, id_bits);
    else
        add_role(&b, "id", id_bits, USP_ROLE_EVENT_CLASS_ID);
    *forms = (ctf_header_forms){.first_key = b.members.count};
    add_keys(&b, replaced, forms->first_key);
    forms->header = finish(&b);
    return forms->header && find_forms(forms, timed);
}

void ctf_put_standard(ctf_output *out, const unspool_type *type, const ctf_schema *schema,
                      const uint64_t *keys)
{
    out->roles[USP_ROLE_MAGIC] = CTF_MAGIC;
    ctf_put_alignment(out, type->align);
    for (size_t i = 0; i < type->member_count; i++) {
        const unspool_type *field = type->members[i].type;
        if (field->kind == UNSPOOL_BLOB && field->roles) {
            ctf_put_bytes(out, schema->uuid, sizeof schema->uuid);
        } else if (field->roles) {
            out->slots[__builtin_ctz(field->roles)] = (ctf_slot){field, out->position};
            ctf_put_number(out, field, 0);
        } else if (keys) {
            ctf_put_number(out, field, keys[field->stores & ~USP_KEY_IN_PACKET]);
        }
    }
}

/* ---- Event headers ---- */

/* Adds a part of the header to a form, if it is of the kinds that can be written. */
static bool add_steps(ctf_header_forms *forms, ctf_form *form, const unspool_type *type)
{
    if (type->kind == UNSPOOL_VARIANT)
        return type == forms->variant && add_steps(forms, form, type->members[form->option].type);
    if (form->step_count == CTF_MAX_FORM_STEPS)
        return false;
    form->steps[form->step_count++] = type;
    if (type->kind == UNSPOOL_STRUCT) {
        size_t count = type == forms->header ? forms->first_key : type->member_count;
        for (size_t i = 0; i < count; i++)
            if (!add_steps(forms, form, type->members[i].type))
                return false;
        return true;
    }
    if (type->kind != UNSPOOL_UNSIGNED || type->extent != USP_FIXED)
        return false;
    if (type->roles == CLOCK_ROLE && !form->clock && !type->stores) {
        form->clock = type;
        return true;
    }
    if (type->roles == ID_ROLE)
        form->id = type;
    return type == forms->selector ? !(type->roles & CLOCK_ROLE) : type->roles == ID_ROLE;
}

static bool find_forms(ctf_header_forms *forms, bool timed)
{
    const unspool_type *header = forms->header;
    for (size_t i = 0; i < forms->first_key && !forms->variant; i++)
        if (header->members[i].type->kind == UNSPOOL_VARIANT)
            forms->variant = header->members[i].type;
    for (size_t i = 0; forms->variant && header->members[i].type != forms->variant; i++)
        if (header->members[i].type->stores == forms->variant->key)
            forms->selector = header->members[i].type;
    size_t count = forms->variant ? forms->variant->member_count : 1;
    if (count > CTF_MAX_FORMS || (forms->variant && !forms->selector))
        return false;
    bool holds_all = false;
    for (size_t option = 0; option < count; option++) {
        if (forms->variant && !forms->variant->members[option].ranges.count)
            continue;
        ctf_form *form = &forms->forms[forms->form_count++];
        form->option = option;
        if (header && !add_steps(forms, form, header))
            return false;
        holds_all |= (!timed || (form->clock && form->clock->bits == 64)) &&
                     (!forms->selector || form->id != forms->selector);
    }
    return holds_all;
}

bool ctf_find_header_forms(const unspool_type *header, bool timed, ctf_header_forms *forms)
{
    *forms = (ctf_header_forms){.header = header, .first_key = header ? header->member_count : 0};
    return find_forms(forms, timed);
}

static bool form_can_say(const ctf_header_forms *forms, const ctf_form *form, uint64_t id,
                         uint64_t elapsed, uint64_t *selector)
{
    if (elapsed > (form->clock ? usp_low_mask(form->clock->bits) : 0) ||
        (form->id && id > usp_low_mask(form->id->bits)))
        return false;
    if (!forms->variant)
        return true;
    *selector = form->id == forms->selector
                    ? id
                    : forms->variant->members[form->option].ranges.items[0].low;
    return usp_variant_option(forms->variant, *selector) == form->option;
}

bool ctf_put_event_header(ctf_output *out, const ctf_header_forms *forms, uint64_t id,
                          uint64_t cycles, const uint64_t *keys)
{
    const ctf_form *form = forms->forms;
    uint64_t selector = 0;
    while (!form_can_say(forms, form, id, cycles - out->cycles, &selector))
        if (++form == forms->forms + forms->form_count)
            return false;
    for (size_t i = 0; i < form->step_count; i++) {
        const unspool_type *step = form->steps[i];
        if (step->kind == UNSPOOL_STRUCT)
            ctf_put_alignment(out, step->align);
        else
            ctf_put_number(out, step,
                           step == forms->selector ? selector
                           : step == form->clock   ? cycles
                                                   : id);
    }
    for (size_t i = forms->first_key; forms->header && i < forms->header->member_count; i++) {
        const unspool_type *key = forms->header->members[i].type;
        ctf_put_number(out, key, keys ? keys[key->stores] : 0);
    }
    out->cycles = cycles;
    return true;
}
