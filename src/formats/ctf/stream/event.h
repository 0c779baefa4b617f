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

/* Describes an event whose time lies outside the range that its packet allows, from `floor` to
 * `bound`. */
typedef struct ctf_doubt {
    const ctf_decoder *decoder;
    const ctf_packet *packet;
    const uint64_t *keys;
    uint64_t position, limit; /* of the event and of the readable content's end */
    bool is_cut;              /* the limit is not the content's own end */
    uint64_t cycles;          /* the clock before the event */
    uint64_t floor, bound;
    bool bound_is_confirmed; /* by the index or the next packet */
} ctf_doubt;

typedef enum ctf_ruling {
    CTF_BOUND_IS_WRONG,   /* the events are right, and the packet's times are not */
    CTF_TIME_IS_WRONG,    /* this event's time is wrong, and must not move the clock */
    CTF_EARLIER_IS_WRONG, /* an earlier time was too late, so this one seemed to wrap */
    CTF_BEGIN_IS_WRONG,   /* the same, but the earlier time is the packet's begin */
    CTF_GARBAGE
} ctf_ruling;

/* Decodes the rest of the packet, and returns the explanation that fits its times. */
ctf_ruling ctf_rule_on_time(const ctf_doubt *doubt, ctf_reader *reader);
/* Judges a time that is absurdly far from the one before, in a packet with no bound. It looks only
 * at the next event, and CTF_GARBAGE applies only to this event. */
ctf_ruling ctf_rule_on_leap(const ctf_doubt *doubt, ctf_reader *reader);
/* Finds the begin time of a packet that claims to begin after its end. `doubt` is at the first
 * event. It counts back from the first full time, or from a confirmed end time. If neither exists,
 * it returns the stated begin time. */
uint64_t ctf_begin_by_events(const ctf_doubt *doubt, ctf_reader *reader);

#endif
