/* The functions that instruction flow runs through, and what each range does at its end. */
#ifndef USP_STATE_FLOW_CODE_H
#define USP_STATE_FLOW_CODE_H

#include "formats/coresight/code/exits.h"
#include "formats/coresight/reading.h"
#include "model/reels.h"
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
    usp_flow_function *entered; /* by a call to it; NULL until that is asked for */
} usp_spot;

/* A range, as far as it lies in one function. */
typedef struct usp_block {
    usp_spot start;
    uint64_t end;  /* of the whole range */
    uint64_t next; /* where the flow goes on; or CS_NO_ADDRESS */
    uint32_t count;
    uint8_t exit; /* a cs_exit_kind */
    uint8_t last_size;
    bool executed;
    bool is_cut; /* the range goes on at `next`, in another function */
    const cs_image *image;
} usp_block;

/* What a row of ranges needs of one block, in little space. */
typedef struct usp_known_block {
    uint32_t count : 14;  /* a longer block is not known this way */
    uint32_t number : 17; /* 0 if it is not known */
    uint32_t turns : 1;   /* 0 if the code alone leads on from it, within its function */
} usp_known_block;

/* Set the first two members, and zero the rest. */
typedef struct usp_flow_code {
    usp_pass *pass;
    usp_binaries *binaries;       /* which numbers the symbols of the whole pass */
    USP_VECTOR(usp_block) blocks; /* the first fits no range */
    uint32_t *slots;              /* a hash table of their numbers */
    usp_known_block *recurring;   /* by usp_recurring_number(); no cut block is here */
    usp_map by_symbol;            /* to functions */
    usp_map files;
    USP_VECTOR(struct usp_flow_file *) file_list;
    size_t unnamed_count;
    bool has_ranges;
    bool has_names; /* some function has a symbol */
    cs_fetcher fetcher;
} usp_flow_code;

/* Gives false when out of memory. It may be called again. */
bool usp_flow_code_start(usp_flow_code *code);
/* After the last range, to make room for the tables. */
void usp_forget_blocks(usp_flow_code *code);
void usp_flow_code_free(usp_flow_code *code);
/* Fails if some code could not be read. */
unspool_status usp_flow_code_status(const usp_flow_code *code);

USP_INLINE bool usp_is_named(const usp_flow_function *function)
{
    return function->symbol.size;
}

/* Its home is NULL when out of memory. */
usp_spot usp_spot_at(usp_flow_code *code, cs_code where, uint64_t address, cs_isa isa);
/* The function that a call to the spot enters. The second keeps it in the spot. */
usp_flow_function *usp_find_entered(usp_flow_code *code, cs_image *image, const usp_spot *spot);
USP_INLINE usp_flow_function *usp_function_entered_at(usp_flow_code *code, cs_image *image,
                                                      usp_spot *spot)
{
    return USP_LIKELY(spot->entered) ? spot->entered
                                     : (spot->entered = usp_find_entered(code, image, spot));
}
/* The "?" of no file. NULL when out of memory. */
usp_flow_function *usp_unknown_function(usp_flow_code *code);
cs_fetcher *usp_fetcher_of(usp_flow_code *code, cs_image *image);

/* Valid until the next call. NULL when out of memory. */
usp_block *usp_find_block(usp_flow_code *code, const cs_code *where, const cs_range *range);
/* The same for the range of an event. If that recurs, its block is then in `recurring`. */
usp_block *usp_block_of_event(usp_flow_code *code, const unspool_event *event);

#endif
