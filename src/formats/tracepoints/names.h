/* The names that a recording of the kernel carries: of threads, functions and constant strings.
 * A source offers them as its `kernel_names`. Looking up is safe on any thread. */
#ifndef USP_FORMATS_TRACEPOINTS_NAMES_H
#define USP_FORMATS_TRACEPOINTS_NAMES_H

#include <stdatomic.h>

#include "base/map.h"

/* Longer names and strings are cut to this. */
#define TP_MAX_NAME_BYTES 1023

/* A zeroed one is empty. The texts that it is given must outlive it, and are written to. */
typedef struct tp_names {
    usp_map commands, strings;
    const char *symbol_text; /* as in /proc/kallsyms, or NULL; indexed on first use */
    _Atomic(struct tp_symbols *) symbols;
} tp_names;

/* These give false when out of memory. The texts are saved_cmdlines and printk_formats. */
bool tp_names_parse_commands(tp_names *names, char *text);
bool tp_names_parse_strings(tp_names *names, char *text);
void tp_names_free(tp_names *names);

/* The last name that the kernel saved for a thread, or NULL. */
static inline const char *tp_command(const tp_names *names, int64_t tid)
{
    return usp_map_get(&names->commands, (uint64_t)tid);
}

/* The constant string at a kernel address, or NULL. */
static inline const char *tp_string(const tp_names *names, uint64_t address)
{
    return usp_map_get(&names->strings, address);
}

typedef struct tp_symbol {
    uint64_t address;
    const char *name; /* not terminated */
    size_t size;
} tp_symbol;

/* Reads the next symbol with an address from a text like /proc/kallsyms, and moves past it. Gives
 * its type's letter, or 0 at the end. */
char tp_next_symbol(const char **text, tp_symbol *symbol);
/* The symbol that holds a kernel address. NULL if there is none, or if memory ran out. */
const tp_symbol *tp_symbol_at(const tp_names *names, uint64_t address);

#endif
