/* What DWARF says of the bytes of a variable. */
#include <dwarf.h>
#include <inttypes.h>

#include "symbols/elf.h"
#include "symbols/internal.h"

static bool lies_at(Dwarf_Die *variable, uint64_t address)
{
    Dwarf_Attribute location, indexed;
    Dwarf_Op *steps;
    size_t count;
    if (!dwarf_attr(variable, DW_AT_location, &location) ||
        dwarf_getlocation(&location, &steps, &count) || !count || count > 2)
        return false;
    Dwarf_Addr found = steps[0].number;
    if (steps[0].atom == DW_OP_addrx
            ? dwarf_getlocation_attr(&location, steps, &indexed) || dwarf_formaddr(&indexed, &found)
            : steps[0].atom != DW_OP_addr)
        return false;
    /* A compiler may merge variables, and give each as an offset from the first. */
    if (count == 2 && steps[1].atom != DW_OP_plus_uconst)
        return false;
    return found + (count == 2 ? steps[1].number : 0) == address;
}

static bool find_variable(Dwarf_Die *parent, uint64_t address, int depth, Dwarf_Die *found)
{
    Dwarf_Die child;
    if (depth == USP_MAX_SCOPE_DEPTH || dwarf_child(parent, &child) != 0)
        return false;
    do {
        if (dwarf_tag(&child) == DW_TAG_variable && lies_at(&child, address)) {
            *found = child;
            return true;
        }
        if (find_variable(&child, address, depth + 1, found))
            return true;
    } while (dwarf_siblingof(&child, &child) == 0);
    return false;
}

/* Without typedefs and qualifiers. */
static bool type_of(Dwarf_Die *die, Dwarf_Die *type, Dwarf_Word *size)
{
    Dwarf_Attribute attribute;
    return dwarf_formref_die(dwarf_attr_integrate(die, DW_AT_type, &attribute), type) &&
           dwarf_peel_type(type, type) == 0 && dwarf_aggregate_size(type, size) == 0 && *size;
}

static Dwarf_Word number_of(Dwarf_Die *die, unsigned name)
{
    Dwarf_Attribute attribute;
    Dwarf_Word number;
    return dwarf_formudata(dwarf_attr(die, name, &attribute), &number) == 0 ? number : 0;
}

/* These two step into the part of `type` that holds the offset. */

static bool enter_element(Dwarf_Die *type, uint64_t *offset, usp_buffer *path)
{
    Dwarf_Die element, bounds;
    Dwarf_Word size, stride;
    if (dwarf_aggregate_size(type, &stride) || !type_of(type, &element, &size) ||
        dwarf_child(type, &bounds) != 0)
        return false;
    do {
        Dwarf_Word count = number_of(&bounds, DW_AT_count);
        stride /= count ? count : USP_MAX(number_of(&bounds, DW_AT_upper_bound) + 1, 1);
        if (stride < size)
            return false;
        usp_append_format(path, "[%" PRIu64 "]", *offset / stride);
        *offset %= stride;
    } while (dwarf_siblingof(&bounds, &bounds) == 0);
    *type = element;
    return true;
}

static bool enter_member(Dwarf_Die *type, uint64_t *offset, usp_buffer *path)
{
    Dwarf_Die member, its_type;
    Dwarf_Word size;
    if (dwarf_child(type, &member) != 0)
        return false;
    do {
        Dwarf_Word start = number_of(&member, DW_AT_data_member_location);
        if (!dwarf_hasattr(&member, DW_AT_data_member_location) ||
            dwarf_hasattr(&member, DW_AT_bit_size) || !type_of(&member, &its_type, &size) ||
            *offset - start >= size)
            continue;
        if (dwarf_diename(&member))
            usp_append_format(path, ".%s", dwarf_diename(&member));
        *offset -= start;
        *type = its_type;
        return true;
    } while (dwarf_siblingof(&member, &member) == 0);
    return false;
}

static usp_number_kind kind_of(Dwarf_Die *type)
{
    Dwarf_Die below;
    Dwarf_Word size;
    if (dwarf_tag(type) == DW_TAG_pointer_type)
        return USP_UNSIGNED_NUMBER;
    if (dwarf_tag(type) == DW_TAG_enumeration_type && type_of(type, &below, &size))
        type = &below;
    switch (number_of(type, DW_AT_encoding)) {
    case DW_ATE_signed:
    case DW_ATE_signed_char:
        return USP_SIGNED_NUMBER;
    case DW_ATE_unsigned:
    case DW_ATE_unsigned_char:
    case DW_ATE_boolean:
        return USP_UNSIGNED_NUMBER;
    case DW_ATE_float:
        return USP_FLOAT_NUMBER;
    default:
        return USP_UNKNOWN_NUMBER;
    }
}

static usp_scalar find_scalar(Dwarf_Die *variable, uint64_t offset, usp_buffer *path)
{
    Dwarf_Die type;
    Dwarf_Word size;
    if (!type_of(variable, &type, &size))
        return (usp_scalar){.offset = offset};
    for (int depth = 0; depth < USP_MAX_SCOPE_DEPTH; depth++) {
        int tag = dwarf_tag(&type);
        bool has_members = tag == DW_TAG_structure_type || tag == DW_TAG_class_type;
        if (tag == DW_TAG_array_type ? !enter_element(&type, &offset, path)
                                     : !has_members || !enter_member(&type, &offset, path))
            break;
    }
    return (usp_scalar){kind_of(&type), dwarf_aggregate_size(&type, &size) ? 0 : size, offset};
}

usp_scalar usp_elf_scalar_in(usp_elf *elf, const usp_variable *variable, uint64_t offset,
                             usp_buffer *path)
{
    usp_scalar scalar = {.offset = offset};
    usp_elf_need_units(elf);
    pthread_mutex_lock(&elf->lock);
    Dwarf_Die unit, found;
    for (Dwarf_CU *next = NULL;
         elf->dwarf && dwarf_get_units(elf->dwarf, next, &next, NULL, NULL, &unit, NULL) == 0;) {
        if (unit.addr && find_variable(&unit, variable->address, 0, &found)) {
            scalar = find_scalar(&found, offset, path);
            break;
        }
    }
    pthread_mutex_unlock(&elf->lock);
    return scalar;
}
