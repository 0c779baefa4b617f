/* Generates bytes from items, in one pass. A fixed-length number that names a later label leaves
 * its bytes blank, and is filled in when the block that defines the label ends. */
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

#include "formats/ctf/mctf/normand.h"

typedef struct blank {
    const normand_item *item;
    normand_order order;
    size_t position; /* in the output */
    uint64_t offset;
    size_t first_value; /* of its names, as far as they are known */
} blank;

typedef struct generator {
    normand *file;
    usp_buffer *out;
    uint64_t offset;
    normand_order order;
    unsigned depth;
    USP_VECTOR(blank) blanks;
    USP_VECTOR(normand_value) values; /* the values of the blanks, then of the present expression */
} generator;

static unspool_status run_block(generator *g, const normand_block *block, bool closed);

/* Counts `size` bytes as generated. */
static unspool_status advance(generator *g, const normand_item *item, uint64_t size)
{
    normand *file = g->file;
    file->bytes = usp_add_saturating(file->bytes, size);
    g->offset += size;
    if (file->bytes <= file->limits.bytes)
        return UNSPOOL_OK;
    return usp_fail(file->error, UNSPOOL_ERROR_LIMIT, normand_place(file, item->at),
                    "the trace is past the size limit of %" PRIu64 " bytes", file->limits.bytes);
}

static unspool_status emit(generator *g, const normand_item *item, const void *bytes, size_t size)
{
    USP_TRY(advance(g, item, size));
    usp_append(g->out, bytes, size);
    return g->out->failed ? usp_fail_memory(g->file->error) : UNSPOOL_OK;
}

static unspool_status pad(generator *g, const normand_item *item, uint64_t size)
{
    USP_TRY(advance(g, item, size));
    char *room = usp_buffer_reserve(g->out, size);
    if (!room)
        return usp_fail_memory(g->file->error);
    memset(room, item->padding, size);
    g->out->size += size;
    return UNSPOOL_OK;
}

/* Sets each value that is still unset from its name. Returns the first name in the text that has no
 * value yet. */
static const normand_node *bind(const normand_expression *expression, normand_value *values)
{
    const normand_node *missing = NULL;
    for (const normand_node *node = expression->names; node; node = node->next_name) {
        if (values[node->slot].kind == NORMAND_UNSET && node->name->is_label)
            values[node->slot] = node->name->value;
        if (values[node->slot].kind == NORMAND_UNSET)
            missing = node;
    }
    return missing;
}

/* Pushes the present values of an expression's names. */
static unspool_status push_values(generator *g, const normand_expression *expression,
                                  normand_value **values)
{
    size_t first = g->values.count;
    if (!USP_RESIZE(&g->values, first + expression->name_count + 1))
        return usp_fail_memory(g->file->error);
    g->values.count--;
    *values = g->values.items + first;
    for (const normand_node *node = expression->names; node; node = node->next_name)
        (*values)[node->slot] = node->name->value;
    return normand_spend(g->file, expression->root->at, expression->name_count);
}

static unspool_status fail_name(generator *g, const normand_node *node)
{
    const normand_name *name = node->name;
    const char *reason = !name->part      ? "is no label or variable here"
                         : name->is_label ? "is a label that is out of reach here: it is in an "
                                            "inner block, or comes later and cannot be waited for"
                                          : "has no value yet";
    return normand_fail(g->file, node->at, "`%s` %s", name->text, reason);
}

static unspool_status evaluate(generator *g, const normand_expression *expression,
                               normand_value *result)
{
    normand_value *values;
    USP_TRY(push_values(g, expression, &values));
    g->values.count -= expression->name_count;
    const normand_node *missing = bind(expression, values);
    if (missing)
        return fail_name(g, missing);
    USP_TRY(
        normand_evaluate(&(normand_scope){g->file, values, g->offset}, expression->root, result));
    if (result->kind == NORMAND_BOOL)
        result->kind = NORMAND_INT;
    return UNSPOOL_OK;
}

static unspool_status evaluate_integer(generator *g, const normand_item *item, normand_int *result)
{
    normand_value value = {0};
    USP_TRY(evaluate(g, item->expression, &value));
    *result = value.integer;
    if (value.kind == NORMAND_INT)
        return UNSPOOL_OK;
    return normand_fail(g->file, item->at, "expected an integer, but the value is %s",
                        normand_kind_name(value.kind));
}

static unspool_status evaluate_count(generator *g, const normand_item *item, uint64_t *count)
{
    normand_int value;
    USP_TRY(evaluate_integer(g, item, &value));
    *count = (uint64_t)USP_MIN(value, (normand_int)UINT64_MAX);
    return value < 0 ? normand_fail(g->file, item->at, "the value is negative") : UNSPOOL_OK;
}

/* ---- Numbers and strings ---- */

static unspool_status fail_range(generator *g, const normand_item *item, normand_value value)
{
    usp_buffer text = {0};
    normand_append_value(&text, value);
    normand_fail(g->file, item->at, "%s does not fit in %" PRIu64 " bits", usp_buffer_string(&text),
                 8 * item->number);
    usp_buffer_free(&text);
    return UNSPOOL_ERROR_FORMAT;
}

static unspool_status number_bits(generator *g, const normand_item *item, normand_value value,
                                  uint64_t *bits)
{
    if (normand_is_integer(value)) {
        normand_int span = (normand_int)1 << 8 * item->number;
        *bits = (uint64_t)value.integer;
        return value.integer < -span / 2 || value.integer >= span ? fail_range(g, item, value)
                                                                  : UNSPOOL_OK;
    }
    if (value.kind == NORMAND_STRING)
        return normand_fail(g->file, item->at, "expected a number, but the value is a string");
    if (item->number == sizeof(double)) {
        memcpy(bits, &value.real, sizeof *bits);
        return UNSPOOL_OK;
    }
    if (item->number != sizeof(float))
        return normand_fail(g->file, item->at, "a float takes 32 or 64 bits");
    float single = (float)value.real;
    uint32_t word;
    memcpy(&word, &single, sizeof word);
    *bits = word;
    return isinf(single) && !isinf(value.real) ? fail_range(g, item, value) : UNSPOOL_OK;
}

static unspool_status fill_in(generator *g, const blank *number)
{
    const normand_item *item = number->item;
    normand_scope scope = {g->file, g->values.items + number->first_value, number->offset};
    normand_value value;
    uint64_t bits = 0;
    USP_TRY(normand_evaluate(&scope, item->expression->root, &value));
    USP_TRY(number_bits(g, item, value, &bits));
    for (size_t i = 0; i < item->number; i++, bits >>= 8)
        g->out->data[number->position + (number->order == NORMAND_BIG ? item->number - 1 - i : i)] =
            (char)bits;
    return UNSPOOL_OK;
}

static unspool_status run_number(generator *g, const normand_item *item)
{
    normand *file = g->file;
    blank number = {item, item->order ? item->order : g->order, g->out->size, g->offset,
                    g->values.count};
    if (item->number > 1 && !number.order)
        return normand_fail(file, item->at, "the number has no byte order: put !le or !be before");
    normand_value *values;
    USP_TRY(pad(g, item, item->number));
    USP_TRY(push_values(g, item->expression, &values));
    if (!bind(item->expression, values)) {
        g->values.count = number.first_value;
        return fill_in(g, &number);
    }
    if (g->blanks.count * sizeof number + g->values.count * sizeof *values > file->limits.memory)
        return usp_fail(file->error, UNSPOOL_ERROR_LIMIT, normand_place(file, item->at),
                        "the numbers that wait for labels are past the limit of %" PRIu64 " bytes",
                        file->limits.memory);
    return USP_PUSH(&g->blanks, number) ? UNSPOOL_OK : usp_fail_memory(file->error);
}

/* Fills in the blanks from `first` on whose names all have values. With `all`, any other blank is
 * an error. */
static unspool_status settle(generator *g, size_t first, bool all)
{
    size_t kept = first;
    size_t value_end =
        first < g->blanks.count ? g->blanks.items[first].first_value : g->values.count;
    for (size_t i = first; i < g->blanks.count; i++) {
        blank number = g->blanks.items[i];
        const normand_expression *expression = number.item->expression;
        USP_TRY(normand_spend(g->file, number.item->at, expression->name_count));
        const normand_node *missing = bind(expression, g->values.items + number.first_value);
        if (missing && all)
            return fail_name(g, missing);
        if (missing) {
            g->blanks.items[kept++] = number;
            value_end = number.first_value + expression->name_count;
        } else {
            USP_TRY(fill_in(g, &number));
        }
    }
    g->blanks.count = kept;
    g->values.count = value_end;
    return UNSPOOL_OK;
}

static unspool_status run_leb128(generator *g, const normand_item *item)
{
    normand_int value;
    USP_TRY(evaluate_integer(g, item, &value));
    bool is_signed = item->kind == NORMAND_SLEB128;
    if (value < 0 && !is_signed)
        return normand_fail(g->file, item->at, "the value is negative, which needs sleb128");
    uint8_t bytes[19];
    size_t size = 0;
    for (bool more = true; more; value >>= 7) {
        more = is_signed ? value < -64 || value > 63 : value > 127;
        bytes[size++] = (uint8_t)((value & 0x7F) | more << 7);
    }
    return emit(g, item, bytes, size);
}

static unspool_status run_text(generator *g, const normand_item *item)
{
    normand_value value = {0};
    USP_TRY(evaluate(g, item->expression, &value));
    USP_TRY(normand_spend(g->file, item->at, value.kind == NORMAND_FLOAT ? 100 : 10));
    usp_buffer text = {0};
    normand_append_value(&text, value);
    size_t before = g->out->size;
    unspool_status status =
        text.failed ? usp_fail_memory(g->file->error)
                    : normand_encode(g->file, item->at, item->number, text.data, text.size, g->out);
    usp_buffer_free(&text);
    return status < 0 ? status : advance(g, item, g->out->size - before);
}

/* ---- Blocks ---- */

static unspool_status run_repetition(generator *g, const normand_item *item)
{
    uint64_t count;
    USP_TRY(evaluate_count(g, item, &count));
    const normand_item *only = item->body.first;
    if (only && !only->next && only->kind == NORMAND_BYTES) {
        USP_TRY(advance(g, item, usp_multiply_saturating(count, only->number)));
        for (uint64_t i = 0; only->number && i < count; i++)
            usp_append(g->out, g->file->constants.data + only->first_byte, only->number);
        return UNSPOOL_OK;
    }
    USP_TRY(normand_spend(g->file, item->at, count));
    while (count--)
        USP_TRY(run_block(g, &item->body, false));
    return UNSPOOL_OK;
}

static unspool_status run_transformation(generator *g, const normand_item *item)
{
    usp_buffer *out = g->out, plain = {0};
    uint64_t offset = g->offset;
    size_t before = out->size;
    g->out = &plain;
    unspool_status status = run_block(g, &item->body, true);
    g->out = out;
    g->offset = offset;
    /* Compressing is slow, even for a few bytes, so it counts as extra steps. */
    if (status == UNSPOOL_OK)
        status = normand_spend(g->file, item->at, 2000 + 4 * plain.size);
    if (status == UNSPOOL_OK)
        normand_transform(item->transformation, (const uint8_t *)plain.data, plain.size, out);
    out->failed |= plain.failed;
    usp_buffer_free(&plain);
    return status < 0 ? status : advance(g, item, out->size - before);
}

static unspool_status run_expansion(generator *g, const normand_item *item)
{
    const normand_macro *macro = item->macro;
    for (normand_name *name = macro->names; name; name = name->next_in_macro) {
        name->value.kind = NORMAND_UNSET;
        g->file->steps++;
    }
    size_t index = 0;
    for (const normand_expression *argument = item->expression; argument; argument = argument->next)
        USP_TRY(evaluate(g, argument, &macro->parameters[index++]->value));
    uint64_t offset = g->offset;
    normand_order order = g->order;
    size_t before = g->out->size;
    unspool_status status = run_block(g, &macro->body, true);
    g->offset = offset + (g->out->size - before);
    g->order = order;
    unspool_error *error = g->file->error;
    if (status < 0 && error && error->line && strlen(error->message) < sizeof error->message / 2)
        usp_fail(error, status, USP_AT_LINE(error->file, error->line, error->column),
                 "%s, in `%s` as expanded on line %" PRIu32, error->message, macro->name,
                 normand_place(g->file, item->at).line);
    return status;
}

static unspool_status run_filling(generator *g, const normand_item *item)
{
    uint64_t target;
    USP_TRY(evaluate_count(g, item, &target));
    if (target >= g->offset)
        return pad(g, item, target - g->offset);
    return normand_fail(g->file, item->at, "cannot fill up to %" PRIu64 ": the offset is %" PRIu64,
                        target, g->offset);
}

static unspool_status run_item(generator *g, const normand_item *item)
{
    normand_int truth;
    switch (item->kind) {
    case NORMAND_BYTES:
        return item->number
                   ? emit(g, item, g->file->constants.data + item->first_byte, item->number)
                   : UNSPOOL_OK;
    case NORMAND_NUMBER:
        return run_number(g, item);
    case NORMAND_ULEB128:
    case NORMAND_SLEB128:
        return run_leb128(g, item);
    case NORMAND_TEXT:
        return run_text(g, item);
    case NORMAND_GROUP:
        return run_block(g, &item->body, false);
    case NORMAND_CONDITION:
        USP_TRY(evaluate_integer(g, item, &truth));
        return run_block(g, truth ? &item->body : &item->otherwise, false);
    case NORMAND_REPETITION:
        return run_repetition(g, item);
    case NORMAND_TRANSFORMATION:
        return run_transformation(g, item);
    case NORMAND_EXPANSION:
        return run_expansion(g, item);
    case NORMAND_ALIGNMENT:
        return pad(g, item, (item->number - g->offset % item->number) % item->number);
    case NORMAND_FILLING:
        return run_filling(g, item);
    case NORMAND_ASSIGNMENT:
        return evaluate(g, item->expression, &item->name->value);
    case NORMAND_LABEL:
        item->name->value = normand_integer(g->offset);
        break;
    case NORMAND_SET_ORDER:
        g->order = item->order;
        break;
    case NORMAND_SET_OFFSET:
        g->offset = item->number;
        break;
    case NORMAND_DEFINITION:
        break;
    }
    return UNSPOOL_OK;
}

/* No number of a `closed` block may wait for a label outside it. */
static unspool_status run_block(generator *g, const normand_block *block, bool closed)
{
    size_t first_blank = g->blanks.count;
    if (block->first)
        USP_TRY(normand_enter(g->file, block->first->at, g->depth));
    g->depth++;
    for (const normand_item *item = block->first; item; item = item->next) {
        USP_TRY(normand_spend(g->file, item->at, 1));
        USP_TRY(run_item(g, item));
    }
    if (closed || block->labels)
        USP_TRY(settle(g, first_blank, closed));
    /* The labels at a part's top level stay defined for the later parts. */
    if (--g->depth)
        for (normand_name *label = block->labels; label; label = label->next_label)
            label->value.kind = NORMAND_UNSET;
    return UNSPOOL_OK;
}

unspool_status normand_generate(normand *file, const normand_block *root, usp_buffer *out)
{
    generator g = {.file = file, .out = out};
    unspool_status status = run_block(&g, root, true);
    free(g.blanks.items);
    free(g.values.items);
    return status;
}
