/* Characters, words and messages, for the parsers of items and of expressions. */
#include <ctype.h>
#include <inttypes.h>

#include "base/text.h"
#include "formats/ctf/mctf/normand.h"

usp_place normand_place(const normand *file, const char *at)
{
    usp_place place = USP_AT_LINE(file->path, 1, 1);
    for (const char *character = file->text; character < at; character++) {
        place.line += *character == '\n';
        place.column = *character == '\n' ? 1 : place.column + ((*character & 0xC0) != 0x80);
    }
    return place;
}

unspool_status normand_fail(normand *file, const char *at, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    usp_vfail(file->error, UNSPOOL_ERROR_FORMAT, normand_place(file, at), format, arguments);
    va_end(arguments);
    return UNSPOOL_ERROR_FORMAT;
}

unspool_status normand_spend(normand *file, const char *at, uint64_t steps)
{
    file->steps = usp_add_saturating(file->steps, steps);
    if (file->steps > file->limits.steps)
        return usp_fail(file->error, UNSPOOL_ERROR_LIMIT, normand_place(file, at),
                        "the file is past the limit of %" PRIu64 " steps of work",
                        file->limits.steps);
    if (file->arena.bytes + file->constants.size > file->limits.memory)
        return usp_fail(file->error, UNSPOOL_ERROR_LIMIT, normand_place(file, at),
                        "the file's items and strings are past the limit of %" PRIu64 " bytes",
                        file->limits.memory);
    return file->arena.failed || file->constants.failed ? usp_fail_memory(file->error) : UNSPOOL_OK;
}

unspool_status normand_enter(normand *file, const char *at, unsigned depth)
{
    if (depth <= NORMAND_MAX_DEPTH)
        return UNSPOOL_OK;
    return usp_fail(file->error, UNSPOOL_ERROR_LIMIT, normand_place(file, at),
                    "the nesting is past the limit of %d levels", NORMAND_MAX_DEPTH);
}

unspool_status normand_expected(normand_parser *parser, const char *what)
{
    const char *at = parser->at;
    if (at == parser->end)
        return normand_fail(parser->file, at, "expected %s, but the text ends", what);
    size_t length = usp_utf8_length(at, (size_t)(parser->end - at));
    if (length == 0)
        return normand_fail(parser->file, at, "expected %s, found a byte that is not UTF-8", what);
    if (length > 1)
        return normand_fail(parser->file, at, "expected %s, found `%.*s`, which is not ASCII", what,
                            (int)length, at);
    while (length < 32 && at + length < parser->end && isgraph((unsigned char)at[length]))
        length++;
    return normand_fail(parser->file, at, "expected %s, found `%.*s`", what, (int)length, at);
}

void normand_skip(normand_parser *parser, bool symbols)
{
    for (; parser->at < parser->end; parser->at++) {
        char character = *parser->at;
        if (character == '#') {
            parser->at += 1 + strcspn(parser->at + 1, "#\n");
            if (parser->at == parser->end)
                return;
        } else if (character == '\xC2' && parser->at[1] == '\xA0') {
            parser->at++; /* a no-break space */
        } else if (!isspace((unsigned char)character) &&
                   !(symbols && strchr("&,-./:;=?\\_|", character))) {
            return;
        }
    }
}

bool normand_take(normand_parser *parser, const char *text)
{
    size_t length = strlen(text);
    if ((size_t)(parser->end - parser->at) < length || memcmp(parser->at, text, length) != 0)
        return false;
    parser->at += length;
    return true;
}

bool normand_take_word(normand_parser *parser, const char *word)
{
    const char *start = parser->at;
    if (normand_take(parser, word) && normand_word(parser) == 0)
        return true;
    parser->at = start;
    return false;
}

size_t normand_word(const normand_parser *parser)
{
    size_t length = 0;
    while (isalnum((unsigned char)parser->at[length]) || parser->at[length] == '_')
        length++;
    return length;
}

size_t normand_name_length(const normand_parser *parser)
{
    return isdigit((unsigned char)*parser->at) ? 0 : normand_word(parser);
}

unspool_status normand_take_name(normand_parser *parser, normand_name **name)
{
    const char *text = parser->at;
    size_t length = normand_name_length(parser);
    if (length == 0)
        return normand_expected(parser, "a name");
    if (normand_take_word(parser, "ICITTE"))
        return normand_fail(parser->file, text, "`ICITTE` is reserved for the current offset");
    parser->at += length;
    if ((*name = usp_name_map_get(parser->names, text, length)))
        return UNSPOOL_OK;
    usp_arena *arena = &parser->file->arena;
    if (!(*name = USP_NEW(arena, normand_name)) ||
        !((*name)->text = usp_arena_text(arena, text, length)) ||
        !usp_name_map_put(parser->names, text, length, *name))
        return usp_fail_memory(parser->file->error);
    if (parser->macro) {
        (*name)->next_in_macro = parser->macro->names;
        parser->macro->names = *name;
    }
    return UNSPOOL_OK;
}

unsigned normand_digit(char character)
{
    if (isdigit((unsigned char)character))
        return (unsigned)(character - '0');
    return isalpha((unsigned char)character) ? (unsigned)((character | 0x20) - 'a' + 10) : 36;
}

bool normand_digits(const char *digits, size_t count, unsigned base, normand_int *value)
{
    *value = 0;
    for (size_t i = 0; i < count; i++) {
        unsigned digit = normand_digit(digits[i]);
        if (digit >= base || __builtin_mul_overflow(*value, (normand_int)base, value) ||
            __builtin_add_overflow(*value, (normand_int)digit, value))
            return false;
    }
    return count > 0;
}
