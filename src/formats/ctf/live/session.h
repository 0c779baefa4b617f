/* The traces and streams that a relay daemon has announced, and the delivery of their data to the
 * reader.
 *
 * A trace becomes a source with its first packet, and a stream becomes a feed with its first event.
 * One gate, a feed that gives only horizons, holds the merge back for all the streams that have no
 * feed or are not announced yet. */
#ifndef USP_FORMATS_CTF_LIVE_SESSION_H
#define USP_FORMATS_CTF_LIVE_SESSION_H

#include "formats/ctf/live/feed.h"
#include "formats/ctf/live/relay.h"

typedef struct ctf_live_trace {
    uint64_t id, metadata_id;
    char *folder, *metadata_path;
    usp_buffer metadata;
    size_t parsed_size;      /* of the metadata, when it was last parsed */
    unspool_error *unparsed; /* why that failed, or NULL */
    ctf_live_source *source; /* or NULL */
    usp_clock clock;         /* for beacons; its frequency is 0 until it is known */
    size_t stream_count;
    bool has_metadata_stream, wants_metadata, metadata_is_gone;
} ctf_live_trace;

typedef struct ctf_live_stream {
    uint64_t id;
    ctf_live_trace *trace;
    char *path;
    ctf_live_feed *feed;    /* or NULL */
    ctf_live_packet *early; /* the last empty packet from before it had a feed, or NULL */
    int64_t horizon;        /* while it has no feed */
    /* What the relay has told, and the reader has not been given yet. */
    ctf_index index;
    ctf_live_packet *packet;
    int64_t packet_ms; /* when it came */
    bool has_index, has_beacon, has_hung_up;
    bool was_full; /* its feed had no room when the round began */
} ctf_live_stream;

typedef struct ctf_live_session {
    ctf_live_home home;
    ctf_live_feed gate;
    USP_VECTOR(ctf_live_trace *) traces;
    USP_VECTOR(ctf_live_stream *) streams;
    USP_VECTOR(ctf_live_feed *) feeds; /* also of the streams that are over */
    usp_map traces_by_id, streams_by_id;
    usp_clock clock;   /* any trace's, for a trace with no metadata yet */
    int64_t newest;    /* the latest time that any stream has reached */
    int64_t newest_ms; /* when that was heard */
} ctf_live_session;

/* Takes a zeroed session whose home is filled in. */
unspool_status ctf_live_session_start(ctf_live_session *session, unspool_source *watcher,
                                      unspool_error *error);
void ctf_live_session_free(ctf_live_session *session);

/* `absent_ms` is when the stream was last known not to exist, or INT64_MIN. */
unspool_status ctf_live_session_announce(ctf_live_session *session, const ctf_listed_stream *listed,
                                         int64_t absent_ms, unspool_error *error);
/* Hands the packets and beacons that have arrived to the feeds, and forgets the streams and traces
 * that are over. With `is_last`, no packet waits for more metadata. */
unspool_status ctf_live_session_deliver(ctf_live_session *session, int64_t now_ms, bool is_last,
                                        const usp_listener *listener, unspool_error *error);
/* Lets the merge advance over all that was delivered. Every stream that began before that time must
 * have been announced. */
void ctf_live_session_open_gate(ctf_live_session *session);
/* Makes every feed end after its queued packets. */
void ctf_live_session_end(ctf_live_session *session);

#endif
