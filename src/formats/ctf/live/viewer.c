/* The relay sends nothing unasked, so the viewer polls it in rounds. A round has two volleys of
 * requests. The first asks for every stream's next index. The second asks for the metadata and the
 * packets that those indexes need, and then for new streams. New streams come last, so that no
 * unknown stream can have begun before the events that the round delivers. */
#include "formats/ctf/live/viewer.h"

#include <inttypes.h>
#include <stdlib.h>

#include "formats/ctf/live/session.h"

/* The pause after a round that brought nothing. It adds to every event's delay. */
#define PAUSE_MS 15
/* How often to look for the session, or for more of its domains. */
#define LISTING_MS 100

/* The relay lists each tracing domain of the user's session as a separate session. */
typedef struct domain {
    uint64_t id;
    int64_t complete_ms; /* when all its streams were last known, or INT64_MIN */
    bool is_over;
} domain;

typedef enum phase {
    PAUSING,
    ASKING_FOR_INDEXES,
    ASKING_FOR_DATA,
    FINISHED
} phase;

typedef struct viewer {
    unspool_source watcher;
    ctf_url url;
    ctf_relay relay;
    ctf_live_session session;
    USP_VECTOR(domain *) domains;
    phase phase;
    int64_t volley_ms;             /* when the open requests were made */
    int64_t resume_ms, listing_ms; /* when the next round and the next listing are due */
    bool is_open, was_attached;
    bool is_last_round; /* the session has ended, so no metadata comes later than this round */
    bool has_news;      /* so another round follows at once */
} viewer;

static int64_t now_ms(const viewer *v)
{
    return v->relay.link->now_ms(v->relay.link);
}

/* ---- Replies ---- */

static bool is_named(ctf_relay_name name, const char *wanted)
{
    return strlen(wanted) == (size_t)name.size && !memcmp(name.bytes, wanted, (size_t)name.size);
}

static bool knows_domain(const viewer *v, uint64_t id)
{
    for (size_t i = 0; i < v->domains.count; i++)
        if (v->domains.items[i]->id == id)
            return true;
    return false;
}

static unspool_status take_sessions(viewer *v, ctf_reply *reply, unspool_error *error)
{
    for (ctf_listed_session listed; ctf_reply_take_session(&v->relay, reply, &listed);) {
        if (!is_named(listed.host, v->url.target) || !is_named(listed.name, v->url.session) ||
            knows_domain(v, listed.id))
            continue;
        if (!listed.timer_us && v->was_attached)
            continue;
        if (!listed.timer_us)
            return usp_fail(error, UNSPOOL_ERROR_UNSUPPORTED, USP_IN_FILE(v->url.text),
                            "the session is not live; make it with `lttng create --live`");
        domain *found = USP_NEW(&v->session.home.store.arena, domain);
        if (!found || !USP_PUSH(&v->domains, found))
            return usp_fail_memory(error);
        *found = (domain){.id = listed.id, .complete_ms = INT64_MIN};
        /* A domain that appears later is read from its beginning, since all its events are new. */
        ctf_relay_attach(&v->relay, listed.id, v->is_open, found);
    }
    return UNSPOOL_OK;
}

static unspool_status take_streams(viewer *v, ctf_reply *reply, unspool_error *error)
{
    domain *owner = reply->subject;
    v->has_news |= reply->count != 0;
    for (ctf_listed_stream listed; ctf_reply_take_stream(reply, &listed);)
        USP_TRY(ctf_live_session_announce(&v->session, &listed, owner->complete_ms, error));
    owner->complete_ms = v->volley_ms;
    return UNSPOOL_OK;
}

static unspool_status take_attachment(viewer *v, ctf_reply *reply, unspool_error *error)
{
    switch (reply->status) {
    case CTF_REPLY_OK:
        v->was_attached = true;
        return take_streams(v, reply, error);
    case CTF_ATTACH_UNKNOWN: /* it has ended since it was listed */
        ((domain *)reply->subject)->is_over = true;
        return UNSPOOL_OK;
    case CTF_ATTACH_TAKEN:
        return usp_fail(error, UNSPOOL_ERROR_IO, USP_IN_FILE(v->url.text),
                        "another viewer follows this session, and the relay daemon allows one");
    default:
        return ctf_relay_refusal(reply, v->url.text, error);
    }
}

static unspool_status take_new_streams(viewer *v, ctf_reply *reply, unspool_error *error)
{
    switch (reply->status) {
    case CTF_REPLY_OK:
        return take_streams(v, reply, error);
    case CTF_STREAMS_NONE_NEW: /* also said during a rotation, when it cannot tell */
        return UNSPOOL_OK;
    case CTF_STREAMS_HUNG_UP:
        ((domain *)reply->subject)->is_over = true;
        return UNSPOOL_OK;
    default:
        return ctf_relay_refusal(reply, v->url.text, error);
    }
}

static unspool_status check_index(const ctf_live_stream *stream, unspool_error *error)
{
    uint64_t bits = stream->index.total_bits;
    if (!bits || bits % 8)
        return usp_fail(error, UNSPOOL_ERROR_FORMAT, USP_IN_FILE(stream->path),
                        "the relay daemon announces a packet of %" PRIu64 " bits", bits);
    if (bits / 8 > CTF_MAX_LIVE_PACKET_BYTES)
        return usp_fail(error, UNSPOOL_ERROR_LIMIT, USP_IN_FILE(stream->path),
                        "a packet of %" PRIu64 " bytes is past the limit of %" PRIu64 " MiB",
                        bits / 8, CTF_MAX_LIVE_PACKET_BYTES >> 20);
    return UNSPOOL_OK;
}

static unspool_status take_index(viewer *v, const ctf_reply *reply, unspool_error *error)
{
    ctf_live_stream *stream = reply->subject;
    stream->trace->wants_metadata |= reply->flags & CTF_FLAG_NEW_METADATA;
    stream->index = reply->index;
    switch (reply->status) {
    case CTF_REPLY_OK:
        stream->has_index = true;
        return check_index(stream, error);
    case CTF_INDEX_INACTIVE:
        stream->has_beacon = true;
        return UNSPOOL_OK;
    case CTF_INDEX_RETRY:
        return UNSPOOL_OK;
    case CTF_INDEX_HUNG_UP:
    case CTF_INDEX_END:
        stream->has_hung_up = v->has_news = true;
        return UNSPOOL_OK;
    default:
        return ctf_relay_refusal(reply, stream->path, error);
    }
}

static unspool_status take_packet(viewer *v, const ctf_reply *reply, unspool_error *error)
{
    ctf_live_stream *stream = reply->subject;
    stream->trace->wants_metadata |= reply->flags & CTF_FLAG_NEW_METADATA;
    /* Older relays refuse a packet until the viewer has fetched what these flags announce. */
    bool must_catch_up = reply->flags & (CTF_FLAG_NEW_METADATA | CTF_FLAG_NEW_STREAM);
    if (reply->status == CTF_PACKET_RETRY || (reply->status == CTF_PACKET_ERROR && must_catch_up))
        return UNSPOOL_OK;
    stream->has_index = false;
    v->has_news = true;
    if (reply->status == CTF_PACKET_END) {
        stream->has_hung_up = true;
        return UNSPOOL_OK;
    }
    if (reply->status != CTF_REPLY_OK)
        return ctf_relay_refusal(reply, stream->path, error);
    if (reply->size != stream->index.total_bits / 8)
        return usp_fail(error, UNSPOOL_ERROR_FORMAT,
                        USP_AT_OFFSET(stream->path, stream->index.offset),
                        "the relay daemon sends %zu bytes of a packet of %" PRIu64, reply->size,
                        stream->index.total_bits / 8);
    stream->packet_ms = now_ms(v);
    stream->packet = ctf_live_packet_create(reply->bytes, reply->size, stream->index.offset);
    return stream->packet ? UNSPOOL_OK : usp_fail_memory(error);
}

static unspool_status take_metadata(viewer *v, const ctf_reply *reply, unspool_error *error)
{
    ctf_live_trace *trace = reply->subject;
    if (reply->status == CTF_METADATA_GONE)
        trace->metadata_is_gone = true;
    else if (reply->status != CTF_REPLY_OK && reply->status != CTF_METADATA_NONE_NEW)
        return ctf_relay_refusal(reply, trace->metadata_path, error);
    if (!reply->size)
        return UNSPOOL_OK;
    if (trace->metadata.size + reply->size > CTF_MAX_METADATA_BYTES)
        return usp_fail(error, UNSPOOL_ERROR_LIMIT, USP_IN_FILE(trace->metadata_path),
                        "the metadata is past the limit of %u MiB", CTF_MAX_METADATA_BYTES >> 20);
    usp_append(&trace->metadata, reply->bytes, reply->size);
    ctf_relay_ask_about(&v->relay, CTF_GET_METADATA, trace->metadata_id, trace);
    return trace->metadata.failed ? usp_fail_memory(error) : UNSPOOL_OK;
}

static unspool_status take_reply(viewer *v, ctf_reply *reply, unspool_error *error)
{
    switch (reply->command) {
    case CTF_LIST_SESSIONS:
        return take_sessions(v, reply, error);
    case CTF_ATTACH:
        return take_attachment(v, reply, error);
    case CTF_GET_NEW_STREAMS:
        return take_new_streams(v, reply, error);
    case CTF_GET_INDEX:
        return take_index(v, reply, error);
    case CTF_GET_PACKET:
        return take_packet(v, reply, error);
    case CTF_GET_METADATA:
        return take_metadata(v, reply, error);
    default:
        return reply->status == CTF_REPLY_OK ? UNSPOOL_OK
                                             : ctf_relay_refusal(reply, v->url.text, error);
    }
}

/* ---- Rounds ---- */

/* Asking for the next index may make the relay close the file of the previous packet, so a stream
 * is asked only once that packet has arrived. */
static void ask_for_indexes(viewer *v)
{
    v->phase = ASKING_FOR_INDEXES;
    v->has_news = false;
    for (size_t i = 0; i < v->session.streams.count; i++) {
        ctf_live_stream *stream = v->session.streams.items[i];
        stream->was_full = stream->feed && !ctf_live_feed_is_hungry(stream->feed);
        if (!stream->has_index && !stream->packet && !stream->was_full)
            ctf_relay_ask_about(&v->relay, CTF_GET_INDEX, stream->id, stream);
    }
}

static bool is_over(const viewer *v)
{
    for (size_t i = 0; i < v->domains.count; i++)
        if (!v->domains.items[i]->is_over)
            return false;
    return v->was_attached;
}

static void ask_for_data(viewer *v)
{
    v->phase = ASKING_FOR_DATA;
    v->volley_ms = now_ms(v);
    for (size_t i = 0; i < v->session.traces.count; i++) {
        ctf_live_trace *trace = v->session.traces.items[i];
        /* The relay lets go of a finished trace only when it is asked for more metadata. */
        bool asks = trace->wants_metadata || !trace->stream_count;
        if (asks && trace->has_metadata_stream && !trace->metadata_is_gone) {
            ctf_relay_ask_about(&v->relay, CTF_GET_METADATA, trace->metadata_id, trace);
            trace->wants_metadata = false;
        }
    }
    for (size_t i = 0; i < v->session.streams.count; i++) {
        ctf_live_stream *stream = v->session.streams.items[i];
        if (stream->has_index)
            ctf_relay_ask_for_packet(&v->relay, stream->id, &stream->index, stream);
    }
    for (size_t i = 0; i < v->domains.count; i++) {
        domain *asked = v->domains.items[i];
        if (!asked->is_over)
            ctf_relay_ask_about(&v->relay, CTF_GET_NEW_STREAMS, asked->id, asked);
    }
    if (v->volley_ms >= v->listing_ms && !is_over(v)) {
        v->listing_ms = v->volley_ms + LISTING_MS;
        ctf_relay_ask(&v->relay, CTF_LIST_SESSIONS);
    }
}

static void finish(viewer *v)
{
    v->phase = FINISHED;
    ctf_live_session_end(&v->session);
    ctf_relay_close(&v->relay);
}

static unspool_status end_round(viewer *v, const usp_listener *listener, unspool_error *error)
{
    int64_t now = now_ms(v);
    v->phase = PAUSING;
    v->resume_ms = v->has_news ? now : now + PAUSE_MS;
    USP_TRY(ctf_live_session_deliver(&v->session, now, v->is_last_round, listener, error));
    ctf_live_session_open_gate(&v->session);
    v->is_last_round = is_over(v);
    if (is_over(v) && !v->session.streams.count)
        finish(v);
    return UNSPOOL_OK;
}

/* A feed that had no room for more in the last round need not wait for the pause to end. */
static bool has_made_room(const viewer *v)
{
    for (size_t i = 0; i < v->session.streams.count; i++) {
        const ctf_live_stream *stream = v->session.streams.items[i];
        if (stream->was_full && ctf_live_feed_is_hungry(stream->feed))
            return true;
    }
    return false;
}

/* Goes on until a round ends, or the time is up. */
static unspool_status work(viewer *v, int timeout_ms, const usp_listener *listener,
                           unspool_error *error)
{
    for (int64_t now = now_ms(v), deadline = now + timeout_ms;; now = now_ms(v)) {
        if (v->phase == PAUSING && (now >= v->resume_ms || has_made_room(v)))
            ask_for_indexes(v);
        if (v->phase == ASKING_FOR_INDEXES && ctf_relay_is_idle(&v->relay))
            ask_for_data(v);
        if (v->phase == ASKING_FOR_DATA && ctf_relay_is_idle(&v->relay))
            return end_round(v, listener, error);
        int64_t until = v->phase == PAUSING ? USP_MIN(deadline, v->resume_ms) : deadline;
        ctf_reply reply;
        unspool_status status =
            ctf_relay_receive(&v->relay, (int)USP_MAX(until - now, 0), &reply, error);
        USP_TRY(status == UNSPOOL_OK ? take_reply(v, &reply, error) : status);
        if (status == UNSPOOL_AGAIN &&
            (now >= deadline || atomic_load(&v->watcher.trace->cancelled)))
            return UNSPOOL_OK;
    }
}

static unspool_status poll_relay(unspool_source *watcher, int timeout_ms,
                                 const usp_listener *listener, unspool_error *error)
{
    viewer *v = USP_CONTAINER(watcher, viewer, watcher);
    unspool_status status =
        v->phase == FINISHED ? UNSPOOL_OK : work(v, timeout_ms, listener, error);
    if (status < 0) {
        unspool_error later;
        ctf_live_session_deliver(&v->session, now_ms(v), true, listener, &later);
        finish(v);
        return status;
    }
    return v->phase == FINISHED || v->session.gate.unwanted ? UNSPOOL_END : UNSPOOL_OK;
}

static void close_viewer(unspool_source *watcher)
{
    viewer *v = USP_CONTAINER(watcher, viewer, watcher);
    ctf_relay_close(&v->relay);
    ctf_live_session_free(&v->session);
    free(v->domains.items);
    free(v);
}

static const usp_source_ops WATCHER_OPS = {.close = close_viewer, .poll = poll_relay};

unspool_status ctf_viewer_add(const usp_opening *opening, const ctf_url *url, ctf_link *link)
{
    unspool_error *error = opening->error;
    viewer *v = calloc(1, sizeof *v);
    if (!v) {
        link->close(link);
        return usp_fail_memory(error);
    }
    v->watcher = (unspool_source){.info = {.name = url->text, .path = url->text, .format = ""},
                                  .ops = &WATCHER_OPS};
    v->url = *url;
    v->session.home = (ctf_live_home){.trace = opening->trace,
                                      .url = url->text,
                                      .shift_ns = usp_opening_shift(opening, url->text)};
    ctf_relay_open(&v->relay, link, url->relay);
    USP_TRY(usp_trace_add_watcher(opening->trace, &v->watcher, error));
    USP_TRY(ctf_live_session_start(&v->session, &v->watcher, error));

    ctf_relay_ask(&v->relay, CTF_CREATE_VIEWER);
    ask_for_data(v);
    while (v->phase == ASKING_FOR_DATA)
        USP_TRY(work(v, CTF_RELAY_PATIENCE_MS, &opening->listener, error));
    v->is_open = true;
    if (v->was_attached || opening->options->wait_for_session)
        return UNSPOOL_OK;
    return usp_fail(error, UNSPOOL_ERROR_IO, USP_IN_FILE(url->text),
                    "the relay daemon has no such session; %s lists those that it has", url->relay);
}
