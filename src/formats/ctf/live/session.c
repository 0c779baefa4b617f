#include "formats/ctf/live/session.h"
#include "formats/ctf/metadata/load.h"

#include <stdio.h>
#include <stdlib.h>

/* The relay passes metadata on as it gets it, so a text that breaks off, or lacks a packet's stream
 * class, may yet be completed. */
#define METADATA_PATIENCE_MS 2000
/* How far the tracer's clock may have fallen behind ours since its last message. */
#define CLOCK_MARGIN_MS 5
#define LONGEST_GUESS_MS 10000
#define NS_PER_MS 1000000
/* LTTng's packet header and context. */
#define EMPTY_PACKET_BITS (84 * 8)

unspool_status ctf_live_session_start(ctf_live_session *session, unspool_source *watcher,
                                      unspool_error *error)
{
    session->newest = UNSPOOL_NO_TIME;
    return ctf_live_feed_add_gate(&session->gate, watcher, error);
}

static void free_trace(ctf_live_trace *trace)
{
    usp_buffer_free(&trace->metadata);
    free(trace->folder);
    free(trace->metadata_path);
    free(trace->unparsed);
    free(trace);
}

static void free_stream(ctf_live_stream *stream)
{
    ctf_live_packet_free(stream->early);
    ctf_live_packet_free(stream->packet);
    free(stream->path);
    free(stream);
}

void ctf_live_session_free(ctf_live_session *session)
{
    for (size_t i = 0; i < session->feeds.count; i++)
        ctf_live_feed_clear(session->feeds.items[i]);
    for (size_t i = 0; i < session->streams.count; i++)
        free_stream(session->streams.items[i]);
    for (size_t i = 0; i < session->traces.count; i++)
        free_trace(session->traces.items[i]);
    free(session->feeds.items);
    free(session->streams.items);
    free(session->traces.items);
    usp_map_free(&session->streams_by_id);
    usp_map_free(&session->traces_by_id);
    ctf_store_free(&session->home.store);
}

/* ---- Announcements ---- */

static char *path_of(const ctf_live_session *session, const char *folder, ctf_relay_name name)
{
    char *path;
    int size = asprintf(&path, "%s/%s%s%.*s", session->home.url, folder, *folder ? "/" : "",
                        name.size, name.bytes);
    return size < 0 ? NULL : path;
}

static char *copy_folder(ctf_relay_name folder)
{
    while (folder.size && folder.bytes[folder.size - 1] == '/')
        folder.size--;
    while (folder.size && folder.bytes[0] == '/')
        folder = (ctf_relay_name){folder.bytes + 1, folder.size - 1};
    return strndup(folder.bytes, (size_t)folder.size);
}

/* Gives NULL when out of memory. */
static ctf_live_trace *trace_of(ctf_live_session *session, const ctf_listed_stream *listed)
{
    ctf_live_trace *trace = usp_map_get(&session->traces_by_id, listed->trace_id);
    if (trace)
        return trace;
    trace = calloc(1, sizeof *trace);
    if (!trace)
        return NULL;
    trace->id = listed->trace_id;
    trace->folder = copy_folder(listed->folder);
    if (trace->folder)
        trace->metadata_path = path_of(session, trace->folder, (ctf_relay_name){"metadata", 8});
    if (!trace->metadata_path || !USP_PUSH(&session->traces, trace)) {
        free_trace(trace);
        return NULL;
    }
    return usp_map_put(&session->traces_by_id, trace->id, trace) ? trace : NULL;
}

/* Returns a time that the tracer's clock had certainly passed when ours showed `then_ms`. A new
 * stream sends nothing for one period of the live timer, and this keeps it from holding back events
 * from before it existed. */
static int64_t tracer_time_at(const ctf_live_session *session, int64_t then_ms)
{
    if (session->newest == UNSPOOL_NO_TIME || then_ms < session->newest_ms + CLOCK_MARGIN_MS)
        return session->gate.horizon;
    int64_t time, since = USP_MIN(then_ms - session->newest_ms - CLOCK_MARGIN_MS, LONGEST_GUESS_MS);
    return __builtin_add_overflow(session->newest, since * NS_PER_MS, &time) ? INT64_MAX : time;
}

unspool_status ctf_live_session_announce(ctf_live_session *session, const ctf_listed_stream *listed,
                                         int64_t absent_ms, unspool_error *error)
{
    ctf_live_trace *trace = trace_of(session, listed);
    if (!trace)
        return usp_fail_memory(error);
    if (listed->is_metadata && !trace->has_metadata_stream) {
        trace->metadata_id = listed->id;
        trace->has_metadata_stream = trace->wants_metadata = true;
    }
    if (listed->is_metadata || usp_map_get(&session->streams_by_id, listed->id))
        return UNSPOOL_OK;
    ctf_live_stream *stream = malloc(sizeof *stream);
    if (!stream)
        return usp_fail_memory(error);
    *stream = (ctf_live_stream){.id = listed->id,
                                .trace = trace,
                                .path = path_of(session, trace->folder, listed->name),
                                .horizon = tracer_time_at(session, absent_ms)};
    if (!stream->path || !USP_PUSH(&session->streams, stream)) {
        free_stream(stream);
        return usp_fail_memory(error);
    }
    trace->stream_count++;
    return usp_map_put(&session->streams_by_id, stream->id, stream) ? UNSPOOL_OK
                                                                    : usp_fail_memory(error);
}

/* ---- Delivery ---- */

typedef struct delivery {
    ctf_live_session *session;
    int64_t now_ms;
    bool is_last;
    const usp_listener *listener;
    unspool_error *error;
} delivery;

static unspool_status note_unparsed(const delivery *d, ctf_live_trace *trace,
                                    const unspool_error *cause)
{
    trace->unparsed = malloc(sizeof *cause);
    if (!trace->unparsed)
        return usp_fail_memory(d->error);
    *trace->unparsed = *cause;
    return UNSPOOL_AGAIN;
}

/* Gives UNSPOOL_AGAIN, and notes the cause in the trace, if the text is not sound. */
static unspool_status parse_metadata(const delivery *d, ctf_live_trace *trace, ctf_schema **schema)
{
    /* A text that is cut inside a later event class can still decode the packets that have
     * arrived. */
    static const usp_listener nobody = {0};
    unspool_error cause;
    unspool_status status = ctf_schema_parse(trace->metadata.data, trace->metadata.size,
                                             trace->metadata_path, &nobody, schema, &cause);
    trace->parsed_size = trace->metadata.size;
    free(trace->unparsed);
    trace->unparsed = NULL;
    if (status < 0)
        return note_unparsed(d, trace, &cause);
    if ((*schema)->clock_count) {
        const usp_clock *clock = (*schema)->clocks[0];
        d->session->clock = trace->clock = (usp_clock){.frequency = clock->frequency,
                                                       .offset_seconds = clock->offset_seconds,
                                                       .offset_cycles = clock->offset_cycles,
                                                       .shift_ns = d->session->home.shift_ns};
    }
    return UNSPOOL_OK;
}

/* Gives the trace a source that knows all of its metadata, or UNSPOOL_AGAIN. */
static unspool_status update_source(const delivery *d, ctf_live_trace *trace)
{
    if (trace->parsed_size == trace->metadata.size && (trace->source || trace->unparsed))
        return trace->unparsed ? UNSPOOL_AGAIN : UNSPOOL_OK;
    ctf_schema *schema;
    unspool_status status = parse_metadata(d, trace, &schema);
    if (status != UNSPOOL_OK)
        return status;
    ctf_live_home *home = &d->session->home;
    if (!schema->streams[0].clock) {
        unspool_error cause;
        usp_fail(&cause, UNSPOOL_ERROR_UNSUPPORTED, USP_IN_FILE(trace->metadata_path),
                 "the metadata declares no stream with a clock");
        status = note_unparsed(d, trace, &cause);
    } else if (trace->source) {
        status =
            ctf_live_source_update(home, trace->source, schema, trace->metadata_path, d->error);
    } else {
        status = ctf_live_source_add(home, trace->folder, schema, &trace->source, d->error);
    }
    ctf_schema_free(schema);
    if (status < 0) /* so that no packet is decoded with the metadata before */
        note_unparsed(d, trace, d->error);
    return status;
}

static void drop_packet(const delivery *d, ctf_live_stream *stream, const char *cause)
{
    usp_notify(d->listener, UNSPOOL_NOTICE_FAULT,
               USP_AT_OFFSET(stream->path, stream->packet->offset), "%s; %ju bytes are skipped",
               cause, (uintmax_t)stream->packet->file.size);
    ctf_live_packet_free(stream->packet);
    stream->packet = NULL;
}

static bool has_waited_enough(const delivery *d, const ctf_live_trace *trace, int64_t since_ms)
{
    return d->is_last || trace->metadata_is_gone || d->now_ms - since_ms >= METADATA_PATIENCE_MS;
}

/* A new process may send an empty packet at once, and its metadata only with its first event, if
 * ever. Such a packet then counts as a beacon, and is kept to count the next one's losses from. */
static bool set_aside_if_empty(ctf_live_stream *stream)
{
    if (stream->feed || stream->index.content_bits > EMPTY_PACKET_BITS)
        return false;
    ctf_live_packet_free(stream->early);
    stream->early = stream->packet;
    stream->packet = NULL;
    stream->has_beacon = true;
    return true;
}

/* Gives the stream a feed, unless the packet's head is bad or the packet holds no events. */
static unspool_status add_feed(const delivery *d, ctf_live_stream *stream)
{
    ctf_live_source *source = stream->trace->source;
    ctf_packet head;
    char cause[CTF_CAUSE_SIZE];
    const char *bad = ctf_live_packet_head(stream->packet, source->ctf.decoder, NULL, &head, cause);
    if (bad) {
        stream->trace->wants_metadata = true;
        if (!set_aside_if_empty(stream) && has_waited_enough(d, stream->trace, stream->packet_ms))
            drop_packet(d, stream, bad);
        return UNSPOOL_OK;
    }
    /* An empty packet gets no feed, since most CPUs never run a given process and a feed takes
     * memory until the trace is closed. */
    if (head.content_bits == head.head_bits && !head.discarded.value && set_aside_if_empty(stream))
        return UNSPOOL_OK;
    usp_arena *arena = &d->session->home.store.arena;
    ctf_live_feed *feed = USP_NEW(arena, ctf_live_feed);
    const char *name = usp_arena_string(arena, stream->path);
    if (!feed || !name || !USP_PUSH(&d->session->feeds, feed))
        return usp_fail_memory(d->error);
    USP_TRY(ctf_live_feed_add(feed, source, name, &head, d->error));
    stream->feed = feed;
    ctf_live_packet *early = stream->early;
    stream->early = NULL;
    return early ? ctf_live_feed_push(feed, source, early, d->error) : UNSPOOL_OK;
}

static unspool_status await_metadata(const delivery *d, ctf_live_stream *stream)
{
    ctf_live_trace *trace = stream->trace;
    trace->wants_metadata = true;
    if (set_aside_if_empty(stream))
        return UNSPOOL_OK;
    if (!trace->metadata.size && (d->is_last || trace->metadata_is_gone)) {
        drop_packet(d, stream, "the relay daemon has no metadata for this stream");
    } else if (trace->metadata.size && has_waited_enough(d, trace, stream->packet_ms)) {
        *d->error = *trace->unparsed;
        return d->error->code;
    }
    return UNSPOOL_OK;
}

static unspool_status deliver_packet(const delivery *d, ctf_live_stream *stream)
{
    ctf_live_trace *trace = stream->trace;
    unspool_status status = trace->metadata.size ? update_source(d, trace) : UNSPOOL_AGAIN;
    if (status != UNSPOOL_OK)
        return status < 0 ? status : await_metadata(d, stream);
    if (!stream->feed)
        USP_TRY(add_feed(d, stream));
    if (!stream->feed)
        return UNSPOOL_OK;
    ctf_live_packet *packet = stream->packet;
    stream->packet = NULL;
    return ctf_live_feed_push(stream->feed, trace->source, packet, d->error);
}

static int64_t *horizon_of(ctf_live_stream *stream)
{
    return stream->feed ? &stream->feed->horizon : &stream->horizon;
}

static unspool_status deliver_beacon(const delivery *d, ctf_live_stream *stream)
{
    ctf_live_trace *trace = stream->trace;
    stream->has_beacon = false;
    if (!trace->source && !trace->clock.frequency && trace->parsed_size < trace->metadata.size) {
        ctf_schema *schema;
        USP_TRY(parse_metadata(d, trace, &schema));
        ctf_schema_free(schema);
    }
    const usp_clock *clock = stream->feed             ? stream->feed->stream.clock
                             : trace->clock.frequency ? &trace->clock
                                                      : &d->session->clock;
    if (clock->frequency)
        ctf_horizon_advance(horizon_of(stream), clock, stream->index.end);
    return UNSPOOL_OK;
}

static unspool_status deliver_to(const delivery *d, ctf_live_stream *stream)
{
    int64_t before = *horizon_of(stream);
    if (stream->packet)
        USP_TRY(deliver_packet(d, stream));
    if (stream->has_beacon)
        USP_TRY(deliver_beacon(d, stream));
    int64_t reached = *horizon_of(stream);
    if (reached != before && reached > d->session->newest) {
        d->session->newest = reached;
        d->session->newest_ms = d->now_ms;
    }
    return UNSPOOL_OK;
}

static void forget_what_is_over(ctf_live_session *session)
{
    size_t kept = 0;
    for (size_t i = 0; i < session->streams.count; i++) {
        ctf_live_stream *stream = session->streams.items[i];
        if (!stream->has_hung_up) {
            session->streams.items[kept++] = stream;
            continue;
        }
        if (stream->feed)
            stream->feed->ended = true;
        stream->trace->stream_count--;
        usp_map_remove(&session->streams_by_id, stream->id);
        free_stream(stream);
    }
    session->streams.count = kept;
    kept = 0;
    for (size_t i = 0; i < session->traces.count; i++) {
        ctf_live_trace *trace = session->traces.items[i];
        if (trace->stream_count || (trace->has_metadata_stream && !trace->metadata_is_gone)) {
            session->traces.items[kept++] = trace;
            continue;
        }
        usp_map_remove(&session->traces_by_id, trace->id);
        free_trace(trace);
    }
    session->traces.count = kept;
}

unspool_status ctf_live_session_deliver(ctf_live_session *session, int64_t now_ms, bool is_last,
                                        const usp_listener *listener, unspool_error *error)
{
    /* If one stream fails, the others still deliver what they have received. */
    unspool_error later;
    unspool_status status = UNSPOOL_OK;
    for (size_t i = 0; i < session->streams.count; i++) {
        delivery d = {session, now_ms, is_last, listener, status < 0 ? &later : error};
        unspool_status own = deliver_to(&d, session->streams.items[i]);
        status = status < 0 ? status : own;
    }
    forget_what_is_over(session);
    return status;
}

void ctf_live_session_open_gate(ctf_live_session *session)
{
    int64_t until = session->newest + (session->newest < INT64_MAX);
    for (size_t i = 0; i < session->streams.count; i++)
        if (!session->streams.items[i]->feed)
            until = USP_MIN(until, session->streams.items[i]->horizon);
    session->gate.horizon = USP_MAX(session->gate.horizon, until);
}

void ctf_live_session_end(ctf_live_session *session)
{
    session->gate.ended = true;
    for (size_t i = 0; i < session->streams.count; i++)
        if (session->streams.items[i]->feed)
            session->streams.items[i]->feed->ended = true;
}
