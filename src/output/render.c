#include "output/render.h"

#include "base/digits.h"
#include "base/text.h"
#include "output/labels.h"
#include "output/scalars.h"

/* A string up to this size is written into the room that every operation has. */
#define QUICK_TEXT_BYTES (USP_DIGITS_ROOM - USP_TEXT_BLOCK)

static void append_separator(usp_buffer *text)
{
    if (text->size && text->data[text->size - 1] != '{')
        usp_append_char(text, ',');
}

static void append_member_name(usp_renderer *renderer, const char *name, bool shows_names)
{
    const usp_style *style = renderer->style;
    append_separator(renderer->text);
    if (style->json) {
        usp_append_json(renderer->text, name, strlen(name));
        usp_append_char(renderer->text, ':');
        return;
    }
    usp_append_char(renderer->text, ' ');
    if (shows_names)
        usp_append_name(renderer->text, style, style->colors.field, name);
}

static void append_annotation(usp_renderer *renderer, bool shows_names)
{
    const usp_annotation *annotation = renderer->annotation;
    const usp_style *style = renderer->style;
    usp_buffer *text = renderer->text;
    append_member_name(renderer, annotation->name, shows_names);
    usp_append_char(text, '{');
    for (size_t i = 0; i < annotation->count; i++) {
        const char *value = annotation->members[i].text;
        append_member_name(renderer, annotation->members[i].name, shows_names);
        usp_append_string(text, style->colors.value);
        usp_append_quoted(text, style, value, strlen(value));
        usp_append_string(text, style->colors.reset);
    }
    usp_append_string(text, style->json ? "}" : " }");
}

static void render_array(usp_renderer *renderer, const usp_op *op)
{
    usp_walk *walk = &renderer->walk;
    uint64_t length = usp_walk_length(walk, op->type);
    for (uint64_t i = 0; i < length; i++) {
        char *out = usp_buffer_reserve(renderer->text, 2 * (size_t)USP_DIGITS_ROOM);
        if (!out)
            return;
        *out = ',';
        out += i > 0;
        *out = ' ';
        out += !renderer->style->json;
        if (op->shows_indexes) {
            *out++ = '[';
            out = mempcpy(usp_put_unsigned(out, i), "] = ", 4);
        }
        usp_buffer_commit(renderer->text, out);
        walk->position = usp_align_up(walk->position, op->type->element->align);
        usp_render(renderer, op->children[0]);
    }
}

/* Does any operation but the quick ones. The walk is at the base, and the text is committed. */
static USP_NOINLINE void run_op(usp_renderer *renderer, const usp_op *op, unspool_value *value)
{
    usp_walk *walk = &renderer->walk;
    const unspool_type *type = op->type;
    char *out;
    switch (op->code) {
    case USP_OP_FIXED_TEXT: {
        const char *bytes = (const char *)walk->data + (walk->position + op->offset) / 8;
        usp_append_quoted(renderer->text, renderer->style, bytes, strnlen(bytes, type->length));
        break;
    }
    case USP_OP_TERMINATED_TEXT:
    case USP_OP_LOAD_SCALAR:
        walk->position += op->offset;
        usp_walk_scalar(walk, type, value);
        if (op->code == USP_OP_TERMINATED_TEXT)
            usp_append_scalar(renderer->text, renderer->style, value);
        break;
    case USP_OP_VALUE:
        usp_append_scalar(renderer->text, renderer->style, value);
        break;
    case USP_OP_LABELS:
        if ((out = usp_buffer_reserve(renderer->text, usp_labels_room(op->labels))))
            usp_buffer_commit(renderer->text, usp_put_labels(out, op->labels, value->as.u));
        break;
    case USP_OP_SKIP:
        usp_plan_run(op->plan, walk);
        break;
    case USP_OP_ARRAY:
        walk->position += op->offset;
        render_array(renderer, op);
        break;
    case USP_OP_CHOICE: {
        uint64_t selector = usp_walk_key(walk, type->key);
        walk->position += op->offset;
        usp_render(
            renderer,
            op->children[type->kind == UNSPOOL_VARIANT ? usp_variant_option(type, selector)
                                                       : usp_optional_present(type, selector)]);
        break;
    }
    case USP_OP_SEPARATOR:
        append_separator(renderer->text);
        break;
    default:
        if (renderer->annotation)
            append_annotation(renderer, op->shows_names);
    }
}

static void load_number(usp_walk *walk, const unspool_type *type, uint64_t position,
                        unspool_value *value)
{
    *value = (unspool_value){
        .type = type, .kind = type->kind, .as.u = usp_number_at(type, walk->data, position)};
    if (type->stores)
        usp_walk_store(walk, type->stores, value->as.u);
    if (type->kind == UNSPOOL_FLOAT)
        value->as.f = usp_float_from_bits(value->as.u, type->bits);
}

/* The number at `position`, in the word's highest bits. */
USP_INLINE uint64_t load_raised(const uint8_t *data, uint64_t position, const usp_op *op)
{
    return usp_load_le64(data + position / 8) << (op->spare_bits - position % 8);
}

/* Writes a short string that needs no escape and gives its size; or gives SIZE_MAX. */
USP_INLINE size_t put_plain_text(char *out, const uint8_t *bytes, size_t most)
{
    size_t size = 0, plain;
    *out++ = '"';
    do
        size += plain = usp_copy_plain_text(out + size, bytes + size);
    while (plain == USP_TEXT_BLOCK && size < USP_MIN(most, QUICK_TEXT_BYTES));
    if (size < most && bytes[size])
        return SIZE_MAX;
    size = USP_MIN(size, most);
    out[size] = '"';
    return size;
}

void usp_render(usp_renderer *renderer, const usp_template *format)
{
    usp_walk *walk = &renderer->walk;
    const uint8_t *data = walk->data;
    uint64_t base = walk->position;
    unspool_value value;
    value.as.u = 0;
    char *out = usp_buffer_reserve(renderer->text, format->room);
    for (const usp_op *op = format->ops; out; op++) {
        out = usp_put_literal(out, op->literal);
        uint64_t position = base + op->offset;
        size_t size;
        switch (op->code) {
        case USP_OP_END:
            walk->position = position;
            usp_buffer_commit(renderer->text, out);
            return;
        case USP_OP_UNSIGNED:
            out = usp_put_unsigned(out, load_raised(data, position, op) >> op->spare_bits);
            continue;
        case USP_OP_SIGNED:
            out = usp_put_signed(out, (int64_t)load_raised(data, position, op) >> op->spare_bits);
            continue;
        case USP_OP_HEXADECIMAL:
            out = usp_put_hexadecimal(out, load_raised(data, position, op) >> op->spare_bits);
            continue;
        case USP_OP_FIXED_TEXT:
            if ((size = put_plain_text(out, data + position / 8, op->type->length)) == SIZE_MAX)
                break;
            out += size + 2;
            continue;
        case USP_OP_TERMINATED_TEXT:
            if ((size = put_plain_text(out, data + position / 8, SIZE_MAX)) == SIZE_MAX)
                break;
            out += size + 2;
            base = position + 8 * (size + 1);
            continue;
        case USP_OP_LOAD_NUMBER:
            load_number(walk, op->type, position, &value);
            continue;
        case USP_OP_ALIGN:
            base = usp_align_up(position, op->align);
            continue;
        default:
            break;
        }
        walk->position = base;
        usp_buffer_commit(renderer->text, out);
        run_op(renderer, op, &value);
        base = walk->position;
        out = usp_buffer_reserve(renderer->text, format->room);
    }
}
