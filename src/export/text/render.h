/* Runs templates. */
#ifndef USP_EXPORT_TEXT_RENDER_H
#define USP_EXPORT_TEXT_RENDER_H

#include "export/text/scalars.h"
#include "export/text/template.h"

/* A string up to this size fits the room that is reserved for every operation. */
#define USP_QUICK_TEXT_BYTES (USP_DIGITS_ROOM - USP_TEXT_BLOCK)

typedef struct usp_renderer {
    const usp_style *style;
    usp_buffer *text;
    const usp_annotation *annotation; /* of the present event, or NULL */
    usp_walk walk;
} usp_renderer;

/* Appends the fields at the walk's place. Running out of memory sets the text's `failed`. */
void usp_render(usp_renderer *renderer, const usp_template *format);

/* Runs any operation that usp_render_at() does not handle inline. The walk must be at the base, and
 * the text committed. */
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

/* These load the operation's number into the highest bits of a word. */
USP_INLINE uint64_t usp_raise_little(const uint8_t *base, const usp_op *op)
{
    return usp_load_le64(base + op->byte) << op->raise;
}

USP_INLINE uint64_t usp_raise_big(const uint8_t *base, const usp_op *op)
{
    return usp_load_be64(base + op->byte) << op->raise;
}

USP_INLINE uint64_t usp_raise_packed(const usp_walk *walk, const usp_op *op)
{
    uint64_t position = walk->position + op->offset;
    return usp_load_le64(walk->data + position / 8) << (op->spare_bits - position % 8);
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

/* Writes a number in one of the rarer layouts. */
USP_INLINE char *usp_put_other_number(char *out, const usp_walk *walk, const uint8_t *base,
                                      const usp_op *op)
{
    if (op->code == USP_OP_PACKED_UNSIGNED)
        return usp_put_unsigned(out, usp_raise_packed(walk, op) >> op->spare_bits);
    if (op->code == USP_OP_PACKED_SIGNED)
        return usp_put_signed(out, (int64_t)usp_raise_packed(walk, op) >> op->spare_bits);
    uint64_t number = usp_raise_big(base, op) >> op->spare_bits;
    return op->code == USP_OP_BIG_UNSIGNED ? usp_put_unsigned(out, number)
                                           : usp_put_hexadecimal(out, number);
}

/* Like usp_render(), but the template's room is already reserved at `out`. It tests for the
 * commonest operations first, which is quicker than a jump table. */
USP_INLINE void usp_render_at(usp_renderer *renderer, const usp_template *format, char *out)
{
    usp_walk *walk = &renderer->walk;
    const uint8_t *base = walk->data + walk->position / 8;
    unspool_value value;
    value.as.u = 0;
    for (const usp_op *op = format->ops;; op++) {
        size_t size = op->literal_size, half = sizeof op->literal / 2;
        memcpy(out, op->literal, half);
        if (USP_UNLIKELY(size > half))
            memcpy(out + half, op->literal + half, half);
        out += size;
        usp_op_code code = op->code;
        if (code == USP_OP_UNSIGNED) {
            out = usp_put_unsigned(out, usp_raise_little(base, op) >> op->spare_bits);
        } else if (code == USP_OP_END) {
            walk->position += op->offset;
            usp_buffer_commit(renderer->text, out);
            return;
        } else if (code == USP_OP_HEXADECIMAL) {
            out = usp_put_hexadecimal(out, usp_raise_little(base, op) >> op->spare_bits);
        } else if (code == USP_OP_SIGNED) {
            out = usp_put_signed(out, (int64_t)usp_raise_little(base, op) >> op->spare_bits);
        } else if (code <= USP_OP_PACKED_SIGNED) {
            out = usp_put_other_number(out, walk, base, op);
        } else if (code == USP_OP_TERMINATED_TEXT &&
                   (size = usp_put_plain_text(out, base + op->byte, SIZE_MAX)) != SIZE_MAX) {
            out += size + 2;
            walk->position += op->offset + 8 * (size + 1);
            base += op->byte + size + 1;
        } else if (code == USP_OP_FIXED_TEXT &&
                   (size = usp_put_plain_text(out, base + op->byte, op->type->length)) !=
                       SIZE_MAX) {
            out += size + 2;
        } else if (code == USP_OP_LOAD_NUMBER) {
            usp_load_number(walk, op->type, walk->position + op->offset, &value);
        } else if (code == USP_OP_ALIGN) {
            walk->position = usp_align_up(walk->position + op->offset, op->align);
            base = walk->data + walk->position / 8;
        } else if (code != USP_OP_LITERAL) {
            usp_buffer_commit(renderer->text, out);
            usp_run_op(renderer, op, &value);
            base = walk->data + walk->position / 8;
            if (!(out = usp_buffer_reserve(renderer->text, format->room)))
                return;
        }
    }
}

#endif
