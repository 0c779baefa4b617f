#include "sql/spaces.h"

#include <stdlib.h>
#include <string.h>

#include "base/text.h"

/* Unicode's other spaces, with those of no width and the byte order mark. */
#define OTHER_SPACES                                                                               \
    "\u00A0\u1680\u2000\u2001\u2002\u2003\u2004\u2005\u2006\u2007\u2008\u2009\u200A\u200B\u2028"   \
    "\u2029\u202F\u205F\u2060\u3000\uFEFF"

static size_t other_space_size(const char *text)
{
    size_t size = usp_utf8_length(text, strnlen(text, 4));
    return size > 1 && memmem(OTHER_SPACES, strlen(OTHER_SPACES), text, size) ? size : 0;
}

/* The size of the quotation or the comment that starts here, or else 1. A doubled quote reads as
 * the end of one quotation and the start of the next. */
static size_t verbatim_size(const char *text)
{
    if (strncmp(text, "--", 2) == 0)
        return strcspn(text, "\r\n");
    const char *end = NULL;
    if (strncmp(text, "/*", 2) == 0)
        return (end = strstr(text + 2, "*/")) ? (size_t)(end + 2 - text) : strlen(text);
    if (!strchr("'\"`[", *text))
        return 1;
    end = strchrnul(text + 1, *text == '[' ? ']' : *text);
    return (size_t)(end - text) + (*end != '\0');
}

char *sql_with_plain_spaces(const char *text)
{
    char *plain = malloc(strlen(text) + 1), *to = plain;
    if (!plain)
        return NULL;
    for (size_t size; *text; text += size) {
        if ((size = other_space_size(text))) {
            *to++ = ' ';
        } else if (text[0] == '\r' && text[1] != '\n') {
            size = 1;
            *to++ = '\n';
        } else {
            size = verbatim_size(text);
            to = mempcpy(to, text, size);
        }
    }
    *to = '\0';
    return plain;
}
