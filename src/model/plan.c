#include "model/plan.h"

#include <stdlib.h>

unsigned usp_type_orders(const unspool_type *type)
{
    if (!type)
        return 0;
    if (usp_type_is_number(type))
        return USP_ORDER(type->big_endian);
    unsigned orders = usp_type_orders(type->element);
    for (size_t i = 0; i < type->member_count; i++)
        orders |= usp_type_orders(type->members[i].type);
    return orders;
}

usp_plan_builder usp_plan_begin(usp_arena *arena, uint32_t align)
{
    return (usp_plan_builder){.arena = arena, .layout = {0, align}};
}

static void add_step(usp_plan_builder *builder, usp_step step)
{
    step.offset = builder->layout.offset;
    if (!USP_PUSH(&builder->steps, step))
        builder->arena->failed = true;
}

/* Adds a step whose end depends on the data. Later offsets count from that end. */
static void add_moving_step(usp_plan_builder *builder, usp_step step, uint32_t known)
{
    add_step(builder, step);
    builder->layout = (usp_layout){0, known};
}

void usp_plan_align(usp_plan_builder *builder, uint32_t align)
{
    if (!usp_layout_align(&builder->layout, align))
        add_moving_step(builder, (usp_step){.kind = USP_STEP_ALIGN, .align = align}, align);
}

static void add_fixed_number(usp_plan_builder *builder, const unspool_type *type)
{
    if (usp_layout_alignment(builder->layout) < 8)
        builder->needs_interpreter |= builder->orders & USP_ORDER(!type->big_endian);
    if (type->roles && builder->notes_roles)
        add_step(builder, (usp_step){.kind = USP_STEP_ROLE, .type = type});
    else if (type->stores)
        add_step(builder, (usp_step){.kind = USP_STEP_KEY, .type = type});
    usp_layout_pass(&builder->layout, type);
    builder->orders = USP_ORDER(type->big_endian);
}

static void add_scalar(usp_plan_builder *builder, const unspool_type *type)
{
    builder->roles |= type->roles;
    if (usp_type_is_number(type) && type->extent == USP_FIXED) {
        add_fixed_number(builder, type);
    } else if (type->plain) {
        usp_layout_pass(&builder->layout, type);
    } else {
        bool is_string = type->extent == USP_TERMINATED && type->encoding == USP_UTF8;
        usp_step step = {.kind = is_string ? USP_STEP_STRING : USP_STEP_SCALAR, .type = type};
        add_moving_step(builder, step, 8);
    }
}

/* Compiles a child that starts at a multiple of `align`, after bits in `orders`, and lowers
 * `*known` to the alignment that it ends with. */
static const usp_plan *compile_child(usp_plan_builder *parent, const unspool_type *type,
                                     uint32_t align, unsigned orders, uint32_t *known)
{
    usp_plan_builder child = usp_plan_begin(parent->arena, align);
    child.notes_roles = parent->notes_roles;
    child.orders = orders;
    usp_plan_add(&child, type);
    *known = USP_MIN(*known, usp_layout_alignment(child.layout));
    parent->orders |= child.orders;
    parent->roles |= child.roles;
    parent->needs_interpreter |= child.needs_interpreter;
    return usp_plan_end(&child);
}

static void add_array(usp_plan_builder *builder, const unspool_type *type)
{
    const unspool_type *element = type->element;
    uint32_t known = usp_layout_alignment(builder->layout);
    usp_step step = {.kind = element->plain ? USP_STEP_RUN : USP_STEP_ARRAY, .type = type};
    /* An element may follow another element, so the byte orders before it include its own. */
    unsigned orders = element->align >= 8 ? 0 : builder->orders | usp_type_orders(element);
    const usp_plan *child = compile_child(builder, element, element->align, orders, &known);
    if (type->plain) {
        usp_layout_pass(&builder->layout, type);
        return;
    }
    step.children = usp_arena_copy(builder->arena, &child, sizeof(const usp_plan *));
    add_moving_step(builder, step, known);
}

static void add_choice(usp_plan_builder *builder, const unspool_type *type)
{
    bool is_variant = type->kind == UNSPOOL_VARIANT;
    size_t count = is_variant ? type->member_count : 1;
    usp_step step = {.kind = is_variant ? USP_STEP_VARIANT : USP_STEP_OPTIONAL, .type = type};
    step.children = USP_NEW_ARRAY(builder->arena, const usp_plan *, count);
    uint32_t start = usp_layout_alignment(builder->layout), known = start;
    unsigned orders = builder->orders;
    for (size_t i = 0; step.children && i < count; i++) {
        const unspool_type *content = is_variant ? type->members[i].type : type->element;
        step.children[i] = compile_child(builder, content, start, orders, &known);
    }
    add_moving_step(builder, step, known);
}

void usp_plan_add(usp_plan_builder *builder, const unspool_type *type)
{
    if (!type)
        return;
    usp_plan_align(builder, type->align);
    if (type->kind == UNSPOOL_STRUCT)
        for (size_t i = 0; i < type->member_count; i++)
            usp_plan_add(builder, type->members[i].type);
    else if (type->kind == UNSPOOL_ARRAY)
        add_array(builder, type);
    else if (usp_type_is_compound(type))
        add_choice(builder, type);
    else
        add_scalar(builder, type);
}

void usp_plan_add_event(usp_plan_builder *builder, const unspool_class *event_class, size_t scope)
{
    usp_plan_add(builder, event_class->header);
    for (size_t i = UNSPOOL_SCOPE_COMMON_CONTEXT; i < scope; i++)
        usp_plan_add(builder, event_class->scopes[i]);
}

const usp_plan *usp_plan_end(usp_plan_builder *builder)
{
    size_t steps_size = builder->steps.count * sizeof(usp_step);
    usp_plan *plan = usp_arena_alloc(builder->arena, 1, sizeof *plan + steps_size);
    if (plan) {
        plan->tail = builder->layout.offset;
        plan->count = (uint32_t)builder->steps.count;
        plan->roles = builder->roles;
        plan->needs_interpreter = builder->needs_interpreter;
        if (steps_size)
            memcpy(plan->steps, builder->steps.items, steps_size);
    }
    free(builder->steps.items);
    return builder->arena->failed ? NULL : plan;
}

static bool run_plain_elements(const usp_step *step, usp_walk *walk)
{
    const unspool_type *element = step->type->element;
    uint64_t length = usp_walk_length(walk, step->type);
    if (!length)
        return true;
    uint64_t size = USP_MIN(element->size, USP_NO_LIMIT);
    return usp_walk_charge(walk, step->type, length) &&
           usp_walk_skip(walk,
                         usp_multiply_saturating(length - 1, usp_align_up(size, element->align))) &&
           usp_walk_skip(walk, size);
}

static bool run_elements(const usp_step *step, usp_walk *walk)
{
    uint64_t length = usp_walk_length(walk, step->type);
    if (!usp_walk_charge(walk, step->type, length))
        return false;
    for (uint64_t i = 0; i < length; i++) {
        walk->position = usp_align_up(walk->position, step->type->element->align);
        uint64_t start = walk->position, values_left = walk->values_left;
        if (!usp_plan_run(step->children[0], walk))
            return false;
        if (walk->position == start)
            return usp_walk_repeat(walk, values_left, length - i - 1);
    }
    return true;
}

static bool run_moving_step(const usp_step *step, usp_walk *walk)
{
    const unspool_type *type = step->type;
    switch (step->kind) {
    case USP_STEP_ALIGN:
        walk->position = usp_align_up(walk->position, step->align);
        return true;
    case USP_STEP_STRING: {
        size_t room = USP_MIN((walk->limit - walk->position) / 8, USP_MAX_EVENT_BYTES * (size_t)2);
        size_t size = strnlen((const char *)walk->data + walk->position / 8, room);
        return usp_walk_skip(walk, (size + 1) * (uint64_t)8);
    }
    case USP_STEP_RUN:
        return run_plain_elements(step, walk);
    case USP_STEP_ARRAY:
        return run_elements(step, walk);
    case USP_STEP_VARIANT: {
        size_t option = usp_variant_option(type, usp_walk_key(walk, type->key));
        return option < type->member_count ? usp_plan_run(step->children[option], walk)
                                           : usp_walk_fail(walk, USP_NO_OPTION);
    }
    case USP_STEP_OPTIONAL:
        return !usp_optional_present(type, usp_walk_key(walk, type->key)) ||
               usp_plan_run(step->children[0], walk);
    default:
        return usp_walk_scalar(walk, type, &(unspool_value){0});
    }
}

bool usp_plan_run(const usp_plan *plan, usp_walk *walk)
{
    for (const usp_step *step = plan->steps; step < plan->steps + plan->count; step++) {
        if (step->kind != USP_STEP_KEY && step->kind != USP_STEP_ROLE) {
            if (!usp_walk_skip(walk, step->offset) || !run_moving_step(step, walk))
                return false;
            continue;
        }
        const unspool_type *type = step->type;
        uint64_t start = walk->position + step->offset;
        if (start + type->bits > walk->limit)
            return usp_walk_skip(walk, step->offset + type->bits);
        uint64_t value = usp_number_at(type, walk->data, start);
        if (step->kind == USP_STEP_KEY)
            usp_walk_store(walk, type->stores, value);
        else
            usp_walk_note(walk, type, value, type->bits);
    }
    return usp_walk_skip(walk, plan->tail);
}
