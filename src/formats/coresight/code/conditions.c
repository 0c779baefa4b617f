#include "formats/coresight/code/conditions.h"

#include "formats/coresight/code/waypoints.h"

#define ALWAYS 14 /* as a condition, and so is 15 */

/* Of a branch. In T32 only direct ones have a condition of their own. */
static bool has_condition(cs_isa isa, uint32_t instruction, unsigned size, bool is_direct)
{
    if (isa == CS_A32)
        return instruction >> 28 < ALWAYS;
    if (!is_direct)
        return false;
    if (isa == CS_A64)
        return instruction >> 24 == 0x54 ? (instruction & 0xF) < ALWAYS
                                         : (instruction & 0x7C000000) != 0x14000000;
    if (size == 2)
        return (instruction & 0xF800) != 0xE000;
    bool is_loop = (instruction & 0xD001) == 0xC001;
    bool is_endless = (instruction & 0xFFFF0000) == 0xF02F0000;
    return (instruction & 0xD000) == 0x8000 || (is_loop && !is_endless);
}

bool cs_next_conditional_branch(cs_fetcher *fetcher, cs_condition_search *search, uint64_t *found)
{
    while (search->address < search->end) {
        uint32_t instruction;
        unsigned size =
            cs_fetch(fetcher, search->space, search->address, search->isa, &instruction);
        if (!size)
            return false;
        *found = search->address;
        search->address += USP_MIN(size, search->end - search->address);
        bool in_block = search->in_block;
        if (search->isa == CS_T32)
            search->in_block = in_block ? search->in_block - 1 : cs_it_block_size(instruction);
        unsigned kind = cs_classify(search->isa, instruction, size, *found).kind;
        if (kind >= CS_DIRECT &&
            (in_block || has_condition(search->isa, instruction, size, kind == CS_DIRECT)))
            return true;
    }
    return false;
}
