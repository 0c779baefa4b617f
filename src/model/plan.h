/* A plan is a type compiled to the few steps that find its end. Fields of fixed size need no step:
 * their sizes add up to the next step's offset. Offsets count from the base, which is where the
 * last step of variable size ended. */
#ifndef USP_MODEL_PLAN_H
#define USP_MODEL_PLAN_H

#include "base/buffer.h"
#include "model/layout.h"
#include "model/walk.h"

typedef enum usp_step_kind {
    USP_STEP_ALIGN,
    USP_STEP_KEY,    /* a fixed-length integer that is only a key */
    USP_STEP_ROLE,   /* one with a role; these two leave the base where it is */
    USP_STEP_STRING, /* terminated, in UTF-8 */
    USP_STEP_SCALAR, /* any other scalar that must be decoded */
    USP_STEP_RUN,    /* a keyed array of plain elements */
    USP_STEP_ARRAY,
    USP_STEP_VARIANT,
    USP_STEP_OPTIONAL
} usp_step_kind;

typedef struct usp_step {
    usp_step_kind kind;
    uint32_t align;
    uint64_t offset; /* from the base */
    const unspool_type *type;
    const struct usp_plan **children; /* for each option, or for the element */
} usp_step;

typedef struct usp_plan {
    uint64_t tail; /* bits after the last step's base; with no steps, the whole size */
    uint32_t count;
    uint16_t roles;
    /* The byte order might change inside a byte, which only the interpreter notices. */
    bool needs_interpreter;
    usp_step steps[];
} usp_plan;

/* Whether one string alone decides the size. */
USP_INLINE bool usp_plan_is_one_string(const usp_plan *plan)
{
    return plan->count == 1 && plan->steps->kind == USP_STEP_STRING;
}

typedef struct usp_plan_builder {
    usp_arena *arena;
    usp_layout layout;
    bool notes_roles; /* false to treat fields with roles like any other */
    unsigned orders;  /* the byte orders that the bits before may have: see USP_ORDER() */
    uint16_t roles;
    bool needs_interpreter;
    USP_VECTOR(usp_step) steps;
} usp_plan_builder;

/* The byte orders of the numbers in a type, which may be NULL. */
unsigned usp_type_orders(const unspool_type *type);

/* Starts a plan. It may be run only at positions that are multiples of `align`. */
usp_plan_builder usp_plan_begin(usp_arena *arena, uint32_t align);
void usp_plan_align(usp_plan_builder *builder, uint32_t align);
/* `type` may be NULL. */
void usp_plan_add(usp_plan_builder *builder, const unspool_type *type);
/* Gives NULL when out of memory. */
const usp_plan *usp_plan_end(usp_plan_builder *builder);

/* Adds what lies between the start of an event and the start of a scope, or with USP_SCOPE_COUNT
 * the whole event. */
void usp_plan_add_event(usp_plan_builder *builder, const unspool_class *event_class, size_t scope);

/* Moves the walk as usp_interpret() would, with the same keys and roles. */
bool usp_plan_run(const usp_plan *plan, usp_walk *walk);

#endif
