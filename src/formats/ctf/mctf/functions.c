/* The functions that an expression may call. There are no others, and none has any effect. */
#include <ctype.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <wchar.h>
#include <wctype.h>

#include "formats/ctf/mctf/normand.h"

typedef struct call {
    normand *file;
    const char *at;
    const struct normand_function *function;
    const normand_value *arguments;
    unsigned count;
    normand_value *result;
} call;

struct normand_function {
    const char *name;
    /* A letter for each argument: Integer, Number, String or Any; in lower case if optional. */
    const char *arguments;
    unspool_status (*run)(const call *c);
    int variant;
    double (*real)(double);
};

static void append_integer(usp_buffer *out, normand_int value, unsigned base)
{
    char digits[128];
    size_t start = sizeof digits;
    normand_unsigned rest = value < 0 ? -(normand_unsigned)value : (normand_unsigned)value;
    do {
        digits[--start] = "0123456789abcdef"[rest % base];
    } while (rest /= base);
    usp_append_string(out, value < 0 ? "-" : "");
    usp_append_string(out, base == 16 ? "0x" : base == 8 ? "0o" : base == 2 ? "0b" : "");
    usp_append(out, digits + start, sizeof digits - start);
}

/* With the fewest digits that read back as the same value. */
static void append_real(usp_buffer *out, double value)
{
    if (!isfinite(value)) {
        usp_append_string(out, isnan(value) ? "nan" : value < 0 ? "-inf" : "inf");
        return;
    }
    char text[32];
    int decimals = -1;
    do {
        snprintf(text, sizeof text, "%.*e", ++decimals, value);
    } while (decimals < 16 && strtod(text, NULL) != value);
    int exponent = (int)strtol(strchr(text, 'e') + 1, NULL, 10);
    if (exponent < -4 || exponent >= 16)
        usp_append_string(out, text);
    else
        usp_append_format(out, "%.*f", USP_MAX(decimals - exponent, 1), value);
}

void normand_append_value(usp_buffer *out, normand_value value)
{
    if (value.kind == NORMAND_STRING)
        usp_append(out, value.text, value.size);
    else if (value.kind == NORMAND_FLOAT)
        append_real(out, value.real);
    else if (value.kind == NORMAND_BOOL)
        usp_append_string(out, value.integer ? "True" : "False");
    else
        append_integer(out, value.integer, 10);
}

bool normand_append_character(usp_buffer *out, normand_int code)
{
    char bytes[16];
    size_t size =
        code < 0 || code > 0x10FFFF ? SIZE_MAX : wcrtomb(bytes, (wchar_t)code, &(mbstate_t){0});
    if (size != SIZE_MAX)
        usp_append(out, bytes, size);
    return size != SIZE_MAX;
}

size_t normand_character_count(normand_value string)
{
    size_t count = 0;
    for (size_t i = 0; i < string.size; i++)
        count += (string.text[i] & 0xC0) != 0x80;
    return count;
}

/* Gives the character at byte `*at`, and moves past it. */
static wchar_t next_character(normand_value string, size_t *at)
{
    wchar_t character = 0;
    size_t size = mbrtowc(&character, string.text + *at, string.size - *at, &(mbstate_t){0});
    *at += size >= 1 && size <= 4 ? size : 1;
    return character;
}

static unspool_status give(const call *c, normand_value value)
{
    *c->result = value;
    return UNSPOOL_OK;
}

static unspool_status refuse(const call *c, const char *reason)
{
    return normand_fail(c->file, c->at, "%s(): %s", c->function->name, reason);
}

static normand_value stripped(normand_value string)
{
    while (string.size && isspace((unsigned char)string.text[string.size - 1]))
        string.size--;
    while (string.size && isspace((unsigned char)*string.text))
        string.text++, string.size--;
    return string;
}

static unspool_status run_abs(const call *c)
{
    normand_value value = c->arguments[0];
    if (value.kind == NORMAND_FLOAT)
        return give(c, normand_float(fabs(value.real)));
    return normand_operate(c->file, c->at, NORMAND_MULTIPLY, value,
                           normand_integer(value.integer < 0 ? -1 : 1), c->result);
}

static unspool_status run_extreme(const call *c)
{
    normand_value best = c->arguments[0], better;
    for (unsigned i = 1; i < c->count; i++) {
        USP_TRY(normand_operate(c->file, c->at, (normand_operator)c->function->variant,
                                c->arguments[i], best, &better));
        best = better.integer ? c->arguments[i] : best;
    }
    return give(c, best);
}

static unspool_status run_pow(const call *c)
{
    return normand_operate(c->file, c->at, NORMAND_POWER, c->arguments[0], c->arguments[1],
                           c->result);
}

static unspool_status run_round(const call *c)
{
    normand_value value = c->arguments[0];
    if (value.kind != NORMAND_FLOAT)
        return give(c, normand_integer(value.integer));
    double whole = c->function->real(value.real);
    if (!isless(fabs(whole), 0x1p127))
        return refuse(c, "the value is no integer of 128 bits");
    return give(c, normand_integer((normand_int)whole));
}

static unspool_status run_int(const call *c)
{
    if (c->arguments[0].kind != NORMAND_STRING)
        return c->count == 1 ? run_round(c) : refuse(c, "only a string has a base");
    normand_value string = stripped(c->arguments[0]);
    normand_int base = c->count == 2 ? c->arguments[1].integer : 10, value;
    size_t skipped = string.size && (*string.text == '-' || *string.text == '+');
    int prefix = base == 16 ? 'x' : base == 8 ? 'o' : base == 2 ? 'b' : 0;
    if (string.size > skipped + 2 && string.text[skipped] == '0' &&
        (string.text[skipped + 1] | 0x20) == prefix)
        skipped += 2;
    if (base < 2 || base > 36 ||
        !normand_digits(string.text + skipped, string.size - skipped, (unsigned)base, &value))
        return refuse(c, "the string is no integer of that base");
    return give(c, normand_integer(*string.text == '-' ? -value : value));
}

static unspool_status run_float(const call *c)
{
    if (c->arguments[0].kind != NORMAND_STRING)
        return give(c, normand_float(normand_real(c->arguments[0])));
    normand_value string = stripped(c->arguments[0]);
    char text[400], *end;
    snprintf(text, sizeof text, "%.*s", (int)USP_MIN(string.size, sizeof text), string.text);
    double value = strtod(text, &end);
    if (end == text || (size_t)(end - text) != string.size)
        return refuse(c, "the string is no number");
    return give(c, normand_float(value));
}

static unspool_status run_real(const call *c)
{
    double argument = normand_real(c->arguments[0]), value = c->function->real(argument);
    if (isfinite(argument) && !isfinite(value))
        return refuse(c, "the argument is out of range");
    return give(c, normand_float(value));
}

static unspool_status run_bool(const call *c)
{
    return give(c, normand_boolean(normand_truth(c->arguments[0])));
}

static unspool_status run_spell(const call *c)
{
    usp_buffer text = {0};
    if (c->function->variant)
        append_integer(&text, c->arguments[0].integer, (unsigned)c->function->variant);
    else
        normand_append_value(&text, c->arguments[0]);
    return normand_keep_string(c->file, c->at, &text, c->result);
}

static unspool_status run_len(const call *c)
{
    return give(c, normand_integer(normand_character_count(c->arguments[0])));
}

static unspool_status run_ord(const call *c)
{
    size_t at = 0;
    if (normand_character_count(c->arguments[0]) != 1)
        return refuse(c, "the string must be one character");
    return give(c, normand_integer(next_character(c->arguments[0], &at)));
}

static unspool_status run_chr(const call *c)
{
    usp_buffer text = {0};
    if (!normand_append_character(&text, c->arguments[0].integer))
        return refuse(c, "the number names no character");
    return normand_keep_string(c->file, c->at, &text, c->result);
}

static unspool_status run_case(const call *c)
{
    usp_buffer text = {0};
    USP_TRY(normand_spend(c->file, c->at, c->arguments[0].size));
    for (size_t at = 0; at < c->arguments[0].size;) {
        wint_t character = (wint_t)next_character(c->arguments[0], &at);
        normand_append_character(&text, (c->function->variant ? towupper : towlower)(character));
    }
    return normand_keep_string(c->file, c->at, &text, c->result);
}

static unspool_status run_strip(const call *c)
{
    return give(c, stripped(c->arguments[0]));
}

/* The function's variant is the first letter of the method's name. */
static unspool_status run_pad(const call *c)
{
    int side = c->function->variant;
    normand_value string = c->arguments[0], padding;
    normand_value fill = {.kind = NORMAND_STRING, .text = side == 'z' ? "0" : " ", .size = 1};
    fill = c->count == 3 ? c->arguments[2] : fill;
    if (normand_character_count(fill) != 1)
        return refuse(c, "the filling must be one character");
    normand_int missing = USP_MAX(c->arguments[1].integer, 0) - normand_character_count(string);
    USP_TRY(normand_operate(c->file, c->at, NORMAND_MULTIPLY, fill, normand_integer(missing),
                            &padding));
    bool has_sign = string.size && (*string.text == '-' || *string.text == '+');
    size_t before = side == 'l' ? string.size : (size_t)(side == 'z' && has_sign);
    usp_buffer text = {0};
    usp_append(&text, string.text, before);
    usp_append(&text, padding.text, padding.size);
    usp_append(&text, string.text + before, string.size - before);
    return normand_keep_string(c->file, c->at, &text, c->result);
}

static const struct normand_function functions[] = {
    {"abs", "N", run_abs, 0, NULL},
    {"min", "AAaaaaaa", run_extreme, NORMAND_LESS, NULL},
    {"max", "AAaaaaaa", run_extreme, NORMAND_GREATER, NULL},
    {"pow", "NN", run_pow, 0, NULL},
    {"round", "N", run_round, 0, nearbyint},
    {"int", "Ai", run_int, 0, trunc},
    {"float", "A", run_float, 0, NULL},
    {"bool", "A", run_bool, 0, NULL},
    {"str", "A", run_spell, 0, NULL},
    {"hex", "I", run_spell, 16, NULL},
    {"oct", "I", run_spell, 8, NULL},
    {"bin", "I", run_spell, 2, NULL},
    {"len", "S", run_len, 0, NULL},
    {"ord", "S", run_ord, 0, NULL},
    {"chr", "I", run_chr, 0, NULL},
    {"math.floor", "N", run_round, 0, floor},
    {"math.ceil", "N", run_round, 0, ceil},
    {"math.trunc", "N", run_round, 0, trunc},
    {"math.sqrt", "N", run_real, 0, sqrt},
    {"math.exp", "N", run_real, 0, exp},
    {"math.log", "N", run_real, 0, log},
    {"math.log2", "N", run_real, 0, log2},
    {"math.log10", "N", run_real, 0, log10},
    {"math.sin", "N", run_real, 0, sin},
    {"math.cos", "N", run_real, 0, cos},
    {"math.tan", "N", run_real, 0, tan},
    {"str.upper", "S", run_case, 1, NULL},
    {"str.lower", "S", run_case, 0, NULL},
    {"str.strip", "S", run_strip, 0, NULL},
    {"str.ljust", "SIs", run_pad, 'l', NULL},
    {"str.rjust", "SIs", run_pad, 'r', NULL},
    {"str.zfill", "SI", run_pad, 'z', NULL},
};

const struct normand_function *normand_find_function(const char *owner, const char *name,
                                                     size_t length)
{
    char full[32];
    snprintf(full, sizeof full, "%s%.*s", owner, (int)USP_MIN(length, sizeof full), name);
    for (size_t i = 0; i < USP_COUNT(functions); i++)
        if (strcmp(functions[i].name, full) == 0)
            return &functions[i];
    return NULL;
}

unspool_status normand_call(normand *file, const normand_node *node, const normand_value *arguments,
                            normand_value *result)
{
    const call c = {file, node->at, node->function, arguments, node->count, result};
    const char *wanted = c.function->arguments;
    if (c.count > strlen(wanted) || isupper((unsigned char)wanted[c.count]))
        return refuse(&c, "wrong number of arguments");
    for (unsigned i = 0; i < c.count; i++) {
        normand_kind kind = arguments[i].kind;
        const char *fits = kind == NORMAND_STRING ? "AS" : kind == NORMAND_FLOAT ? "AN" : "ANI";
        if (!strchr(fits, toupper((unsigned char)wanted[i])))
            return normand_fail(file, c.at, "%s(): it does not take %s there", c.function->name,
                                normand_kind_name(kind));
    }
    /* Spelling a number takes many times longer than an operator. */
    USP_TRY(normand_spend(file, c.at, c.function->run == run_spell ? 100 : 1));
    return c.function->run(&c);
}
