/* Parses a part's items. */
#include <ctype.h>
#include <stdlib.h>

#include "base/text.h"
#include "formats/ctf/mctf/normand.h"

static unspool_status parse_block(normand_parser *parser, normand_block *block);

static bool take(normand_parser *parser, const char *text)
{
    normand_skip(parser, false);
    return normand_take(parser, text);
}

static unspool_status expect(normand_parser *parser, char sign)
{
    if (take(parser, (char[]){sign, '\0'}))
        return UNSPOOL_OK;
    return normand_expected(parser, (char[]){'`', sign, '`', '\0'});
}

/* A constant integer, whose base is a prefix or a suffix. */
static bool take_integer(normand_parser *parser, normand_int *value)
{
    static const char prefixes[] = "xob", suffixes[] = "hobq";
    static const unsigned bases[] = {16, 8, 2, 8};
    normand_skip(parser, false);
    const char *word = parser->at;
    size_t length = normand_word(parser);
    const char *prefix = length > 2 && *word == '0' ? strchr(prefixes, word[1] | 0x20) : NULL;
    const char *suffix = length > 1 ? strchr(suffixes, word[length - 1] | 0x20) : NULL;
    bool found =
        (prefix && normand_digits(word + 2, length - 2, bases[prefix - prefixes], value)) ||
        (suffix && normand_digits(word, length - 1, bases[suffix - suffixes], value)) ||
        normand_digits(word, length, 10, value);
    parser->at += found ? length : 0;
    return found;
}

static unspool_status parse_bounded(normand_parser *parser, uint64_t highest, const char *what,
                                    uint64_t *number)
{
    normand_skip(parser, false);
    const char *start = parser->at;
    normand_int value;
    if (!take_integer(parser, &value) || value > highest) {
        parser->at = start;
        return normand_expected(parser, what);
    }
    *number = (uint64_t)value;
    return UNSPOOL_OK;
}

/* After the opening brace. */
static unspool_status parse_braced(normand_parser *parser, normand_expression **expression)
{
    USP_TRY(normand_parse_expression(parser, '}', expression));
    return expect(parser, '}');
}

/* A constant integer, a name or an expression in braces. */
static unspool_status parse_amount(normand_parser *parser, normand_expression **expression)
{
    if (take(parser, "{"))
        return parse_braced(parser, expression);
    const char *at = parser->at;
    normand_int value;
    if (take_integer(parser, &value))
        return normand_constant_expression(parser, at, normand_integer(value), expression);
    if (normand_name_length(parser))
        return normand_name_expression(parser, expression);
    return normand_expected(parser, "a number, a name or `{`");
}

/* ---- Bytes and strings ---- */

/* Parses one byte, whose digits may be separated by comments and symbols. */
static unspool_status parse_byte(normand_parser *parser, unsigned base, unsigned digits)
{
    unsigned byte = 0;
    while (digits--) {
        normand_skip(parser, true);
        if (normand_digit(*parser->at) >= base)
            return normand_expected(parser, base == 2 ? "a bit" : "the byte's second hex digit");
        byte = byte * base + normand_digit(*parser->at++);
    }
    usp_append_char(&parser->file->constants, (char)byte);
    return UNSPOOL_OK;
}

static unspool_status parse_binary(normand_parser *parser)
{
    size_t count = 0;
    while (normand_take(parser, "%"))
        count++;
    while (count--)
        USP_TRY(parse_byte(parser, 2, 8));
    return UNSPOOL_OK;
}

static unspool_status parse_decimal(normand_parser *parser, const char *start)
{
    bool negative = take(parser, "-");
    size_t length = strspn(parser->at, "0123456789");
    normand_int value;
    if (length == 0)
        return normand_expected(parser, "a decimal number");
    if (!normand_digits(parser->at, length, 10, &value) || value > (negative ? 128 : 255))
        return normand_fail(parser->file, start, "a byte is from -128 to 255");
    parser->at += length;
    usp_append_char(&parser->file->constants, (char)(negative ? -value : value));
    return UNSPOOL_OK;
}

/* After the opening quote. A backslash that starts no escape stands for itself. */
static unspool_status read_string(normand_parser *parser, usp_buffer *text)
{
    static const char letters[] = "0abefnrtv\\\"", meanings[] = "\0\a\b\x1B\f\n\r\t\v\\\"";
    const char *start = parser->at - 1;
    while (!normand_take(parser, "\"")) {
        const char *at = parser->at;
        if (at == parser->end)
            return normand_fail(parser->file, start, "the string is not closed");
        const char *escape = *at == '\\' && at[1] ? strchr(letters, at[1]) : NULL;
        size_t length = usp_utf8_length(at, (size_t)(parser->end - at));
        if (length == 0)
            return normand_expected(parser, "a character");
        usp_append(text, escape ? &meanings[escape - letters] : at, length);
        parser->at += escape ? 2 : length;
    }
    return UNSPOOL_OK;
}

static unspool_status parse_string(normand_parser *parser, normand_value *string)
{
    usp_buffer text = {0};
    unspool_status status = read_string(parser, &text);
    if (status == UNSPOOL_OK)
        return normand_keep_string(parser->file, parser->at, &text, string);
    usp_buffer_free(&text);
    return status;
}

/* After the `s` of `s:`. */
static unspool_status parse_encoding(normand_parser *parser, normand_item *item)
{
    USP_TRY(expect(parser, ':'));
    normand_skip(parser, false);
    if (normand_take_encoding(parser, true, &item->number))
        return UNSPOOL_OK;
    return normand_expected(parser, "u8, u16be, u16le, u32be, u32le, or latin1 to latin10");
}

/* What follows an encoding. */
static unspool_status parse_text(normand_parser *parser, normand_item *item)
{
    normand *file = parser->file;
    if (take(parser, "{")) {
        item->kind = NORMAND_TEXT;
        return parse_braced(parser, &item->expression);
    }
    if (!take(parser, "\""))
        return normand_expected(parser, "`\"` or `{`");
    normand_value string;
    USP_TRY(parse_string(parser, &string));
    return normand_encode(file, item->at, item->number, string.text, string.size, &file->constants);
}

/* After the `[`. */
static unspool_status parse_encoded(normand_parser *parser, normand_item *item)
{
    normand_skip(parser, false);
    item->at = parser->at;
    USP_TRY(normand_parse_expression(parser, ':', &item->expression));
    USP_TRY(expect(parser, ':'));
    normand_int bits = 0;
    if (take(parser, "uleb128")) {
        item->kind = NORMAND_ULEB128;
    } else if (take(parser, "sleb128")) {
        item->kind = NORMAND_SLEB128;
    } else if (take(parser, "s")) {
        item->kind = NORMAND_TEXT;
        USP_TRY(parse_encoding(parser, item));
    } else {
        size_t length = strspn(parser->at, "0123456789");
        if (!normand_digits(parser->at, length, 10, &bits) || bits < 8 || bits > 64 || bits % 8)
            return normand_expected(parser, "8, 16, 24 and so on to 64, uleb128, sleb128 or `s:`");
        parser->at += length;
        item->kind = NORMAND_NUMBER;
        item->number = (uint64_t)bits / 8;
        if (normand_take(parser, "be"))
            item->order = NORMAND_BIG;
        else if (normand_take(parser, "le"))
            item->order = NORMAND_LITTLE;
    }
    return expect(parser, ']');
}

/* ---- Offsets and names ---- */

static unspool_status parse_padding(normand_parser *parser, normand_item *item)
{
    uint64_t padding = 0;
    if (take(parser, "~"))
        USP_TRY(parse_bounded(parser, UINT8_MAX, "a padding byte from 0 to 255", &padding));
    item->padding = (uint8_t)padding;
    return UNSPOOL_OK;
}

static unspool_status parse_alignment(normand_parser *parser, normand_item *item)
{
    item->kind = NORMAND_ALIGNMENT;
    normand_skip(parser, false);
    const char *at = parser->at;
    USP_TRY(parse_bounded(parser, UINT64_MAX, "an alignment in bits", &item->number));
    if (item->number == 0 || item->number % 8)
        return normand_fail(parser->file, at, "an alignment is a positive multiple of 8 bits");
    item->number /= 8;
    return parse_padding(parser, item);
}

/* A later part may use a name for something else. */
static unspool_status define(normand_parser *parser, bool is_label, normand_name **defined)
{
    normand_skip(parser, false);
    const char *at = parser->at;
    USP_TRY(normand_take_name(parser, defined));
    normand_name *name = *defined;
    if (name->part == parser->file->part && (is_label || name->is_label))
        return normand_fail(parser->file, at, "`%s` is already a %s", name->text,
                            name->is_label ? "label" : "variable");
    name->part = parser->file->part;
    name->is_label = is_label;
    if (is_label)
        name->value.kind = NORMAND_UNSET;
    return UNSPOOL_OK;
}

/* After the `<`. What reads as a number, such as `ffh`, is an offset. */
static unspool_status parse_label(normand_parser *parser, normand_block *block, normand_item *item)
{
    normand_skip(parser, false);
    normand_parser ahead = *parser;
    normand_int offset;
    if (normand_name_length(parser) && !take_integer(&ahead, &offset)) {
        item->kind = NORMAND_LABEL;
        USP_TRY(define(parser, true, &item->name));
        item->name->next_label = block->labels;
        block->labels = item->name;
    } else {
        item->kind = NORMAND_SET_OFFSET;
        USP_TRY(parse_bounded(parser, INT64_MAX, "a label or an offset", &item->number));
    }
    return expect(parser, '>');
}

/* After the `{`. */
static unspool_status parse_assignment(normand_parser *parser, normand_item *item)
{
    item->kind = NORMAND_ASSIGNMENT;
    USP_TRY(define(parser, false, &item->name));
    USP_TRY(expect(parser, '='));
    return parse_braced(parser, &item->expression);
}

/* ---- Blocks and macros ---- */

static unspool_status end_block(normand_parser *parser, const char *opening)
{
    if (*opening == '(' ? normand_take(parser, ")") : normand_take_word(parser, "!end"))
        return UNSPOOL_OK;
    const char *closing = *opening == '(' ? "`)`" : "`!end`";
    if (parser->at == parser->end)
        return normand_fail(parser->file, opening, "the block that opens here has no %s", closing);
    return normand_expected(parser, closing);
}

static unspool_status parse_parameters(normand_parser *parser, normand_macro *macro)
{
    USP_TRY(expect(parser, '('));
    while (!take(parser, ")")) {
        if (macro->parameter_count)
            USP_TRY(expect(parser, ','));
        normand_skip(parser, false);
        const char *at = parser->at;
        normand_name *newest = macro->names, *name;
        USP_TRY(define(parser, false, &name));
        if (macro->names == newest)
            return normand_fail(parser->file, at, "`%s` is already a parameter", name->text);
        macro->parameter_count++;
    }
    macro->parameters = USP_NEW_ARRAY(&parser->file->arena, normand_name *, macro->parameter_count);
    USP_TRY(normand_spend(parser->file, parser->at, 1));
    size_t index = macro->parameter_count;
    for (normand_name *name = macro->names; name; name = name->next_in_macro)
        macro->parameters[--index] = name;
    return UNSPOOL_OK;
}

static unspool_status parse_macro(normand_parser *parser, const char *opening)
{
    normand *file = parser->file;
    if (parser->depth > 1)
        return normand_fail(file, opening, "a macro cannot be defined inside a block");
    normand_skip(parser, false);
    const char *name = parser->at;
    size_t length = normand_name_length(parser);
    if (length == 0)
        return normand_expected(parser, "the macro's name");
    if (usp_name_map_get(&parser->macros, name, length))
        return normand_fail(file, name, "`%.*s` is already a macro", (int)length, name);
    parser->at += length;
    normand_macro *macro = USP_NEW(&file->arena, normand_macro);
    if (!macro || !(macro->name = usp_arena_text(&file->arena, name, length)))
        return usp_fail_memory(file->error);

    usp_name_map names = {0};
    parser->names = &names;
    parser->macro = macro;
    unspool_status status = parse_parameters(parser, macro);
    if (status == UNSPOOL_OK)
        status = parse_block(parser, &macro->body);
    parser->names = &file->names;
    parser->macro = NULL;
    usp_name_map_free(&names);
    USP_TRY(status);
    if (!usp_name_map_put(&parser->macros, name, length, macro))
        return usp_fail_memory(file->error);
    return end_block(parser, opening);
}

static unspool_status parse_argument(normand_parser *parser, normand_expression **argument)
{
    normand_skip(parser, false);
    const char *at = parser->at;
    normand_value value = normand_integer(0);
    if (normand_take(parser, "\"")) {
        USP_TRY(parse_string(parser, &value));
        return normand_constant_expression(parser, at, value, argument);
    }
    bool negative = normand_take(parser, "-");
    const char *digits = parser->at;
    bool whole = take_integer(parser, &value.integer) && *parser->at != '.';
    if (!whole && !isdigit((unsigned char)digits[*digits == '.'])) {
        parser->at = at;
        return parse_amount(parser, argument);
    }
    if (!whole) {
        parser->at = digits;
        USP_TRY(normand_parse_number(parser, &value));
    }
    USP_TRY(normand_operate(parser->file, at, NORMAND_MULTIPLY, value,
                            normand_integer(negative ? -1 : 1), &value));
    return normand_constant_expression(parser, at, value, argument);
}

/* After the `m` of `m:`. */
static unspool_status parse_expansion(normand_parser *parser, normand_item *item)
{
    item->kind = NORMAND_EXPANSION;
    USP_TRY(expect(parser, ':'));
    normand_skip(parser, false);
    size_t length = normand_name_length(parser), count = 0;
    if (length == 0)
        return normand_expected(parser, "a macro's name");
    if (!(item->macro = usp_name_map_get(&parser->macros, parser->at, length)))
        return normand_fail(parser->file, parser->at, "no macro `%.*s` is defined before this",
                            (int)length, parser->at);
    parser->at += length;
    USP_TRY(expect(parser, '('));
    for (normand_expression **last = &item->expression; !take(parser, ")"); count++) {
        if (count)
            USP_TRY(expect(parser, ','));
        USP_TRY(parse_argument(parser, last));
        last = &(*last)->next;
    }
    if (count != item->macro->parameter_count)
        return normand_fail(parser->file, item->at, "the macro `%s` takes %zu arguments, not %zu",
                            item->macro->name, item->macro->parameter_count, count);
    return UNSPOOL_OK;
}

static bool take_either(normand_parser *parser, const char *word, const char *short_word)
{
    return normand_take_word(parser, word) || normand_take_word(parser, short_word);
}

/* What starts with `!` or `(`. */
static unspool_status parse_directive(normand_parser *parser, normand_item *item)
{
    if (take_either(parser, "!macro", "!m")) {
        item->kind = NORMAND_DEFINITION;
        return parse_macro(parser, item->at);
    }
    if (take_either(parser, "!be", "!le")) {
        item->kind = NORMAND_SET_ORDER;
        item->order = item->at[1] == 'b' ? NORMAND_BIG : NORMAND_LITTLE;
        return UNSPOOL_OK;
    }
    if (normand_take(parser, "(") || take_either(parser, "!group", "!g")) {
        item->kind = NORMAND_GROUP;
    } else if (take_either(parser, "!repeat", "!r")) {
        item->kind = NORMAND_REPETITION;
        USP_TRY(parse_amount(parser, &item->expression));
    } else if (normand_take_word(parser, "!if")) {
        item->kind = NORMAND_CONDITION;
        normand_skip(parser, false);
        if (*parser->at != '{' && !normand_name_length(parser))
            return normand_expected(parser, "a name or `{`");
        USP_TRY(take(parser, "{") ? parse_braced(parser, &item->expression)
                                  : normand_name_expression(parser, &item->expression));
    } else if (take_either(parser, "!transform", "!t")) {
        item->kind = NORMAND_TRANSFORMATION;
        normand_skip(parser, false);
        if (!(item->transformation = normand_take_transformation(parser)))
            return normand_expected(parser, "a transformation, such as base64 or gzip");
    } else {
        return normand_expected(parser, "!be, !le, !group, !if, !repeat, !transform or !macro");
    }
    USP_TRY(parse_block(parser, &item->body));
    if (item->kind == NORMAND_CONDITION && normand_take_word(parser, "!else"))
        USP_TRY(parse_block(parser, &item->otherwise));
    return end_block(parser, item->at);
}

/* An item of constant bytes only appends them to the constants, and sets no kind. */
static unspool_status parse_item(normand_parser *parser, normand_block *block, normand_item *item)
{
    char first = *parser->at;
    if (isxdigit((unsigned char)first))
        return parse_byte(parser, 16, 2);
    if (first == '%')
        return parse_binary(parser);
    if (first == '!' || first == '(')
        return parse_directive(parser, item);
    if (first == '"' || (first == 'u' && normand_take_encoding(parser, false, &item->number)))
        return parse_text(parser, item);
    parser->at++;
    switch (first) {
    case '$':
        return parse_decimal(parser, item->at);
    case 's':
        USP_TRY(parse_encoding(parser, item));
        return parse_text(parser, item);
    case 'm':
        return parse_expansion(parser, item);
    case '[':
        return parse_encoded(parser, item);
    case '<':
        return parse_label(parser, block, item);
    case '{':
        return parse_assignment(parser, item);
    case '@':
        return parse_alignment(parser, item);
    case '+':
        item->kind = NORMAND_FILLING;
        USP_TRY(parse_amount(parser, &item->expression));
        return parse_padding(parser, item);
    default:
        parser->at--;
        return normand_expected(parser, "a byte, a string or another item");
    }
}

/* Turns an item that `*` follows into a repetition of it. */
static unspool_status parse_repeated(normand_parser *parser, normand_item *item)
{
    normand_skip(parser, true);
    const char *at = parser->at;
    if (item->kind > NORMAND_EXPANSION || !normand_take(parser, "*"))
        return UNSPOOL_OK;
    normand_item *repeated = usp_arena_copy(&parser->file->arena, item, sizeof *item);
    *item = (normand_item){.kind = NORMAND_REPETITION, .at = at, .body.first = repeated};
    return parse_amount(parser, &item->expression);
}

static bool at_block_end(const normand_parser *parser)
{
    normand_parser ahead = {.at = parser->at, .end = parser->end};
    return parser->at == parser->end || *parser->at == ')' ||
           (*parser->at == '!' && take_either(&ahead, "!end", "!else"));
}

static unspool_status parse_block(normand_parser *parser, normand_block *block)
{
    normand *file = parser->file;
    USP_TRY(normand_enter(file, parser->at, parser->depth++));
    for (normand_item *last = NULL; normand_skip(parser, true), !at_block_end(parser);) {
        size_t first_byte = file->constants.size;
        normand_item item = {.at = parser->at, .first_byte = first_byte};
        USP_TRY(parse_item(parser, block, &item));
        if (item.kind == NORMAND_BYTES)
            item.number = file->constants.size - first_byte;
        USP_TRY(parse_repeated(parser, &item));
        if (item.kind == NORMAND_BYTES && last && last->kind == NORMAND_BYTES) {
            last->number += item.number;
        } else {
            normand_item *added = usp_arena_copy(&file->arena, &item, sizeof item);
            *(last ? &last->next : &block->first) = added;
            last = added;
        }
        USP_TRY(normand_spend(file, item.at, 1));
    }
    parser->depth--;
    return UNSPOOL_OK;
}

unspool_status normand_parse(normand *file, const char *begin, const char *end, normand_block *root)
{
    normand_parser parser = {.file = file, .at = begin, .end = end, .names = &file->names};
    unspool_status status = parse_block(&parser, root);
    usp_name_map_free(&parser.macros);
    if (status == UNSPOOL_OK && parser.at != end)
        return normand_fail(file, parser.at, "no block is open for this to end");
    return status;
}
