/* A packet's head: its header and its context. */
#ifndef USP_FORMATS_CTF_STREAM_PACKET_H
#define USP_FORMATS_CTF_STREAM_PACKET_H

#include "formats/ctf/stream/counters.h"
#include "formats/ctf/stream/decoder.h"
#include "formats/ctf/stream/file.h"

/* Clock values are in cycles. A member whose role the packet lacks is 0. */
typedef struct ctf_packet {
    const ctf_file *file;
    uint64_t offset; /* of the packet in the file, in bytes */
    const ctf_stream_decoder *stream;
    uint16_t roles;      /* those that it has; see ctf_packet_has() */
    bool end_is_wide;    /* `end` has all 64 bits */
    bool has_other_uuid; /* not the metadata's; CTF 1.8 readers accept that */
    uint64_t stream_id, cpu;
    /* From the packet's start. Without sizes, the packet reaches to the end of its file. */
    uint64_t context_offset, head_bits, content_bits, total_bits;
    uint64_t begin, end;
    ctf_counter discarded, sequence;
} ctf_packet;

/* What usp_packet.detail points to. It is NULL for the gap that an unreadable packet leaves. */
typedef struct ctf_piece {
    ctf_packet packet;
    uint64_t data_offset; /* of usp_packet.data from the packet's start, in bytes */
    /* The losses since the stream's previous packet, which ended at `previous_end`. */
    uint64_t lost_events, lost_packets, previous_end;
    bool damaged; /* a fault has been found in the packet so far */
} ctf_piece;

static inline bool ctf_packet_has(const ctf_packet *packet, usp_role role)
{
    return packet->roles & USP_ROLE_BIT(role);
}

static inline bool ctf_packet_has_size(const ctf_packet *packet)
{
    return ctf_packet_has(packet, USP_ROLE_TOTAL_LENGTH) ||
           ctf_packet_has(packet, USP_ROLE_CONTENT_LENGTH);
}

/* Whether `begin` and `end` are there and in order. A crashed LTTng leaves the end at 0, and some
 * tracers never fill in either. */
static inline bool ctf_packet_has_range(const ctf_packet *packet)
{
    return ctf_packet_has(packet, USP_ROLE_CLOCK) &&
           ctf_packet_has(packet, USP_ROLE_PACKET_END_CLOCK) && packet->end &&
           packet->end >= packet->begin;
}

/* Whether the tracer seems to have started afresh, so that counters which fall have not wrapped. */
static inline bool ctf_packet_restarts(const ctf_packet *before, const ctf_packet *after)
{
    return after->end_is_wide && after->end && after->end < before->end &&
           after->begin < before->begin;
}

typedef enum ctf_head {
    CTF_HEAD_SOUND,
    CTF_HEAD_SHORT, /* it needs more bytes; the walk's position says how many bits at least */
    CTF_HEAD_BAD
} ctf_head;

#define CTF_CAUSE_SIZE 160

/* Decodes the head of the packet whose `file` and `offset` are set, from `size` bytes followed by
 * USP_SLACK. With `expected`, another stream class is bad. The walk is left after the head, with
 * the packet's keys. `cause` gets a sentence for a bad head. */
ctf_head ctf_packet_parse(const ctf_decoder *decoder, const ctf_stream_decoder *expected,
                          const uint8_t *bytes, size_t size, usp_walk *walk, ctf_packet *packet,
                          char cause[CTF_CAUSE_SIZE]);

/* Whether the reader's file has a sound head at `offset`. */
bool ctf_packet_read(const ctf_decoder *decoder, const ctf_stream_decoder *expected,
                     ctf_reader *reader, uint64_t offset, ctf_packet *packet);

/* Finds the first packet that starts in (`damage`, `end`) and gives its offset, or `end`. With no
 * magic number to search for, it relies on the damaged packet's own size, and on packets having one
 * size: `usual_size`, if not 0. */
uint64_t ctf_packet_search(const ctf_decoder *decoder, const ctf_stream_decoder *expected,
                           ctf_reader *reader, uint64_t damage, uint64_t end, uint64_t usual_size);

#endif
