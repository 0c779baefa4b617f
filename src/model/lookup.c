/* Turns a field's path into a handle, which holds the plan that reaches the field. */
#include <ctype.h>
#include <errno.h>
#include <stdlib.h>

#include "model/field.h"
#include "model/plan.h"

/* A name up to this size is looked up with no allocation, since binding tries very many. */
#define SHORT_NAME 128

typedef struct path {
    usp_path_step steps[USP_MAX_NESTING];
    size_t count;
} path;

/* Splits "a.b[0]" in place. */
static bool split_path(char *text, path *parsed)
{
    parsed->count = 0;
    for (char separator = '.'; separator; separator = *text, *text++ = '\0') {
        if (parsed->count == USP_COUNT(parsed->steps))
            return false;
        usp_path_step *step = &parsed->steps[parsed->count++];
        *step = (usp_path_step){0};
        if (separator == '.') {
            step->name = text;
            text += strcspn(text, ".[");
            continue;
        }
        if (separator != '[' || !isdigit((unsigned char)*text))
            return false;
        errno = 0;
        step->index = strtoull(text, &text, 10);
        if (errno || *text++ != ']')
            return false;
    }
    return true;
}

/* The type that a path may lead to, or NULL. `*varies` is set if a variant is on the way. */
static const unspool_type *follow(const unspool_type *type, const usp_path_step *steps,
                                  size_t count, bool *varies)
{
    if (type->kind == UNSPOOL_OPTIONAL)
        return follow(type->element, steps, count, varies);
    if (type->kind == UNSPOOL_VARIANT) {
        *varies = true;
        const unspool_type *found = NULL;
        for (size_t i = 0; !found && i < type->member_count; i++)
            found = follow(type->members[i].type, steps, count, varies);
        return found;
    }
    if (!count)
        return type;
    if (!steps->name) {
        bool may_hold = type->extent == USP_KEYED || steps->index < type->length;
        return type->kind == UNSPOOL_ARRAY && may_hold
                   ? follow(type->element, steps + 1, count - 1, varies)
                   : NULL;
    }
    const usp_member *member = usp_type_member(type, steps->name);
    return member ? follow(member->type, steps + 1, count - 1, varies) : NULL;
}

/* Plans the way through the leading structures of the path; the rest is left for each event. */
static void plan_way(unspool_field *field, const unspool_class *event_class, unspool_scope scope,
                     const usp_path_step *steps, size_t count, usp_arena *arena)
{
    const unspool_type *type = event_class->scopes[scope];
    field->in_packet = scope == UNSPOOL_SCOPE_PACKET;
    usp_plan_builder builder =
        usp_plan_begin(arena, field->in_packet ? type->align : event_class->align);
    if (!field->in_packet)
        usp_plan_add_event(&builder, event_class, scope);
    for (; count && type->kind == UNSPOOL_STRUCT; steps++, count--) {
        usp_plan_align(&builder, type->align);
        const usp_member *target = usp_type_member(type, steps->name);
        for (const usp_member *member = type->members; member < target; member++)
            usp_plan_add(&builder, member->type);
        type = target->type;
    }
    usp_plan_align(&builder, type->align);

    bool is_integer = type->kind == UNSPOOL_BITS || usp_type_is_integer(type);
    field->direct = is_integer && type->extent == USP_FIXED && !type->big_endian &&
                    !type->bits_reversed && !field->in_packet && !builder.steps.count &&
                    usp_layout_alignment(builder.layout) >= 8;
    field->is_signed = type->kind == UNSPOOL_SIGNED;
    field->spare_bits = (uint8_t)(64 - type->bits);
    field->byte = (uint32_t)(builder.layout.offset / 8);
    field->plan = usp_plan_end(&builder);
    field->reached = type;
    field->rest_count = count;
    usp_path_step *rest = usp_arena_copy(arena, steps, count * sizeof *steps);
    for (size_t i = 0; rest && i < count; i++)
        rest[i].name = steps[i].name ? usp_arena_string(arena, steps[i].name) : NULL;
    field->rest = rest;
}

static unspool_field *make_handle(const unspool_class *event_class, unspool_scope scope,
                                  const usp_path_step *steps, size_t count)
{
    usp_arena *arena = &event_class->info.source->trace->handles;
    bool varies = false;
    const unspool_type *root = event_class->scopes[scope];
    const unspool_type *type = root ? follow(root, steps, count, &varies) : NULL;
    unspool_field *field = type ? USP_NEW(arena, unspool_field) : NULL;
    if (!field)
        return NULL;
    field->type = varies ? NULL : type;
    field->class_index = event_class->info.index;
    plan_way(field, event_class, scope, steps, count, arena);
    return arena->failed ? NULL : field;
}

/* Tries the scopes from `last` down to `first`. */
static unspool_field *search_scopes(const unspool_class *event_class, int first, int last,
                                    const usp_path_step *steps, size_t count)
{
    unspool_field *field = NULL;
    for (int scope = last; !field && scope >= first; scope--)
        field = make_handle(event_class, (unspool_scope)scope, steps, count);
    return field;
}

static unspool_field *search_path(const unspool_class *event_class, int first, int last,
                                  const char *text)
{
    char room[SHORT_NAME];
    size_t size = strlen(text) + 1;
    char *copy = size <= sizeof room ? room : malloc(size);
    if (!copy) {
        atomic_store(&event_class->info.source->trace->lookup_failed, true);
        return NULL;
    }
    path parsed;
    unspool_field *field = split_path(memcpy(copy, text, size), &parsed)
                               ? search_scopes(event_class, first, last, parsed.steps, parsed.count)
                               : NULL;
    if (copy != room)
        free(copy);
    return field;
}

static unspool_field *search(const unspool_class *event_class, const char *text)
{
    static const struct {
        const char *prefix;
        int first, last;
    } places[] = {{"packet.", UNSPOOL_SCOPE_PACKET, UNSPOOL_SCOPE_PACKET},
                  {"context.", UNSPOOL_SCOPE_COMMON_CONTEXT, UNSPOOL_SCOPE_SPECIFIC_CONTEXT},
                  {"fields.", UNSPOOL_SCOPE_PAYLOAD, UNSPOOL_SCOPE_PAYLOAD},
                  {"", UNSPOOL_SCOPE_PACKET, UNSPOOL_SCOPE_PAYLOAD}};
    unspool_field *field = NULL;
    for (size_t i = 0; !field && i < USP_COUNT(places); i++) {
        size_t size = strlen(places[i].prefix);
        if (strncmp(text, places[i].prefix, size) != 0)
            continue;
        /* A CTF 2 name may itself hold dots and brackets. */
        usp_path_step whole = {.name = text + size};
        field = search_scopes(event_class, places[i].first, places[i].last, &whole, 1);
        if (!field && strpbrk(text + size, ".["))
            field = search_path(event_class, places[i].first, places[i].last, text + size);
    }
    return field;
}

#define ANY_SCOPE (-1)

/* `name` is a member of the scope, or with ANY_SCOPE a path. Handles are kept, so that looking one
 * up again takes no more memory. */
static const unspool_field *find_or_make(const unspool_class *event_class, int scope,
                                         const char *name)
{
    unspool_trace *trace = event_class->info.source->trace;
    const int32_t place[] = {(int32_t)event_class->info.index, scope};
    char room[sizeof place + SHORT_NAME];
    size_t size = sizeof place + strlen(name);
    char *key = size <= sizeof room ? room : malloc(size);
    if (!key) {
        atomic_store(&trace->lookup_failed, true);
        return NULL;
    }
    memcpy(mempcpy(key, place, sizeof place), name, size - sizeof place);
    pthread_mutex_lock(&trace->lock);
    unspool_field *field = usp_name_map_get(&trace->fields, key, size);
    if (!field) {
        field = scope == ANY_SCOPE
                    ? search(event_class, name)
                    : search_scopes(event_class, scope, scope, &(usp_path_step){.name = name}, 1);
        if (field)
            usp_name_map_put(&trace->fields, key, size, field);
    }
    if (trace->handles.failed)
        atomic_store(&trace->lookup_failed, true);
    pthread_mutex_unlock(&trace->lock);
    if (key != room)
        free(key);
    return field;
}

USP_INLINE bool starts_with(const char *text, const char *start)
{
    for (; *start && *start == *text; start++)
        text++;
    return !*start;
}

/* A path starts with the name of a scope's member, or has that after a scope's prefix. This rules
 * out most of those that binding tries, with no lock. */
static bool may_lead_anywhere(const unspool_class *event_class, const char *text)
{
    const char *dot = strchr(text, '.'), *after_prefix = dot ? dot + 1 : text;
    for (size_t scope = 0; scope < USP_SCOPE_COUNT; scope++) {
        const unspool_type *root = event_class->scopes[scope];
        for (size_t i = 0; root && i < root->member_count; i++) {
            const char *name = root->members[i].name;
            if (name && (starts_with(text, name) || starts_with(after_prefix, name)))
                return true;
        }
    }
    return false;
}

const unspool_field *unspool_class_field(const unspool_class *event_class, const char *text)
{
    return may_lead_anywhere(event_class, text) ? find_or_make(event_class, ANY_SCOPE, text) : NULL;
}

const unspool_field *unspool_class_member(const unspool_class *event_class, unspool_scope scope,
                                          size_t index)
{
    const unspool_type *type = unspool_class_scope(event_class, scope);
    const char *name;
    if (!type || !unspool_type_child(type, index, &name))
        return NULL;
    return find_or_make(event_class, (int)scope, name);
}

const unspool_type *unspool_field_type(const unspool_field *field)
{
    return field ? field->type : NULL;
}
