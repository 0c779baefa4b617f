/* Runs format plans. */
#ifndef USP_OUTPUT_RENDER_H
#define USP_OUTPUT_RENDER_H

#include "base/digits.h"
#include "output/scalars.h"

/* A string up to this size is written into the room that every operation has. */
#define USP_QUICK_TEXT_BYTES (USP_DIGITS_ROOM - USP_TEXT_BLOCK)

typedef struct usp_renderer {
    const usp_style *style;
    usp_buffer *text;
    const usp_annotation *annotation; /* of the present event, or NULL */
    usp_walk walk;
} usp_renderer;

/* Appends the fields at the walk's place. Running out of memory sets the text's `failed`. */
void usp_render(usp_renderer *renderer, const usp_template *format);

/* Does any operation but the quick ones. The walk is at the base, and the text is committed. */
void usp_run_op(usp_renderer *renderer, const usp_op *op, unspool_value *value);

USP_INLINE void usp_load_number(usp_walk *walk, const unspool_type *type, uint64_t position,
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
USP_INLINE uint64_t usp_load_raised(const uint8_t *data, uint64_t position, const usp_op *op)
{
    return usp_load_le64(data + position / 8) << (op->spare_bits - position % 8);
}

USP_INLINE uint64_t usp_load_big(const uint8_t *data, uint64_t position, const usp_op *op)
{
    return usp_load_be64(data + position / 8) << position % 8 >> op->spare_bits;
}

/* Writes a short string that needs no escape and gives its size; or gives SIZE_MAX. */
USP_INLINE size_t usp_put_plain_text(char *out, const uint8_t *bytes, size_t most)
{
    size_t size = 0, plain;
    *out++ = '"';
    do
        size += plain = usp_copy_plain_text(out + size, bytes + size);
    while (plain == USP_TEXT_BLOCK && size < USP_MIN(most, USP_QUICK_TEXT_BYTES));
    if (size < most && bytes[size])
        return SIZE_MAX;
    size = USP_MIN(size, most);
    out[size] = '"';
    return size;
}

/* usp_render(), into the template's room, which is reserved at `out`. */
USP_INLINE void usp_render_at(usp_renderer *renderer, const usp_template *format, char *out)
{
    usp_walk *walk = &renderer->walk;
    const uint8_t *data = walk->data;
    uint64_t base = walk->position;
    unspool_value value;
    value.as.u = 0;
    for (const usp_op *op = format->ops;; op++) {
        usp_copy_block(out, op->literal);
        out += op->literal_size;
        uint64_t position = base + op->offset;
        size_t size;
        switch (op->code) {
        case USP_OP_END:
            walk->position = position;
            usp_buffer_commit(renderer->text, out);
            return;
        case USP_OP_UNSIGNED:
            out = usp_put_unsigned(out, usp_load_raised(data, position, op) >> op->spare_bits);
            continue;
        case USP_OP_SIGNED:
            out =
                usp_put_signed(out, (int64_t)usp_load_raised(data, position, op) >> op->spare_bits);
            continue;
        case USP_OP_HEXADECIMAL:
            out = usp_put_hexadecimal(out, usp_load_raised(data, position, op) >> op->spare_bits);
            continue;
        case USP_OP_BIG_UNSIGNED:
            out = usp_put_unsigned(out, usp_load_big(data, position, op));
            continue;
        case USP_OP_BIG_HEXADECIMAL:
            out = usp_put_hexadecimal(out, usp_load_big(data, position, op));
            continue;
        case USP_OP_LITERAL:
            continue;
        case USP_OP_FIXED_TEXT:
            if ((size = usp_put_plain_text(out, data + position / 8, op->type->length)) == SIZE_MAX)
                break;
            out += size + 2;
            continue;
        case USP_OP_TERMINATED_TEXT:
            if ((size = usp_put_plain_text(out, data + position / 8, SIZE_MAX)) == SIZE_MAX)
                break;
            out += size + 2;
            base = position + 8 * (size + 1);
            continue;
        case USP_OP_LOAD_NUMBER:
            usp_load_number(walk, op->type, position, &value);
            continue;
        case USP_OP_ALIGN:
            base = usp_align_up(position, op->align);
            continue;
        default:
            break;
        }
        walk->position = base;
        usp_buffer_commit(renderer->text, out);
        usp_run_op(renderer, op, &value);
        base = walk->position;
        if (!(out = usp_buffer_reserve(renderer->text, format->room)))
            return;
    }
}

#endif
