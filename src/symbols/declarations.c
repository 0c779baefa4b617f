/* Where functions are declared, and where the compiler inlined them. */
#include <dwarf.h>

#include "symbols/elf.h"
#include "symbols/internal.h"

typedef struct walk {
    usp_elf *elf;
    Dwarf_Die unit;
    bool wants_inlined; /* in place of the functions that have code of their own */
} walk;

/* With link-time optimization, the file's number belongs to another unit than the code does. */
static usp_declaration read_declaration(usp_elf *elf, Dwarf_Die *die)
{
    Dwarf_Attribute file, other;
    Dwarf_Word index;
    Dwarf_Die unit;
    Dwarf_Files *files;
    int line;
    if (dwarf_decl_line(die, &line) || line <= 0 ||
        dwarf_formudata(dwarf_attr_integrate(die, DW_AT_decl_file, &file), &index) ||
        !dwarf_cu_die(file.cu, &unit, NULL, NULL, NULL, NULL, NULL, NULL) ||
        dwarf_getsrcfiles(&unit, &files, NULL))
        return (usp_declaration){0};
    const char *name = dwarf_filesrc(files, index, NULL, NULL);
    if (!name)
        return (usp_declaration){0};
    const char *folder = dwarf_formstring(dwarf_attr(&unit, DW_AT_comp_dir, &other));
    const char *path = usp_elf_source_path(elf, folder, name);
    if (!path)
        elf->out_of_memory = true;
    return (usp_declaration){path, (uint32_t)line};
}

/* False for code that the linker discarded, or took from another unit. */
static bool is_own_code(const walk *at, uint64_t address)
{
    const usp_unit *unit = usp_elf_unit_at(at->elf, address);
    return unit && unit->die.addr == at->unit.addr;
}

static bool add_function(const walk *at, Dwarf_Die *die)
{
    usp_elf *elf = at->elf;
    Dwarf_Addr base, start, end;
    for (ptrdiff_t next = 0; (next = dwarf_ranges(die, next, &base, &start, &end)) > 0;) {
        usp_declaration found =
            is_own_code(at, start) ? read_declaration(elf, die) : (usp_declaration){0};
        if (!found.file)
            continue;
        usp_declaration *kept = usp_arena_copy(&elf->arena, &found, sizeof found);
        if (!kept || !usp_map_put(&elf->declarations, start, kept))
            return false;
    }
    return true;
}

static bool add_inlined(const walk *at, Dwarf_Die *die)
{
    Dwarf_Attribute attribute;
    usp_inlined_code code = {.name = dwarf_diename(die),
                             .declared = read_declaration(at->elf, die),
                             .starts_copy = true};
    if (!code.name || !code.declared.file)
        return true;
    code.symbol = dwarf_formstring(dwarf_attr_integrate(die, DW_AT_linkage_name, &attribute));
    if (!code.symbol)
        code.symbol = code.name;
    Dwarf_Addr base, start, end;
    for (ptrdiff_t next = 0; (next = dwarf_ranges(die, next, &base, &start, &end)) > 0;) {
        if (start >= end || !is_own_code(at, start))
            continue;
        code.address = start;
        code.end = end;
        if (!USP_PUSH(&at->elf->inlined, code))
            return false;
        code.starts_copy = false;
    }
    return true;
}

static bool visit_children(const walk *at, Dwarf_Die *parent, int depth)
{
    Dwarf_Die child;
    if (depth == USP_MAX_SCOPE_DEPTH || dwarf_child(parent, &child) != 0)
        return true;
    do {
        int tag = dwarf_tag(&child);
        if (tag == DW_TAG_subprogram && !at->wants_inlined && !add_function(at, &child))
            return false;
        if (tag == DW_TAG_inlined_subroutine && at->wants_inlined && !add_inlined(at, &child))
            return false;
        if (!visit_children(at, &child, depth + 1))
            return false;
    } while (dwarf_siblingof(&child, &child) == 0);
    return true;
}

static void load_once(usp_elf *elf, atomic_bool *loaded, bool wants_inlined)
{
    if (*loaded)
        return;
    usp_elf_need_units(elf);
    pthread_mutex_lock(&elf->lock);
    walk at = {.elf = elf, .wants_inlined = wants_inlined};
    Dwarf_CU *next = NULL;
    uint8_t type;
    while (!*loaded && !elf->out_of_memory && elf->dwarf &&
           dwarf_get_units(elf->dwarf, next, &next, NULL, &type, &at.unit, NULL) == 0)
        if (type == DW_UT_compile && !visit_children(&at, &at.unit, 0))
            elf->out_of_memory = true;
    *loaded = true;
    pthread_mutex_unlock(&elf->lock);
}

usp_declaration usp_elf_declaration(usp_elf *elf, const usp_function *function)
{
    load_once(elf, &elf->has_declarations, false);
    const usp_declaration *declared = usp_map_get(&elf->declarations, function->address);
    if (declared)
        return *declared;
    const usp_code_line *first = usp_elf_line_at(elf, function->address);
    return first ? (usp_declaration){first->file, first->line} : (usp_declaration){0};
}

const usp_inlined_code *usp_elf_inlined_code(usp_elf *elf, size_t *count)
{
    load_once(elf, &elf->has_inlined, true);
    *count = elf->inlined.count;
    return elf->inlined.items;
}
