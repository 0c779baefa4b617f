#include "export/text/template.h"

#include <stdlib.h>

#include "base/digits.h"
#include "base/json.h"
#include "export/text/head.h"
#include "export/text/labels.h"

/* Short arrays, such as addresses, are written without a loop. */
#define MOST_UNROLLED 8

typedef struct builder {
    usp_composer *composer;
    const usp_style *style;
    bool shows_names;
    bool omits_absent;
    usp_layout layout;
    usp_buffer literal; /* for the next operation */
    USP_VECTOR(usp_op) ops;
    size_t room;
} builder;

/* Where the next member stands among those of its structure. */
typedef enum place {
    FIRST,
    MAYBE_FIRST,
    LATER
} place;

static void add_field(builder *b, const unspool_type *type);

static builder begin(const builder *parent, uint32_t align)
{
    return (builder){.composer = parent->composer,
                     .style = parent->style,
                     .shows_names = parent->shows_names,
                     .omits_absent = parent->omits_absent,
                     .layout = {0, align}};
}

static void say(builder *b, const char *text)
{
    usp_append_string(&b->literal, text);
}

static void say_either(builder *b, const char *text, const char *json)
{
    say(b, b->style->json ? json : text);
}

static void push_op(builder *b, usp_op op, size_t from, size_t size)
{
    if (size)
        memcpy(op.literal, b->literal.data + from, size);
    op.literal_size = (uint8_t)size;
    op.offset = op.code == USP_OP_SKIP ? 0 : b->layout.offset;
    op.byte = (uint32_t)(op.offset / 8);
    b->room += USP_LITERAL_BLOCK + USP_DIGITS_ROOM;
    b->composer->arena.failed |= b->literal.failed || !USP_PUSH(&b->ops, op);
}

static void add_op(builder *b, usp_op op)
{
    size_t from = 0;
    for (; b->literal.size - from > USP_LITERAL_BLOCK; from += USP_LITERAL_BLOCK)
        push_op(b, (usp_op){.code = USP_OP_LITERAL}, from, USP_LITERAL_BLOCK);
    push_op(b, op, from, b->literal.size - from);
    b->literal.size = 0;
}

/* Adds an operation whose end depends on the data. Later offsets count from that end. */
static void add_moving_op(builder *b, usp_op op, uint32_t known)
{
    add_op(b, op);
    b->layout = (usp_layout){0, known};
}

static const usp_template *end(builder *b)
{
    add_op(b, (usp_op){.code = USP_OP_END});
    usp_arena *arena = &b->composer->arena;
    size_t ops_size = b->ops.count * sizeof(usp_op);
    usp_template *made = arena->failed ? NULL : usp_arena_alloc(arena, 1, sizeof *made + ops_size);
    if (made) {
        made->room = b->room;
        memcpy(made->ops, b->ops.items, ops_size);
    }
    free(b->ops.items);
    usp_buffer_free(&b->literal);
    return made;
}

static void align(builder *b, uint32_t alignment)
{
    if (!usp_layout_align(&b->layout, alignment))
        add_moving_op(b, (usp_op){.code = USP_OP_ALIGN, .align = alignment}, alignment);
}

/* Gets past a field that is not shown, keeping its keys. */
static void skip(builder *b, const unspool_type *type)
{
    usp_plan_builder plan = usp_plan_begin(&b->composer->arena, 1);
    plan.layout = b->layout;
    usp_plan_add(&plan, type);
    b->layout = plan.layout;
    if (plan.steps.count)
        add_moving_op(b, (usp_op){.code = USP_OP_SKIP, .plan = usp_plan_end(&plan)},
                      usp_layout_alignment(b->layout));
}

/* The operation that reads and writes a field at once, or USP_OP_VALUE if there is none. */
static usp_op_code quick_code(const builder *b, const unspool_type *type)
{
    if (type->kind == UNSPOOL_STRING && type->encoding == USP_UTF8 && type->extent != USP_KEYED)
        return type->extent == USP_FIXED ? USP_OP_FIXED_TEXT : USP_OP_TERMINATED_TEXT;
    if (!usp_type_is_integer(type) || type->extent != USP_FIXED || type->bits_reversed)
        return USP_OP_VALUE;
    bool is_signed = type->kind == UNSPOOL_SIGNED;
    bool is_decimal = b->style->json || unspool_type_base(type) == 10;
    if (b->layout.known < 8 || b->layout.offset % 8 + type->bits > 64) {
        if (!is_decimal || type->big_endian || type->bits > 57)
            return USP_OP_VALUE;
        return is_signed ? USP_OP_PACKED_SIGNED : USP_OP_PACKED_UNSIGNED;
    }
    if (is_decimal && !is_signed)
        return type->big_endian ? USP_OP_BIG_UNSIGNED : USP_OP_UNSIGNED;
    if (is_decimal)
        return type->big_endian ? USP_OP_VALUE : USP_OP_SIGNED;
    if (type->base != 16 || (is_signed && type->bits % 4))
        return USP_OP_VALUE;
    return type->big_endian ? USP_OP_BIG_HEXADECIMAL : USP_OP_HEXADECIMAL;
}

static void add_labels(builder *b, const unspool_type *type)
{
    add_op(b, (usp_op){.code = USP_OP_LABELS, .labels = usp_compose_labels(b->composer, type)});
}

static void add_value(builder *b, const unspool_type *type, usp_op_code code)
{
    const usp_palette *colors = &b->style->colors;
    bool is_colored = type->kind != UNSPOOL_BLOB;
    say(b, is_colored ? colors->value : "");
    say(b, code == USP_OP_HEXADECIMAL || code == USP_OP_BIG_HEXADECIMAL ? "0x" : "");
    uint8_t spare = (uint8_t)(64 - type->bits), shift = b->layout.offset % 8;
    uint8_t raise = type->big_endian ? shift : (uint8_t)(spare - shift);
    add_op(b, (usp_op){.code = code, .type = type, .spare_bits = spare, .raise = raise});
    say(b, is_colored ? colors->reset : "");
}

static void add_scalar(builder *b, const unspool_type *type)
{
    usp_op_code code = quick_code(b, type);
    bool is_fixed_number = usp_type_is_number(type) && type->extent == USP_FIXED;
    if (is_fixed_number && (code == USP_OP_VALUE || type->stores || type->label_count))
        add_op(b, (usp_op){.code = USP_OP_LOAD_NUMBER, .type = type});
    else if (code == USP_OP_VALUE)
        add_moving_op(b, (usp_op){.code = USP_OP_LOAD_SCALAR, .type = type}, 8);

    if (!type->label_count) {
        add_value(b, type, code);
    } else if (b->style->json || type->kind == UNSPOOL_BITS) {
        say_either(b, "", "{\"value\":");
        add_value(b, type, code);
        say_either(b, "", ",\"labels\":[");
        add_labels(b, type);
        say_either(b, "", "]}");
    } else {
        say(b, "( ");
        add_labels(b, type);
        say(b, " : container = ");
        add_value(b, type, code);
        say(b, " )");
    }
    if (code == USP_OP_TERMINATED_TEXT)
        b->layout = (usp_layout){0, 8};
    else if (is_fixed_number || code == USP_OP_FIXED_TEXT)
        usp_layout_pass(&b->layout, type);
}

/* Ends a child, and lowers `*known` to the alignment that it ends with. */
static const usp_template *end_child(builder *child, uint32_t *known)
{
    *known = USP_MIN(*known, usp_layout_alignment(child->layout));
    return end(child);
}

static void add_with_children(builder *b, usp_op op, const usp_template **children, size_t count,
                              uint32_t known)
{
    op.children =
        usp_arena_copy(&b->composer->arena, children, count * sizeof(const usp_template *));
    add_moving_op(b, op, known);
}

static void add_unrolled_array(builder *b, const unspool_type *type)
{
    say(b, "[");
    for (unsigned i = 0; i < type->length; i++) {
        say(b, i ? "," : "");
        say_either(b, " ", "");
        if (b->shows_names && !b->style->json)
            usp_append_format(&b->literal, "[%u] = ", i);
        add_field(b, type->element);
    }
    say_either(b, " ]", "]");
}

static void add_array(builder *b, const unspool_type *type)
{
    if (type->extent == USP_FIXED && type->length <= MOST_UNROLLED &&
        !usp_type_is_compound(type->element)) {
        add_unrolled_array(b, type);
        return;
    }
    uint32_t known = usp_layout_alignment(b->layout);
    builder element = begin(b, type->element->align);
    add_field(&element, type->element);
    const usp_template *child = end_child(&element, &known);
    say(b, "[");
    usp_op op = {.code = b->shows_names && !b->style->json ? USP_OP_INDEXED_ARRAY : USP_OP_ARRAY,
                 .type = type};
    add_with_children(b, op, &child, 1, known);
    say_either(b, " ]", "]");
}

static const usp_template *compose_content(builder *b, const unspool_type *type, uint32_t *known)
{
    builder content = begin(b, usp_layout_alignment(b->layout));
    say_either(&content, "{ ", "");
    if (type->hidden) {
        skip(&content, type);
        say_either(&content, "}", "null");
    } else {
        add_field(&content, type);
        say_either(&content, " }", "");
    }
    return end_child(&content, known);
}

static void add_variant(builder *b, const unspool_type *type)
{
    uint32_t known = usp_layout_alignment(b->layout);
    const usp_template **options =
        USP_NEW_ARRAY(&b->composer->arena, const usp_template *, type->member_count);
    for (size_t i = 0; options && i < type->member_count; i++)
        options[i] = compose_content(b, type->members[i].type, &known);
    add_moving_op(b, (usp_op){.code = USP_OP_CHOICE, .type = type, .children = options}, known);
}

static void add_optional(builder *b, const unspool_type *type)
{
    uint32_t known = usp_layout_alignment(b->layout);
    builder absent = begin(b, known);
    say_either(&absent, "<none>", "null");
    const usp_template *children[] = {end(&absent), compose_content(b, type->element, &known)};
    add_with_children(b, (usp_op){.code = USP_OP_CHOICE, .type = type}, children, 2, known);
}

static void add_member(builder *b, const char *name, const unspool_type *type, place at)
{
    if (at == MAYBE_FIRST)
        add_op(b, (usp_op){.code = USP_OP_SEPARATOR});
    say(b, at == LATER ? "," : "");
    say_either(b, " ", "");
    if (b->style->json) {
        usp_append_json(&b->literal, name, strlen(name));
        say(b, ":");
    } else if (b->shows_names) {
        usp_append_name(&b->literal, b->style, b->style->colors.field, name);
    }
    add_field(b, type);
}

static void add_omissible_member(builder *b, const usp_member *member, place at)
{
    uint32_t known = usp_layout_alignment(b->layout);
    builder absent = begin(b, known), present = begin(b, known);
    add_member(&present, member->name, member->type->element, at);
    const usp_template *children[] = {end(&absent), end_child(&present, &known)};
    add_with_children(b, (usp_op){.code = USP_OP_CHOICE, .type = member->type}, children, 2, known);
}

/* `type` may be NULL. Gives the place after the members. */
static place add_members(builder *b, const unspool_type *type, place at)
{
    if (type)
        align(b, type->align);
    for (size_t i = 0; type && i < type->member_count; i++) {
        const usp_member *member = &type->members[i];
        if (member->type->hidden) {
            skip(b, member->type);
        } else if (b->omits_absent && member->type->kind == UNSPOOL_OPTIONAL) {
            add_omissible_member(b, member, at);
            at = USP_MAX(at, MAYBE_FIRST);
        } else {
            add_member(b, member->name, member->type, at);
            at = LATER;
        }
    }
    return at;
}

/* Adds the members of two structures as if they were one. Either may be NULL. */
static void add_structure(builder *b, const unspool_type *type, const unspool_type *more,
                          bool is_annotated)
{
    say(b, "{");
    add_members(b, more, add_members(b, type, FIRST));
    if (is_annotated)
        add_op(b, (usp_op){.code = USP_OP_ANNOTATION, .shows_names = b->shows_names});
    say_either(b, " }", "}");
}

static void add_field(builder *b, const unspool_type *type)
{
    align(b, type->align);
    if (type->kind == UNSPOOL_STRUCT)
        add_structure(b, type, NULL, false);
    else if (type->kind == UNSPOOL_ARRAY)
        add_array(b, type);
    else if (type->kind == UNSPOOL_VARIANT)
        add_variant(b, type);
    else if (type->kind == UNSPOOL_OPTIONAL)
        add_optional(b, type);
    else
        add_scalar(b, type);
}

static void add_text_scope(builder *b, const unspool_class *event_class, size_t scope,
                           bool is_first)
{
    static const char *const names[USP_SCOPE_COUNT] = {
        "stream.packet.context", "stream.event.context", "event.context", "event.fields"};
    unsigned shown = b->style->options.names;
    say(b, is_first ? "" : ", ");
    if (shown & UNSPOOL_NAMES_SCOPE)
        usp_append_name(&b->literal, b->style, b->style->colors.name, names[scope]);
    b->shows_names =
        shown & (scope == UNSPOOL_SCOPE_PAYLOAD ? UNSPOOL_NAMES_PAYLOAD : UNSPOOL_NAMES_CONTEXT);
    add_structure(b, event_class->scopes[scope], NULL,
                  b->style->annotated && scope == UNSPOOL_SCOPE_COMMON_CONTEXT);
}

static const usp_template *compose_packet(const builder *line, const unspool_class *event_class)
{
    const unspool_type *type = event_class->scopes[UNSPOOL_SCOPE_PACKET];
    if (!line->style->json && (!type || !unspool_type_child(type, 0, NULL)))
        return NULL;
    builder b = begin(line, type ? type->align : 1);
    if (line->style->json) {
        say(&b, ",\"packet\":");
        add_structure(&b, type, NULL, false);
    } else {
        add_text_scope(&b, event_class, UNSPOOL_SCOPE_PACKET, true);
    }
    return end(&b);
}

static builder begin_event(usp_composer *composer, const unspool_class *event_class)
{
    return (builder){.composer = composer,
                     .style = composer->style,
                     .omits_absent = event_class->omit_absent,
                     .layout = {0, event_class->align}};
}

const usp_template *usp_compose_payload(usp_composer *composer, const unspool_class *event_class)
{
    builder b = begin_event(composer, event_class);
    skip(&b, event_class->header);
    skip(&b, event_class->scopes[UNSPOOL_SCOPE_COMMON_CONTEXT]);
    skip(&b, event_class->scopes[UNSPOOL_SCOPE_SPECIFIC_CONTEXT]);
    add_structure(&b, event_class->scopes[UNSPOOL_SCOPE_PAYLOAD], NULL, false);
    return end(&b);
}

const usp_line_template *usp_compose_line(usp_composer *composer, const unspool_class *event_class)
{
    unspool_type *const *scopes = event_class->scopes;
    builder b = begin_event(composer, event_class);
    usp_append_head(&b.literal, b.style, event_class);
    usp_line_template line = {.head = usp_keep_literal(&composer->arena, &b.literal),
                              .packet = compose_packet(&b, event_class)};
    skip(&b, event_class->header);
    if (b.style->json) {
        say(&b, ",\"context\":");
        add_structure(&b, scopes[UNSPOOL_SCOPE_COMMON_CONTEXT],
                      scopes[UNSPOOL_SCOPE_SPECIFIC_CONTEXT], b.style->annotated);
        say(&b, ",\"fields\":");
        add_structure(&b, scopes[UNSPOOL_SCOPE_PAYLOAD], NULL, false);
        say(&b, "}");
    }
    bool is_first = !line.packet;
    for (size_t scope = UNSPOOL_SCOPE_COMMON_CONTEXT; scope < USP_SCOPE_COUNT; scope++) {
        if (scopes[scope] && !b.style->json) {
            add_text_scope(&b, event_class, scope, is_first);
            is_first = false;
        }
    }
    say(&b, "\n");
    line.body = end(&b);
    line.room = line.head.size + b.room;
    return composer->arena.failed ? NULL : usp_arena_copy(&composer->arena, &line, sizeof line);
}

void usp_composer_free(usp_composer *composer)
{
    usp_map_free(&composer->label_tables);
    usp_arena_free(&composer->arena);
}
