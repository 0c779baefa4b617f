#include "model/interpreter.h"

const unspool_type *usp_chosen_content(const usp_walk *walk, const unspool_type *type)
{
    uint64_t selector = usp_walk_key(walk, type->key);
    if (type->kind == UNSPOOL_OPTIONAL)
        return usp_optional_present(type, selector) ? type->element : NULL;
    size_t option = usp_variant_option(type, selector);
    return option < type->member_count ? type->members[option].type : NULL;
}

static bool interpret_scalar(usp_walk *walk, const unspool_type *type, const char *name,
                             const unspool_visitor *visitor)
{
    if (usp_type_is_number(type) && type->extent == USP_FIXED) {
        if (walk->position % 8 && walk->order == USP_ORDER(!type->big_endian))
            return usp_walk_fail(walk, USP_ORDER_CHANGES_IN_BYTE);
        walk->order = USP_ORDER(type->big_endian);
    }
    unspool_value value;
    if (!usp_walk_scalar(walk, type, &value))
        return false;
    if (visitor && visitor->value)
        visitor->value(visitor->context, name, &value);
    return true;
}

/* The number that a visitor gets for a compound: its member count, its length, its option's index,
 * or whether it is present. */
static uint64_t compound_value(const usp_walk *walk, const unspool_type *type)
{
    switch (type->kind) {
    case UNSPOOL_ARRAY:
        return usp_walk_length(walk, type);
    case UNSPOOL_VARIANT:
        return usp_variant_option(type, usp_walk_key(walk, type->key));
    case UNSPOOL_OPTIONAL:
        return usp_optional_present(type, usp_walk_key(walk, type->key));
    default:
        return 0;
    }
}

static bool interpret_children(usp_walk *walk, const unspool_type *type, uint64_t value,
                               const unspool_visitor *visitor)
{
    if (type->kind == UNSPOOL_VARIANT) {
        if (value == type->member_count)
            return usp_walk_fail(walk, USP_NO_OPTION);
        return usp_interpret(walk, type->members[value].type, type->members[value].name, visitor);
    }
    if (type->kind == UNSPOOL_ARRAY && !usp_walk_charge(walk, type, value))
        return false;
    for (size_t i = 0; i < type->member_count; i++)
        if (!usp_interpret(walk, type->members[i].type, type->members[i].name, visitor))
            return false;
    for (uint64_t i = 0; i < value; i++) {
        uint64_t start = walk->position, values_left = walk->values_left;
        if (!usp_interpret(walk, type->element, NULL, visitor))
            return false;
        if (walk->position == start && !visitor)
            return usp_walk_repeat(walk, values_left, value - i - 1);
    }
    return true;
}

bool usp_interpret(usp_walk *walk, const unspool_type *type, const char *name,
                   const unspool_visitor *visitor)
{
    if (!type)
        return true;
    if (type->hidden && !walk->show_hidden)
        visitor = NULL;
    if (!usp_walk_skip(walk, usp_align_up(walk->position, type->align) - walk->position))
        return false;
    if (!usp_type_is_compound(type))
        return interpret_scalar(walk, type, name, visitor);

    unspool_value value = {.type = type, .kind = type->kind, .as.u = compound_value(walk, type)};
    if (visitor && visitor->value)
        visitor->value(visitor->context, name, &value);
    if (!interpret_children(walk, type, value.as.u, visitor))
        return false;
    if (visitor && visitor->leave)
        visitor->leave(visitor->context, type);
    return true;
}
