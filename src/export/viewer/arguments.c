/* An event's fields as the arguments of a slice or an instant. */
#include "base/digits.h"
#include "export/viewer/view.h"
#include "model/value.h"

static bool is_among(const char *name, const char *const *names)
{
    while (*names && strcmp(name, *names) != 0)
        names++;
    return *names;
}

static size_t member_count(const unspool_class *event_class, unspool_scope scope)
{
    const unspool_type *type = unspool_class_scope(event_class, scope);
    size_t count = 0;
    while (type && unspool_type_child(type, count, NULL))
        count++;
    return count;
}

/* Gives the end of the members that it wrote. */
static usp_view_member *bind_scope(usp_view *view, const unspool_class *event_class,
                                   unspool_scope scope, usp_view_member *members)
{
    static const char *const told_by_row[] = {"tid", "pid", "vtid", "vpid", "procname", NULL};
    static const char *const groups[] = {"context", "exit", NULL};
    bool in_payload = scope == UNSPOOL_SCOPE_PAYLOAD;
    bool has_thread = usp_bind_thread(event_class).tid;
    for (size_t i = 0, count = member_count(event_class, scope); i < count; i++) {
        const char *name;
        unspool_type_child(unspool_class_scope(event_class, scope), i, &name);
        if (!in_payload &&
            (strcmp(name, "cpu_id") == 0 || (has_thread && is_among(name, told_by_row))))
            continue;
        if (in_payload && is_among(name, groups))
            name = usp_arena_format(&view->pass->arena, "%s_", name);
        usp_view_member member = {usp_view_name_of(view, name),
                                  unspool_class_member(event_class, scope, i)};
        if (member.key && member.field)
            *members++ = member;
        else
            view->pass->out_of_memory = true;
    }
    return members;
}

bool usp_view_bind_fields(usp_view *view, const unspool_class *event_class, usp_view_fields *fields)
{
    size_t count = member_count(event_class, UNSPOOL_SCOPE_PAYLOAD) +
                   member_count(event_class, UNSPOOL_SCOPE_COMMON_CONTEXT) +
                   member_count(event_class, UNSPOOL_SCOPE_SPECIFIC_CONTEXT);
    fields->payload = usp_pass_alloc(view->pass, (count + 2) * sizeof(usp_view_member));
    if (!fields->payload)
        return false;
    fields->context = bind_scope(view, event_class, UNSPOOL_SCOPE_PAYLOAD, fields->payload) + 1;
    bind_scope(view, event_class, UNSPOOL_SCOPE_SPECIFIC_CONTEXT,
               bind_scope(view, event_class, UNSPOOL_SCOPE_COMMON_CONTEXT, fields->context));
    return true;
}

/* As "LABEL|OTHER (3)". Gives false if no label applies. */
/* "A|B (3)" */
static bool append_labelled(usp_buffer *text, const unspool_value *value)
{
    if (!usp_append_labels(text, value))
        return false;
    char digits[USP_DIGITS_ROOM];
    const char *end = value->kind == UNSPOOL_SIGNED ? usp_put_signed(digits, value->as.i)
                                                    : usp_put_unsigned(digits, value->as.u);
    usp_append_string(text, " (");
    usp_append(text, digits, (size_t)(end - digits));
    usp_append_char(text, ')');
    return true;
}

static void append_blob(usp_buffer *text, const uint8_t *bytes, size_t size)
{
    char *out = usp_buffer_reserve(text, 2 * size);
    for (size_t i = 0; out && i < size; i++)
        out = usp_put_hex_byte(out, bytes[i]);
    if (out)
        usp_buffer_commit(text, out);
}

static void add_scalar(usp_view *view, usp_view_name *key, const unspool_value *value)
{
    usp_buffer *text = &view->scratch;
    text->size = 0;
    if (value->kind == UNSPOOL_STRING) {
        usp_append_value_utf8(text, value);
    } else if (value->kind == UNSPOOL_BLOB) {
        append_blob(text, value->as.bytes, value->size);
    } else if (!value->type->label_count || !append_labelled(text, value)) {
        view->format->value(view, key, value);
        return;
    }
    view->format->value(view, key,
                        &(unspool_value){.kind = UNSPOOL_STRING,
                                         .as.bytes = text->size ? text->data : "",
                                         .size = text->size});
}

/* The way through one field that is not a scalar. */
typedef struct descent {
    usp_view *view;
    usp_view_name *key; /* of the next value, if `has_key` */
    bool has_key;       /* at the top, and for the content of a variant or an optional */
    size_t depth;
    struct {
        size_t opened;
        bool is_array;
    } levels[USP_MAX_NESTING + 1];
} descent;

static void on_value(void *context, const char *name, const unspool_value *value)
{
    descent *way = context;
    usp_view *view = way->view;
    if (!way->has_key) {
        bool in_array = way->levels[way->depth - 1].is_array;
        way->key = in_array ? NULL : usp_view_name_of(view, name ? name : "");
    }
    way->has_key = value->kind == UNSPOOL_VARIANT || value->kind == UNSPOOL_OPTIONAL;
    if (value->kind == UNSPOOL_STRUCT || value->kind == UNSPOOL_ARRAY) {
        bool is_array = value->kind == UNSPOOL_ARRAY;
        way->levels[way->depth].is_array = is_array;
        way->levels[way->depth++].opened = view->format->open(view, way->key, is_array);
    } else if (!way->has_key) {
        add_scalar(view, way->key, value);
    }
}

static void on_leave(void *context, const unspool_type *type)
{
    descent *way = context;
    way->has_key = false;
    if (type->kind != UNSPOOL_STRUCT && type->kind != UNSPOOL_ARRAY)
        return;
    way->depth--;
    way->view->format->close(way->view, way->levels[way->depth].opened,
                             way->levels[way->depth].is_array);
}

static USP_NOINLINE void add_compound(usp_view *view, const usp_view_member *member,
                                      const unspool_event *event)
{
    descent way;
    way.view = view;
    way.key = member->key;
    way.has_key = true;
    way.depth = 0;
    unspool_visit_field(event, member->field,
                        &(unspool_visitor){sizeof(unspool_visitor), on_value, on_leave, &way});
}

static void add_members(usp_view *view, const usp_view_member *member, const unspool_event *event)
{
    for (; member->key; member++) {
        const unspool_field *field = member->field;
        const unspool_type *type = field->type;
        unspool_value value;
        if (field->direct && !type->label_count) {
            value = (unspool_value){type, type->kind, {.u = usp_read_integer(event, field)}, 0};
            view->format->value(view, member->key, &value);
        } else if (!type || usp_type_is_compound(type)) {
            add_compound(view, member, event);
        } else if (unspool_read(event, field, &value)) {
            add_scalar(view, member->key, &value);
        }
    }
}

void usp_view_add_number(usp_view *view, usp_view_name *key, int64_t number)
{
    view->format->value(view, key, &(unspool_value){.kind = UNSPOOL_SIGNED, .as.i = number});
}

void usp_view_add_cell(usp_view *view, usp_view_name *key, const unspool_cell *cell)
{
    static const unspool_type address = {.kind = UNSPOOL_UNSIGNED, .bits = 64, .base = 16};
    static const unspool_type real = {.kind = UNSPOOL_FLOAT, .bits = 64};
    static const unspool_type text = {.kind = UNSPOOL_STRING, .encoding = USP_UTF8};
    if (cell->kind == UNSPOOL_CELL_INTEGER)
        usp_view_add_number(view, key, cell->as.i);
    else if (cell->kind == UNSPOOL_CELL_UNSIGNED)
        add_scalar(view, key, &(unspool_value){&address, address.kind, {.u = cell->as.u}});
    else if (cell->kind == UNSPOOL_CELL_FLOAT)
        add_scalar(view, key, &(unspool_value){&real, real.kind, {.f = cell->as.f}});
    else if (cell->kind == UNSPOOL_CELL_TEXT)
        add_scalar(
            view, key,
            &(unspool_value){&text, text.kind, {.bytes = cell->as.text}, strlen(cell->as.text)});
}

void usp_view_add_fields(usp_view *view, const usp_view_fields *fields, const unspool_event *event,
                         const usp_cpu *cpu)
{
    add_members(view, fields->payload, event);
    if (!cpu && !fields->context->key)
        return;
    size_t opened = view->format->open(view, view->context_key, false);
    if (cpu)
        usp_view_add_number(view, view->cpu_key, cpu->number);
    add_members(view, fields->context, event);
    view->format->close(view, opened, false);
}

void usp_view_add_exit(usp_view *view, const usp_view_fields *fields, const unspool_event *event)
{
    if (!fields->payload->key)
        return;
    size_t opened = view->format->open(view, view->exit_key, false);
    add_members(view, fields->payload, event);
    view->format->close(view, opened, false);
}
