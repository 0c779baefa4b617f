/* Packet indexes in LTTng's format 1.1. */
#ifndef USP_FORMATS_CTF_WRITE_INDEX_H
#define USP_FORMATS_CTF_WRITE_INDEX_H

#include "formats/ctf/stream/packet.h"

void ctf_index_append_header(usp_buffer *index);
/* The entry of the packet at `offset` whose fields have these values. */
void ctf_index_append(usp_buffer *index, uint64_t offset, const uint64_t roles[USP_ROLE_COUNT]);
/* Sets those values from a packet that was read. */
void ctf_packet_roles(const ctf_packet *packet, uint64_t roles[USP_ROLE_COUNT]);

#endif
