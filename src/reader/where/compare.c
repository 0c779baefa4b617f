#include "reader/where/compare.h"

#include <float.h>
#include <fnmatch.h>
#include <stdlib.h>

#include "model/value.h"

_Static_assert(LDBL_MANT_DIG >= 64, "a long double must hold every 64-bit integer exactly");

static unsigned order_texts(usp_text a, usp_text b)
{
    int order = memcmp(a.bytes, b.bytes, USP_MIN(a.size, b.size));
    if (!order)
        order = USP_COMPARE(a.size, b.size);
    return order < 0 ? USP_LESS : order ? USP_GREATER : USP_EQUAL;
}

static bool matches_glob(const char *glob, usp_text text)
{
    /* A shortcut: most texts differ from the glob's literal prefix, and most globs are only a
     * prefix and a star. */
    size_t at = 0;
    for (; glob[at] && glob[at] != '*' && glob[at] != '?' && glob[at] != '[' && glob[at] != '\\';
         at++)
        if (at == text.size || text.bytes[at] != glob[at])
            return false;
    if (glob[at] == '*' && !glob[at + 1])
        return true;

    char small[256];
    char *copy = text.size < sizeof small ? small : malloc(text.size + 1);
    if (!copy)
        return false;
    memcpy(copy, text.bytes, text.size);
    copy[text.size] = '\0';
    bool matches = fnmatch(glob, copy, 0) == 0;
    if (copy != small)
        free(copy);
    return matches;
}

bool usp_text_satisfies(const usp_test *test, usp_text text)
{
    if (test->relation == USP_GLOB)
        return matches_glob(test->right.text.bytes, text);
    return test->relation & order_texts(text, test->right.text);
}

bool usp_label_is_meant(const usp_test *test, const usp_label *label)
{
    bool satisfies = usp_text_satisfies(test, (usp_text){label->name, strlen(label->name)});
    return satisfies != (test->relation == USP_UNEQUAL);
}

static bool has_text(const unspool_type *type)
{
    return type->kind == UNSPOOL_STRING || type->kind == UNSPOOL_BLOB;
}

bool usp_types_compare(const usp_test *test, const unspool_type *left, const unspool_type *right)
{
    if (test->relation == USP_TRUTHY)
        return true;
    if (right)
        return usp_type_is_number(left) ? usp_type_is_number(right)
                                        : has_text(left) && has_text(right);
    if (test->right.kind != USP_OPERAND_TEXT)
        return usp_type_is_number(left);
    bool ordering = !(test->relation & USP_LESS) != !(test->relation & USP_GREATER);
    return has_text(left) || (left->label_count && !ordering);
}

static long double number_of(const unspool_value *value)
{
    if (value->kind == UNSPOOL_FLOAT)
        return value->as.f;
    return value->kind == UNSPOOL_SIGNED ? (long double)value->as.i : (long double)value->as.u;
}

static long double constant_for(const usp_operand *constant, const unspool_type *type)
{
    if (constant->kind == USP_OPERAND_INTEGER)
        return (long double)constant->integer;
    if (type->kind != UNSPOOL_FLOAT)
        return constant->as_written;
    return type->bits == 32 ? constant->as_float : constant->as_double;
}

static unsigned order_numbers(long double a, long double b)
{
    return a < b ? USP_LESS : a > b ? USP_GREATER : a == b ? USP_EQUAL : USP_UNORDERED;
}

/* As JSON Lines shows it: a string in UTF-8, and a BLOB in hexadecimal. */
static usp_text text_of(const unspool_value *value, usp_buffer *room)
{
    if (value->kind == UNSPOOL_STRING && value->type->encoding == USP_UTF8)
        return (usp_text){value->as.bytes, value->size};
    if (value->kind == UNSPOOL_STRING)
        usp_append_value_text(room, value);
    for (size_t i = 0; value->kind == UNSPOOL_BLOB && i < value->size; i++)
        usp_append_format(room, "%02x", ((const uint8_t *)value->as.bytes)[i]);
    const char *bytes = usp_buffer_string(room);
    return (usp_text){bytes, room->failed ? 0 : room->size};
}

static bool texts_satisfy(const usp_test *test, const unspool_value *left,
                          const unspool_value *right)
{
    usp_buffer left_room = {0}, right_room = {0};
    usp_text text = text_of(left, &left_room);
    bool holds = right ? (test->relation & order_texts(text, text_of(right, &right_room))) != 0
                       : usp_text_satisfies(test, text);
    usp_buffer_free(&left_room);
    usp_buffer_free(&right_room);
    return holds;
}

static bool labels_satisfy(const usp_test *test, const unspool_value *value)
{
    const unspool_type *type = value->type;
    bool applies = false;
    for (size_t i = 0; !applies && i < type->label_count; i++)
        applies = usp_label_applies(type, &type->labels[i], value->as.u) &&
                  usp_label_is_meant(test, &type->labels[i]);
    return applies != (test->relation == USP_UNEQUAL);
}

static bool is_truthy(const unspool_value *value)
{
    if (usp_type_is_number(value->type))
        return number_of(value) != 0;
    if (has_text(value->type))
        return value->size;
    return value->kind != UNSPOOL_ARRAY || value->as.u;
}

bool usp_values_satisfy(const usp_test *test, const unspool_value *left, const unspool_value *right)
{
    if (test->relation == USP_TRUTHY)
        return is_truthy(left);
    if (!usp_types_compare(test, left->type, right ? right->type : NULL))
        return false;
    if (has_text(left->type))
        return texts_satisfy(test, left, right);
    if (test->right.kind == USP_OPERAND_TEXT)
        return labels_satisfy(test, left);
    long double other = right ? number_of(right) : constant_for(&test->right, left->type);
    return test->relation & order_numbers(number_of(left), other);
}
