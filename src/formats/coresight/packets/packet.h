/* One packet of any protocol, with compressed addresses and timestamps made whole. */
#ifndef CS_PACKETS_PACKET_H
#define CS_PACKETS_PACKET_H

#include "base/compiler.h"

/* Each kind lists the members that it sets. Those in brackets are valid only if `has` says so. */
typedef enum cs_packet_kind {
    CS_PACKET_SKIPPED, /* bytes before a sync, or zeros that pad one */
    CS_PACKET_BAD,     /* a reserved header or a malformed packet; the sync is lost */
    CS_PACKET_SYNC,
    CS_PACKET_IGNORE,
    CS_PACKET_OVERFLOW,
    CS_PACKET_TIMESTAMP, /* timestamp [cycles] */
    CS_PACKET_TRIGGER,

    CS_PACKET_ATOMS,     /* atoms [cycles] */
    CS_PACKET_ADDRESS,   /* address isa [context]; an exact match has its entry in `number` */
    CS_PACKET_CONTEXT,   /* [context] [vmid] [context_id] */
    CS_PACKET_CYCLES,    /* [cycles] [commit] */
    CS_PACKET_EXCEPTION, /* ETMv4: number follows; ETMv3: the M-profile entry marker */
    CS_PACKET_EXCEPTION_RETURN,

    /* PTM and ETMv3 */
    CS_PACKET_I_SYNC,   /* [address isa] reason security hyp [context_id] [cycles] */
    CS_PACKET_BRANCH,   /* address isa [exception: number cancel] [context] [cycles] */
    CS_PACKET_WAYPOINT, /* address isa */
    CS_PACKET_DATA,     /* [address] [value] */

    /* ETMv4 and ETE */
    CS_PACKET_TRACE_INFO, /* value (INFO) number (KEY) count (SPEC) cycles (threshold) */
    CS_PACKET_TRACE_ON,
    CS_PACKET_DISCARD,
    CS_PACKET_FUNCTION_RETURN,
    CS_PACKET_COMMIT,         /* commit */
    CS_PACKET_CANCEL,         /* [atoms] cancel mispredict, in this order; `cancel` may be 0 */
    CS_PACKET_EVENT,          /* number (a mask) */
    CS_PACKET_Q,              /* [count] [address isa] */
    CS_PACKET_SOURCE_ADDRESS, /* address isa */
    CS_PACKET_TIMESTAMP_MARKER,
    CS_PACKET_TRANSACTION,     /* reason (a cs_transaction) */
    CS_PACKET_INSTRUMENTATION, /* el value */
    CS_PACKET_CONDITIONAL,
    CS_PACKET_DATA_SYNC,

    /* STM */
    CS_PACKET_STM_DATA,      /* master channel bits value marked [timestamp] */
    CS_PACKET_STM_FLAG,      /* master channel [timestamp] */
    CS_PACKET_STM_SELECT,    /* master channel */
    CS_PACKET_STM_VERSION,   /* value */
    CS_PACKET_STM_FREQUENCY, /* value */
    CS_PACKET_STM_ERROR,     /* value */

    /* ITM */
    CS_PACKET_ITM_DATA,        /* number (the port) bits value */
    CS_PACKET_ITM_HARDWARE,    /* number bits value */
    CS_PACKET_ITM_LOCAL_TIME,  /* value reason (the relation) */
    CS_PACKET_ITM_GLOBAL_TIME, /* value (this part) [timestamp, if all its bits are known] */
    CS_PACKET_ITM_EXTENSION,   /* value */

    CS_PACKET_KIND_COUNT
} cs_packet_kind;

enum cs_has {
    CS_HAS_ADDRESS = 1 << 0,
    CS_HAS_CYCLES = 1 << 1,
    CS_HAS_CONTEXT = 1 << 2, /* security, and in ETMv4 el and bits */
    CS_HAS_VMID = 1 << 3,
    CS_HAS_CONTEXT_ID = 1 << 4,
    CS_HAS_EXCEPTION = 1 << 5,
    CS_HAS_TIMESTAMP = 1 << 6,
    CS_HAS_COUNT = 1 << 7,
    CS_HAS_COMMIT = 1 << 8,
    CS_HAS_ATOMS = 1 << 9,
    CS_HAS_VALUE = 1 << 10,
    CS_HAS_EL = 1 << 11,
    CS_HAS_NAME = 1 << 12 /* of an exception */
};

/* An ETMv4 address is A32 or T32. In a 64-bit context the code is A64. */
typedef enum cs_isa {
    CS_A32,
    CS_T32,
    CS_A64,
    CS_JAZELLE
} cs_isa;

typedef enum cs_security {
    CS_SECURE,
    CS_NONSECURE,
    CS_ROOT,
    CS_REALM
} cs_security;

typedef enum cs_reason {
    CS_PERIODIC,
    CS_ENABLED,
    CS_AFTER_OVERFLOW,
    CS_AFTER_DEBUG
} cs_reason;

typedef enum cs_transaction {
    CS_TRANSACTION_START,
    CS_TRANSACTION_COMMIT,
    CS_TRANSACTION_FAIL,
    CS_TRANSACTION_INIT
} cs_transaction;

/* What comes after an ETMv4 exception packet. */
typedef enum cs_follows {
    CS_FOLLOWS_NOTHING,
    CS_FOLLOWS_RETURN_ADDRESS,
    CS_FOLLOWS_BRANCH_TARGET /* a return address that is also the last branch's target */
} cs_follows;

typedef struct cs_packet {
    uint64_t address, value, timestamp;
    uint64_t offset; /* in the file; the caller's to set */
    uint32_t size;   /* in bytes; an STM packet of one nibble may have 0 */
    uint32_t number, cycles, cancel;
    union {
        uint32_t commit;
        uint32_t exception; /* of an event: see events/exceptions.h */
    };
    uint32_t vmid, context_id;
    union {
        uint32_t count;
        /* The oldest in bit 0, and 1 for E. A 1 above the newest ends them: see cs_atom_count(). */
        uint32_t atoms;
    };
    uint16_t has; /* of enum cs_has */
    uint16_t channel;
    union {
        uint8_t el, master;
    };
    uint8_t kind, header;
    uint8_t isa, security, bits, reason, follows;
    bool hyp, alternative_isa, mispredict, marked;
} cs_packet;

_Static_assert(sizeof(cs_packet) <= 80, "gcc clears a larger one with a slow string instruction");

USP_INLINE uint64_t cs_from_gray(uint64_t code)
{
    for (unsigned shift = 1; shift < 64; shift *= 2)
        code ^= code >> shift;
    return code;
}

USP_INLINE unsigned cs_atom_count(uint32_t atoms)
{
    return 31 - (unsigned)__builtin_clz(atoms);
}

#endif
