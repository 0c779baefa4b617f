/* Cuts a stream without packets into its runs of sound events and the stray bytes between them.
 *
 * Such a stream has no marker to search for, and bytes that are read out of step often decode as
 * events. Their times give them away: they leap at random, while real events come close together.
 * docs/ctf.md says what that can tell. */
#ifndef USP_FORMATS_CTF_STREAM_SPLITTER_H
#define USP_FORMATS_CTF_STREAM_SPLITTER_H

#include "formats/ctf/stream/packet.h"

/* Given this many bytes, the splitter always gets on. */
#define CTF_SPLITTER_WINDOW ((size_t)8 << 20)
/* It takes no larger event for one. */
#define CTF_LARGEST_BARE_EVENT ((size_t)64 << 10)

/* The message for them, which takes their number. */
#define CTF_STRAY_BYTES "the bytes here are no events; %" PRIu64 " bytes are skipped"

#define CTF_PAIR_SLOTS 2048

/* Zero it, and set `classes`. */
typedef struct ctf_splitter {
    const ctf_stream_decoder *classes;
    uint64_t cycles;             /* the clock after the sound events so far */
    uint64_t events, near_steps; /* among those */
    uint64_t calm_from;          /* the number of the first event after the last wild step */
    bool is_lost;                /* it is searching for the next sound event */
    size_t known_stray;          /* bytes that the search need not try */
    bool met_large_event;        /* it took one for damage because of its size alone */
    uint32_t id;                 /* of the last sound event */
    /* How often one class has followed another, by a hash of both; and how many of those are not 0.
     */
    uint8_t pairs[CTF_PAIR_SLOTS];
    size_t pair_kinds;
    uint64_t learnt; /* the events that went into those */
} ctf_splitter;

typedef enum ctf_more {
    CTF_MORE_FOLLOWS,
    CTF_MORE_IS_LATE, /* the sender has paused, so whole events need not wait for the next */
    CTF_NO_MORE
} ctf_more;

typedef struct ctf_cut {
    size_t size; /* 0 if it needs more bytes, or at the end if the rest is part of one event */
    bool is_stray;
} ctf_cut;

/* Whether the stream that begins with this packet has no heads, and events of whole bytes. */
bool ctf_can_split(const ctf_decoder *decoder, const ctf_packet *first);

/* Judges the first of the bytes that follow the last cut. USP_SLACK lies after them. */
ctf_cut ctf_split(ctf_splitter *splitter, const uint8_t *bytes, size_t size, ctf_more more);

#endif
