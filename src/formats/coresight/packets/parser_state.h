/* What a packet parser remembers. */
#ifndef CS_PACKETS_PARSER_STATE_H
#define CS_PACKETS_PARSER_STATE_H

#include <stdbool.h>
#include <stdint.h>

/* No packet is longer, so cs_parse() never leaves this many bytes. */
#define CS_MAX_PACKET 64

/* The earlier addresses and times that compressed packets refer to. A zeroed parser starts a
 * buffer. It has no padding and no pointers, so two can be compared as bytes. */
typedef struct cs_parser {
    uint64_t addresses[3]; /* the newest first; ETMv3 keeps its data address in the second */
    uint64_t timestamp;
    uint32_t cycle_threshold;
    uint16_t channel;
    uint8_t isas[3];
    uint8_t master, page;
    bool synced, had_sync;
    bool odd;           /* STM: the first byte's low nibble has been taken */
    bool gray;          /* STM: timestamps are Gray-coded */
    bool has_high_time; /* ITM: a second global timestamp packet has come since the last wrap */
} cs_parser;

#endif
