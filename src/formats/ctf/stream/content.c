/* The part of a scan that decodes a packet's events. The sprint takes the ordinary ones, and this
 * file takes each of the others with every check. */
#include <inttypes.h>
#include <stdio.h>

#include "formats/ctf/stream/stint.h"

#define MOST_EVENTS_AT_WRAP 16

typedef enum outcome {
    TAKEN,
    NEEDS_BYTES,
    STOPPED /* the rest of the packet is given up, or holds nothing */
} outcome;

static uint64_t file_offset(const ctf_scan *scan)
{
    return scan->offset + scan->packet.position / 8;
}

static outcome give_up(ctf_stint *stint, const char *cause)
{
    const ctf_scan *scan = stint->scan;
    ctf_report(stint, UNSPOOL_NOTICE_FAULT, file_offset(scan), "%s; %" PRIu64 " bytes are skipped",
               cause, (scan->packet.limit - scan->packet.position + 7) / 8);
    return STOPPED;
}

/* How many bits from the event's start on are zero, within the content. */
static uint64_t zero_bits(ctf_stint *stint)
{
    ctf_scan *scan = stint->scan;
    ctf_progress *packet = &scan->packet;
    uint64_t start = (packet->position + 7) / 8;
    if (stint->walk.data[start - ctf_data_offset(stint)])
        return 0;
    if (packet->nonzero_at <= scan->offset + start)
        packet->nonzero_at = ctf_reader_skip_zeros(&stint->reader, scan->offset + start,
                                                   scan->offset + (packet->limit + 7) / 8);
    return (packet->nonzero_at - scan->offset) * 8 - packet->position;
}

static bool may_have_zero_tail(const ctf_packet *packet)
{
    return !ctf_packet_has_size(packet) && packet->stream->stream_class->event_header;
}

/* Whether the event's first bytes are zeros, so that it is worth looking further. */
static bool starts_with_zeros(const ctf_stint *stint, uint64_t size)
{
    uint64_t start = (stint->scan->packet.position + 7) / 8 - ctf_data_offset(stint);
    unsigned bits = (unsigned)USP_MIN(size / 8 * 8, 64);
    return !bits || !(usp_load_le64(stint->walk.data + start) & usp_low_mask(bits));
}

/* Reports a zero fill, which could otherwise decode as events of ID 0 at time 0. `size` is that of
 * the event, or of its header. */
static bool stops_at_zeros(ctf_stint *stint, const ctf_event *event, uint64_t size)
{
    ctf_scan *scan = stint->scan;
    ctf_progress *packet = &scan->packet;
    if (!starts_with_zeros(stint, size))
        return false;
    uint64_t zeros = zero_bits(stint), left = packet->limit - packet->position;
    if (may_have_zero_tail(&packet->facts.packet) && zeros >= left && left >= 2 * size) {
        ctf_report(stint, UNSPOOL_NOTICE_WARNING, file_offset(scan),
                   "the last %" PRIu64 " bytes are zeros, and hold no events", left / 8);
        packet->position = packet->limit;
        return true;
    }
    bool is_untimely = event->cycles < scan->cycles || event->cycles > packet->bound;
    /* A coarse clock may well give a few events the same time just as its low bits wrap. */
    bool is_at_wrap = event->cycles_bits && event->cycles_bits <= 16 &&
                      zeros <= MOST_EVENTS_AT_WRAP * size &&
                      event->cycles - scan->cycles <= usp_low_mask(event->cycles_bits) / 64;
    bool is_repeated = zeros >= 2 * size && event->cycles_bits && scan->cycles && !is_at_wrap;
    if (zeros < size || !(is_repeated || (is_untimely && packet->bound != UINT64_MAX)))
        return false;
    give_up(stint, "the events are overwritten with zeros");
    return true;
}

static void note_time(ctf_stint *stint, uint64_t cycles, uint64_t events)
{
    ctf_scan *scan = stint->scan;
    scan->packet.last_cycles = cycles;
    scan->packet.has_event = true;
    scan->now = ctf_time(scan, cycles);
    if (stint->piece) {
        if (stint->piece->first_time == UNSPOOL_NO_TIME)
            stint->piece->first_time = scan->now;
        stint->piece->last_time = scan->now;
        return;
    }
    struct usp_counted *counted = &stint->fill->counted;
    counted->first = counted->events ? USP_MIN(counted->first, scan->now) : scan->now;
    counted->last = USP_MAX(counted->last, scan->now);
    counted->events += events;
}

static void take_event(ctf_stint *stint, const ctf_event *event)
{
    ctf_scan *scan = stint->scan;
    ctf_progress *packet = &scan->packet;
    usp_chunk *chunk = stint->chunk;
    if (packet->has_event && event->cycles < packet->last_cycles) {
        /* The horizon keeps the merge at the later time, even if the event that has it is not
         * selected. */
        if (stint->piece)
            usp_chunk_mark(chunk, USP_MARK_HORIZON, scan->now, NULL);
        if (!packet->has_gone_back)
            ctf_report(stint, UNSPOOL_NOTICE_WARNING, file_offset(scan),
                       "the time goes back by %" PRIu64 " cycles",
                       packet->last_cycles - event->cycles);
        packet->has_gone_back = true;
    }
    note_time(stint, event->cycles, 1);
    uint32_t index = event->entry->index;
    if (stint->fill->counts)
        stint->fill->counts[index]++;
    else if (stint->fill->wanted[index] && usp_chunk_grow_records(chunk, 1))
        chunk->records[chunk->count++] = (unspool_event){.time = scan->now,
                                                         .cycles = event->cycles,
                                                         .packet = stint->piece,
                                                         .class_index = index,
                                                         .offset = (uint32_t)event->offset};
    else if (stint->fill->wanted[index])
        chunk->arena.failed = true;
}

static outcome run_short(ctf_stint *stint, const ctf_event *event, uint64_t origin)
{
    ctf_scan *scan = stint->scan;
    ctf_progress *packet = &scan->packet;
    bool overruns = stint->walk.position > packet->limit - origin;
    if (!overruns && !stint->window_is_short)
        return NEEDS_BYTES;
    bool is_sized = ctf_packet_has_size(&packet->facts.packet);
    if (overruns && !is_sized && packet->limit - packet->position < 8) {
        packet->position = packet->limit; /* the padding of the last byte */
        return STOPPED;
    }
    bool at_file_end = scan->offset + packet->limit / 8 == scan->span->file->size;
    if (overruns && !(at_file_end && (packet->is_cut || !is_sized))) {
        char cause[CTF_CAUSE_SIZE];
        snprintf(cause, sizeof cause, "the event %.60s runs past the end of its packet",
                 event->entry ? event->entry->event_class->info.name : "header");
        return give_up(stint, cause);
    }
    ctf_report_end(stint, file_offset(scan), "an event");
    return STOPPED;
}

/* `origin` is the walk's position 0, in bits from the packet's start. */
static outcome take_carefully(ctf_stint *stint, uint64_t origin)
{
    ctf_scan *scan = stint->scan;
    ctf_progress *packet = &scan->packet;
    usp_walk *walk = &stint->walk;
    ctf_event event;
    char cause[CTF_CAUSE_SIZE];
    uint64_t start = walk->position;
    ctf_head head = ctf_event_parse(scan->order.classes, walk, &event, cause);
    if (head == CTF_HEAD_SHORT)
        return run_short(stint, &event, origin);
    if (walk->position > start && walk->position <= walk->limit &&
        stops_at_zeros(stint, &event, walk->position - start))
        return STOPPED;
    if (head == CTF_HEAD_BAD)
        return give_up(stint, cause);
    if ((event.cycles > packet->bound || event.cycles < packet->floor) &&
        !ctf_settle_time(stint, &event))
        return give_up(stint,
                       "the event's time lies outside its packet, and what follows is garbage");
    if (packet->bound != UINT64_MAX || ctf_settle_leap(stint, &event))
        take_event(stint, &event);
    return TAKEN;
}

static void keep_place(ctf_stint *stint, uint64_t origin)
{
    stint->scan->packet.position = origin + stint->walk.position;
    stint->scan->packet.order = stint->walk.order;
    stint->scan->cycles = stint->walk.cycles;
}

ctf_scan_status ctf_scan_content(ctf_stint *stint)
{
    ctf_scan *scan = stint->scan;
    ctf_progress *packet = &scan->packet;
    usp_walk *walk = &stint->walk;
    uint64_t origin = ctf_data_offset(stint) * 8;
    uint64_t window_end = (stint->window_start + stint->window_size - scan->offset) * 8;
    usp_walk_start(walk, ctf_data(stint), packet->position - origin,
                   USP_MIN(packet->limit, window_end) - origin);
    walk->packet_keys = scan->keys;
    walk->cycles = scan->cycles;
    walk->order = packet->order;
    const ctf_stream_decoder *classes = scan->order.classes;
    ctf_sprint sprint = {.stream = classes,
                         .piece = stint->piece,
                         .line = scan->line,
                         .stops_at_zero = classes->short_header.time.mask ||
                                          may_have_zero_tail(&packet->facts.packet)};

    while (packet->position < packet->limit && !stint->chunk->arena.failed) {
        if (stint->chunk->count >= stint->chunk->capacity)
            return CTF_CHUNK_IS_FULL;
        outcome result = take_carefully(stint, origin);
        if (result != TAKEN)
            return result == NEEDS_BYTES ? CTF_NEEDS_BYTES : CTF_GO_ON;
        keep_place(stint, origin);
        /* The next event needs every check too if a field has set the clock back, or after
         * garbage. */
        if (walk->cycles < packet->last_cycles || packet->wild_end == packet->position)
            continue;
        sprint.bound = USP_MIN(packet->bound, usp_add_saturating(walk->cycles, CTF_ABSURD_CYCLES));
        /* The sprint does not measure events, so it never sees enough bytes for too large a one. */
        uint64_t limit = walk->limit;
        walk->limit = USP_MIN(limit, walk->position + USP_MAX_EVENT_BITS);
        uint64_t events = ctf_sprint_run(&sprint, walk, stint->fill);
        walk->limit = limit;
        keep_place(stint, origin);
        if (events)
            note_time(stint, walk->cycles, events);
    }
    return CTF_GO_ON;
}
