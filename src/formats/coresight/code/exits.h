/* Tells calls and returns from other branches, by Arm's procedure call standards. */
#ifndef CS_CODE_EXITS_H
#define CS_CODE_EXITS_H

#include "formats/coresight/code/fetch.h"

/* How control leaves an instruction that is executed. */
typedef enum cs_exit_kind {
    CS_GOES_ON,      /* to the next instruction, or by a direct branch */
    CS_JUMPS,        /* indirectly */
    CS_MAY_RETURN,   /* through a register other than the link register, as Thumb-1 returns do */
    CS_CALLS,        /* directly or not */
    CS_RETURNS,      /* on the M profile also from an exception */
    CS_ENDS_HANDLER, /* an exception return */
} cs_exit_kind;

typedef struct cs_exit {
    uint64_t target; /* UINT64_MAX if only the trace can tell */
    cs_exit_kind kind;
} cs_exit;

/* For the instruction at `address`. One that the image lacks jumps. */
cs_exit cs_exit_of(cs_fetcher *fetcher, cs_space space, uint64_t address, cs_isa isa);
/* False if the image shows that no call ends at `address`. */
bool cs_may_follow_call(cs_fetcher *fetcher, cs_space space, uint64_t address, cs_isa isa);

#endif
