/* Cuts one source's bytes into packets. */
#ifndef CS_PACKETS_PARSER_H
#define CS_PACKETS_PARSER_H

#include "formats/coresight/packets/config.h"
#include "formats/coresight/packets/packet.h"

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

/* Reads the packet at the start of the bytes; the caller goes on `packet->size` bytes later. Gives
 * false, having changed nothing, if it needs more bytes. */
bool cs_parse(cs_parser *parser, const cs_config *config, const uint8_t *bytes, size_t size,
              cs_packet *packet);

/* The index at which the first sync pattern starts, or `size`. */
size_t cs_find_sync(unspool_protocol protocol, const uint8_t *bytes, size_t size);

#endif
