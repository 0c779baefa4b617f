/* The part of a scan that handles the ends of packets: it reads heads, counts losses, and finds the
 * next packet after damage. */
#include <inttypes.h>

#include "formats/ctf/stream/scan.h"
#include "formats/ctf/stream/splitter.h"
#include "formats/ctf/stream/stint.h"

/* The most marks and notices that the start of a packet can add. */
#define RECORDS_TO_BEGIN 8

static uint64_t span_end(const ctf_scan *scan)
{
    return scan->span->offset + scan->span->size;
}

void ctf_open_piece(ctf_stint *stint)
{
    const ctf_scan *scan = stint->scan;
    usp_arena *arena = &stint->chunk->arena;
    if (stint->fill->counts)
        return;
    ctf_piece *facts = usp_arena_copy(arena, &scan->packet.facts, sizeof *facts);
    stint->piece = facts ? USP_NEW(arena, usp_packet) : NULL;
    if (!stint->piece)
        return;
    size_t key_count = scan->order.decoder->schema->packet_key_count;
    facts->data_offset = ctf_data_offset(stint);
    *stint->piece = (usp_packet){
        .stream = scan->order.stream,
        .data = ctf_data(stint),
        .head = facts->data_offset ? usp_arena_copy(arena, scan->head.data, scan->head.size)
                                   : ctf_data(stint),
        .context_offset = facts->packet.context_offset,
        .keys = key_count ? usp_arena_copy(arena, scan->keys, (key_count + 1) * sizeof(uint64_t))
                          : NULL,
        .key_count = key_count,
        .first_time = UNSPOOL_NO_TIME,
        .last_time =
            scan->packet.has_event ? ctf_time(scan, scan->packet.last_cycles) : UNSPOOL_NO_TIME,
        .detail = facts};
}

static void mark(ctf_stint *stint, enum usp_mark kind, int64_t time)
{
    if (stint->piece)
        usp_chunk_mark(stint->chunk, kind, time, stint->piece);
}

void ctf_mark_gap(usp_fill *fill, const unspool_stream *stream, int64_t time)
{
    usp_packet none = {
        .stream = stream, .first_time = UNSPOOL_NO_TIME, .last_time = UNSPOOL_NO_TIME};
    const usp_packet *piece =
        stream && !fill->counts ? usp_arena_copy(&fill->chunk->arena, &none, sizeof none) : NULL;
    if (piece)
        usp_chunk_mark(fill->chunk, USP_MARK_GAP, time, piece);
}

/* No events are missing before the first. */
static void skip_stray_bytes(ctf_stint *stint)
{
    ctf_scan *scan = stint->scan;
    ctf_report(stint, UNSPOOL_NOTICE_FAULT, scan->offset, CTF_STRAY_BYTES, scan->span->size);
    if (scan->offset)
        ctf_mark_gap(stint->fill, scan->order.stream, scan->now);
    scan->offset = span_end(scan);
}

/* Goes on at the next packet in the span. `cause` is NULL if the file ends inside the head. */
static void skip_bad_packet(ctf_stint *stint, const char *cause)
{
    ctf_scan *scan = stint->scan;
    const ctf_span *span = scan->span;
    uint64_t end = span_end(scan), next = end;
    uint64_t zeros_end = ctf_reader_skip_zeros(&stint->reader, scan->offset, end);
    if (zeros_end == span->file->size && !span->indexed) {
        ctf_report(stint, UNSPOOL_NOTICE_WARNING, scan->offset,
                   "the last %" PRIu64 " bytes are zeros, and hold no packet", end - scan->offset);
        scan->offset = end;
        return;
    }
    if (cause) {
        uint64_t usual_size = scan->has_previous ? scan->previous.total_bits / 8 : 0;
        if (span->packets > 1 || span->has_holes)
            next = ctf_packet_search(scan->order.decoder, scan->order.classes, &stint->reader,
                                     scan->offset, end, usual_size);
        ctf_report(stint, UNSPOOL_NOTICE_FAULT, scan->offset, "%s; %" PRIu64 " bytes are skipped",
                   cause, next - scan->offset);
    } else {
        ctf_report_end(stint, scan->offset, "a packet's head");
    }
    ctf_mark_gap(stint->fill, scan->order.stream, scan->now);
    scan->offset = next;
    scan->has_previous = false;
}

static void report_loss(ctf_stint *stint, unspool_notice_kind kind, uint64_t count, usp_role until)
{
    const ctf_scan *scan = stint->scan;
    const ctf_packet *packet = &scan->packet.facts.packet;
    const char *what = kind == UNSPOOL_NOTICE_LOST_EVENTS ? "event" : "packet";
    unspool_notice *notice = usp_chunk_notice(stint->chunk, kind, scan->now, scan->order.stream,
                                              USP_AT_OFFSET(packet->file->path, packet->offset),
                                              "the tracer discarded %" PRIu64 " %s%s", count, what,
                                              count == 1 ? "" : "s");
    if (!notice)
        return;
    notice->count = count;
    if (ctf_packet_has(packet, USP_ROLE_PACKET_END_CLOCK) && ctf_packet_has(packet, until)) {
        notice->begin = ctf_time(scan, scan->previous.end);
        notice->end = ctf_time(scan, until == USP_ROLE_CLOCK ? packet->begin : packet->end);
        notice->end = USP_MAX(notice->begin, notice->end);
    }
}

static uint64_t counter_step(ctf_stint *stint, ctf_counter before, ctf_counter after,
                             const char *what)
{
    const ctf_scan *scan = stint->scan;
    const ctf_packet *packet = &scan->packet.facts.packet;
    if (after.value >= before.value || !after.bits)
        return ctf_counter_step(before, after);
    if (ctf_packet_restarts(&scan->previous, packet))
        return 0; /* it is reported that the time goes back */
    if (!ctf_counter_wraps(before, after))
        ctf_report(stint, UNSPOOL_NOTICE_WARNING, packet->offset,
                   "the %s falls from %" PRIu64 " to %" PRIu64 ", so any loss here is not counted",
                   what, before.value, after.value);
    return ctf_counter_step(before, after);
}

static void count_losses(ctf_stint *stint)
{
    ctf_scan *scan = stint->scan;
    ctf_piece *facts = &scan->packet.facts;
    const ctf_packet *packet = &facts->packet, *previous = &scan->previous;
    if (!scan->has_previous)
        return;
    facts->previous_end = previous->end;
    facts->lost_events =
        counter_step(stint, previous->discarded, packet->discarded, "count of discarded events");
    uint64_t step = counter_step(stint, previous->sequence, packet->sequence, "packet number");
    facts->lost_packets = step ? step - 1 : 0;
}

static void enter_packet(ctf_stint *stint, const ctf_packet *parsed)
{
    ctf_scan *scan = stint->scan;
    ctf_progress *progress = &scan->packet;
    uint64_t room = (span_end(scan) - scan->offset) * 8;
    *progress = (ctf_progress){.facts.packet = *parsed,
                               .position = parsed->head_bits,
                               .limit = USP_MIN(parsed->content_bits, room),
                               .is_cut = parsed->content_bits > room,
                               .order = stint->walk.order};
    const ctf_packet *packet = &progress->facts.packet;
    size_t key_count = scan->order.decoder->schema->packet_key_count;
    memcpy(scan->keys + 1, stint->walk.own_packet_keys + 1, key_count * sizeof(uint64_t));
    scan->head.size = 0;
    usp_append(&scan->head, ctf_data(stint), (packet->head_bits + 7) / 8 + USP_SLACK);
    scan->in_packet = true;
    if (scan->has_previous && ctf_packet_has_range(&scan->previous))
        scan->now = ctf_time(scan, scan->previous.end);

    if (packet->has_other_uuid && !(scan->has_previous && scan->previous.has_other_uuid))
        ctf_report(stint, UNSPOOL_NOTICE_WARNING, packet->offset,
                   "the packet's UUID is not the metadata's: it may belong to another trace");
    ctf_start_clock(stint);
    count_losses(stint);
    ctf_open_piece(stint);
    if (progress->facts.lost_events)
        report_loss(stint, UNSPOOL_NOTICE_LOST_EVENTS, progress->facts.lost_events,
                    USP_ROLE_PACKET_END_CLOCK);
    if (progress->facts.lost_packets) {
        report_loss(stint, UNSPOOL_NOTICE_LOST_PACKETS, progress->facts.lost_packets,
                    USP_ROLE_CLOCK);
        mark(stint, USP_MARK_GAP, scan->now);
    }
    if (ctf_packet_has(packet, USP_ROLE_CLOCK) && !scan->order.decoder->event_before_packet)
        scan->now = ctf_time(scan, packet->begin);
    mark(stint, USP_MARK_PACKET_BEGIN, scan->now);
    /* The packet is kept without corrections, since a job that starts after it would read it so. */
    scan->previous = *parsed;
    scan->has_previous = true;
}

/* In an interleaved file, passes over another stream's packet, or enters one of this stream. */
static void meet_shared_packet(ctf_stint *stint, ctf_packet *packet)
{
    ctf_scan *scan = stint->scan;
    const ctf_span *span = scan->span;
    if (ctf_share_key(span->share, packet) != span->share->key) {
        scan->offset += USP_MIN(packet->total_bits / 8, span_end(scan) - scan->offset);
        return;
    }
    if (span->share->is_renumbered) {
        bool is_first = scan->offset == span->offset;
        packet->sequence.value = is_first ? span->sequence : scan->previous.sequence.value;
        packet->sequence = ctf_counter_add(packet->sequence, !is_first);
    }
    enter_packet(stint, packet);
}

ctf_scan_status ctf_begin_packet(ctf_stint *stint)
{
    ctf_scan *scan = stint->scan;
    if (stint->chunk->count + RECORDS_TO_BEGIN > stint->chunk->capacity)
        return CTF_CHUNK_IS_FULL;
    if (scan->span->is_stray) {
        skip_stray_bytes(stint);
        return CTF_GO_ON;
    }
    uint64_t room = span_end(scan) - scan->offset;
    size_t size = USP_MIN(stint->window_start + stint->window_size - scan->offset, room);
    ctf_packet packet = {.file = scan->span->file, .offset = scan->offset};
    char cause[CTF_CAUSE_SIZE];
    ctf_head head = ctf_packet_parse(scan->order.decoder, scan->order.classes, ctf_data(stint),
                                     size, &stint->walk, &packet, cause);
    if (scan->span->is_run)
        packet.total_bits = packet.content_bits = room * 8;
    bool overruns = head == CTF_HEAD_SHORT && stint->walk.position > room * 8;
    if (head == CTF_HEAD_SHORT && !overruns && !stint->window_is_short)
        return CTF_NEEDS_BYTES;
    if (head == CTF_HEAD_BAD)
        skip_bad_packet(stint, cause);
    else if (overruns && span_end(scan) < packet.file->size)
        skip_bad_packet(stint, "the packet's head runs into the next packet");
    else if (head == CTF_HEAD_SHORT)
        skip_bad_packet(stint, NULL);
    else if (!scan->order.stream)
        skip_bad_packet(stint, "the file has changed since the trace was opened");
    else if (scan->span->share)
        meet_shared_packet(stint, &packet);
    else
        enter_packet(stint, &packet);
    return CTF_GO_ON;
}

/* Gives where the next packet starts. */
static uint64_t check_size(ctf_stint *stint)
{
    ctf_scan *scan = stint->scan;
    const ctf_packet *packet = &scan->packet.facts.packet;
    uint64_t size = packet->total_bits / 8, room = span_end(scan) - scan->offset;
    if (size <= room)
        return scan->offset + size;
    if (span_end(scan) < packet->file->size)
        ctf_report(stint, UNSPOOL_NOTICE_FAULT, packet->offset,
                   "the packet's size of %" PRIu64 " bytes is wrong: the next packet starts after "
                   "%" PRIu64,
                   size, room);
    else if (!scan->packet.facts.damaged)
        ctf_report(stint, UNSPOOL_NOTICE_FAULT, packet->file->size,
                   "the file ends %" PRIu64 " bytes before the end of its last packet",
                   size - room);
    return span_end(scan);
}

void ctf_end_packet(ctf_stint *stint)
{
    ctf_scan *scan = stint->scan;
    const ctf_progress *progress = &scan->packet;
    const ctf_packet *packet = &progress->facts.packet;
    uint64_t next = check_size(stint);
    if (stint->piece)
        ((ctf_piece *)stint->piece->detail)->damaged = progress->facts.damaged;
    if (progress->facts.lost_events || progress->position < packet->content_bits / 8 * 8)
        mark(stint, USP_MARK_GAP, scan->now);
    if (ctf_packet_has(packet, USP_ROLE_PACKET_END_CLOCK))
        scan->now = USP_MAX(scan->now, ctf_time(scan, packet->end));
    mark(stint, USP_MARK_PACKET_END, scan->now);
    scan->in_packet = false;
    scan->offset = next;
}
