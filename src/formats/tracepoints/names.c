#include "formats/tracepoints/names.h"

#include <stdlib.h>

#include "base/buffer.h"

typedef struct tp_symbols {
    USP_VECTOR(tp_symbol) list; /* by address */
} tp_symbols;

static void cut_name(char *name)
{
    name[strnlen(name, TP_MAX_NAME_BYTES)] = '\0';
}

bool tp_names_parse_commands(tp_names *names, char *text)
{
    for (char *line, *name; (line = strsep(&text, "\n"));) {
        uint64_t tid = strtoull(line, &name, 10);
        if (name == line || *name++ != ' ')
            continue;
        cut_name(name);
        if (!usp_map_put(&names->commands, tid, name))
            return false;
    }
    return true;
}

/* The kernel writes a line end, a tab and a quote with a backslash. */
static void unescape(char *text)
{
    char *to = text;
    for (const char *from = text; *from; from++) {
        bool is_escape = *from == '\\' && from[1] && strchr("nt\"", from[1]);
        from += is_escape;
        *to++ = (char)(is_escape && *from == 'n' ? '\n' : is_escape && *from == 't' ? '\t' : *from);
    }
    *to = '\0';
}

bool tp_names_parse_strings(tp_names *names, char *text)
{
    for (char *line, *string; (line = strsep(&text, "\n"));) {
        uint64_t address = strtoull(line, &string, 16);
        if (strncmp(string, " : \"", 4) != 0)
            continue;
        string += 4;
        char *quote = strrchr(string, '"');
        if (quote)
            *quote = '\0';
        unescape(string);
        cut_name(string);
        if (!usp_map_put(&names->strings, address, string))
            return false;
    }
    return true;
}

static void free_symbols(tp_symbols *symbols)
{
    if (symbols)
        free(symbols->list.items);
    free(symbols);
}

void tp_names_free(tp_names *names)
{
    usp_map_free(&names->commands);
    usp_map_free(&names->strings);
    free_symbols(names->symbols);
}

/* Of several names for one address, the one that is listed first comes last. */
static int compare_symbols(const void *left, const void *right)
{
    const tp_symbol *a = left, *b = right;
    return a->address != b->address ? USP_COMPARE(a->address, b->address)
                                    : USP_COMPARE(b->name, a->name);
}

/* A line is "ADDRESS TYPE NAME", and for a module "\t[MODULE]". An address is 0 if the recorder
 * might not see it. A copy that came through a terminal has carriage returns. */
char tp_next_symbol(const char **text, tp_symbol *symbol)
{
    while (**text) {
        const char *line = *text, *end = line + strcspn(line, "\r\n");
        *text = end + (*end != '\0');
        char *rest;
        symbol->address = *line > ' ' ? strtoull(line, &rest, 16) : 0;
        if (symbol->address && end - rest >= 4 && rest[0] == ' ' && rest[2] == ' ') {
            symbol->name = rest + 3;
            symbol->size = strcspn(symbol->name, "\t\r\n ");
            symbol->size = USP_MIN(symbol->size, TP_MAX_NAME_BYTES);
            return rest[1];
        }
    }
    return '\0';
}

/* Absolute symbols are no places, and Arm's `$x` and `$d` are no names. */
static tp_symbols *index_symbols(const char *text)
{
    tp_symbols *symbols = calloc(1, sizeof *symbols);
    tp_symbol symbol;
    for (char type; symbols && (type = tp_next_symbol(&text, &symbol));) {
        if (strchr("aA", type) || *symbol.name == '$')
            continue;
        if (!USP_PUSH(&symbols->list, symbol)) {
            free_symbols(symbols);
            return NULL;
        }
    }
    if (symbols)
        usp_sort(symbols->list.items, symbols->list.count, sizeof(tp_symbol), compare_symbols);
    return symbols;
}

const tp_symbol *tp_symbol_at(const tp_names *names, uint64_t address)
{
    tp_names *shared = (tp_names *)names;
    tp_symbols *symbols = atomic_load(&shared->symbols);
    if (!symbols) {
        tp_symbols *made = names->symbol_text ? index_symbols(names->symbol_text) : NULL;
        if (!made)
            return NULL;
        if (atomic_compare_exchange_strong(&shared->symbols, &symbols, made))
            symbols = made;
        else
            free_symbols(made);
    }
    size_t low = 0, high = symbols->list.count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (symbols->list.items[middle].address <= address)
            low = middle + 1;
        else
            high = middle;
    }
    /* Sizes are not listed, and no function is this long. */
    const uint64_t reach = (uint64_t)1 << 20;
    const tp_symbol *found = low ? &symbols->list.items[low - 1] : NULL;
    return found && address - found->address < reach ? found : NULL;
}
