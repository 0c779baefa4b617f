/* The functions that instruction flow runs through, and what each range does at its end. */
#ifndef USP_STATE_FLOW_CODE_H
#define USP_STATE_FLOW_CODE_H

#include "formats/coresight/code/exits.h"
#include "formats/coresight/reading.h"
#include "state/binaries.h"
#include "state/pass.h"

/* Code with no symbol gets so many names of its own, and is "?" from then on. */
#define USP_MAX_UNNAMED_FUNCTIONS 50000

typedef struct usp_flow_function {
    usp_symbol symbol; /* of its binary only the path is set */
    /* Itself if a symbol names it. Else the "?" of its file, which holds all such code. */
    struct usp_flow_function *home;
    struct usp_usage *recent; /* or NULL */
} usp_flow_function;

/* An address at which a core has arrived. */
typedef struct usp_spot {
    uint64_t address;
    usp_flow_function *home;
    cs_space space;
    uint8_t isa;
    bool is_entry; /* of a function with a symbol */
    bool has_code;
} usp_spot;

/* A range, as far as it lies in one function. */
typedef struct usp_block {
    usp_spot start;
    uint64_t end;    /* of the whole range */
    uint64_t target; /* if its last instruction is executed; or CS_NO_ADDRESS */
    const cs_image *image;
    uint32_t next[2]; /* the numbers of the blocks that last followed its N and its E */
    uint32_t count;
    uint8_t exit; /* a cs_exit_kind */
    uint8_t last_size;
    bool is_cut; /* the range goes on at `target`, in another function */
} usp_block;

/* Set the first two members, and zero the rest. */
typedef struct usp_flow_code {
    usp_pass *pass;
    usp_binaries *binaries;       /* which numbers the symbols of the whole pass */
    USP_VECTOR(usp_block) blocks; /* the first fits no range */
    uint32_t *slots;              /* a hash table of their numbers */
    uint32_t *link;               /* among the `next` of the last one */
    usp_map by_symbol;            /* to functions */
    usp_map files;
    USP_VECTOR(struct usp_flow_file *) file_list;
    size_t unnamed_count;
    bool has_names; /* some function has a symbol */
    cs_fetcher fetcher;
} usp_flow_code;

/* Gives false when out of memory. It may be called again. */
bool usp_flow_code_start(usp_flow_code *code);
void usp_flow_code_free(usp_flow_code *code);
/* Fails if some code could not be read. */
unspool_status usp_flow_code_status(const usp_flow_code *code);

USP_INLINE bool usp_is_named(const usp_flow_function *function)
{
    return function->symbol.size;
}

/* Its home is NULL when out of memory. */
usp_spot usp_spot_at(usp_flow_code *code, cs_code where, uint64_t address, cs_isa isa);
/* The function that a call to the spot enters. */
usp_flow_function *usp_function_entered_at(usp_flow_code *code, cs_image *image,
                                           const usp_spot *spot);
/* The "?" of no file. NULL when out of memory. */
usp_flow_function *usp_unknown_function(usp_flow_code *code);
cs_fetcher *usp_fetcher_of(usp_flow_code *code, cs_image *image);

USP_INLINE bool usp_is_block_of(const usp_block *block, const cs_code *where, cs_range range)
{
    return block->start.address == range.start && block->end == range.end &&
           block->start.isa == range.isa && block->image == where->image &&
           block->start.space.chain == where->space.chain &&
           block->start.space.levels == where->space.levels;
}

/* Valid until the next call. NULL when out of memory. */
const usp_block *usp_find_block(usp_flow_code *code, const cs_code *where, const cs_range *range);
/* The slow part of usp_next_block(). */
const usp_block *usp_link_block(usp_flow_code *code, const cs_code *where, const cs_range *range);

/* The same as usp_find_block(), but first tries the block that came after the last one before. */
USP_INLINE const usp_block *usp_next_block(usp_flow_code *code, const cs_code *where,
                                           cs_range range)
{
    const usp_block *block = &code->blocks.items[*code->link];
    if (USP_UNLIKELY(!usp_is_block_of(block, where, range))) {
        cs_range copy = range; /* so that the range itself can stay in registers */
        return usp_link_block(code, where, &copy);
    }
    code->link = &code->blocks.items[*code->link].next[range.executed];
    return block;
}

#endif
