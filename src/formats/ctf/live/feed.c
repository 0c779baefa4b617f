#include "formats/ctf/live/feed.h"

#include <inttypes.h>
#include <stdlib.h>

#include "formats/ctf/stream/splitter.h"

/* Once a stream has queued this many bytes, its further packets stay on the relay's disk. */
#define MOST_QUEUED_BYTES ((size_t)64 << 10)

typedef struct live_iterator {
    usp_iterator iterator;
    ctf_live_feed *feed;
    int64_t end;
} live_iterator;

ctf_live_packet *ctf_live_packet_create(const void *bytes, size_t size, uint64_t offset)
{
    ctf_live_packet *packet = malloc(sizeof *packet + size + USP_SLACK);
    if (!packet)
        return NULL;
    *packet = (ctf_live_packet){.offset = offset};
    packet->file = (ctf_file){.bytes = packet->bytes, .size = size};
    packet->span = (ctf_span){.file = &packet->file, .size = size, .used = size, .packets = 1};
    memset(mempcpy(packet->bytes, bytes, size), 0, USP_SLACK);
    return packet;
}

void ctf_live_packet_free(ctf_live_packet *packet)
{
    if (!packet)
        return;
    if (packet->scan)
        ctf_scan_close(packet->scan);
    ctf_edition_release(packet->edition);
    free(packet);
}

const char *ctf_live_packet_head(const ctf_live_packet *packet, const ctf_decoder *decoder,
                                 const ctf_stream_decoder *expected, ctf_packet *head,
                                 char cause[CTF_CAUSE_SIZE])
{
    usp_walk walk;
    *head = (ctf_packet){.file = &packet->file};
    ctf_head found =
        ctf_packet_parse(decoder, expected, packet->bytes, packet->file.size, &walk, head, cause);
    return found == CTF_HEAD_SOUND ? NULL
           : found == CTF_HEAD_BAD ? cause
                                   : "the packet ends inside its head";
}

static unspool_status open_iterator(const usp_feed *feed, const usp_request *request,
                                    usp_iterator **iterator, unspool_error *error)
{
    live_iterator *made = malloc(sizeof *made);
    if (!made)
        return usp_fail_memory(error);
    *made = (live_iterator){.feed = USP_CONTAINER(feed, ctf_live_feed, feed), .end = request->end};
    *iterator = &made->iterator;
    return UNSPOOL_OK;
}

static void close_iterator(usp_iterator *base)
{
    live_iterator *iterator = USP_CONTAINER(base, live_iterator, iterator);
    iterator->feed->unwanted = true;
    ctf_live_feed_clear(iterator->feed);
    free(iterator);
}

static unspool_status next_job(usp_iterator *base, usp_job **job, unspool_error *error)
{
    const live_iterator *iterator = USP_CONTAINER(base, live_iterator, iterator);
    ctf_live_feed *feed = iterator->feed;
    ctf_live_packet *packet = feed->first;
    if (feed->reached > iterator->end || (!packet && feed->ended))
        return UNSPOOL_END;
    if (packet) {
        feed->first = packet->next;
        feed->queued_bytes -= packet->file.size;
    } else if (feed->horizon <= feed->reached) {
        return UNSPOOL_AGAIN;
    } else if ((packet = ctf_live_packet_create("", 0, 0))) {
        packet->end = feed->horizon;
    } else {
        return usp_fail_memory(error);
    }
    feed->reached = USP_MAX(feed->reached, packet->end);
    *job = &packet->job;
    return UNSPOOL_OK;
}

/* A chunk outlives its job, and may outlive the job's edition of the metadata. So the piece gets
 * its own copies of the parts that a CTF writer reads. */
static void detach_piece(usp_chunk *chunk, ctf_piece *piece)
{
    ctf_stream_class stream_class = *piece->packet.stream->stream_class;
    stream_class.events = NULL;
    stream_class.event_count = 0;
    ctf_stream_decoder stream = {
        .stream_class = usp_arena_copy(&chunk->arena, &stream_class, sizeof stream_class)};
    ctf_file file = {.path = piece->packet.file->path};
    piece->packet.stream = usp_arena_copy(&chunk->arena, &stream, sizeof stream);
    piece->packet.file = usp_arena_copy(&chunk->arena, &file, sizeof file);
}

/* The scan treats the packet as a whole file that stays in memory. This corrects the notices'
 * offsets, and detaches the pieces from the packet. */
static void detach_chunk(usp_chunk *chunk, uint64_t offset)
{
    const usp_packet *detached = NULL;
    for (size_t i = 0; i < chunk->count && !chunk->arena.failed; i++) {
        const unspool_event *record = &chunk->records[i];
        unspool_notice *notice = (unspool_notice *)usp_record_notice(record);
        if (notice && notice->offset >= 0) {
            notice->offset = (int64_t)((uint64_t)notice->offset + offset);
        } else if (!notice && record->packet != detached) {
            detached = record->packet;
            if (detached && detached->detail)
                detach_piece(chunk, (ctf_piece *)detached->detail);
        }
    }
}

static void report_stray_bytes(ctf_live_packet *packet, usp_fill *fill)
{
    const unspool_stream *stream = packet->job.iterator->feed->stream;
    uint64_t offset = packet->offset - packet->stray;
    int64_t time = packet->cycles ? usp_clock_time(stream->clock, packet->cycles) : packet->begin;
    usp_chunk_notice(fill->chunk, UNSPOOL_NOTICE_FAULT, time, stream,
                     USP_AT_OFFSET(stream->info.name, offset), CTF_STRAY_BYTES, packet->stray);
    if (offset)
        ctf_mark_gap(fill, stream, time);
    packet->stray = 0;
}

static unspool_status fill_chunk(usp_job *job, usp_fill *fill)
{
    ctf_live_packet *packet = USP_CONTAINER(job, ctf_live_packet, job);
    if (packet->stray) {
        report_stray_bytes(packet, fill);
        return UNSPOOL_OK;
    }
    unspool_status status =
        packet->scan && packet->file.size ? ctf_scan_fill(packet->scan, fill) : UNSPOOL_END;
    detach_chunk(fill->chunk, packet->offset);
    if (status == UNSPOOL_END)
        usp_chunk_mark(fill->chunk, USP_MARK_HORIZON, packet->end, NULL);
    return status;
}

static void close_job(usp_job *job)
{
    ctf_live_packet_free(USP_CONTAINER(job, ctf_live_packet, job));
}

static const usp_feed_ops FEED_OPS = {.open = open_iterator,
                                      .next_job = next_job,
                                      .fill = fill_chunk,
                                      .close_job = close_job,
                                      .close = close_iterator};

static unspool_status add(ctf_live_feed *feed, unspool_source *source, unspool_error *error)
{
    feed->feed.ops = &FEED_OPS;
    feed->feed.timed = true;
    feed->feed.start = feed->horizon = feed->reached = UNSPOOL_NO_TIME + 1;
    return usp_trace_add_feed(source, &feed->feed, error);
}

unspool_status ctf_live_feed_add_gate(ctf_live_feed *feed, unspool_source *watcher,
                                      unspool_error *error)
{
    return add(feed, watcher, error);
}

unspool_status ctf_live_feed_add(ctf_live_feed *feed, ctf_live_source *source, const char *name,
                                 const ctf_packet *head, unspool_error *error)
{
    const ctf_stream_class *stream_class = head->stream->stream_class;
    if (!stream_class->clock)
        return usp_fail(error, UNSPOOL_ERROR_UNSUPPORTED, USP_IN_FILE(name),
                        "a live stream needs a clock, and this has none");
    feed->stream = (unspool_stream){.info = {.name = name,
                                             .class_id = stream_class->id,
                                             .id = head->stream_id,
                                             .begin = UNSPOOL_NO_TIME,
                                             .end = UNSPOOL_NO_TIME},
                                    .clock = stream_class->clock};
    feed->feed.stream = &feed->stream;
    USP_TRY(usp_trace_add_stream(&source->ctf.source, &feed->stream, error));
    return add(feed, &source->ctf.source, error);
}

void ctf_horizon_advance(int64_t *horizon, const usp_clock *clock, uint64_t cycles)
{
    /* A time that saturates is wrong, and as a horizon it would stop the feed from ever being
     * waited for. */
    int64_t time = usp_clock_time(clock, cycles);
    if (time < INT64_MAX)
        *horizon = USP_MAX(*horizon, time);
}

unspool_status ctf_live_feed_push(ctf_live_feed *feed, const ctf_live_source *source,
                                  ctf_live_packet *packet, unspool_error *error)
{
    const ctf_decoder *decoder = source->ctf.decoder;
    const ctf_stream_decoder *classes = ctf_decoder_stream(decoder, feed->stream.info.class_id);
    packet->file.path = feed->stream.info.name;
    packet->begin = feed->horizon;
    packet->edition = source->edition;
    packet->edition->users++;
    packet->scan =
        ctf_scan_create(&(ctf_scan_order){.decoder = decoder,
                                          .stream = &feed->stream,
                                          .classes = classes,
                                          .first = &packet->span,
                                          .end = &packet->span + 1,
                                          .stream_end = &packet->span + 1,
                                          .previous = feed->has_previous ? &feed->previous : NULL,
                                          .cycles = packet->cycles});
    if (!packet->scan) {
        ctf_live_packet_free(packet);
        return usp_fail_memory(error);
    }
    /* A bad head is not reported here, since the scan reports it in order. */
    char cause[CTF_CAUSE_SIZE];
    feed->has_previous = !ctf_live_packet_head(packet, decoder, classes, &feed->previous, cause);
    if (feed->has_previous && ctf_packet_has_range(&feed->previous))
        ctf_horizon_advance(&feed->horizon, feed->stream.clock, feed->previous.end);
    packet->end = feed->horizon;
    *(feed->first ? &feed->last->next : &feed->first) = packet;
    feed->last = packet;
    feed->queued_bytes += packet->file.size;
    return UNSPOOL_OK;
}

bool ctf_live_feed_is_hungry(const ctf_live_feed *feed)
{
    return !feed->unwanted && feed->queued_bytes < MOST_QUEUED_BYTES;
}

void ctf_live_feed_clear(ctf_live_feed *feed)
{
    while (feed->first) {
        ctf_live_packet *packet = feed->first;
        feed->first = packet->next;
        ctf_live_packet_free(packet);
    }
    feed->queued_bytes = 0;
}
