/* Cuts one source's bytes into packets. */
#ifndef CS_PACKETS_PARSER_H
#define CS_PACKETS_PARSER_H

#include "formats/coresight/packets/config.h"
#include "formats/coresight/packets/packet.h"
#include "formats/coresight/packets/parser_state.h"

/* Reads the packet at the start of the bytes; the caller goes on `packet->size` bytes later. Gives
 * false, having changed nothing, if it needs more bytes. */
bool cs_parse(cs_parser *parser, const cs_config *config, const uint8_t *bytes, size_t size,
              cs_packet *packet);

/* The index at which the first sync pattern starts, or `size`. */
size_t cs_find_sync(unspool_protocol protocol, const uint8_t *bytes, size_t size);

#endif
