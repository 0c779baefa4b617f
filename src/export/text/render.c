#include "export/text/render.h"

#include "base/json.h"
#include "export/text/labels.h"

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
        if (op->code == USP_OP_INDEXED_ARRAY) {
            *out++ = '[';
            out = USP_PUT(usp_put_unsigned(out, i), "] = ");
        }
        usp_buffer_commit(renderer->text, out);
        walk->position = usp_align_up(walk->position, op->type->element->align);
        usp_render(renderer, op->children[0]);
    }
}

void usp_run_op(usp_renderer *renderer, const usp_op *op, unspool_value *value)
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
        walk->values_left = USP_MAX_EVENT_VALUES;
        usp_plan_run(op->plan, walk);
        break;
    case USP_OP_ARRAY:
    case USP_OP_INDEXED_ARRAY:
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

USP_HOT static void render(usp_renderer *renderer, const usp_template *format)
{
    char *out = usp_buffer_reserve(renderer->text, format->room);
    if (out)
        usp_render_at(renderer, format, out);
}

void usp_render(usp_renderer *renderer, const usp_template *format)
{
    render(renderer, format);
}
