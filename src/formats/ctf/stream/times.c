/* The part of a scan that judges doubtful times. Each short time builds on the one before, so a
 * single wrong one would move all the events after it. */
#include <inttypes.h>

#include "formats/ctf/stream/stint.h"

/* The table's entry for the present packet, if it comes from an index. */
static const ctf_span *index_entry(const ctf_scan *scan)
{
    return scan->span->indexed && scan->span->packets == 1 ? scan->span : NULL;
}

static const ctf_span *next_packet(const ctf_scan *scan)
{
    const ctf_span *next = scan->span + 1;
    bool is_known = scan->offset == scan->span->last_offset && next < scan->order.stream_end;
    return is_known && next->has_begin ? next : NULL;
}

static ctf_doubt doubt_here(const ctf_scan *scan)
{
    const ctf_progress *progress = &scan->packet;
    const ctf_span *entry = index_entry(scan);
    return (ctf_doubt){.decoder = scan->order.decoder,
                       .packet = &progress->facts.packet,
                       .keys = scan->keys,
                       .position = progress->position,
                       .limit = progress->limit,
                       .is_cut = progress->is_cut,
                       .cycles = scan->cycles,
                       .floor = progress->floor,
                       .bound = progress->bound,
                       .bound_is_confirmed = next_packet(scan) ||
                                             (entry && entry->end == progress->facts.packet.end)};
}

/* Returns the packet's begin time, unless two other times contradict it. It then returns the
 * index's begin time or the previous packet's end. */
static uint64_t begin_by_witnesses(const ctf_scan *scan)
{
    const ctf_packet *packet = &scan->packet.facts.packet, *previous = &scan->previous;
    const ctf_span *entry = index_entry(scan);
    uint64_t mask = packet->stream->short_header.time.mask;
    bool knows_previous = scan->has_previous && ctf_packet_has_range(previous);
    if (entry && knows_previous && entry->begin - previous->end <= mask &&
        USP_MAX(entry->begin, packet->begin) - USP_MIN(entry->begin, packet->begin) > mask)
        return entry->begin;
    bool is_indexed = entry && entry->end == packet->end;
    bool follows = knows_previous && previous->end <= packet->end;
    if (!is_indexed && !(follows && ctf_short_time_mask(packet->stream)))
        return packet->begin;
    uint64_t other = is_indexed ? entry->begin : previous->end;
    bool is_too_early = packet->begin < other && other - packet->begin > mask &&
                        (!follows || packet->begin < previous->begin);
    return packet->begin > packet->end || is_too_early ? other : packet->begin;
}

static uint64_t believable_begin(ctf_stint *stint)
{
    const ctf_scan *scan = stint->scan;
    const ctf_packet *packet = &scan->packet.facts.packet;
    if (!packet->end_is_wide)
        return packet->begin;
    uint64_t begin = begin_by_witnesses(scan);
    /* A 32-bit counter in 64-bit fields ends a packet before its begin whenever it wraps. */
    bool is_suspect = packet->end && begin > packet->end && begin > UINT32_MAX;
    if (!is_suspect || scan->has_previous || !ctf_short_time_mask(packet->stream))
        return begin;
    const ctf_span *next = next_packet(scan);
    ctf_doubt doubt = doubt_here(scan);
    doubt.cycles = 0;
    doubt.bound = packet->end;
    doubt.bound_is_confirmed = next && next->begin >= packet->end && next->begin < begin;
    return ctf_begin_by_events(&doubt, &stint->reader);
}

/* If the previous packet begins after its own end, its end time is the one to compare with. */
static bool goes_back(const ctf_scan *scan)
{
    const ctf_packet *previous = &scan->previous;
    bool goes_by_end = previous->end_is_wide && previous->end && previous->end < previous->begin;
    return scan->has_previous &&
           scan->packet.facts.packet.begin < (goes_by_end ? previous->end : previous->begin);
}

static void check_begin_time(ctf_stint *stint)
{
    ctf_scan *scan = stint->scan;
    ctf_packet *packet = &scan->packet.facts.packet;
    uint64_t better = believable_begin(stint);
    if (better != packet->begin)
        ctf_report(stint, UNSPOOL_NOTICE_FAULT, packet->offset,
                   "the packet's begin time of %" PRIu64 " cycles is wrong; %" PRIu64 " is used",
                   packet->begin, better);
    else if (goes_back(scan))
        ctf_report(stint, UNSPOOL_NOTICE_WARNING, packet->offset,
                   "the time goes back: the packet begins before the one before it");
    scan->cycles = packet->begin = better;
}

/* An early time is doubted only if it lies long before a begin time that the index or the previous
 * packet confirms. */
static uint64_t earliest_plausible_time(const ctf_scan *scan)
{
    const ctf_packet *packet = &scan->packet.facts.packet;
    const ctf_span *entry = index_entry(scan);
    uint64_t mask = ctf_short_time_mask(packet->stream), witness = entry ? entry->begin : 0;
    if (!entry && scan->has_previous && ctf_packet_has_range(&scan->previous))
        witness = scan->previous.end;
    uint64_t begin = USP_MIN(witness, packet->begin);
    return mask && begin > mask ? begin - mask : 0;
}

void ctf_start_clock(ctf_stint *stint)
{
    ctf_scan *scan = stint->scan;
    ctf_progress *progress = &scan->packet;
    const ctf_packet *packet = &progress->facts.packet;
    progress->bound = UINT64_MAX;
    if (ctf_packet_has(packet, USP_ROLE_CLOCK))
        check_begin_time(stint);
    if (!ctf_packet_has_range(packet) || !packet->end_is_wide)
        return;
    /* Old tracers put events between two packets' times, so the next begin time counts too. */
    const ctf_span *next = next_packet(scan);
    progress->bound = USP_MAX(packet->end, next ? next->begin : 0);
    progress->floor = earliest_plausible_time(scan);
}

bool ctf_settle_time(ctf_stint *stint, ctf_event *event)
{
    ctf_scan *scan = stint->scan;
    ctf_progress *packet = &scan->packet;
    ctf_doubt doubt = doubt_here(scan);
    /* A ruling reads the rest of the packet, so each packet gets at most one. */
    packet->floor = 0;
    packet->bound = UINT64_MAX;
    ctf_ruling ruling = ctf_rule_on_time(&doubt, &stint->reader);
    uint64_t offset = scan->offset + packet->position / 8;
    if (ruling == CTF_TIME_IS_WRONG) {
        ctf_report(stint, UNSPOOL_NOTICE_FAULT, offset,
                   "the event's time lies outside its packet; it gets the time of the one before");
        stint->walk.cycles = event->cycles = scan->cycles;
    } else if (ruling == CTF_EARLIER_IS_WRONG || ruling == CTF_BEGIN_IS_WRONG) {
        ctf_report(stint, UNSPOOL_NOTICE_FAULT, offset, "%s is too late",
                   ruling == CTF_BEGIN_IS_WRONG ? "the packet's begin time"
                                                : "the time of an event before this one");
        stint->walk.cycles = event->cycles -= (uint64_t)1 << event->cycles_bits;
        packet->has_gone_back = true;
    }
    return ruling != CTF_GARBAGE;
}

bool ctf_settle_leap(ctf_stint *stint, ctf_event *event)
{
    ctf_scan *scan = stint->scan;
    ctf_progress *packet = &scan->packet;
    uint64_t leap = USP_MAX(event->cycles, scan->cycles) - USP_MIN(event->cycles, scan->cycles);
    bool follows_garbage = packet->wild_end == packet->position;
    if (!packet->has_event || event->cycles_bits != 64 ||
        leap <= (follows_garbage ? CTF_NEAR_CYCLES : CTF_ABSURD_CYCLES))
        return true;
    ctf_doubt doubt = doubt_here(scan);
    ctf_ruling ruling = ctf_rule_on_leap(&doubt, &stint->reader);
    uint64_t end = ctf_data_offset(stint) * 8 + stint->walk.position;
    if (ruling == CTF_BOUND_IS_WRONG && !(follows_garbage && end >= packet->limit))
        return true;
    stint->walk.cycles = event->cycles = scan->cycles;
    if (!follows_garbage)
        ctf_report(stint, UNSPOOL_NOTICE_FAULT, scan->offset + packet->position / 8, "%s",
                   ruling == CTF_GARBAGE
                       ? "the events from here on have wild times, and are skipped while they do"
                       : "the event's time is wild; it gets the time of the one before");
    if (ruling == CTF_TIME_IS_WRONG && !follows_garbage)
        return true;
    packet->wild_end = end;
    return false;
}
