#include "formats/ctf/write/specs.h"

#define MAX_FIELDS 65536 /* of one structure and all below it; specs can form a cycle */

typedef struct maker {
    usp_arena *arena;
    usp_key *last_key;
    size_t fields;
    unspool_error *error;
} maker;

static unspool_status make_type(maker *m, const unspool_field_spec *spec, const char *name,
                                unspool_type *before, size_t depth, unspool_type **made);

static unspool_status refuse(unspool_error *error, const char *name, const char *problem)
{
    usp_fail(error, UNSPOOL_ERROR_USAGE, USP_NOWHERE, "the field `%s` %s", name, problem);
    return UNSPOOL_ERROR_USAGE;
}

/* Label specs with the same name are merged into one label. */
static unspool_status make_labels(maker *m, const unspool_field_spec *spec, const char *name,
                                  unspool_type *type)
{
    size_t count = spec->label_count;
    usp_label *labels = USP_NEW_ARRAY(m->arena, usp_label, count);
    usp_range *ranges = USP_NEW_ARRAY(m->arena, usp_range, count);
    bool *taken = USP_NEW_ARRAY(m->arena, bool, count);
    if (m->arena->failed)
        return usp_fail_memory(m->error);
    for (size_t i = 0; i < count; i++) {
        const unspool_label_spec *label = spec->labels ? &spec->labels[i] : NULL;
        if (!label || !label->name ||
            (type->kind == UNSPOOL_SIGNED ? label->low > label->high
                                          : (uint64_t)label->low > (uint64_t)label->high))
            return refuse(m->error, name, "has a label with no name or no values");
    }
    type->labels = labels;
    for (size_t i = 0; i < count; i++) {
        if (taken[i])
            continue;
        usp_label *label = &labels[type->label_count++];
        *label = (usp_label){usp_arena_string(m->arena, spec->labels[i].name), {ranges, 0}};
        for (size_t j = i; j < count; j++) {
            if (strcmp(spec->labels[j].name, spec->labels[i].name) != 0)
                continue;
            *ranges++ = (usp_range){(uint64_t)spec->labels[j].low, (uint64_t)spec->labels[j].high};
            label->ranges.count++;
            taken[j] = true;
        }
    }
    return UNSPOOL_OK;
}

static unspool_status make_integer(maker *m, const unspool_field_spec *spec, const char *name,
                                   unspool_type *type)
{
    if (spec->bits > 64)
        return refuse(m->error, name, "has more than 64 bits");
    if (spec->base && spec->base != 2 && spec->base != 8 && spec->base != 10 && spec->base != 16)
        return refuse(m->error, name, "has a base that is not 2, 8, 10 or 16");
    type->base = (uint8_t)(spec->base ? spec->base : 10);
    type->align = type->bits % 8 ? 1 : 8;
    return make_labels(m, spec, name, type);
}

static unspool_status make_length(maker *m, const unspool_field_spec *spec, const char *name,
                                  unspool_type *before, unspool_type *type)
{
    type->length = spec->length;
    if (spec->length)
        return UNSPOOL_OK;
    if (!before || before->kind != UNSPOOL_UNSIGNED)
        return refuse(m->error, name, "has no length, and no unsigned member just before it");
    if ((*m->last_key & ~USP_KEY_IN_PACKET) == USP_MAX_KEYS)
        return refuse(m->error, name, "is past the limit of 1024 lengths in an event");
    type->extent = USP_KEYED;
    type->key = before->stores = ++*m->last_key;
    return UNSPOOL_OK;
}

static unspool_status make_members(maker *m, const unspool_field_spec *spec, const char *name,
                                   size_t depth, unspool_type *type)
{
    if (!(type->members = USP_NEW_ARRAY(m->arena, usp_member, spec->child_count)))
        return usp_fail_memory(m->error);
    for (size_t i = 0; i < spec->child_count; i++) {
        const unspool_field_spec *child = spec->children ? &spec->children[i] : NULL;
        if (!child || !child->name || !*child->name)
            return refuse(m->error, name, "has a member with no name");
        if (usp_type_member(type, child->name))
            return refuse(m->error, child->name, "has the name of an earlier one");
        if (!(type->members[i].name = usp_arena_string(m->arena, child->name)))
            return usp_fail_memory(m->error);
        USP_TRY(make_type(m, child, child->name, i ? type->members[i - 1].type : NULL, depth + 1,
                          &type->members[i].type));
        type->member_count++;
    }
    return UNSPOOL_OK;
}

/* `before` is the member just before it, or NULL. */
static unspool_status make_type(maker *m, const unspool_field_spec *spec, const char *name,
                                unspool_type *before, size_t depth, unspool_type **made)
{
    if (depth >= USP_MAX_NESTING || ++m->fields > MAX_FIELDS)
        return refuse(m->error, name, "is past the limit of 128 levels or of 65536 fields");
    for (size_t i = 0; i < USP_COUNT(spec->reserved); i++)
        if (spec->reserved[i])
            return usp_fail(m->error, UNSPOOL_ERROR_UNSUPPORTED, USP_NOWHERE,
                            "the field `%s` sets a member that needs a newer libunspool", name);
    unspool_type *type = *made = ctf_new_integer(m->arena, spec->bits ? spec->bits : 64, false, 0);
    if (!type)
        return usp_fail_memory(m->error);
    type->kind = spec->kind;
    switch (spec->kind) {
    case UNSPOOL_UNSIGNED:
    case UNSPOOL_SIGNED:
        return make_integer(m, spec, name, type);
    case UNSPOOL_BOOLEAN:
        type->bits = 8;
        return UNSPOOL_OK;
    case UNSPOOL_FLOAT:
        return spec->bits == 0 || spec->bits == 32 || spec->bits == 64
                   ? UNSPOOL_OK
                   : refuse(m->error, name, "is a float of neither 32 nor 64 bits");
    case UNSPOOL_STRING:
        type->extent = USP_TERMINATED;
        return UNSPOOL_OK;
    case UNSPOOL_BLOB:
        return make_length(m, spec, name, before, type);
    case UNSPOOL_ARRAY:
        type->align = 1;
        if (!spec->children || spec->child_count != 1)
            return refuse(m->error, name, "is an array, which has one child");
        USP_TRY(make_length(m, spec, name, before, type));
        return make_type(m, spec->children, name, NULL, depth + 1, &type->element);
    case UNSPOOL_STRUCT:
        return make_members(m, spec, name, depth, type);
    default:
        return refuse(m->error, name, "is of a kind that a program cannot write");
    }
}

unspool_status ctf_type_from_specs(usp_arena *arena, const unspool_field_spec *specs, size_t count,
                                   usp_key *last_key, unspool_type **type, unspool_error *error)
{
    maker m = {.arena = arena, .error = error};
    m.last_key = last_key;
    unspool_field_spec whole = {.kind = UNSPOOL_STRUCT, .children = specs, .child_count = count};
    USP_TRY(make_type(&m, &whole, "(top)", NULL, 0, type));
    if (arena->failed)
        return usp_fail_memory(error);
    usp_type_seal(*type);
    if ((*type)->weight > USP_MAX_EVENT_VALUES / 4)
        return usp_fail(error, UNSPOOL_ERROR_USAGE, USP_NOWHERE,
                        "the fields are past the limit of %u values", USP_MAX_EVENT_VALUES / 4);
    return UNSPOOL_OK;
}

/* ---- Data ---- */

static bool fits(const unspool_type *type, unspool_datum datum)
{
    if (type->kind == UNSPOOL_SIGNED)
        return usp_sign_extend(datum.u, type->bits) == datum.i;
    return type->kind != UNSPOOL_UNSIGNED || datum.u <= usp_low_mask(type->bits);
}

static uint64_t number_bits(const unspool_type *type, unspool_datum datum)
{
    if (type->kind == UNSPOOL_FLOAT && type->bits == 32) {
        float single = (float)datum.f;
        uint32_t word;
        memcpy(&word, &single, sizeof word);
        return word;
    }
    return type->kind == UNSPOOL_BOOLEAN ? datum.u != 0 : datum.u;
}

static unspool_status put_scalar(ctf_output *out, const unspool_type *type, const char *name,
                                 uint64_t length, ctf_data *data)
{
    if (data->left == 0)
        return refuse(data->error, name, "has no value: there are too few");
    unspool_datum datum = *data->next++;
    data->left--;
    if (usp_type_is_number(type)) {
        if (!fits(type, datum))
            return refuse(data->error, name, "has too few bits for its value");
        ctf_put_number(out, type, number_bits(type, datum));
        return UNSPOOL_OK;
    }
    if (!datum.bytes && (type->kind == UNSPOOL_STRING || length))
        return refuse(data->error, name, "has NULL for its value");
    if (type->kind == UNSPOOL_STRING)
        length = strlen(datum.text) + 1;
    if (length > USP_MAX_EVENT_BYTES)
        return refuse(data->error, name, "is past the size limit of an event");
    ctf_put_alignment(out, 8);
    ctf_put_bytes(out, datum.bytes, length);
    return UNSPOOL_OK;
}

static unspool_status put_field(ctf_output *out, const unspool_type *type, const char *name,
                                ctf_data *data)
{
    /* A length is the member just before, so its value is the last one taken. */
    uint64_t length = type->extent == USP_KEYED ? data->next[-1].u : type->length;
    if (!usp_type_is_compound(type))
        return put_scalar(out, type, name, length, data);
    if (type->kind == UNSPOOL_STRUCT)
        return ctf_put_data(out, type, data);
    if (type->extent == USP_KEYED)
        data->values = usp_add_saturating(data->values,
                                          usp_multiply_saturating(length, type->element->weight));
    if (data->values > USP_MAX_EVENT_VALUES)
        return refuse(data->error, name, "is past the limit of 16777216 values in an event");
    ctf_put_alignment(out, type->align);
    while (length--)
        USP_TRY(put_field(out, type->element, name, data));
    return UNSPOOL_OK;
}

unspool_status ctf_put_data(ctf_output *out, const unspool_type *structure, ctf_data *data)
{
    if (!structure)
        return UNSPOOL_OK;
    ctf_put_alignment(out, structure->align);
    for (size_t i = 0; i < structure->member_count; i++)
        USP_TRY(put_field(out, structure->members[i].type, structure->members[i].name, data));
    return UNSPOOL_OK;
}
