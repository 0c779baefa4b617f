/* From an address to the function and the line that the programmer wrote. */
#include <dwarf.h>

#include "symbols/elf.h"
#include "symbols/internal.h"

/* Finds a DIE with this tag that holds the address, also inside namespaces and blocks. */
static bool find_below(Dwarf_Die *parent, int tag, uint64_t address, int depth, Dwarf_Die *found)
{
    Dwarf_Die child;
    if (depth == USP_MAX_SCOPE_DEPTH || dwarf_child(parent, &child) != 0)
        return false;
    do {
        int child_tag = dwarf_tag(&child);
        if (child_tag == tag && dwarf_haspc(&child, address) == 1) {
            *found = child;
            return true;
        }
        if ((child_tag == DW_TAG_namespace || child_tag == DW_TAG_lexical_block) &&
            find_below(&child, tag, address, depth + 1, found))
            return true;
    } while (dwarf_siblingof(&child, &child) == 0);
    return false;
}

/* A function that the compiler split into a hot and a cold part has several ranges. */
static uint64_t start_of_part(Dwarf_Die *function, uint64_t address)
{
    Dwarf_Addr base, start, end;
    for (ptrdiff_t at = 0; (at = dwarf_ranges(function, at, &base, &start, &end)) > 0;)
        if (start <= address && address < end)
            return start;
    return address;
}

static bool read_call_site(Dwarf_Die *unit, Dwarf_Die *call, usp_written_at *place)
{
    Dwarf_Attribute attribute;
    Dwarf_Word file, line;
    Dwarf_Files *files;
    if (dwarf_formudata(dwarf_attr(call, DW_AT_call_file, &attribute), &file) ||
        dwarf_formudata(dwarf_attr(call, DW_AT_call_line, &attribute), &line) ||
        dwarf_getsrcfiles(unit, &files, NULL))
        return false;
    place->file = dwarf_filesrc(files, file, NULL, NULL);
    place->line = (uint32_t)line;
    return true;
}

static void read_place(Dwarf_Die *unit, uint64_t address, usp_written_at *place)
{
    Dwarf_Die function, call;
    if (find_below(unit, DW_TAG_subprogram, address, 0, &function)) {
        place->function = dwarf_diename(&function);
        place->function_address = start_of_part(&function, address);
        if (find_below(&function, DW_TAG_inlined_subroutine, address, 0, &call) &&
            read_call_site(unit, &call, place))
            return;
    }
    Dwarf_Line *line = dwarf_getsrc_die(unit, address);
    int number;
    if (!line || dwarf_lineno(line, &number))
        return;
    place->file = dwarf_linesrc(line, NULL, NULL);
    place->line = (uint32_t)number;
}

usp_written_at usp_elf_written_at(usp_elf *elf, uint64_t address)
{
    usp_written_at place = {0};
    usp_unit *unit = usp_elf_unit_at(elf, address);
    if (unit) {
        pthread_mutex_lock(&elf->lock);
        read_place(&unit->die, address, &place);
        pthread_mutex_unlock(&elf->lock);
    } else if (!elf->dwarf) {
        const usp_function *function = usp_elf_function_at(elf, address);
        if (function && !elf->only_exports) {
            place.function = function->symbol;
            place.function_address = function->address;
        }
    }
    return place;
}
