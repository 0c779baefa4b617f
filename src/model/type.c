#include "model/type.h"

#include <string.h>

static uint64_t align_saturating(uint64_t size, uint32_t align)
{
    return size > UINT64_MAX - align ? UINT64_MAX : usp_align_up(size, align);
}

static uint32_t as_weight(uint64_t weight)
{
    return (uint32_t)USP_MIN(weight, UINT32_MAX);
}

/* Makes signed values compare as unsigned ones. */
static uint64_t sign_bias(bool is_signed)
{
    return is_signed ? (uint64_t)1 << 63 : 0;
}

static bool options_ascend(const unspool_type *variant)
{
    uint64_t bias = sign_bias(variant->key_signed);
    const usp_range *before = NULL;
    for (size_t i = 0; i < variant->member_count; i++) {
        usp_ranges ranges = variant->members[i].ranges;
        if (ranges.count != 1 || (before && (ranges.items->low ^ bias) <= (before->high ^ bias)))
            return false;
        before = ranges.items;
    }
    return true;
}

static void seal_members(unspool_type *type)
{
    bool is_struct = type->kind == UNSPOOL_STRUCT;
    uint64_t weight = 0;
    type->plain = is_struct;
    type->hidden = !is_struct && type->member_count > 0;
    type->has_hidden = false;
    type->ascends = !is_struct && options_ascend(type);
    for (size_t i = 0; !is_struct && i < USP_COUNT(type->first_options); i++) {
        size_t option = usp_search_options(type, i);
        type->first_options[i] = option < UINT8_MAX ? (uint8_t)(option + 1) : 0;
    }
    type->size = 0;
    for (size_t i = 0; i < type->member_count; i++) {
        unspool_type *member = type->members[i].type;
        usp_type_seal(member);
        type->plain &= member->plain;
        type->hidden &= member->hidden;
        type->has_hidden |= member->hidden;
        type->align = is_struct ? USP_MAX(type->align, member->align) : 1;
        type->size = usp_add_saturating(align_saturating(type->size, member->align), member->size);
        weight = is_struct ? weight + member->weight : USP_MAX(weight, member->weight);
    }
    type->weight = as_weight(weight + 1);
}

static void seal_array(unspool_type *type)
{
    const unspool_type *element = type->element;
    usp_type_seal(type->element);
    uint64_t count = type->extent == USP_FIXED ? type->length : 0;
    uint64_t stride = align_saturating(element->size, element->align);
    type->align = USP_MAX(type->align, element->align);
    type->hidden = element->hidden;
    type->plain = type->extent == USP_FIXED && element->plain;
    type->size =
        count ? usp_add_saturating(usp_multiply_saturating(count - 1, stride), element->size) : 0;
    type->weight =
        as_weight(usp_add_saturating(usp_multiply_saturating(count, element->weight), 1));
}

static void seal_scalar(unspool_type *type)
{
    bool is_number = usp_type_is_number(type);
    if (!is_number || type->extent == USP_LEB128)
        type->align = USP_MAX(type->align, 8);
    type->hidden = type->roles != 0;
    type->plain = type->extent == USP_FIXED && !type->roles && !type->stores &&
                  type->encoding == USP_UTF8; /* the wide encodings have to be validated */
    type->size = is_number ? type->bits : usp_multiply_saturating(type->length, 8);
    type->weight = 1;
}

void usp_type_seal(unspool_type *type)
{
    type->align = USP_MAX(type->align, 1);
    if (type->kind == UNSPOOL_STRUCT || type->kind == UNSPOOL_VARIANT) {
        seal_members(type);
    } else if (type->kind == UNSPOOL_ARRAY) {
        seal_array(type);
    } else if (type->kind == UNSPOOL_OPTIONAL) {
        usp_type_seal(type->element);
        type->align = 1;
        type->hidden = type->element->hidden;
        type->weight = as_weight((uint64_t)type->element->weight + 1);
    } else {
        seal_scalar(type);
    }
}

static bool ranges_hold(usp_ranges ranges, uint64_t value, bool is_signed)
{
    uint64_t bias = sign_bias(is_signed);
    for (size_t i = 0; i < ranges.count; i++)
        if ((value ^ bias) >= (ranges.items[i].low ^ bias) &&
            (value ^ bias) <= (ranges.items[i].high ^ bias))
            return true;
    return false;
}

bool usp_label_applies(const unspool_type *type, const usp_label *label, uint64_t value)
{
    if (type->kind != UNSPOOL_BITS)
        return ranges_hold(label->ranges, value, type->kind == UNSPOOL_SIGNED);
    for (; value; value &= value - 1)
        if (ranges_hold(label->ranges, (uint64_t)__builtin_ctzll(value), false))
            return true;
    return false;
}

size_t usp_search_options(const unspool_type *variant, uint64_t selector)
{
    uint64_t bias = sign_bias(variant->key_signed);
    size_t first = 0, end = variant->member_count;
    while (variant->ascends && end - first > 4) {
        size_t middle = first + (end - first) / 2;
        if ((selector ^ bias) < (variant->members[middle].ranges.items->low ^ bias))
            end = middle;
        else
            first = middle;
    }
    for (size_t i = first; i < end; i++)
        if (ranges_hold(variant->members[i].ranges, selector, variant->key_signed))
            return i;
    return variant->member_count;
}

bool usp_optional_present(const unspool_type *optional, uint64_t selector)
{
    if (!optional->present.count)
        return selector != 0;
    return ranges_hold(optional->present, selector, optional->key_signed);
}

const usp_member *usp_type_member(const unspool_type *type, const char *name)
{
    for (size_t i = 0; i < type->member_count; i++) {
        const usp_member *member = &type->members[i];
        if (member->name && !member->type->hidden && strcmp(member->name, name) == 0)
            return member;
    }
    return NULL;
}

unspool_kind unspool_type_kind(const unspool_type *type)
{
    return type->kind;
}

unsigned unspool_type_bits(const unspool_type *type)
{
    return usp_type_is_number(type) ? type->bits : 0;
}

unsigned unspool_type_base(const unspool_type *type)
{
    return type->base ? type->base : 10;
}

const unspool_type *unspool_type_child(const unspool_type *type, size_t index, const char **name)
{
    if (name)
        *name = NULL;
    if (type->element)
        return index == 0 ? type->element : NULL;
    if (type->kind == UNSPOOL_STRUCT && type->has_hidden)
        for (size_t i = 0; i <= index && i < type->member_count; i++)
            index += type->members[i].type->hidden;
    if (index >= type->member_count)
        return NULL;
    if (name)
        *name = type->members[index].name;
    return type->members[index].type;
}

const char *unspool_type_label(const unspool_type *type, size_t index)
{
    return index < type->label_count ? type->labels[index].name : NULL;
}
