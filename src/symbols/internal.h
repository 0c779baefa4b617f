/* What the files of this folder share. */
#ifndef USP_SYMBOLS_INTERNAL_H
#define USP_SYMBOLS_INTERNAL_H

#include <elfutils/libdw.h>
#include <gelf.h>
#include <pthread.h>

#include "base/buffer.h"
#include "base/map.h"
#include "symbols/types.h"

#define USP_MAX_SCOPE_DEPTH 64

typedef struct usp_line_table {
    const usp_code_line *rows;
    size_t count;
} usp_line_table;

typedef struct usp_unit {
    Dwarf_Die die;
    _Atomic(const usp_line_table *) lines;
} usp_unit;

typedef struct usp_unit_range {
    uint64_t address, end;
    usp_unit *unit;
} usp_unit_range;

/* libelf and libdw are not thread-safe, so all that loads holds `lock`. A loaded part never
 * changes, and is published through an atomic, so that lookups in it take no lock. */
struct usp_elf {
    usp_elf_info info;
    usp_debug_search search;
    int descriptor;
    Elf *file;
    pthread_mutex_t lock;
    usp_arena arena;
    atomic_bool out_of_memory;

    bool sought_debug_file;
    usp_elf *debug_file;

    atomic_bool has_functions;
    bool only_exports; /* the functions are those of the dynamic symbol table */
    USP_VECTOR(usp_function) functions;

    atomic_bool has_variables;
    USP_VECTOR(usp_variable) variables;

    atomic_bool has_code_spans;
    USP_VECTOR(usp_code_span) code_spans;

    atomic_bool has_units;
    Dwarf *dwarf, *shared_dwarf;
    usp_elf *shared_file; /* the DWARF that dwz moved out of several binaries */
    USP_VECTOR(usp_unit_range) ranges;
    usp_name_map source_paths;
    const usp_line_table *all_lines;

    atomic_bool has_declarations, has_inlined;
    usp_map declarations; /* by the address of a function, or of its cold part */
    USP_VECTOR(usp_inlined_code) inlined;
};

/* These need the lock, and may give NULL. */
usp_elf *usp_elf_debug_file(usp_elf *elf);
Dwarf *usp_elf_open_dwarf(usp_elf *elf);
/* Joins a source file's name to its unit's folder, and gives the one copy of that path. */
const char *usp_elf_source_path(usp_elf *elf, const char *folder, const char *name);

/* Loads `dwarf` and `ranges`. Takes the lock the first time. */
void usp_elf_need_units(usp_elf *elf);

/* The compilation unit that holds the address, or NULL. Takes the lock if it must. */
usp_unit *usp_elf_unit_at(usp_elf *elf, uint64_t address);

/* For items that start with a uint64_t address and are sorted by it: the last that does not lie
 * above `address`, or NULL. */
static inline const void *usp_last_at_or_below(const void *items, size_t count, size_t item_size,
                                               uint64_t address)
{
    size_t low = 0, high = count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (*(const uint64_t *)(const void *)((const char *)items + middle * item_size) <= address)
            low = middle + 1;
        else
            high = middle;
    }
    return low ? (const char *)items + (low - 1) * item_size : NULL;
}

#endif
