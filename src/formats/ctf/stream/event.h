/* Decoding one event with every check, and deciding whether to believe its time. */
#ifndef USP_FORMATS_CTF_STREAM_EVENT_H
#define USP_FORMATS_CTF_STREAM_EVENT_H

#include "formats/ctf/stream/packet.h"

/* Two years at 1 GHz: nearly all random 64-bit values lie further than this from a given time. */
#define CTF_ABSURD_CYCLES ((uint64_t)1 << 56)
/* Three days: two random values are hardly ever this near. */
#define CTF_NEAR_CYCLES ((uint64_t)1 << 48)

typedef struct ctf_event {
    const ctf_class_entry *entry;
    uint64_t offset;      /* where its record starts, as the walk counts */
    uint64_t cycles;      /* after its header */
    unsigned cycles_bits; /* of the header's time; 0 if it has none */
} ctf_event;

/* Moves the walk past the event at its position. On CTF_HEAD_BAD, `cause` gets a sentence. */
ctf_head ctf_event_parse(const ctf_stream_decoder *stream, usp_walk *walk, ctf_event *event,
                         char cause[CTF_CAUSE_SIZE]);

/* An event's time lies outside what its packet allows: from `floor` to `bound`. */
typedef struct ctf_doubt {
    const ctf_decoder *decoder;
    const ctf_packet *packet;
    const uint64_t *keys;
    uint64_t position, limit; /* of that event and of the readable content, in the packet */
    bool is_cut;              /* the limit is not the content's own end */
    uint64_t cycles;          /* the clock before the event */
    uint64_t floor, bound;
    bool bound_is_confirmed; /* by the index or the next packet */
} ctf_doubt;

typedef enum ctf_ruling {
    CTF_BOUND_IS_WRONG,   /* or the tracer's quirk: the events are right */
    CTF_TIME_IS_WRONG,    /* this one's; the clock must not keep it */
    CTF_EARLIER_IS_WRONG, /* the one before ran ahead, and made this one seem to wrap */
    CTF_BEGIN_IS_WRONG,   /* likewise, for a packet's first event */
    CTF_GARBAGE
} ctf_ruling;

/* Looks through the rest of the packet for the explanation that fits. */
ctf_ruling ctf_rule_on_time(const ctf_doubt *doubt, ctf_reader *reader);
/* For a time that is absurdly far from the one before, in a packet with no bound. It goes by the
 * next event alone, and CTF_GARBAGE is said of this event alone. */
ctf_ruling ctf_rule_on_leap(const ctf_doubt *doubt, ctf_reader *reader);
/* For a packet that begins after its end, with the doubt at its first event: counts back to that
 * event's time from the first full time, or from a confirmed end. Failing that, gives the begin. */
uint64_t ctf_begin_by_events(const ctf_doubt *doubt, ctf_reader *reader);

#endif
