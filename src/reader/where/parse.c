/* any   = all {"||" all}
 * all   = unary {"&&" unary}
 * unary = "!" unary | "(" any ")" | operand [relation operand]
 */
#include <errno.h>
#include <locale.h>
#include <stdlib.h>

#include "reader/where/syntax.h"

#define DIGITS "0123456789"
#define HEX_DIGITS DIGITS "abcdefABCDEF"

typedef struct parser {
    const char *text, *at;
    usp_arena *arena;
    usp_test **tests_end;
    size_t depth, test_count;
    unspool_error *error;
} parser;

static unspool_status refuse(const parser *p, const char *cause)
{
    uint32_t column = (uint32_t)(p->at - p->text) + 1;
    if (*p->at)
        usp_fail(p->error, UNSPOOL_ERROR_USAGE, USP_AT_LINE("--where", 1, column), "%s, at '%.24s'",
                 cause, p->at);
    else
        usp_fail(p->error, UNSPOOL_ERROR_USAGE, USP_AT_LINE("--where", 1, column), "%s, at the end",
                 cause);
    return UNSPOOL_ERROR_USAGE;
}

static void skip_space(parser *p)
{
    p->at += strspn(p->at, " \t\r\n");
}

static bool take(parser *p, const char *token)
{
    skip_space(p);
    size_t size = strlen(token);
    if (strncmp(p->at, token, size) != 0)
        return false;
    p->at += size;
    return true;
}

static bool is_digit(char c)
{
    return c >= '0' && c <= '9';
}

static bool starts_name(char c)
{
    return c == '_' || ((c | 0x20) >= 'a' && (c | 0x20) <= 'z') || (unsigned char)c >= 0x80;
}

static unspool_status keep_text(parser *p, usp_buffer *text, unspool_status status,
                                usp_operand *operand)
{
    if (status == UNSPOOL_OK) {
        const char *bytes = usp_buffer_string(text);
        size_t size = text->failed ? 0 : text->size;
        operand->text = (usp_text){usp_arena_text(p->arena, bytes, size), size};
        if (text->failed || !operand->text.bytes)
            status = usp_fail_memory(p->error);
    }
    usp_buffer_free(text);
    return status;
}

/* Reads the escapes that printed text has. Any other backslash stays, for a glob's `\*`. */
static char read_escape(parser *p)
{
    static const char letters[] = "abefnrtv\\\"'`", meanings[] = "\a\b\033\f\n\r\t\v\\\"'`";
    const char *letter = *p->at ? strchr(letters, *p->at) : NULL;
    if (letter) {
        p->at++;
        return meanings[letter - letters];
    }
    if (*p->at != 'x' || strspn(p->at + 1, HEX_DIGITS) < 2)
        return '\\';
    char digits[] = {p->at[1], p->at[2], '\0'};
    p->at += 3;
    return (char)strtol(digits, NULL, 16);
}

static unspool_status read_quoted(parser *p, usp_buffer *text)
{
    const char *opening = p->at++;
    while (*p->at && *p->at != *opening) {
        char c = *p->at++;
        usp_append_char(text, c == '\\' ? read_escape(p) : c);
    }
    if (*p->at++)
        return UNSPOOL_OK;
    p->at = opening;
    return refuse(p, "the quote is never closed");
}

static unspool_status read_path(parser *p, usp_buffer *path)
{
    if (*p->at == '`')
        return read_quoted(p, path);
    const char *start = p->at;
    for (;; p->at++) {
        if (!starts_name(*p->at))
            return refuse(p, "expected a field's name");
        while (starts_name(*p->at) || is_digit(*p->at))
            p->at++;
        while (*p->at == '[') {
            size_t digits = strspn(++p->at, DIGITS);
            if (!digits || p->at[digits] != ']')
                return refuse(p, "expected a decimal index and ']'");
            p->at += digits + 1;
        }
        if (*p->at != '.')
            break;
    }
    usp_append(path, start, (size_t)(p->at - start));
    return UNSPOOL_OK;
}

static unspool_status read_real(parser *p, usp_operand *operand, char **end)
{
    locale_t plain = newlocale(LC_ALL_MASK, "C", NULL);
    if (!plain)
        return usp_fail_memory(p->error);
    operand->kind = USP_OPERAND_REAL;
    operand->as_float = strtof_l(p->at, end, plain);
    operand->as_double = strtod_l(p->at, end, plain);
    operand->as_written = strtold_l(p->at, end, plain);
    freelocale(plain);
    return UNSPOOL_OK;
}

static unspool_status read_number(parser *p, const char *digits, usp_operand *operand)
{
    bool hexadecimal = digits[0] == '0' && (digits[1] | 0x20) == 'x';
    char *end;
    errno = 0;
    operand->kind = USP_OPERAND_INTEGER;
    operand->integer = strtoull(digits, &end, hexadecimal ? 16 : 10);
    if (!hexadecimal && (*end == '.' || (*end | 0x20) == 'e'))
        USP_TRY(read_real(p, operand, &end));
    else if (errno)
        return refuse(p, "the number does not fit in 64 bits");
    if (*p->at == '-')
        operand->integer = -operand->integer;
    if (starts_name(*end) || *end == '.')
        return refuse(p, "this is not a number, and text needs quotes");
    p->at = end;
    return UNSPOOL_OK;
}

static unspool_status parse_operand(parser *p, usp_operand *operand)
{
    skip_space(p);
    const char *start = p->at, *digits = start + (*start == '-' || *start == '+');
    if (is_digit(digits[0]) || (digits[0] == '.' && is_digit(digits[1])))
        return read_number(p, digits, operand);
    usp_buffer text = {0};
    if (*start == '"' || *start == '\'') {
        operand->kind = USP_OPERAND_TEXT;
        return keep_text(p, &text, read_quoted(p, &text), operand);
    }
    if (*start != '`' && !starts_name(*start))
        return refuse(p, "expected a field, a number or quoted text");
    operand->kind = USP_OPERAND_FIELD;
    USP_TRY(keep_text(p, &text, read_path(p, &text), operand));
    bool is_true = !strcmp(operand->text.bytes, "true");
    if (*start != '`' && (is_true || !strcmp(operand->text.bytes, "false")))
        *operand = (usp_operand){.kind = USP_OPERAND_INTEGER, .integer = is_true};
    return UNSPOOL_OK;
}

static unsigned take_relation(parser *p)
{
    static const struct {
        const char *token;
        unsigned relation;
    } relations[] = {{"==", USP_EQUAL},
                     {"!=", USP_UNEQUAL},
                     {"<=", USP_LESS | USP_EQUAL},
                     {">=", USP_GREATER | USP_EQUAL},
                     {"<", USP_LESS},
                     {">", USP_GREATER},
                     {"~", USP_GLOB}};
    for (size_t i = 0; i < USP_COUNT(relations); i++)
        if (take(p, relations[i].token))
            return relations[i].relation;
    return USP_TRUTHY;
}

static void put_field_first(usp_test *test)
{
    usp_operand constant = test->left;
    test->left = test->right;
    test->right = constant;
    if (!(test->relation & USP_LESS) != !(test->relation & USP_GREATER))
        test->relation ^= USP_LESS | USP_GREATER;
}

static unspool_status parse_test(parser *p, usp_test *test)
{
    skip_space(p);
    const char *start = p->at;
    USP_TRY(parse_operand(p, &test->left));
    test->relation = take_relation(p);
    if (test->relation == USP_TRUTHY && *p->at == '=')
        return refuse(p, "write == to compare, or ~ for a glob");
    if (test->relation != USP_TRUTHY)
        USP_TRY(parse_operand(p, &test->right));
    if (test->left.kind != USP_OPERAND_FIELD && !(test->relation & (USP_GLOB | USP_TRUTHY)))
        put_field_first(test);

    const char *cause = NULL;
    if (test->relation == USP_GLOB &&
        (test->left.kind != USP_OPERAND_FIELD || test->right.kind != USP_OPERAND_TEXT))
        cause = "~ takes a field on its left and a quoted glob on its right";
    else if (test->left.kind != USP_OPERAND_FIELD)
        cause = "a comparison needs a field";
    else if (++p->test_count > USP_WHERE_MAX_TESTS)
        cause = "past the limit of 4096 comparisons";
    if (cause) {
        p->at = start;
        return refuse(p, cause);
    }
    *p->tests_end = test;
    p->tests_end = &test->next;
    return UNSPOOL_OK;
}

static unspool_status parse_list(parser *p, usp_condition *list, bool any);

static unspool_status parse_unary(parser *p, usp_condition *condition)
{
    bool negated = take(p, "!");
    if (!negated && !take(p, "(")) {
        condition->kind = USP_CONDITION_TEST;
        condition->test = USP_NEW(p->arena, usp_test);
        return condition->test ? parse_test(p, condition->test) : usp_fail_memory(p->error);
    }
    if (++p->depth > USP_WHERE_MAX_DEPTH)
        return refuse(p, "past the limit of 64 levels of nesting");
    if (negated) {
        condition->kind = USP_CONDITION_NOT;
        if (!(condition->last_child = USP_NEW(p->arena, usp_condition)))
            return usp_fail_memory(p->error);
        USP_TRY(parse_unary(p, condition->last_child));
    } else {
        USP_TRY(parse_list(p, condition, true));
        if (!take(p, ")"))
            return refuse(p, "expected &&, || or ')'");
    }
    p->depth--;
    return UNSPOOL_OK;
}

static unspool_status parse_list(parser *p, usp_condition *list, bool any)
{
    list->kind = any ? USP_CONDITION_ANY : USP_CONDITION_ALL;
    do {
        usp_condition *child = USP_NEW(p->arena, usp_condition);
        if (!child)
            return usp_fail_memory(p->error);
        child->previous = list->last_child;
        list->last_child = child;
        USP_TRY(any ? parse_list(p, child, false) : parse_unary(p, child));
    } while (take(p, any ? "||" : "&&"));
    return UNSPOOL_OK;
}

static unspool_status parse(usp_where *where, const char *text, unspool_error *error)
{
    parser p = {.text = text,
                .at = text,
                .arena = &where->arena,
                .tests_end = &where->tests,
                .error = error};
    if (!(where->root = USP_NEW(p.arena, usp_condition)))
        return usp_fail_memory(error);
    USP_TRY(parse_list(&p, where->root, true));
    return *p.at ? refuse(&p, "expected a comparison, && or ||") : UNSPOOL_OK;
}

unspool_status usp_where_parse(const char *text, usp_where **where, unspool_error *error)
{
    *where = calloc(1, sizeof **where);
    unspool_status status = *where ? parse(*where, text, error) : usp_fail_memory(error);
    if (status < 0) {
        usp_where_free(*where);
        *where = NULL;
    }
    return status;
}

void usp_where_free(usp_where *where)
{
    if (where)
        usp_arena_free(&where->arena);
    free(where);
}
