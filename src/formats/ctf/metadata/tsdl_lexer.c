/* TSDL's tokens and constant values. The text is terminated, so scans need no bounds. */
#include <strings.h>

#include "formats/ctf/metadata/tsdl.h"

static const struct {
    const char *text;
    tsdl_keyword keyword;
} keywords[] = {
    {"char", TSDL_C_TYPE},     {"double", TSDL_C_TYPE},
    {"float", TSDL_C_TYPE},    {"int", TSDL_C_TYPE},
    {"long", TSDL_C_TYPE},     {"short", TSDL_C_TYPE},
    {"signed", TSDL_C_TYPE},   {"unsigned", TSDL_C_TYPE},
    {"void", TSDL_C_TYPE},     {"_Bool", TSDL_C_TYPE},
    {"_Complex", TSDL_C_TYPE}, {"_Imaginary", TSDL_C_TYPE},
    {"const", TSDL_CONST},     {"struct", TSDL_STRUCT},
    {"variant", TSDL_VARIANT}, {"enum", TSDL_ENUM},
    {"integer", TSDL_INTEGER}, {"floating_point", TSDL_FLOATING_POINT},
    {"string", TSDL_STRING},   {"align", TSDL_ALIGN},
    {"typedef", TSDL_TYPEDEF}, {"typealias", TSDL_TYPEALIAS},
    {"trace", TSDL_TRACE},     {"stream", TSDL_STREAM},
    {"event", TSDL_EVENT},     {"env", TSDL_ENV},
    {"clock", TSDL_CLOCK},     {"callsite", TSDL_CALLSITE},
};

USP_INLINE bool is_digit(char c)
{
    return c >= '0' && c <= '9';
}

USP_INLINE bool is_letter(char c)
{
    return ((c | 0x20) >= 'a' && (c | 0x20) <= 'z') || c == '_';
}

USP_INLINE bool is_space(char c)
{
    return c == ' ' || (c >= '\t' && c <= '\r');
}

unsigned tsdl_digit(char c)
{
    if (is_digit(c))
        return (unsigned)(c - '0');
    return (c | 0x20) >= 'a' && (c | 0x20) <= 'f' ? (unsigned)((c | 0x20) - 'a' + 10) : 16;
}

static size_t offset_of(const tsdl_parser *parser, const char *place)
{
    return (size_t)(place - parser->text);
}

static const char *skip_blanks(tsdl_parser *parser, const char *next)
{
    for (;;) {
        while (is_space(*next))
            next++;
        if (USP_LIKELY(*next != '/'))
            return next;
        if (next[1] == '/') {
            next += strcspn(next, "\r\n");
        } else if (next[1] == '*') {
            const char *close = memmem(next + 2, (size_t)(parser->end - next - 2), "*/", 2);
            if (!close)
                ctf_invalid(parser->builder, offset_of(parser, next), "this comment never ends");
            next = close + 2;
        } else {
            return next;
        }
    }
}

static const char *scan_word(tsdl_parser *parser, const char *start)
{
    const char *next = start;
    size_t sum = 0;
    for (; is_letter(*next) || is_digit(*next); next++)
        sum = sum * 5 + (unsigned char)*next;
    size_t size = (size_t)(next - start);
    ctf_name **recent = &parser->recent_words[sum % USP_COUNT(parser->recent_words)];
    if (!*recent || (*recent)->size != size || memcmp((*recent)->text, start, size) != 0)
        *recent = ctf_intern(parser->builder, start, size, parser->token.at);
    parser->token.kind = TSDL_WORD;
    parser->token.word = *recent;
    return next;
}

static const char *scan_number(tsdl_parser *parser, const char *next)
{
    unsigned base = *next == '0' ? 8 : 10;
    if (base == 8 && (next[1] | 0x20) == 'x' && tsdl_digit(next[2]) < 16) {
        base = 16;
        next += 2;
    }
    uint64_t number = 0;
    for (; tsdl_digit(*next) < base; next++)
        if (__builtin_mul_overflow(number, base, &number) ||
            __builtin_add_overflow(number, tsdl_digit(*next), &number))
            ctf_invalid(parser->builder, parser->token.at, "this number does not fit in 64 bits");
    while ((*next | 0x20) == 'u' || (*next | 0x20) == 'l')
        next++;
    if (is_letter(*next) || is_digit(*next))
        ctf_invalid(parser->builder, parser->token.at, "this is not a valid integer");
    parser->token.kind = TSDL_NUMBER;
    parser->token.number = number;
    return next;
}

/* `next` follows the backslash. Numeric escapes take at most three digits, and give
 * their low byte. */
static const char *scan_escape(tsdl_parser *parser, const char *next)
{
    static const char letters[] = "abfnrtv\\'\"?";
    static const char meanings[] = "\a\b\f\n\r\t\v\\'\"?";
    const char *letter = *next ? strchr(letters, *next) : NULL;
    if (letter) {
        usp_append_char(&parser->literal, meanings[letter - letters]);
        return next + 1;
    }
    unsigned base = (*next | 0x20) == 'x' ? 16 : 8;
    const char *digits = next + (base == 16);
    unsigned value = 0;
    size_t count = 0;
    for (; count < 3 && tsdl_digit(digits[count]) < base; count++)
        value = value * base + tsdl_digit(digits[count]);
    if (!count)
        ctf_invalid(parser->builder, offset_of(parser, next - 1),
                    "this is not a valid escape sequence");
    usp_append_char(&parser->literal, (char)value);
    return digits + count;
}

static const char *scan_text(tsdl_parser *parser, const char *next)
{
    const char stops[] = {*next++, '\\', '\0'};
    parser->literal.size = 0;
    for (;;) {
        size_t plain = strcspn(next, stops);
        usp_append(&parser->literal, next, plain);
        next += plain;
        if (*next == stops[0])
            break;
        if (!*next)
            ctf_invalid(parser->builder, parser->token.at,
                        next == parser->end ? "this string never ends"
                                            : "this string holds a zero byte");
        next = scan_escape(parser, next + 1);
    }
    usp_buffer_string(&parser->literal);
    if (parser->literal.failed)
        ctf_out_of_memory(parser->builder);
    parser->token.kind = TSDL_TEXT;
    return next + 1;
}

static const char *scan_punctuation(tsdl_parser *parser, const char *next)
{
    unsigned char c = (unsigned char)*next;
    parser->token.kind = c;
    if (c == ':' && next[1] == '=') {
        parser->token.kind = TSDL_TYPE_ASSIGN;
        return next + 2;
    }
    if (c == '.' && next[1] == '.' && next[2] == '.') {
        parser->token.kind = TSDL_ELLIPSIS;
        return next + 3;
    }
    if (c == '-' && next[1] == '>') {
        parser->token.kind = '.';
        return next + 2;
    }
    if (next == parser->end)
        return next;
    if (c < ' ' || c > '~')
        ctf_invalid(parser->builder, parser->token.at,
                    "unexpected byte 0x%02X: outside strings and comments, TSDL is ASCII text", c);
    return next + 1;
}

void tsdl_advance(tsdl_parser *parser)
{
    const char *next = skip_blanks(parser, parser->next);
    parser->token.at = offset_of(parser, next);
    if (*next == 'L' && (next[1] == '"' || next[1] == '\''))
        next++;
    if (is_letter(*next)) {
        next = scan_word(parser, next);
    } else if (is_digit(*next)) {
        next = scan_number(parser, next);
    } else if (*next == '"' || *next == '\'') {
        next = scan_text(parser, next);
    } else {
        next = scan_punctuation(parser, next);
    }
    parser->next = next;
}

void tsdl_start(tsdl_parser *parser)
{
    const ctf_schema *schema = parser->builder->schema;
    parser->text = parser->next = schema->text;
    parser->end = schema->text + schema->text_size;
    for (size_t i = 0; i < USP_COUNT(keywords); i++)
        ctf_intern(parser->builder, keywords[i].text, strlen(keywords[i].text), 0)->keyword =
            (uint8_t)keywords[i].keyword;
    tsdl_advance(parser);
}

void tsdl_expected(tsdl_parser *parser, const char *what)
{
    size_t at = parser->token.at;
    if (parser->token.kind == TSDL_END)
        ctf_invalid(parser->builder, at, "expected %s, but the metadata ends here", what);
    int size = (int)USP_MIN(offset_of(parser, parser->next) - at, 60);
    ctf_invalid(parser->builder, at, "expected %s, but found %s`%.*s`", what,
                tsdl_keyword_here(parser) ? "the keyword " : "", size, parser->text + at);
}

void tsdl_expect(tsdl_parser *parser, char punctuation)
{
    if (!tsdl_accept(parser, punctuation))
        tsdl_expected(parser, (const char[]){'`', punctuation, '`', '\0'});
}

ctf_name *tsdl_word(tsdl_parser *parser, const char *what)
{
    ctf_name *word = parser->token.word;
    if (!tsdl_accept(parser, TSDL_WORD))
        tsdl_expected(parser, what);
    return word;
}

void tsdl_join(tsdl_parser *parser, char separator, const char *word)
{
    if (parser->joined.size)
        usp_append_char(&parser->joined, separator);
    usp_append_string(&parser->joined, word);
}

ctf_name *tsdl_joined(tsdl_parser *parser)
{
    if (parser->joined.failed)
        ctf_out_of_memory(parser->builder);
    size_t size = parser->joined.size;
    if (size > CTF_MAX_PATH_BYTES)
        ctf_refuse(parser->builder, UNSPOOL_ERROR_LIMIT, parser->token.at,
                   "this path or type name is past the limit of %d bytes", CTF_MAX_PATH_BYTES);
    parser->joined.size = 0;
    return ctf_intern(parser->builder, parser->joined.data, size, parser->token.at);
}

ctf_name *tsdl_dotted_name(tsdl_parser *parser, const char *what)
{
    ctf_name *first = tsdl_word(parser, what);
    if (parser->token.kind != '.')
        return first;
    tsdl_join(parser, '.', first->text);
    while (tsdl_accept(parser, '.'))
        tsdl_join(parser, '.', tsdl_word(parser, "a name")->text);
    return tsdl_joined(parser);
}

tsdl_value tsdl_read_value(tsdl_parser *parser)
{
    tsdl_value value = {.at = parser->token.at};
    size_t parentheses = 0;
    bool has_sign = false;
    for (;; tsdl_advance(parser)) {
        int kind = parser->token.kind;
        if (kind != '(' && kind != '-' && kind != '+')
            break;
        parentheses += kind == '(';
        has_sign |= kind != '(';
        value.negative ^= kind == '-';
    }
    value.kind = parser->token.kind;
    if (value.kind == TSDL_NUMBER) {
        value.magnitude = parser->token.number;
        value.negative &= value.magnitude != 0;
        tsdl_advance(parser);
    } else if (has_sign) {
        tsdl_expected(parser, "a number");
    } else if (value.kind == TSDL_TEXT) {
        value.text = ctf_copy_text(parser->builder, parser->literal.data, parser->literal.size);
        tsdl_advance(parser);
    } else {
        value.text = tsdl_dotted_name(parser, "a value")->text;
    }
    for (; parentheses; parentheses--)
        tsdl_expect(parser, ')');
    return value;
}

uint64_t tsdl_unsigned(tsdl_parser *parser, tsdl_value value, const char *name)
{
    if (value.kind != TSDL_NUMBER || value.negative)
        ctf_invalid(parser->builder, value.at, "`%s` must be an integer of 0 or more", name);
    return value.magnitude;
}

/* Tracers print negative values as unsigned ones too, so large values wrap around. */
int64_t tsdl_signed(tsdl_parser *parser, tsdl_value value, const char *name)
{
    if (value.kind != TSDL_NUMBER || (value.negative && value.magnitude > (uint64_t)1 << 63))
        ctf_invalid(parser->builder, value.at, "`%s` must be an integer of 64 bits", name);
    return (int64_t)(value.negative ? 0 - value.magnitude : value.magnitude);
}

bool tsdl_boolean(tsdl_parser *parser, tsdl_value value, const char *name)
{
    if (value.kind == TSDL_NUMBER)
        return value.magnitude != 0;
    if (strcasecmp(value.text, "true") != 0 && strcasecmp(value.text, "false") != 0)
        ctf_invalid(parser->builder, value.at, "`%s` must be true or false", name);
    return strcasecmp(value.text, "true") == 0;
}

const char *tsdl_text(tsdl_parser *parser, tsdl_value value, const char *name)
{
    if (value.kind == TSDL_NUMBER)
        ctf_invalid(parser->builder, value.at, "`%s` must be a name or a string", name);
    return value.text;
}

int tsdl_attribute(tsdl_parser *parser, const ctf_name *name, size_t at, const char *const *known,
                   unsigned *seen)
{
    for (int i = 0; known[i]; i++) {
        if (known[i][0] != name->text[0] || strcmp(known[i], name->text) != 0)
            continue;
        if (*seen >> i & 1)
            ctf_invalid(parser->builder, at, "`%s` is given twice", name->text);
        *seen |= 1u << i;
        return i;
    }
    ctf_warn(parser->builder, at, "ignoring the unknown attribute `%s`", name->text);
    return -1;
}
