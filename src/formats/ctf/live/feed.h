/* The feed of a live stream. It delivers the packets that are pushed to it, and between them a
 * horizon, up to which the stream is known to be quiet. Call these functions only on the cursor's
 * thread. */
#ifndef USP_FORMATS_CTF_LIVE_FEED_H
#define USP_FORMATS_CTF_LIVE_FEED_H

#include "formats/ctf/live/source.h"
#include "formats/ctf/stream/scan.h"

/* A received packet, and later the job that scans it. Free it with ctf_live_packet_free(). */
typedef struct ctf_live_packet {
    usp_job job;
    struct ctf_live_packet *next;
    uint64_t offset;    /* in the relay's file, for messages */
    uint64_t stray;     /* the bytes just before it that were skipped */
    uint64_t cycles;    /* the clock before it, in a stream without packets */
    int64_t begin, end; /* the times that the stream has reached before it and with it */
    ctf_file file;
    ctf_span span;
    ctf_edition *edition;
    usp_job *scan; /* NULL in a job that only gives `end` as a horizon */
    uint8_t bytes[];
} ctf_live_packet;

typedef struct ctf_live_feed {
    usp_feed feed;
    unspool_stream stream;
    ctf_live_packet *first, *last;
    size_t queued_bytes;
    int64_t horizon; /* after the queued packets, nothing comes before this */
    int64_t reached; /* the latest time in the jobs so far */
    ctf_packet previous;
    bool has_previous;
    bool ended;    /* no more packets will be pushed */
    bool unwanted; /* the cursor has closed its iterator */
} ctf_live_feed;

/* Gives NULL when out of memory. */
ctf_live_packet *ctf_live_packet_create(const void *bytes, size_t size, uint64_t offset);
void ctf_live_packet_free(ctf_live_packet *packet);
/* Decodes the packet's head. Gives NULL if that is sound, and else what is wrong with it. */
const char *ctf_live_packet_head(const ctf_live_packet *packet, const ctf_decoder *decoder,
                                 const ctf_stream_decoder *expected, ctf_packet *head,
                                 char cause[CTF_CAUSE_SIZE]);

/* Adds a zeroed feed with no stream to the trace. Such a gate only keeps the merge from passing its
 * horizon. */
unspool_status ctf_live_feed_add_gate(ctf_live_feed *feed, unspool_source *watcher,
                                      unspool_error *error);
/* Adds a zeroed feed, for the stream that starts with the packet `head`. `name` is not copied. */
unspool_status ctf_live_feed_add(ctf_live_feed *feed, ctf_live_source *source, const char *name,
                                 const ctf_packet *head, unspool_error *error);
/* Queues the packet, and owns it even on failure. */
unspool_status ctf_live_feed_push(ctf_live_feed *feed, const ctf_live_source *source,
                                  ctf_live_packet *packet, unspool_error *error);
/* Moves a horizon on to a time that the relay has told. */
void ctf_horizon_advance(int64_t *horizon, const usp_clock *clock, uint64_t cycles);
/* Whether it has room for another packet. */
bool ctf_live_feed_is_hungry(const ctf_live_feed *feed);
/* Frees the queued packets. */
void ctf_live_feed_clear(ctf_live_feed *feed);

#endif
