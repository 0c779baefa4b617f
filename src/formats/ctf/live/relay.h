/* The lttng-live protocol, versions 2.4 to 2.15. Requests are sent without waiting, and their
 * replies come back in the same order. Numbers travel big-endian. */
#ifndef USP_FORMATS_CTF_LIVE_RELAY_H
#define USP_FORMATS_CTF_LIVE_RELAY_H

#include "formats/ctf/live/link.h"

#define CTF_MAX_LIVE_PACKET_BYTES ((uint64_t)1 << 30)

typedef enum ctf_command {
    CTF_CONNECT = 1,
    CTF_LIST_SESSIONS,
    CTF_ATTACH,
    CTF_GET_INDEX,
    CTF_GET_PACKET,
    CTF_GET_METADATA,
    CTF_GET_NEW_STREAMS,
    CTF_CREATE_VIEWER
} ctf_command;

/* A reply's status. Every command shares the first. */
enum {
    CTF_REPLY_OK = 1,

    CTF_ATTACH_TAKEN = 2,
    CTF_ATTACH_UNKNOWN = 3,

    CTF_INDEX_RETRY = 2,
    CTF_INDEX_HUNG_UP = 3,
    CTF_INDEX_INACTIVE = 5,
    CTF_INDEX_END = 6,

    CTF_PACKET_RETRY = 2,
    CTF_PACKET_ERROR = 3,
    CTF_PACKET_END = 4,

    CTF_METADATA_NONE_NEW = 2,
    CTF_METADATA_GONE = 3,

    CTF_STREAMS_NONE_NEW = 2,
    CTF_STREAMS_HUNG_UP = 4
};

enum ctf_reply_flag {
    CTF_FLAG_NEW_METADATA = 1,
    CTF_FLAG_NEW_STREAM = 2
};

/* Where a packet lies in the relay's file. A beacon has only `end` and `stream_class_id`. */
typedef struct ctf_index {
    uint64_t offset, total_bits, content_bits;
    uint64_t end; /* in cycles */
    uint64_t stream_class_id;
} ctf_index;

/* Valid until the next ctf_relay_receive(). */
typedef struct ctf_reply {
    ctf_command command;
    void *subject; /* as it was given with the request */
    uint32_t status, flags;
    ctf_index index;
    uint32_t count;       /* of sessions or streams */
    const uint8_t *bytes; /* those, or a packet, or metadata */
    size_t size;
} ctf_reply;

/* Not terminated. */
typedef struct ctf_relay_name {
    const char *bytes;
    int size;
} ctf_relay_name;

/* The relay lists each tracing domain of a session apart. */
typedef struct ctf_listed_session {
    uint64_t id;
    uint32_t timer_us, viewers, streams;
    ctf_relay_name host, name;
} ctf_listed_session;

typedef struct ctf_listed_stream {
    uint64_t id, trace_id;
    bool is_metadata;
    ctf_relay_name folder, name;
} ctf_listed_stream;

typedef struct ctf_request {
    ctf_command command;
    void *subject;
    uint64_t most_bytes; /* of a packet */
} ctf_request;

typedef struct ctf_relay {
    ctf_link *link;
    const char *url; /* for messages */
    uint32_t minor;  /* of the version in use; 0 until the relay has told its own */
    usp_buffer out, in;
    size_t taken; /* from the front of `in` */
    USP_VECTOR(ctf_request) requests;
    size_t answered;
    int64_t heard_ms; /* when the present wait for a reply began */
} ctf_relay;

/* Takes ownership of the link, and sends the greeting. The reply to that is handled inside. */
void ctf_relay_open(ctf_relay *relay, ctf_link *link, const char *url);
void ctf_relay_close(ctf_relay *relay);

/* Running out of memory in these fails the next ctf_relay_receive(). */
void ctf_relay_ask(ctf_relay *relay, ctf_command command);
void ctf_relay_ask_about(ctf_relay *relay, ctf_command command, uint64_t id, void *subject);
void ctf_relay_attach(ctf_relay *relay, uint64_t id, bool from_beginning, void *subject);
void ctf_relay_ask_for_packet(ctf_relay *relay, uint64_t id, const ctf_index *index, void *subject);

static inline bool ctf_relay_is_idle(const ctf_relay *relay)
{
    return relay->answered == relay->requests.count;
}

/* Gives UNSPOOL_AGAIN if no reply is whole after one wait of up to `timeout_ms`. */
unspool_status ctf_relay_receive(ctf_relay *relay, int timeout_ms, ctf_reply *reply,
                                 unspool_error *error);
/* The failure for a status that ends the reading. */
unspool_status ctf_relay_refusal(const ctf_reply *reply, const char *name, unspool_error *error);

/* These take the first item from a reply, and give false if it has no more. */
bool ctf_reply_take_session(const ctf_relay *relay, ctf_reply *reply, ctf_listed_session *session);
bool ctf_reply_take_stream(ctf_reply *reply, ctf_listed_stream *stream);

#endif
