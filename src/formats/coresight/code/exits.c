#include "formats/coresight/code/exits.h"

#include "formats/coresight/code/waypoints.h"

#define A32_MOV_LR_PC 0x01A0E00F /* without its condition */

/* These sort the indirect branches that do not link. The first row that matches counts, and the
 * last matches all. */
typedef struct pattern {
    uint32_t mask, value;
    cs_exit_kind kind;
} pattern;

static const pattern a64[] = {
    {0xFFFF0000, 0xD65F0000, CS_RETURNS}, /* RET, RETAA, RETAASPPCR */
    {0xFFC0001F, 0x5500001F, CS_RETURNS}, /* RETAASPPC */
    {0, 0, CS_JUMPS},
};

static const pattern a32[] = {
    {0xFE500000, 0xF8100000, CS_ENDS_HANDLER}, /* RFE */
    {0x0FFFFFFF, 0x0160006E, CS_ENDS_HANDLER}, /* ERET */
    {0x0E508000, 0x08508000, CS_ENDS_HANDLER}, /* LDM with pc and ^ */
    {0x0C10F000, 0x0010F000, CS_ENDS_HANDLER}, /* SUBS pc, MOVS pc */
    {0x0FFFFFFF, 0x012FFF1E, CS_RETURNS},      /* BX lr */
    {0x0FFFFFFF, 0x01A0F00E, CS_RETURNS},      /* MOV pc, lr */
    {0x0E108000, 0x08108000, CS_RETURNS},      /* LDM with pc */
    {0x0E5FF000, 0x041DF000, CS_RETURNS},      /* LDR pc, [sp] */
    {0x0FFFFFF0, 0x012FFF10, CS_MAY_RETURN},   /* BX */
    {0x0FFFFFF0, 0x01A0F000, CS_MAY_RETURN},   /* MOV pc */
    {0, 0, CS_JUMPS},
};

static const pattern t16[] = {
    {0xFFFB, 0x4770, CS_RETURNS},    /* BX lr, BXNS lr */
    {0xFFFF, 0x46F7, CS_RETURNS},    /* MOV pc, lr */
    {0xFF00, 0xBD00, CS_RETURNS},    /* POP with pc */
    {0xFF00, 0x4700, CS_MAY_RETURN}, /* BX */
    {0, 0, CS_JUMPS},
};

static const pattern t32[] = {
    {0xFFF0FF00, 0xF3D08F00, CS_ENDS_HANDLER}, /* SUBS pc, ERET */
    {0xFFD00000, 0xE8100000, CS_ENDS_HANDLER}, /* RFEDB */
    {0xFFD00000, 0xE9900000, CS_ENDS_HANDLER}, /* RFEIA */
    {0xFFF0FFE0, 0xE8D0F000, CS_JUMPS},        /* TBB, TBH */
    {0xFE508000, 0xE8108000, CS_RETURNS},      /* LDM with pc */
    {0xFF7FF000, 0xF85DF000, CS_RETURNS},      /* LDR pc, [sp] */
    {0, 0, CS_JUMPS},
};

/* Before BLX, A32 code called through a pointer with MOV lr, pc and a jump. */
static bool follows_link(cs_fetcher *fetcher, cs_space space, uint64_t address)
{
    uint32_t before;
    return cs_fetch(fetcher, space, address - 4, CS_A32, &before) &&
           (before & 0x0FFFFFFF) == A32_MOV_LR_PC;
}

cs_exit cs_exit_of(cs_fetcher *fetcher, cs_space space, uint64_t address, cs_isa isa)
{
    uint32_t instruction;
    unsigned size = cs_fetch(fetcher, space, address, isa, &instruction);
    if (!size)
        return (cs_exit){UINT64_MAX, CS_JUMPS};
    cs_waypoint waypoint = cs_classify(isa, instruction, size, address);
    if (waypoint.kind < CS_DIRECT)
        return (cs_exit){address + size, CS_GOES_ON};
    uint64_t target = waypoint.kind == CS_DIRECT ? waypoint.target : UINT64_MAX;
    if (waypoint.link || (isa == CS_A32 && follows_link(fetcher, space, address)))
        return (cs_exit){target, CS_CALLS};
    if (waypoint.kind == CS_DIRECT)
        return (cs_exit){target, CS_GOES_ON};
    if (waypoint.returns_from_exception)
        return (cs_exit){target, CS_ENDS_HANDLER};
    const pattern *row = isa == CS_A64 ? a64 : isa == CS_A32 ? a32 : size == 2 ? t16 : t32;
    while ((instruction & row->mask) != row->value)
        row++;
    return (cs_exit){target, row->kind};
}

bool cs_may_follow_call(cs_fetcher *fetcher, cs_space space, uint64_t address, cs_isa isa)
{
    uint32_t instruction;
    if (!cs_fetch(fetcher, space, address, isa, &instruction))
        return true;
    for (unsigned size = isa == CS_T32 ? 2 : 4; size <= 4; size += 2)
        if (cs_fetch(fetcher, space, address - size, isa, &instruction) == size &&
            cs_exit_of(fetcher, space, address - size, isa).kind == CS_CALLS)
            return true;
    return false;
}
