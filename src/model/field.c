#include "model/field.h"

#include "model/interpreter.h"
#include "model/plan.h"

static const unspool_type *enter_element(usp_walk *walk, const unspool_type *array, uint64_t index)
{
    if (array->kind != UNSPOOL_ARRAY || index >= usp_walk_length(walk, array))
        return NULL;
    const unspool_type *element = array->element;
    if (element->plain)
        walk->position += index * usp_align_up(element->size, element->align);
    for (uint64_t i = 0; !element->plain && i < index; i++)
        usp_interpret(walk, element, NULL, NULL);
    return element;
}

static const unspool_type *enter_member(usp_walk *walk, const unspool_type *type, const char *name)
{
    const usp_member *target = usp_type_member(type, name);
    for (const usp_member *member = type->members; target && member < target; member++)
        usp_interpret(walk, member->type, NULL, NULL);
    return target ? target->type : NULL;
}

/* Moves a walk to the field and returns the field's type, or NULL if this event lacks the field. */
static const unspool_type *locate(usp_walk *walk, const unspool_event *event,
                                  const unspool_field *field)
{
    if (!field || field->class_index != event->class_index)
        return NULL;
    if (field->in_packet)
        usp_walk_packet(walk, event->packet);
    else
        usp_walk_event(walk, event);
    if (field->plan->count)
        usp_plan_run(field->plan, walk);
    else
        walk->position += field->plan->tail;

    const unspool_type *type = field->reached;
    const usp_path_step *step = field->rest, *end = step + field->rest_count;
    while (type) {
        walk->position = usp_align_up(walk->position, type->align);
        if (type->kind == UNSPOOL_VARIANT || type->kind == UNSPOOL_OPTIONAL) {
            type = usp_chosen_content(walk, type);
        } else if (step < end) {
            type = step->name ? enter_member(walk, type, step->name)
                              : enter_element(walk, type, step->index);
            step++;
        } else {
            return type->hidden ? NULL : type;
        }
    }
    return NULL;
}

static USP_NOINLINE bool read_slowly(const unspool_event *event, const unspool_field *field,
                                     unspool_value *value)
{
    usp_walk walk;
    const unspool_type *type = locate(&walk, event, field);
    if (!type)
        return false;
    if (!usp_type_is_compound(type))
        return usp_walk_scalar(&walk, type, value);
    *value = (unspool_value){.type = type, .kind = type->kind};
    if (type->kind == UNSPOOL_ARRAY)
        value->as.u = usp_walk_length(&walk, type);
    return true;
}

/* If nothing but strings moves the field, returns its data and sets its position. Otherwise returns
 * NULL. */
USP_INLINE const uint8_t *plain_place(const unspool_event *event, const unspool_field *field,
                                      uint64_t *position)
{
    const usp_packet *packet = event->packet;
    const usp_plan *plan = field->plan;
    const uint8_t *data = field->in_packet ? packet->head : packet->data;
    uint64_t at = field->in_packet ? packet->context_offset : event->offset;
    for (const usp_step *step = plan->steps; step < plan->steps + plan->count; step++) {
        if (step->kind != USP_STEP_STRING)
            return NULL;
        at += step->offset;
        at += 8 * (strlen((const char *)data + at / 8) + 1);
    }
    *position = at + plan->tail;
    return data;
}

bool unspool_read(const unspool_event *event, const unspool_field *field, unspool_value *value)
{
    if (!field || !field->direct || field->class_index != event->class_index)
        return read_slowly(event, field, value);
    *value = (unspool_value){
        .type = field->type, .kind = field->type->kind, .as.u = usp_read_integer(event, field)};
    return true;
}

uint64_t usp_find_integer(const unspool_event *event, const unspool_field *field)
{
    uint64_t position;
    const unspool_type *type = field->reached;
    const uint8_t *data = plain_place(event, field, &position);
    if (data && usp_type_is_integer(type) && type->extent == USP_FIXED)
        return usp_number_at(type, data, position);
    unspool_value value;
    return read_slowly(event, field, &value) && value.kind < UNSPOOL_FLOAT ? value.as.u : 0;
}

usp_text usp_read_text(const unspool_event *event, const unspool_field *field)
{
    uint64_t position;
    const unspool_type *type = field->reached;
    const uint8_t *data = plain_place(event, field, &position);
    if (data && type->kind == UNSPOOL_STRING && type->encoding == USP_UTF8 &&
        type->extent != USP_KEYED) {
        const char *text = (const char *)data + position / 8;
        return (usp_text){text,
                          type->extent == USP_FIXED ? strnlen(text, type->length) : strlen(text)};
    }
    unspool_value value;
    bool has_bytes = read_slowly(event, field, &value) &&
                     (value.kind == UNSPOOL_BLOB ||
                      (value.kind == UNSPOOL_STRING && value.type->encoding == USP_UTF8));
    return has_bytes ? (usp_text){value.as.bytes, value.size} : (usp_text){"", 0};
}

static bool visit(usp_walk *walk, const unspool_type *type, const unspool_visitor *visitor)
{
    unspool_visitor ours;
    return type && usp_copy_options(&ours, sizeof ours, visitor, NULL) == UNSPOOL_OK &&
           usp_interpret(walk, type, NULL, &ours);
}

bool unspool_visit_field(const unspool_event *event, const unspool_field *field,
                         const unspool_visitor *visitor)
{
    usp_walk walk;
    return visit(&walk, locate(&walk, event, field), visitor);
}

bool unspool_visit_scope(const unspool_event *event, unspool_scope scope,
                         const unspool_visitor *visitor)
{
    const unspool_class *event_class = usp_event_class(event);
    const unspool_type *type = unspool_class_scope(event_class, scope);
    if (!type)
        return false;
    usp_walk walk;
    if (scope == UNSPOOL_SCOPE_PACKET) {
        usp_walk_packet(&walk, event->packet);
    } else {
        usp_walk_event(&walk, event);
        usp_interpret(&walk, event_class->header, NULL, NULL);
        for (size_t i = UNSPOOL_SCOPE_COMMON_CONTEXT; i < scope; i++)
            usp_interpret(&walk, event_class->scopes[i], NULL, NULL);
    }
    return visit(&walk, type, visitor);
}
