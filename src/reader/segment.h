/* TCP segments in LTTng's kernel events, and what makes one the same on two hosts. */
#ifndef USP_READER_SEGMENT_H
#define USP_READER_SEGMENT_H

#include "model/field.h"

/* How to read the events of one class. */
typedef struct usp_segment_class {
    bool is_sent;                 /* else received */
    const unspool_field *headers; /* NULL in inet_sock_local_out and inet_sock_local_in */
    const unspool_field *device;
} usp_segment_class;

typedef struct usp_tcp_segment {
    /* A hash that is equal at the sender and the receiver. It covers the sequence and
     * acknowledgement numbers, the flags, the window, IPv4's ID and whether there is data.
     * - Addresses and ports are left out, so that it survives their translation.
     * - Where offload cuts or joins segments, the first piece has it. The other pieces can be found
     *   by `flow`, `sequence` and `length`.
     * - A retransmission may have the original's, and so has a copy on another device. */
    uint64_t identity;
    /* A hash of one direction of a connection: its addresses and ports, or else its socket. */
    uint64_t flow;
    uint32_t sequence;
    uint32_t length; /* of the data, or the least that it can be where the event does not tell */
    bool opens;      /* it has the SYN flag */
} usp_tcp_segment;

/* Gives false if the class does not record segments. */
bool usp_segment_bind(const unspool_class *event_class, usp_segment_class *bound);
/* Gives false if the packet is not TCP. */
bool usp_segment_read(const unspool_event *event, const usp_segment_class *bound,
                      usp_tcp_segment *segment);

#endif
