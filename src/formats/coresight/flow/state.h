/* All that a decoder carries from one packet to the next.
 *
 * Spans are decoded in parallel from a guessed state, which is later compared with the true one as
 * bytes. So a state has no pointers, and whatever has ceased to matter is zeroed: then two decoders
 * that have read the same packets since a sync hold the same bytes. */
#ifndef CS_FLOW_STATE_H
#define CS_FLOW_STATE_H

#include "formats/coresight/packets/parser.h"

#define CS_RETURN_STACK_SIZE 16
#define CS_QUEUE_SIZE 1024

typedef struct cs_context {
    uint32_t vmid, context_id;
    uint16_t has; /* CS_HAS_CONTEXT, and the bits for the members that were ever traced */
    uint8_t el, security, bits;
    uint8_t unused[3];
} cs_context;

/* What the image says the next packet must be. */
typedef enum cs_expectation {
    CS_EXPECTS_NOTHING,
    CS_EXPECTS_SAME_ADDRESS, /* the code led to the flow's address, so the trace may only repeat it
                              */
    CS_EXPECTS_NO_ATOM       /* an indirect branch was taken, so its target must come first */
} cs_expectation;

/* Where the core is. */
typedef struct cs_flow {
    uint64_t address; /* if `known` */
    /* Return addresses, with bit 0 for T32. `link` is pushed once a pending pop is settled. */
    uint64_t stack[CS_RETURN_STACK_SIZE], link;
    cs_context context, shown;
    uint8_t isa; /* never A64, which the context tells */
    uint8_t depth;
    bool known;
    bool has_context;
    bool pop_pending; /* an indirect branch was taken, and no address has followed yet */
    bool no_pushes;   /* between a Trace Info packet and its address */
    uint8_t expects;  /* a cs_expectation */
    uint8_t unused;
} cs_flow;

/* An ETMv4 packet, or part of one, that waits to be committed. */
typedef struct cs_element {
    uint64_t value; /* an address, a timestamp, atoms, or whatever else the kind has */
    cs_context context;
    uint32_t count; /* instructions, cycles or an exception's number */
    uint8_t kind;   /* a cs_packet_kind */
    uint8_t isa;
    uint8_t detail; /* what follows an exception, a transaction's state, or a level */
    uint8_t p0;     /* how many P0 elements it is */
} cs_element;

/* The ETMv3 instruction, or exception return, or both, that an exception may yet cancel. */
typedef struct cs_held {
    uint64_t address;
    uint32_t cycles;
    uint8_t isa;
    bool present, executed; /* of the instruction */
    bool returns;
} cs_held;

/* An ITM packet that waits for the local timestamp after it. */
typedef struct cs_waiting {
    uint64_t value, timestamp, offset;
    uint16_t number, has;
    uint8_t kind, header, bits, reason;
} cs_waiting;

_Static_assert(sizeof(cs_waiting) == sizeof(cs_element), "they share a state's queue");

typedef struct cs_state {
    uint64_t position; /* of the next packet, in the source's bytes */
    cs_parser parser;
    cs_flow flow;
    cs_held held;
    cs_element pending;   /* an exception or a Q packet that waits for its address */
    uint32_t speculation; /* P0 elements in the queue, and those from before the trace began */
    uint32_t unseen;      /* how many of those are from before the trace began */
    uint16_t first, end;  /* of the queue; `first` is 0 between calls */
    bool started;         /* by an I-sync or a Trace Info packet since the sync was found */
    bool overflowed;      /* and no trace_on event has said so yet */
    bool had_marker;
    uint8_t unused;
    union {
        cs_element queue[CS_QUEUE_SIZE];
        cs_waiting waiting[CS_QUEUE_SIZE];
    };
} cs_state;

/* The bytes of a state that mean something. */
USP_INLINE size_t cs_state_size(const cs_state *state)
{
    return offsetof(cs_state, queue) + state->end * sizeof(cs_element);
}

#endif
