#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "cli.h"

void *cli_resize(void *items, size_t count, size_t item_size)
{
    items = reallocarray(items, count ? count : 1, item_size);
    if (!items)
        cli_fail("out of memory");
    return items;
}

void cli_list_add(cli_list *list, const char *item)
{
    list->items = cli_resize(list->items, list->count + 1, sizeof *list->items);
    list->items[list->count++] = item;
}

char *cli_keep_text(const char *text, size_t size)
{
    static cli_list kept; /* so that a leak checker sees that they are meant to stay */
    char *copy = cli_resize(NULL, size + 1, 1);
    memcpy(copy, text, size);
    copy[size] = '\0';
    cli_list_add(&kept, copy);
    return copy;
}

const char *cli_format(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    char *text;
    int size = vasprintf(&text, format, arguments);
    va_end(arguments);
    if (size < 0)
        cli_fail("out of memory");
    const char *kept = cli_keep_text(text, (size_t)size);
    free(text);
    return kept;
}
