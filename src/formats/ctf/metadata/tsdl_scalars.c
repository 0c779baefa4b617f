/* TSDL's integers, floating-point numbers, strings and enumeration labels. */
#include <inttypes.h>
#include <strings.h>

#include "formats/ctf/metadata/tsdl.h"

/* The longest integer declaration that is remembered by its text. */
#define MAX_REMEMBERED_BYTES 256

typedef struct attribute {
    int index; /* in the list of known names, or -1 */
    const char *name;
    tsdl_value value;
} attribute;

/* Reads `name = value;`, or gives false at the closing brace. */
static bool next_attribute(tsdl_parser *parser, const char *const *known, unsigned *seen,
                           attribute *read)
{
    if (parser->token.kind == '}')
        return false;
    size_t at = parser->token.at;
    const ctf_name *name = tsdl_dotted_name(parser, "an attribute or `}`");
    tsdl_expect(parser, '=');
    *read = (attribute){tsdl_attribute(parser, name, at, known, seen), name->text,
                        tsdl_read_value(parser)};
    tsdl_expect(parser, ';');
    return true;
}

bool tsdl_byte_order(tsdl_parser *parser, tsdl_value value, bool *big_endian)
{
    const char *order = tsdl_text(parser, value, "byte_order");
    *big_endian = strcmp(order, "be") == 0 || strcmp(order, "network") == 0;
    if (*big_endian || strcmp(order, "le") == 0)
        return true;
    if (strcmp(order, "native") != 0)
        ctf_invalid(parser->builder, value.at, "`byte_order` must be le, be, network or native");
    return false;
}

static uint8_t read_base(tsdl_parser *parser, tsdl_value value)
{
    static const struct {
        const char *name;
        uint8_t base;
    } bases[] = {{"decimal", 10},     {"dec", 10}, {"d", 10}, {"i", 10},     {"u", 10},
                 {"hexadecimal", 16}, {"hex", 16}, {"x", 16}, {"X", 16},     {"p", 16},
                 {"octal", 8},        {"oct", 8},  {"o", 8},  {"binary", 2}, {"b", 2}};
    for (size_t i = 0; i < USP_COUNT(bases); i++)
        if (value.kind == TSDL_NUMBER ? !value.negative && value.magnitude == bases[i].base
                                      : strcmp(value.text, bases[i].name) == 0)
            return bases[i].base;
    ctf_invalid(parser->builder, value.at, "`base` must be 2, 8, 10 or 16, or a name for one");
}

/* Whether the encoding is one of text. */
static bool read_encoding(tsdl_parser *parser, tsdl_value value)
{
    const char *name = tsdl_text(parser, value, "encoding");
    if (strcasecmp(name, "UTF8") == 0 || strcasecmp(name, "UTF-8") == 0 ||
        strcasecmp(name, "ASCII") == 0)
        return true;
    if (strcasecmp(name, "none") != 0)
        ctf_invalid(parser->builder, value.at, "`encoding` must be none, UTF8 or ASCII");
    return false;
}

static ctf_name *read_clock_map(tsdl_parser *parser, tsdl_value value)
{
    static const char prefix[] = "clock.", suffix[] = ".value";
    const char *path = tsdl_text(parser, value, "map");
    size_t size = strlen(path), around = strlen(prefix) + strlen(suffix);
    if (size > around && strncmp(path, prefix, strlen(prefix)) == 0 &&
        strcmp(path + size - strlen(suffix), suffix) == 0)
        return ctf_intern(parser->builder, path + strlen(prefix), size - around, value.at);
    ctf_warn(parser->builder, value.at, "ignoring a `map` that is not clock.NAME.value");
    return NULL;
}

static uint32_t read_alignment(tsdl_parser *parser, tsdl_value value)
{
    return ctf_check_alignment(parser->builder, tsdl_unsigned(parser, value, "align"), value.at);
}

static ctf_draft *new_number(tsdl_parser *parser, unspool_kind kind)
{
    ctf_draft *draft = ctf_new_draft(parser->builder, kind, parser->token.at);
    draft->type.align = 0;
    draft->native_order = true;
    return draft;
}

static void complete_number(tsdl_parser *parser, ctf_draft *draft)
{
    if (!draft->type.align)
        draft->type.align = draft->type.bits % 8 ? 1 : 8;
    if (draft->native_order)
        CTF_PUSH(parser->builder, &parser->native, draft);
}

ctf_draft *tsdl_copy(tsdl_parser *parser, const ctf_draft *draft)
{
    ctf_draft *copy = ctf_new_draft(parser->builder, draft->type.kind, parser->token.at);
    *copy = *draft;
    if (copy->native_order)
        CTF_PUSH(parser->builder, &parser->native, copy);
    return copy;
}

static uint8_t read_size(tsdl_parser *parser, tsdl_value value)
{
    uint64_t bits = tsdl_unsigned(parser, value, "size");
    if (bits < 1 || bits > 64)
        ctf_refuse(parser->builder, bits ? UNSPOOL_ERROR_UNSUPPORTED : UNSPOOL_ERROR_FORMAT,
                   value.at, "an integer must have 1 to 64 bits, not %" PRIu64, bits);
    return (uint8_t)bits;
}

/* Stops at the closing brace. */
static ctf_draft *read_integer(tsdl_parser *parser)
{
    enum {
        SIZE,
        ALIGN,
        SIGNED,
        ENCODING,
        BASE,
        ORDER,
        MAP
    };
    static const char *const known[] = {"size", "align",      "signed", "encoding",
                                        "base", "byte_order", "map",    NULL};
    size_t at = parser->token.at;
    ctf_draft *draft = new_number(parser, UNSPOOL_UNSIGNED);
    unspool_type *type = &draft->type;
    type->base = 10;
    unsigned seen = 0;
    tsdl_expect(parser, '{');
    for (attribute read; next_attribute(parser, known, &seen, &read);) {
        if (read.index == SIZE)
            type->bits = read_size(parser, read.value);
        else if (read.index == ALIGN)
            type->align = read_alignment(parser, read.value);
        else if (read.index == SIGNED && tsdl_boolean(parser, read.value, read.name))
            type->kind = UNSPOOL_SIGNED;
        else if (read.index == ENCODING)
            draft->is_character = read_encoding(parser, read.value);
        else if (read.index == BASE)
            type->base = read_base(parser, read.value);
        else if (read.index == ORDER)
            draft->native_order = !tsdl_byte_order(parser, read.value, &type->big_endian);
        else if (read.index == MAP)
            draft->clock = read_clock_map(parser, read.value);
    }
    if (!type->bits)
        ctf_invalid(parser->builder, at, "this integer has no `size`");
    complete_number(parser, draft);
    draft->is_character &= type->bits == 8 && type->align == 8;
    draft->contextual = draft->clock != NULL;
    return draft;
}

ctf_draft *tsdl_integer(tsdl_parser *parser)
{
    const char *start = parser->text + parser->token.at;
    const char *close =
        memchr(start, '}', USP_MIN((size_t)(parser->end - start), MAX_REMEMBERED_BYTES));
    size_t size = close ? (size_t)(close - start) : 0;
    ctf_draft *draft = close ? usp_name_map_get(&parser->integers, start, size) : NULL;
    if (draft) {
        parser->next = close + 1;
    } else {
        draft = read_integer(parser);
        if (parser->text + parser->token.at == close &&
            !usp_name_map_put(&parser->integers, start, size, draft))
            ctf_out_of_memory(parser->builder);
    }
    tsdl_advance(parser);
    return draft;
}

ctf_draft *tsdl_float(tsdl_parser *parser)
{
    enum {
        EXPONENT,
        MANTISSA,
        ALIGN,
        ORDER
    };
    static const char *const known[] = {"exp_dig", "mant_dig", "align", "byte_order", NULL};
    size_t at = parser->token.at;
    ctf_draft *draft = new_number(parser, UNSPOOL_FLOAT);
    uint64_t exponent = 0, mantissa = 0;
    unsigned seen = 0;
    tsdl_expect(parser, '{');
    for (attribute read; next_attribute(parser, known, &seen, &read);) {
        if (read.index == EXPONENT)
            exponent = tsdl_unsigned(parser, read.value, read.name);
        else if (read.index == MANTISSA)
            mantissa = tsdl_unsigned(parser, read.value, read.name);
        else if (read.index == ALIGN)
            draft->type.align = read_alignment(parser, read.value);
        else if (read.index == ORDER)
            draft->native_order = !tsdl_byte_order(parser, read.value, &draft->type.big_endian);
    }
    if (!exponent || !mantissa)
        ctf_invalid(parser->builder, at, "a floating-point number needs `exp_dig` and `mant_dig`");
    if (!(exponent == 5 && mantissa == 11) && !(exponent == 8 && mantissa == 24) &&
        !(exponent == 11 && mantissa == 53))
        ctf_refuse(parser->builder, UNSPOOL_ERROR_UNSUPPORTED, at,
                   "exp_dig = %" PRIu64 " and mant_dig = %" PRIu64
                   " are not those of an IEEE 754 number of 16, 32 or 64 bits",
                   exponent, mantissa);
    draft->type.bits = (uint8_t)(exponent + mantissa);
    complete_number(parser, draft);
    tsdl_advance(parser);
    return draft;
}

ctf_draft *tsdl_string(tsdl_parser *parser)
{
    static const char *const known[] = {"encoding", NULL};
    if (!parser->string) {
        parser->string = ctf_new_draft(parser->builder, UNSPOOL_STRING, parser->token.at);
        parser->string->type.extent = USP_TERMINATED;
    }
    if (tsdl_accept(parser, '{')) {
        unsigned seen = 0;
        for (attribute read; next_attribute(parser, known, &seen, &read);)
            if (read.index == 0)
                read_encoding(parser, read.value);
        tsdl_advance(parser);
    }
    return parser->string;
}

/* Some tracers label values that the enumeration's integer cannot hold. Such labels are accepted,
 * and never apply. */
static uint64_t read_bound(tsdl_parser *parser, const ctf_name *label)
{
    return (uint64_t)tsdl_signed(parser, tsdl_read_value(parser), label->text);
}

static ctf_name *read_label(tsdl_parser *parser)
{
    if (parser->token.kind != TSDL_TEXT)
        return tsdl_word(parser, "a label");
    const char *text = parser->literal.data;
    ctf_name *label = ctf_intern(parser->builder, text, strlen(text), parser->token.at);
    tsdl_advance(parser);
    return label;
}

ctf_draft *tsdl_enumerators(tsdl_parser *parser, const ctf_draft *container)
{
    bool is_signed = container->type.kind == UNSPOOL_SIGNED;
    uint64_t next = 0;
    tsdl_expect(parser, '{');
    do {
        size_t at = parser->token.at;
        ctf_name *label = read_label(parser);
        usp_range range = {next, next};
        if (tsdl_accept(parser, '=')) {
            range.low = range.high = read_bound(parser, label);
            if (tsdl_accept(parser, TSDL_ELLIPSIS))
                range.high = read_bound(parser, label);
        }
        if (is_signed ? (int64_t)range.low > (int64_t)range.high : range.low > range.high)
            ctf_invalid(parser->builder, at, "the range of `%s` ends before it starts",
                        label->text);
        ctf_add_label_range(parser->builder, label, range, at);
        next = range.high + 1;
    } while (tsdl_accept(parser, ',') && parser->token.kind != '}');
    tsdl_expect(parser, '}');
    ctf_draft *draft = tsdl_copy(parser, container);
    ctf_set_labels(parser->builder, draft);
    return draft;
}
