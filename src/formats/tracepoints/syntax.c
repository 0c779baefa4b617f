#include "formats/tracepoints/syntax.h"

#include <string.h>

#define DIGITS "0123456789"
#define WORD DIGITS "_abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"

static void blank_attributes(char *text)
{
    static const char keyword[] = "__attribute__(";
    for (char *at = text; (at = strstr(at, keyword));) {
        char *end = at + strlen(keyword);
        for (int depth = 1; depth && *end && *end != '\n'; end++)
            depth += (*end == '(') - (*end == ')');
        memset(at, ' ', (size_t)(end - at));
        at = end;
    }
}

static bool take(const char **at, const char *literal)
{
    bool found = strncmp(*at, literal, strlen(literal)) == 0;
    *at += found ? strlen(literal) : 0;
    return found;
}

static bool take_some(const char **at, const char *characters)
{
    size_t size = strspn(*at, characters);
    *at += size;
    return size;
}

static bool take_number(const char **at, const char *label)
{
    return take(at, label) && take_some(at, DIGITS) && take(at, ";");
}

/* An array's length is a C expression. */
static bool take_length(const char **at)
{
    int depth = 0;
    for (; depth >= 0 && **at && strchr(WORD " +-*/<>()", **at); ++*at)
        depth += (**at == '(') - (**at == ')');
    return !depth && take(at, "]");
}

/* As in "unsigned long args[6]", "void * function" and "__data_loc char[] name". */
static bool take_declaration(const char **at)
{
    take_some(at, " ");
    bool is_located = take(at, "__data_loc ") || take(at, "__rel_loc ");
    if (!take_some(at, WORD))
        return false;
    const char *rest = *at;
    take_some(at, WORD " *");
    if (is_located && take(at, "[] "))
        return take_some(at, WORD);
    if (*at == rest || !strchr(WORD, (*at)[-1]))
        return false;
    while (take(at, "["))
        if (!take_length(at))
            return false;
    return true;
}

static bool take_fields(const char **at)
{
    while (take(at, "\tfield:") || take(at, "\tfield special:"))
        if (!take_declaration(at) || !take_number(at, ";\toffset:") ||
            !take_number(at, "\tsize:") || (**at == '\t' && !take_number(at, "\tsigned:")) ||
            (**at && !take(at, "\n")))
            return false;
    return true;
}

bool tp_clean_format(char *text)
{
    blank_attributes(text);
    const char *at = text;
    if (!take(&at, "name: ") || !take_some(&at, WORD) || !take(&at, "\nID: ") ||
        !take_some(&at, DIGITS) || !take(&at, "\nformat:\n") || !take_fields(&at))
        return false;
    if (take(&at, "\n") && !take_fields(&at))
        return false;
    take_some(&at, "\n");
    return !*at;
}
