/* Python's operators, on integers of 128 bits, doubles and strings. */
#include <math.h>

#include "formats/ctf/mctf/normand.h"

#define INT_HIGHEST ((normand_int)(~(normand_unsigned)0 >> 1))

const char *normand_kind_name(normand_kind kind)
{
    static const char *const names[] = {"nothing", "a boolean", "an integer", "a float",
                                        "a string"};
    return names[kind];
}

bool normand_truth(normand_value value)
{
    return value.kind == NORMAND_STRING ? value.size > 0 : normand_real(value) != 0;
}

unspool_status normand_keep_string(normand *file, const char *at, usp_buffer *text,
                                   normand_value *result)
{
    const char *content = usp_buffer_string(text);
    *result = (normand_value){.kind = NORMAND_STRING, .size = text->size};
    result->text = text->failed ? NULL : usp_arena_text(&file->arena, content, text->size);
    usp_buffer_free(text);
    return result->text ? normand_spend(file, at, result->size / 16) : usp_fail_memory(file->error);
}

static unspool_status mismatch(normand *file, const char *at, normand_value a, normand_value b)
{
    return normand_fail(file, at, "the operator does not apply to %s and %s",
                        normand_kind_name(a.kind), normand_kind_name(b.kind));
}

static unspool_status compare(normand *file, const char *at, normand_operator op, normand_value a,
                              normand_value b, normand_value *result)
{
    bool strings = a.kind == NORMAND_STRING && b.kind == NORMAND_STRING;
    double left = 0, right = 0; /* ordered as the operands are; NaN if those are not */
    if (op == NORMAND_IN || op == NORMAND_NOT_IN) {
        if (!strings)
            return mismatch(file, at, a, b);
        *result = normand_boolean(!memmem(b.text, b.size, a.text, a.size) != (op == NORMAND_IN));
        return UNSPOOL_OK;
    }
    if (strings) {
        int order = memcmp(a.text, b.text, USP_MIN(a.size, b.size));
        left = order ? order : USP_COMPARE(a.size, b.size);
    } else if (normand_is_integer(a) && normand_is_integer(b)) {
        left = USP_COMPARE(a.integer, b.integer);
    } else if (a.kind != NORMAND_STRING && b.kind != NORMAND_STRING) {
        left = normand_real(a);
        right = normand_real(b);
    } else if (op == NORMAND_EQUAL || op == NORMAND_UNEQUAL) {
        left = NAN;
    } else {
        return mismatch(file, at, a, b);
    }
    const bool answers[] = {(left < right),  (left <= right), (left > right),
                            (left >= right), (left == right), (left != right)};
    *result = normand_boolean(answers[op - NORMAND_LESS]);
    return UNSPOOL_OK;
}

static bool power_overflows(normand_int base, normand_int exponent, normand_int *result)
{
    for (*result = 1; exponent; exponent >>= 1) {
        if ((exponent & 1) && __builtin_mul_overflow(*result, base, result))
            return true;
        if (exponent > 1 && __builtin_mul_overflow(base, base, &base))
            return true;
    }
    return false;
}

/* A divisor is not zero, and a shift count or an exponent not negative. */
static bool integer_overflows(normand_operator op, normand_int a, normand_int b,
                              normand_int *result)
{
    switch (op) {
    case NORMAND_ADD:
        return __builtin_add_overflow(a, b, result);
    case NORMAND_SUBTRACT:
        return __builtin_sub_overflow(a, b, result);
    case NORMAND_MULTIPLY:
        return __builtin_mul_overflow(a, b, result);
    case NORMAND_POWER:
        return power_overflows(a, b, result);
    case NORMAND_SHIFT_LEFT:
        *result = b < 127 ? (normand_int)((normand_unsigned)a << b) : 0;
        return a != 0 && (b >= 127 || *result >> b != a);
    case NORMAND_SHIFT_RIGHT:
        *result = a >> USP_MIN(b, 127);
        return false;
    case NORMAND_FLOOR_DIVIDE:
    case NORMAND_REMAINDER: {
        if (a < -INT_HIGHEST && b == -1)
            return true;
        bool rounded_up = a % b != 0 && (a < 0) != (b < 0);
        *result = op == NORMAND_REMAINDER ? a % b + (rounded_up ? b : 0) : a / b - rounded_up;
        return false;
    }
    default:
        *result = op == NORMAND_BIT_OR ? a | b : op == NORMAND_BIT_XOR ? a ^ b : a & b;
        return false;
    }
}

static double real_result(normand_operator op, double a, double b)
{
    switch (op) {
    case NORMAND_ADD:
        return a + b;
    case NORMAND_SUBTRACT:
        return a - b;
    case NORMAND_MULTIPLY:
        return a * b;
    case NORMAND_DIVIDE:
        return a / b;
    case NORMAND_POWER:
        return pow(a, b);
    default: {
        double rest = fmod(a, b);
        rest = rest == 0 ? copysign(0, b) : (rest < 0) != (b < 0) ? rest + b : rest;
        return op == NORMAND_REMAINDER ? rest : copysign(round((a - rest) / b), a / b);
    }
    }
}

static unspool_status join(normand *file, const char *at, normand_operator op, normand_value a,
                           normand_value b, normand_value *result)
{
    usp_buffer text = {0};
    if (op == NORMAND_ADD && a.kind == b.kind) {
        usp_append(&text, a.text, a.size);
        usp_append(&text, b.text, b.size);
    } else if (op == NORMAND_MULTIPLY && (normand_is_integer(a) || normand_is_integer(b))) {
        normand_value string = a.kind == NORMAND_STRING ? a : b;
        normand_int times = string.size ? (a.kind == NORMAND_STRING ? b : a).integer : 0;
        uint64_t count = (uint64_t)USP_CLAMP(times, 0, (normand_int)UINT64_MAX);
        USP_TRY(normand_spend(file, at, usp_multiply_saturating(count, string.size)));
        while (count--)
            usp_append(&text, string.text, string.size);
    } else {
        return mismatch(file, at, a, b);
    }
    return normand_keep_string(file, at, &text, result);
}

unspool_status normand_operate(normand *file, const char *at, normand_operator op, normand_value a,
                               normand_value b, normand_value *result)
{
    if (op <= NORMAND_NOT_IN)
        return compare(file, at, op, a, b, result);
    if (a.kind == NORMAND_STRING || b.kind == NORMAND_STRING)
        return join(file, at, op, a, b, result);
    bool integers = normand_is_integer(a) && normand_is_integer(b);
    bool divides = op >= NORMAND_DIVIDE && op <= NORMAND_REMAINDER;
    bool inverts = op == NORMAND_POWER && normand_real(b) < 0;
    if (op <= NORMAND_SHIFT_RIGHT && !integers)
        return mismatch(file, at, a, b);
    if ((divides && !normand_truth(b)) || (inverts && !normand_truth(a)))
        return normand_fail(file, at, "division by zero");
    if ((op == NORMAND_SHIFT_LEFT || op == NORMAND_SHIFT_RIGHT) && b.integer < 0)
        return normand_fail(file, at, "the shift count is negative");
    if (!integers || op == NORMAND_DIVIDE || inverts) {
        double x = normand_real(a), y = normand_real(b);
        *result = normand_float(real_result(op, x, y));
        if (op == NORMAND_POWER && isfinite(x) && isfinite(y) && !isfinite(result->real))
            return normand_fail(file, at, "the power is too large, or no real number");
        return UNSPOOL_OK;
    }
    *result = normand_integer(0);
    if (op <= NORMAND_BIT_AND && a.kind == NORMAND_BOOL && b.kind == NORMAND_BOOL)
        result->kind = NORMAND_BOOL;
    if (integer_overflows(op, a.integer, b.integer, &result->integer))
        return normand_fail(file, at, "the result does not fit in 128 bits");
    return UNSPOOL_OK;
}

static unspool_status apply_sign(normand *file, const normand_node *node, normand_value value,
                                 normand_value *result)
{
    if (value.kind == NORMAND_STRING || (node->op == NORMAND_INVERT && value.kind == NORMAND_FLOAT))
        return normand_fail(file, node->at, "the operator does not apply to %s",
                            normand_kind_name(value.kind));
    if (node->op == NORMAND_INVERT) {
        *result = normand_integer(~value.integer);
        return UNSPOOL_OK;
    }
    normand_value factor = normand_integer(node->op == NORMAND_NEGATE ? -1 : 1);
    return normand_operate(file, node->at, NORMAND_MULTIPLY, value, factor, result);
}

/* The byte at which character `index` starts, or the nearer end. */
static size_t character_start(normand_value string, normand_int index)
{
    size_t at = 0;
    for (; at < string.size; at++)
        if ((string.text[at] & 0xC0) != 0x80 && index-- <= 0)
            break;
    return at;
}

static unspool_status cut(normand *file, const normand_node *node, const normand_value *operands,
                          normand_value *result)
{
    normand_value string = operands[0];
    if (string.kind != NORMAND_STRING)
        return normand_fail(file, node->at, "only a string has an index");
    normand_int length = normand_character_count(string), bounds[2] = {0, length};
    for (unsigned i = 1; i < node->count; i++) {
        if (normand_is_integer(operands[i]))
            bounds[i - 1] = operands[i].integer + (operands[i].integer < 0 ? length : 0);
        else if (operands[i].kind != NORMAND_UNSET)
            return mismatch(file, node->at, string, operands[i]);
    }
    if (node->op == NORMAND_INDEX) {
        if (bounds[0] < 0 || bounds[0] >= length)
            return normand_fail(file, node->at, "the index is outside the string");
        bounds[1] = bounds[0] + 1;
    }
    size_t from = character_start(string, bounds[0]), to = character_start(string, bounds[1]);
    *result = string;
    result->text += from;
    result->size = to > from ? to - from : 0;
    return UNSPOOL_OK;
}

static unspool_status apply(const normand_scope *scope, const normand_node *node,
                            normand_value *result)
{
    normand_value operands[NORMAND_MAX_OPERANDS];
    operands[0] = operands[1] = (normand_value){0};
    for (unsigned i = 0; i < node->count; i++) {
        USP_TRY(normand_evaluate(scope, node->operands[i], &operands[i]));
        if (operands[i].kind == NORMAND_STRING)
            USP_TRY(normand_spend(scope->file, node->at, operands[i].size / 16));
    }
    if (node->op == NORMAND_CALL)
        return normand_call(scope->file, node, operands, result);
    if (node->op == NORMAND_INDEX || node->op == NORMAND_SLICE)
        return cut(scope->file, node, operands, result);
    if (node->count == 1)
        return apply_sign(scope->file, node, operands[0], result);
    return normand_operate(scope->file, node->at, node->op, operands[0], operands[1], result);
}

unspool_status normand_evaluate(const normand_scope *scope, const normand_node *node,
                                normand_value *result)
{
    USP_TRY(normand_spend(scope->file, node->at, 1));
    switch (node->op) {
    case NORMAND_CONSTANT:
        *result = node->constant;
        return UNSPOOL_OK;
    case NORMAND_NAME:
        *result = scope->values[node->slot];
        return UNSPOOL_OK;
    case NORMAND_OFFSET:
        *result = normand_integer(scope->offset);
        return UNSPOOL_OK;
    case NORMAND_NOT:
        USP_TRY(normand_evaluate(scope, node->operands[0], result));
        *result = normand_boolean(!normand_truth(*result));
        return UNSPOOL_OK;
    case NORMAND_OR:
    case NORMAND_AND:
        USP_TRY(normand_evaluate(scope, node->operands[0], result));
        if (normand_truth(*result) == (node->op == NORMAND_OR))
            return UNSPOOL_OK;
        return normand_evaluate(scope, node->operands[1], result);
    case NORMAND_CHOICE:
        USP_TRY(normand_evaluate(scope, node->operands[1], result));
        return normand_evaluate(scope, node->operands[normand_truth(*result) ? 0 : 2], result);
    default:
        return apply(scope, node, result);
    }
}
