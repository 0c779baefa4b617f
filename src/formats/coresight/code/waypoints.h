/* Tells the instructions that trace gives an atom for from the rest. */
#ifndef CS_CODE_WAYPOINTS_H
#define CS_CODE_WAYPOINTS_H

#include "formats/coresight/packets/packet.h"

typedef enum cs_waypoint_kind {
    CS_NO_WAYPOINT,
    CS_WAIT,    /* WFI and its kin: a waypoint on some cores */
    CS_BARRIER, /* DMB and DSB: likewise */
    CS_ALWAYS,  /* ISB and TSTART */
    CS_DIRECT,
    CS_INDIRECT
} cs_waypoint_kind;

typedef struct cs_waypoint {
    uint64_t target; /* of a direct branch */
    uint8_t kind;
    uint8_t target_isa;
    bool link;
    bool returns_from_exception; /* told for A64 only */
} cs_waypoint;

/* `instruction` and `size` are what cs_fetch() gave. */
cs_waypoint cs_classify(cs_isa isa, uint32_t instruction, unsigned size, uint64_t address);

/* A quick test that rules out most A64 instructions before cs_classify(). */
USP_INLINE bool cs_may_be_waypoint(cs_isa isa, uint32_t instruction)
{
    return isa != CS_A64 || (instruction & 0x1C000000) == 0x14000000;
}

#endif
