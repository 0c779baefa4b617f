/* CTF 2's field classes. */
#include <inttypes.h>

#include "formats/ctf/metadata/json.h"

typedef struct field_class_type {
    const char *name;
    unspool_kind kind;
    usp_extent extent;
} field_class_type;

static const field_class_type field_class_types[] = {
    {"fixed-length-unsigned-integer", UNSPOOL_UNSIGNED, USP_FIXED},
    {"fixed-length-signed-integer", UNSPOOL_SIGNED, USP_FIXED},
    {"structure", UNSPOOL_STRUCT, USP_FIXED},
    {"null-terminated-string", UNSPOOL_STRING, USP_TERMINATED},
    {"static-length-string", UNSPOOL_STRING, USP_FIXED},
    {"dynamic-length-string", UNSPOOL_STRING, USP_KEYED},
    {"static-length-array", UNSPOOL_ARRAY, USP_FIXED},
    {"dynamic-length-array", UNSPOOL_ARRAY, USP_KEYED},
    {"static-length-blob", UNSPOOL_BLOB, USP_FIXED},
    {"dynamic-length-blob", UNSPOOL_BLOB, USP_KEYED},
    {"fixed-length-floating-point-number", UNSPOOL_FLOAT, USP_FIXED},
    {"fixed-length-boolean", UNSPOOL_BOOLEAN, USP_FIXED},
    {"fixed-length-bit-array", UNSPOOL_BITS, USP_FIXED},
    {"fixed-length-bit-map", UNSPOOL_BITS, USP_FIXED},
    {"variable-length-unsigned-integer", UNSPOOL_UNSIGNED, USP_LEB128},
    {"variable-length-signed-integer", UNSPOOL_SIGNED, USP_LEB128},
    {"optional", UNSPOOL_OPTIONAL, USP_FIXED},
    {"variant", UNSPOOL_VARIANT, USP_FIXED},
};

/* Which kind of integer can hold the bounds that have been read. */
typedef struct bound_signs {
    bool needs_signed, needs_unsigned;
} bound_signs;

static size_t read_choice(ctf2_object *object, const char *name, const char *const *choices,
                          size_t count, size_t fallback)
{
    const char *text = ctf2_text(object, ctf2_any(object, name));
    return text ? ctf2_choose(object, name, text, choices, count) : fallback;
}

static uint32_t read_alignment(ctf2_object *object, const char *name)
{
    return ctf_check_alignment(object->builder, ctf2_unsigned(object, name, 1), object->at);
}

static size_t range_count(const ctf2_object *object, json_object *set)
{
    if (!json_object_is_type(set, json_type_array) || !json_object_array_length(set))
        ctf2_invalid(object, "a range set must be an array of one range or more");
    return json_object_array_length(set);
}

static uint64_t read_bound(const ctf2_object *object, json_object *bound, bound_signs *signs)
{
    if (!json_object_is_type(bound, json_type_int))
        ctf2_invalid(object, "a range's bounds must be integers that fit 64 bits");
    int64_t as_signed = json_object_get_int64(bound);
    uint64_t value = as_signed < 0 ? (uint64_t)as_signed : json_object_get_uint64(bound);
    signs->needs_signed |= as_signed < 0;
    signs->needs_unsigned |= as_signed >= 0 && value > INT64_MAX;
    if (signs->needs_signed && signs->needs_unsigned)
        ctf2_invalid(object, "no integer of 64 bits can hold all the ranges");
    return value;
}

static usp_range read_range(const ctf2_object *object, json_object *pair, bound_signs *signs)
{
    if (!json_object_is_type(pair, json_type_array) || json_object_array_length(pair) != 2)
        ctf2_invalid(object, "a range must be an array of two integers");
    usp_range range;
    range.low = read_bound(object, json_object_array_get_idx(pair, 0), signs);
    range.high = read_bound(object, json_object_array_get_idx(pair, 1), signs);
    if (signs->needs_signed ? (int64_t)range.low > (int64_t)range.high : range.low > range.high)
        ctf2_invalid(object, "a range ends before it starts");
    return range;
}

static usp_ranges read_ranges(const ctf2_object *object, json_object *set, bound_signs *signs)
{
    size_t count = range_count(object, set);
    usp_range *items = CTF_NEW_ARRAY(object->builder, usp_range, count);
    for (size_t i = 0; i < count; i++) {
        ctf_count_declaration(object->builder, object->at);
        items[i] = read_range(object, json_object_array_get_idx(set, i), signs);
    }
    return (usp_ranges){items, count};
}

/* An integer's mappings or a bit map's flags. */
static void read_labels(const ctf2_object *object, json_object *labels, ctf_draft *draft)
{
    ctf_builder *builder = object->builder;
    CTF2_FOR_EACH(entry, labels)
    {
        const char *text = json_object_iter_peek_name(&entry);
        ctf_name *label = ctf_intern(builder, text, strlen(text), object->at);
        json_object *set = json_object_iter_peek_value(&entry);
        for (size_t i = 0, count = range_count(object, set); i < count; i++) {
            bound_signs signs = {0};
            usp_range range = read_range(object, json_object_array_get_idx(set, i), &signs);
            if (draft->type.kind == UNSPOOL_SIGNED ? signs.needs_unsigned : signs.needs_signed)
                ctf2_invalid(object, "the field cannot hold the values of `%s`", text);
            if (draft->type.kind == UNSPOOL_BITS && range.high >= draft->type.bits)
                ctf2_invalid(object, "the flag `%s` names a bit past the field's length", text);
            ctf_add_label_range(builder, label, range, object->at);
        }
    }
    if (builder->ranges.count)
        ctf_set_labels(builder, draft);
}

static void read_roles(ctf2_object *object, ctf_draft *draft)
{
    json_object *roles = ctf2_optional(object, "roles", json_type_array);
    for (size_t i = 0; roles && i < json_object_array_length(roles); i++) {
        const char *name = ctf2_text(object, json_object_array_get_idx(roles, i));
        usp_role role = 0;
        while (name && role < USP_ROLE_COUNT && strcmp(ctf2_role_names[role], name) != 0)
            role++;
        if (!name || role == USP_ROLE_COUNT ||
            (role == USP_ROLE_METADATA_UUID) != (draft->type.kind == UNSPOOL_BLOB))
            ctf2_invalid(object, "it cannot have the role `%s`", name ? name : "null");
        draft->type.roles |= (uint16_t)USP_ROLE_BIT(role);
        draft->contextual = true;
    }
}

static const ctf_location *read_location(ctf2_object *parent, const char *name)
{
    ctf2_object object = ctf2_open(parent, ctf2_required(parent, name, json_type_object), name);
    ctf_location *location = CTF_NEW(object.builder, ctf_location);
    location->at = object.at;
    location->origin =
        read_choice(&object, "origin", ctf2_scope_origins, CTF_SCOPE_COUNT, CTF_SCOPE_COUNT);
    location->absolute = location->origin != CTF_SCOPE_COUNT;
    json_object *path = ctf2_required(&object, "path", json_type_array);
    size_t count = json_object_array_length(path);
    if (!count || !json_object_array_get_idx(path, count - 1))
        ctf2_invalid(&object, "`path` must end in a name");
    location->steps = CTF_NEW_ARRAY(object.builder, ctf_name *, count);
    for (size_t i = 0; i < count; i++) {
        ctf_name *step = ctf2_name(&object, json_object_array_get_idx(path, i));
        if (step)
            location->steps[location->step_count++] = step;
        else if (location->step_count)
            location->step_count--;
        else
            location->ups++;
    }
    if (location->absolute && location->ups)
        ctf2_invalid(&object, "`path` goes above its origin");
    ctf2_close(&object);
    return location;
}

static void read_bit_layout(ctf2_object *object, unspool_type *type)
{
    static const char *const byte_orders[] = {"little-endian", "big-endian"};
    static const char *const bit_orders[] = {"first-to-last", "last-to-first"};
    uint64_t bits = ctf2_required_unsigned(object, "length");
    bool is_float = type->kind == UNSPOOL_FLOAT;
    if (is_float ? bits != 16 && bits != 32 && bits != 64 : bits < 1 || bits > 64)
        ctf_refuse(object->builder, bits > 64 ? UNSPOOL_ERROR_UNSUPPORTED : UNSPOOL_ERROR_FORMAT,
                   object->at, "%s: `length` must be %s bits, not %" PRIu64, object->what,
                   is_float ? "16, 32 or 64" : "1 to 64", bits);
    type->bits = (uint8_t)bits;
    const char *order = ctf2_text(object, ctf2_required(object, "byte-order", json_type_string));
    type->big_endian = ctf2_choose(object, "byte-order", order, byte_orders, 2);
    type->bits_reversed =
        read_choice(object, "bit-order", bit_orders, 2, type->big_endian) != type->big_endian;
    type->align = read_alignment(object, "alignment");
}

static void read_integer(ctf2_object *object, ctf_draft *draft)
{
    uint64_t base = ctf2_unsigned(object, "preferred-display-base", 10);
    if (base != 2 && base != 8 && base != 10 && base != 16)
        ctf2_invalid(object, "`preferred-display-base` must be 2, 8, 10 or 16");
    draft->type.base = (uint8_t)base;
    json_object *mappings = ctf2_optional(object, "mappings", json_type_object);
    if (mappings)
        read_labels(object, mappings, draft);
    if (draft->type.kind == UNSPOOL_UNSIGNED)
        read_roles(object, draft);
}

static void read_number(ctf2_object *object, ctf_draft *draft)
{
    if (draft->type.extent == USP_FIXED)
        read_bit_layout(object, &draft->type);
    else
        draft->type.bits = 64;
    if (usp_type_is_integer(&draft->type))
        read_integer(object, draft);
    if (draft->type.kind == UNSPOOL_BITS)
        draft->type.base = 16;
    if (strcmp(object->what, "fixed-length-bit-map") == 0) {
        read_labels(object, ctf2_required(object, "flags", json_type_object), draft);
        if (!draft->type.label_count)
            ctf2_invalid(object, "`flags` is empty");
    }
}

static void read_length(ctf2_object *object, ctf_draft *draft, usp_extent extent)
{
    if (extent == USP_FIXED)
        draft->type.length = ctf2_required_unsigned(object, "length");
    else if (extent == USP_KEYED)
        ctf_set_location(draft, read_location(object, "length-field-location"));
}

static void read_blob(ctf2_object *object, ctf_draft *draft)
{
    const char *media_type = ctf2_kept_text(object, ctf2_any(object, "media-type"));
    draft->type.media_type = media_type ? media_type : "application/octet-stream";
    if (draft->type.extent == USP_FIXED)
        read_roles(object, draft);
    if (draft->type.roles && draft->type.length != 16)
        ctf2_invalid(object, "a UUID must have a `length` of 16");
}

static ctf_draft *read_scalar(ctf2_object *object, const field_class_type *type)
{
    ctf_draft *draft = ctf_new_draft(object->builder, type->kind, object->at);
    draft->type.extent = type->extent;
    if (usp_type_is_number(&draft->type)) {
        read_number(object, draft);
        return draft;
    }
    read_length(object, draft, type->extent);
    if (type->kind == UNSPOOL_BLOB)
        read_blob(object, draft);
    else
        draft->type.encoding =
            read_choice(object, "encoding", ctf2_encodings, USP_COUNT(ctf2_encodings), USP_UTF8);
    return draft;
}

static ctf_draft *read_array(ctf2_object *object, usp_extent extent)
{
    ctf_draft *element = ctf2_required_field_class(object, "element-field-class");
    ctf_draft *draft = ctf_new_wrapper(object->builder, UNSPOOL_ARRAY, element, object->at);
    draft->type.align = read_alignment(object, "minimum-alignment");
    read_length(object, draft, extent);
    return draft;
}

static ctf_draft *read_structure(ctf2_object *object)
{
    ctf_builder *builder = object->builder;
    size_t first = builder->members.count;
    json_object *members = ctf2_optional(object, "member-classes", json_type_array);
    for (size_t i = 0; members && i < json_object_array_length(members); i++) {
        ctf2_object member = ctf2_open(object, json_object_array_get_idx(members, i), "member");
        ctf_name *name = ctf2_name(&member, ctf2_required(&member, "name", json_type_string));
        ctf_draft *draft = ctf2_required_field_class(&member, "field-class");
        ctf2_close_extensible(&member);
        ctf_add_member(builder, name, (usp_member){.name = name->text, .type = &draft->type},
                       object->at);
    }
    ctf_draft *draft = ctf_new_compound(builder, UNSPOOL_STRUCT, first, object->at);
    draft->type.align = read_alignment(object, "minimum-alignment");
    return draft;
}

static void read_selector(ctf2_object *object, ctf_draft *draft, bound_signs signs)
{
    draft->needs_signed = signs.needs_signed;
    draft->needs_unsigned = signs.needs_unsigned;
    ctf_set_location(draft, read_location(object, "selector-field-location"));
}

static ctf_draft *read_optional(ctf2_object *object)
{
    ctf_draft *content = ctf2_required_field_class(object, "field-class");
    ctf_draft *draft = ctf_new_wrapper(object->builder, UNSPOOL_OPTIONAL, content, object->at);
    bound_signs signs = {0};
    json_object *ranges = ctf2_any(object, "selector-field-ranges");
    if (ranges)
        draft->type.present = read_ranges(object, ranges, &signs);
    read_selector(object, draft, signs);
    return draft;
}

typedef struct option_range {
    usp_range range;
    size_t option;
} option_range;

static int compare_option_ranges(const void *a, const void *b)
{
    return USP_COMPARE(((const option_range *)a)->range.low, ((const option_range *)b)->range.low);
}

static void check_overlap(const ctf2_object *object, const unspool_type *variant, bool is_signed)
{
    uint64_t bias = is_signed ? (uint64_t)1 << 63 : 0;
    size_t count = 0;
    for (size_t i = 0; i < variant->member_count; i++)
        count += variant->members[i].ranges.count;
    option_range *sorted = CTF_NEW_ARRAY(object->builder, option_range, count);
    for (size_t i = 0, used = 0; i < variant->member_count; i++) {
        for (size_t k = 0; k < variant->members[i].ranges.count; k++) {
            usp_range range = variant->members[i].ranges.items[k];
            sorted[used++] = (option_range){{range.low ^ bias, range.high ^ bias}, i};
        }
    }
    usp_sort(sorted, count, sizeof *sorted, compare_option_ranges);
    const option_range *furthest = sorted;
    for (const option_range *next = sorted + 1; next < sorted + count; next++) {
        if (next->range.low <= furthest->range.high && next->option != furthest->option)
            ctf2_invalid(object, "the ranges of two options overlap");
        if (next->range.high > furthest->range.high)
            furthest = next;
    }
}

static ctf_draft *read_variant(ctf2_object *object)
{
    ctf_builder *builder = object->builder;
    size_t first = builder->members.count;
    bound_signs signs = {0};
    json_object *options = ctf2_required(object, "options", json_type_array);
    if (!json_object_array_length(options))
        ctf2_invalid(object, "`options` is empty");
    for (size_t i = 0; i < json_object_array_length(options); i++) {
        ctf2_object option = ctf2_open(object, json_object_array_get_idx(options, i), "option");
        ctf_name *name = ctf2_name(&option, ctf2_any(&option, "name"));
        usp_member member = {.name = name ? name->text : NULL};
        member.type = &ctf2_required_field_class(&option, "field-class")->type;
        member.ranges = read_ranges(
            &option, ctf2_required(&option, "selector-field-ranges", json_type_array), &signs);
        ctf2_close_extensible(&option);
        ctf_add_member(builder, name, member, object->at);
    }
    ctf_draft *draft = ctf_new_compound(builder, UNSPOOL_VARIANT, first, object->at);
    check_overlap(object, &draft->type, signs.needs_signed);
    read_selector(object, draft, signs);
    return draft;
}

static ctf_draft *read_field_class(ctf2_object *object)
{
    const char *name = ctf2_text(object, ctf2_required(object, "type", json_type_string));
    for (size_t i = 0; i < USP_COUNT(field_class_types); i++) {
        const field_class_type *type = &field_class_types[i];
        if (strcmp(type->name, name) != 0)
            continue;
        object->what = type->name;
        switch (type->kind) {
        case UNSPOOL_STRUCT:
            return read_structure(object);
        case UNSPOOL_ARRAY:
            return read_array(object, type->extent);
        case UNSPOOL_OPTIONAL:
            return read_optional(object);
        case UNSPOOL_VARIANT:
            return read_variant(object);
        default:
            return read_scalar(object, type);
        }
    }
    ctf2_invalid(object, "`%s` is not a known `type`", name);
}

/* Aliases are kept in the table of ctf_related(), with the schema as their owner. */
static ctf_draft *find_alias(const ctf_builder *builder, const ctf_name *name)
{
    return ctf_related(builder, builder->schema, name);
}

ctf_draft *ctf2_field_class(ctf2_object *object, const char *name)
{
    json_object *json = ctf2_any(object, name);
    if (!json)
        return NULL;
    if (json_object_is_type(json, json_type_string)) {
        const ctf_name *alias = ctf2_name(object, json);
        ctf_draft *draft = find_alias(object->builder, alias);
        if (!draft)
            ctf2_invalid(object, "the alias `%s` is not declared before its use", alias->text);
        return draft;
    }
    ctf2_object field_class = ctf2_open(object, json, name);
    ctf_draft *draft = read_field_class(&field_class);
    ctf2_close_extensible(&field_class);
    return draft;
}

ctf_draft *ctf2_required_field_class(ctf2_object *object, const char *name)
{
    ctf_draft *draft = ctf2_field_class(object, name);
    if (!draft)
        ctf2_invalid(object, "`%s` is missing", name);
    return draft;
}

void ctf2_add_alias(ctf2_object *fragment)
{
    ctf_builder *builder = fragment->builder;
    ctf_name *name = ctf2_name(fragment, ctf2_required(fragment, "name", json_type_string));
    if (find_alias(builder, name))
        ctf2_invalid(fragment, "`%s` is declared twice", name->text);
    ctf_relate(builder, builder->schema, name, ctf2_required_field_class(fragment, "field-class"));
}
