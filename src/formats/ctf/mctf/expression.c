/* Parses the part of Python's expressions that deals in numbers and strings. */
#include <ctype.h>
#include <math.h>
#include <stdlib.h>

#include "base/text.h"
#include "formats/ctf/mctf/normand.h"

#define MAX_HEIGHT 1000 /* of a tree, which is evaluated by recursion */

/* How tightly an operator binds. */
enum level {
    LEVEL_CHOICE,
    LEVEL_OR,
    LEVEL_AND,
    LEVEL_NOT,
    LEVEL_COMPARE,
    LEVEL_BIT_OR,
    LEVEL_BIT_XOR,
    LEVEL_BIT_AND,
    LEVEL_SHIFT,
    LEVEL_SUM,
    LEVEL_PRODUCT,
    LEVEL_SIGN,
    LEVEL_POWER
};

/* A longer sign is listed before any sign that is its prefix. */
static const struct infix {
    const char *sign;
    normand_operator op;
    enum level level;
} infixes[] = {
    {"**", NORMAND_POWER, LEVEL_POWER},        {"//", NORMAND_FLOOR_DIVIDE, LEVEL_PRODUCT},
    {"<<", NORMAND_SHIFT_LEFT, LEVEL_SHIFT},   {">>", NORMAND_SHIFT_RIGHT, LEVEL_SHIFT},
    {"<=", NORMAND_LESS_EQUAL, LEVEL_COMPARE}, {">=", NORMAND_GREATER_EQUAL, LEVEL_COMPARE},
    {"==", NORMAND_EQUAL, LEVEL_COMPARE},      {"!=", NORMAND_UNEQUAL, LEVEL_COMPARE},
    {"<", NORMAND_LESS, LEVEL_COMPARE},        {">", NORMAND_GREATER, LEVEL_COMPARE},
    {"in", NORMAND_IN, LEVEL_COMPARE},         {"not", NORMAND_NOT_IN, LEVEL_COMPARE},
    {"*", NORMAND_MULTIPLY, LEVEL_PRODUCT},    {"/", NORMAND_DIVIDE, LEVEL_PRODUCT},
    {"%", NORMAND_REMAINDER, LEVEL_PRODUCT},   {"+", NORMAND_ADD, LEVEL_SUM},
    {"-", NORMAND_SUBTRACT, LEVEL_SUM},        {"&", NORMAND_BIT_AND, LEVEL_BIT_AND},
    {"^", NORMAND_BIT_XOR, LEVEL_BIT_XOR},     {"|", NORMAND_BIT_OR, LEVEL_BIT_OR},
    {"and", NORMAND_AND, LEVEL_AND},           {"or", NORMAND_OR, LEVEL_OR},
    {"if", NORMAND_CHOICE, LEVEL_CHOICE},
};

typedef struct reader {
    normand_parser *parser;
    normand_expression *expression;
    char closer;
    unsigned depth;
} reader;

static unspool_status parse(reader *r, enum level least, normand_node **node);

/* A comment here is Python's: it runs to the end of the line or of the expression. */
static const char *skip(reader *r)
{
    normand_parser *parser = r->parser;
    while (parser->at < parser->end) {
        if (*parser->at == '#')
            parser->at += strcspn(parser->at, (char[]){'\n', r->closer, '\0'});
        else if (isspace((unsigned char)*parser->at))
            parser->at++;
        else
            break;
    }
    return parser->at;
}

static bool take(reader *r, const char *sign)
{
    skip(r);
    return isalpha((unsigned char)*sign) ? normand_take_word(r->parser, sign)
                                         : normand_take(r->parser, sign);
}

static unspool_status make(reader *r, normand_operator op, const char *at, unsigned count,
                           normand_node *const *operands, normand_node **node)
{
    normand *file = r->parser->file;
    normand_node *made = usp_arena_alloc(&file->arena, 1, sizeof *made + count * sizeof(void *));
    if (!made)
        return usp_fail_memory(file->error);
    made->op = op;
    made->at = at;
    made->count = count;
    for (unsigned i = 0; i < count; i++) {
        made->operands[i] = operands[i];
        made->height = USP_MAX(made->height, operands[i]->height + 1);
    }
    *node = made;
    if (made->height > MAX_HEIGHT)
        return usp_fail(file->error, UNSPOOL_ERROR_LIMIT, normand_place(file, at),
                        "the expression is past the limit of %d operators in a row", MAX_HEIGHT);
    return normand_spend(file, at, 1);
}

static unspool_status make_constant(reader *r, const char *at, normand_value value,
                                    normand_node **node)
{
    USP_TRY(make(r, NORMAND_CONSTANT, at, 0, NULL, node));
    (*node)->constant = value;
    return UNSPOOL_OK;
}

unspool_status normand_parse_number(normand_parser *parser, normand_value *value)
{
    const char *start = parser->at;
    int prefix = *start == '0' ? start[1] | 0x20 : 0;
    unsigned base = prefix == 'x' ? 16 : prefix == 'o' ? 8 : prefix == 'b' ? 2 : 10;
    char digits[400];
    size_t count = 0;
    bool is_real = false;
    const char *at = start + (base == 10 ? 0 : 2);
    for (; at < parser->end && count + 1 < sizeof digits; at++) {
        bool after_e = count && (digits[count - 1] | 0x20) == 'e';
        bool of_real = base == 10 && (strchr(".eE", *at) || (after_e && strchr("+-", *at)));
        is_real |= of_real;
        if (of_real || normand_digit(*at) < base)
            digits[count++] = *at;
        else if (*at != '_' || normand_digit(at[1]) >= base)
            break;
    }
    digits[count] = '\0';
    parser->at = at;
    char *end = NULL;
    *value = is_real ? normand_float(strtod(digits, &end)) : normand_integer(0);
    bool looks_octal = base == 10 && digits[0] == '0' && strspn(digits, "0") < count;
    if (normand_word(parser) || count == 0 || (is_real ? *end != '\0' : looks_octal))
        return normand_fail(parser->file, start, "`%.*s` is not a valid number",
                            (int)((size_t)(at - start) + normand_word(parser)), start);
    if (!is_real && !normand_digits(digits, count, base, &value->integer))
        return normand_fail(parser->file, start, "the number does not fit in 128 bits");
    return UNSPOOL_OK;
}

/* After the backslash. An unknown escape stands for itself, backslash included. */
static unspool_status parse_escape(normand_parser *parser, usp_buffer *text)
{
    static const char letters[] = "abfnrtv\\'\"", meanings[] = "\a\b\f\n\r\t\v\\'\"";
    const char *at = parser->at, *letter = *at ? strchr(letters, *at) : NULL;
    size_t octal = USP_MIN(strspn(at, "01234567"), 3u);
    size_t hex = *at == 'x' ? 2 : *at == 'u' ? 4 : *at == 'U' ? 8 : 0;
    normand_int code;
    if (octal || hex) {
        if (!normand_digits(at + !octal, octal + hex, octal ? 8 : 16, &code) ||
            !normand_append_character(text, code))
            return normand_fail(parser->file, at - 1, "the escape names no character");
        parser->at += octal ? octal : 1 + hex;
    } else if (letter) {
        usp_append_char(text, meanings[letter - letters]);
        parser->at++;
    } else if (!normand_take(parser, "\n")) {
        usp_append_char(text, '\\');
    }
    return UNSPOOL_OK;
}

static unspool_status parse_quoted(normand_parser *parser, usp_buffer *text)
{
    const char *start = parser->at;
    char quote[] = {*start, *start, *start, '\0'};
    if (!normand_take(parser, quote)) {
        quote[1] = '\0';
        parser->at++;
    }
    while (!normand_take(parser, quote)) {
        if (parser->at == parser->end || (*parser->at == '\n' && !quote[1]))
            return normand_fail(parser->file, start, "the string is not closed");
        if (normand_take(parser, "\\")) {
            USP_TRY(parse_escape(parser, text));
            continue;
        }
        size_t length = usp_utf8_length(parser->at, (size_t)(parser->end - parser->at));
        if (length == 0)
            return normand_expected(parser, "a character");
        usp_append(text, parser->at, length);
        parser->at += length;
    }
    return UNSPOOL_OK;
}

/* Strings that follow one another are one. */
static unspool_status parse_strings(reader *r, normand_node **node)
{
    const char *start = r->parser->at;
    usp_buffer text = {0};
    while (*skip(r) == '"' || *r->parser->at == '\'') {
        unspool_status status = parse_quoted(r->parser, &text);
        if (status < 0) {
            usp_buffer_free(&text);
            return status;
        }
    }
    normand_value value;
    USP_TRY(normand_keep_string(r->parser->file, start, &text, &value));
    return make_constant(r, start, value, node);
}

/* At the name of a function, or of a method of `*node`. */
static unspool_status parse_call(reader *r, const char *owner, bool is_method, normand_node **node)
{
    normand_parser *parser = r->parser;
    const char *at = skip(r);
    size_t length = normand_name_length(parser);
    if (length == 0)
        return normand_expected(parser, "a name");
    const struct normand_function *function = normand_find_function(owner, at, length);
    if (!function)
        return normand_fail(parser->file, at, "unknown function `%s%.*s`", owner, (int)length, at);
    parser->at += length;
    if (!take(r, "("))
        return normand_expected(parser, "`(`");
    normand_node *arguments[NORMAND_MAX_OPERANDS] = {is_method ? *node : NULL};
    unsigned count = is_method;
    while (!take(r, ")")) {
        if (count == NORMAND_MAX_OPERANDS)
            return normand_fail(parser->file, at, "a call takes at most %u arguments", count);
        USP_TRY(parse(r, LEVEL_CHOICE, &arguments[count++]));
        if (!take(r, ",") && *parser->at != ')')
            return normand_expected(parser, "`,` or `)`");
    }
    USP_TRY(make(r, NORMAND_CALL, at, count, arguments, node));
    (*node)->function = function;
    return UNSPOOL_OK;
}

static unspool_status parse_math(reader *r, const char *at, normand_node **node)
{
    static const struct {
        const char *name;
        double value;
    } constants[] = {{"pi", M_PI}, {"e", M_E}, {"tau", 2 * M_PI}, {"inf", INFINITY}, {"nan", NAN}};
    for (size_t i = 0; i < USP_COUNT(constants); i++)
        if (take(r, constants[i].name))
            return make_constant(r, at, normand_float(constants[i].value), node);
    return parse_call(r, "math.", false, node);
}

static unspool_status parse_name(reader *r, normand_node **node)
{
    const char *at = r->parser->at;
    if (take(r, "ICITTE"))
        return make(r, NORMAND_OFFSET, at, 0, NULL, node);
    USP_TRY(make(r, NORMAND_NAME, at, 0, NULL, node));
    (*node)->slot = r->expression->name_count++;
    (*node)->next_name = r->expression->names;
    r->expression->names = *node;
    return normand_take_name(r->parser, &(*node)->name);
}

static unspool_status parse_atom(reader *r, normand_node **node)
{
    normand_parser *parser = r->parser;
    const char *at = skip(r);
    if (take(r, "(")) {
        USP_TRY(parse(r, LEVEL_CHOICE, node));
        return take(r, ")") ? UNSPOOL_OK : normand_expected(parser, "`)`");
    }
    if (*at == '"' || *at == '\'')
        return parse_strings(r, node);
    if (isdigit((unsigned char)at[*at == '.'])) {
        normand_value value;
        USP_TRY(normand_parse_number(parser, &value));
        return make_constant(r, at, value, node);
    }
    if (take(r, "True") || take(r, "False"))
        return make_constant(r, at, normand_boolean(*at == 'T'), node);
    if (normand_take(parser, "math."))
        return parse_math(r, at, node);
    size_t length = normand_name_length(parser);
    if (length == 0)
        return normand_expected(parser, "an expression");
    parser->at += length;
    bool is_call = take(r, "(");
    parser->at = at;
    return is_call ? parse_call(r, "", false, node) : parse_name(r, node);
}

/* After the `[` that follows `*node`. A bound that is left out is unset. */
static unspool_status parse_subscript(reader *r, const char *at, normand_node **node)
{
    normand_node *operands[3] = {*node};
    unsigned count = 1;
    do {
        if (*skip(r) == ':' || (count == 2 && *r->parser->at == ']'))
            USP_TRY(make_constant(r, at, (normand_value){0}, &operands[count++]));
        else
            USP_TRY(parse(r, LEVEL_CHOICE, &operands[count++]));
    } while (count < 3 && take(r, ":"));
    if (!take(r, "]"))
        return normand_expected(r->parser, "`]`");
    return make(r, count == 2 ? NORMAND_INDEX : NORMAND_SLICE, at, count, operands, node);
}

static unspool_status parse_operand(reader *r, enum level least, normand_node **node)
{
    const char *at = skip(r);
    bool is_not = least <= LEVEL_NOT && take(r, "not");
    if (is_not || take(r, "-") || take(r, "+") || take(r, "~")) {
        normand_operator sign = *at == '-'   ? NORMAND_NEGATE
                                : *at == '+' ? NORMAND_PLUS
                                             : NORMAND_INVERT;
        USP_TRY(parse(r, is_not ? LEVEL_NOT : LEVEL_SIGN, node));
        return make(r, is_not ? NORMAND_NOT : sign, at, 1, node, node);
    }
    USP_TRY(parse_atom(r, node));
    for (;;) {
        at = skip(r);
        if (take(r, "."))
            USP_TRY(parse_call(r, "str.", true, node));
        else if (take(r, "["))
            USP_TRY(parse_subscript(r, at, node));
        else
            return UNSPOOL_OK;
    }
}

static const struct infix *take_infix(reader *r, enum level least)
{
    const char *at = skip(r);
    for (const struct infix *infix = infixes; infix < infixes + USP_COUNT(infixes); infix++) {
        if (*infix->sign != *at || !take(r, infix->sign))
            continue;
        if (infix->level >= least && (infix->op != NORMAND_NOT_IN || take(r, "in")))
            return infix;
        break;
    }
    r->parser->at = at;
    return NULL;
}

static unspool_status parse(reader *r, enum level least, normand_node **node)
{
    USP_TRY(normand_enter(r->parser->file, r->parser->at, ++r->depth));
    USP_TRY(parse_operand(r, least, node));
    normand_node *compared = NULL; /* a < b < c is a < b and b < c */
    for (;;) {
        const char *at = skip(r);
        const struct infix *infix = take_infix(r, least);
        if (!infix)
            break;
        bool is_choice = infix->op == NORMAND_CHOICE;
        bool chains = compared && infix->level == LEVEL_COMPARE;
        normand_node *operands[3] = {chains ? compared : *node}, *earlier = *node;
        USP_TRY(parse(r, infix->op == NORMAND_POWER ? LEVEL_SIGN : infix->level + 1, &operands[1]));
        if (is_choice && !take(r, "else"))
            return normand_expected(r->parser, "`else`");
        if (is_choice)
            USP_TRY(parse(r, LEVEL_CHOICE, &operands[2]));
        USP_TRY(make(r, infix->op, at, 2 + is_choice, operands, node));
        if (chains)
            USP_TRY(make(r, NORMAND_AND, at, 2, (normand_node *[]){earlier, *node}, node));
        compared = infix->level == LEVEL_COMPARE ? operands[1] : NULL;
    }
    r->depth--;
    return UNSPOOL_OK;
}

static unspool_status begin(normand_parser *parser, char closer, reader *r,
                            normand_expression **expression)
{
    *expression = USP_NEW(&parser->file->arena, normand_expression);
    *r = (reader){.parser = parser, .expression = *expression, .closer = closer};
    return *expression ? UNSPOOL_OK : usp_fail_memory(parser->file->error);
}

unspool_status normand_parse_expression(normand_parser *parser, char closer,
                                        normand_expression **expression)
{
    reader r;
    USP_TRY(begin(parser, closer, &r, expression));
    return parse(&r, LEVEL_CHOICE, &(*expression)->root);
}

unspool_status normand_constant_expression(normand_parser *parser, const char *at,
                                           normand_value value, normand_expression **expression)
{
    reader r;
    USP_TRY(begin(parser, '\0', &r, expression));
    return make_constant(&r, at, value, &(*expression)->root);
}

unspool_status normand_name_expression(normand_parser *parser, normand_expression **expression)
{
    reader r;
    USP_TRY(begin(parser, '\0', &r, expression));
    return parse_name(&r, &(*expression)->root);
}
