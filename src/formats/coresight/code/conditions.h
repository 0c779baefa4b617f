/* Finds the branches that may or may not be taken. */
#ifndef CS_CODE_CONDITIONS_H
#define CS_CODE_CONDITIONS_H

#include "formats/coresight/code/fetch.h"

/* Over code of one instruction set, with no data in it. */
typedef struct cs_condition_search {
    cs_space space;
    cs_isa isa;
    uint64_t address, end;
    unsigned in_block; /* how many more instructions an IT instruction governs; 0 at first */
} cs_condition_search;

/* False at the end, and where the image has no more. */
bool cs_next_conditional_branch(cs_fetcher *fetcher, cs_condition_search *search, uint64_t *found);

/* How many instructions a T32 instruction makes conditional: 1 to 4 if it is IT, and else 0. */
USP_INLINE unsigned cs_it_block_size(uint32_t instruction)
{
    return instruction >> 8 == 0xBF && instruction & 0xF
               ? 4 - (unsigned)__builtin_ctz(instruction & 0xF)
               : 0;
}

#endif
