/* Nothing is known of the clocks yet, so a segment's two ends may lie anywhere in the traces.
 * Sorting every record of a segment by its identity brings them together. */
#include "reader/align/match.h"

#include <stdlib.h>

#include "io/sorter.h"
#include "reader/cursor.h"
#include "reader/segment.h"

#define SIGHTINGS_IN_MEMORY ((size_t)1 << 19)
#define FLOW_SLOTS ((size_t)1 << 16)
/* An identity that is seen more often than this names no one segment. */
#define MOST_SIGHTINGS 256
/* TCP's largest window. A number further behind belongs to a new connection. */
#define LARGEST_WINDOW ((uint32_t)1 << 30)

/* One host's record of one segment. */
typedef struct sighting {
    uint64_t identity;
    int64_t time;
    uint32_t flow, host;
    uint32_t device; /* a hash of the trace and the interface that saw it */
    uint32_t is_sent;
} sighting;

/* How far a host has sent on a connection. Connections that share a slot displace each other. */
typedef struct flow_progress {
    uint64_t flow;
    uint32_t next_sequence;
} flow_progress;

typedef struct matcher {
    unspool_trace *trace;
    usp_host_clocks *clocks;
    usp_host_routes *routes;
    unspool_error *error;
    usp_segment_class *classes; /* by class index */
    flow_progress *flows;
    usp_sorter sorter;
    sighting group[MOST_SIGHTINGS]; /* those of one identity */
    size_t group_size;              /* may be more than it holds */
} matcher;

static int compare_by_host(const void *left, const void *right)
{
    const sighting *a = left, *b = right;
    if (a->identity != b->identity)
        return USP_COMPARE(a->identity, b->identity);
    if (a->host != b->host)
        return USP_COMPARE(a->host, b->host);
    return a->time != b->time ? USP_COMPARE(a->time, b->time) : USP_COMPARE(b->is_sent, a->is_sent);
}

static int compare_by_flow(const void *left, const void *right)
{
    const sighting *a = left, *b = right;
    return a->flow != b->flow ? USP_COMPARE(a->flow, b->flow) : compare_by_host(a, b);
}

/* ---- Reading ---- */

static bool takes_class(void *context, const unspool_class *event_class)
{
    matcher *m = context;
    const unspool_source *source = event_class->info.source;
    return usp_source_has(source, USP_HAS_CTF_PACKETS) &&
           m->clocks->by_source[source->index] != USP_NO_HOST &&
           usp_segment_bind(event_class, &m->classes[event_class->info.index]);
}

/* Offload may have sent the original inside a larger segment, with no record of its own. The
 * receiver's record of that original would then be paired with this later time. */
static bool is_retransmission(matcher *m, size_t host, const usp_tcp_segment *segment)
{
    uint64_t flow = segment->flow + host;
    flow_progress *slot = &m->flows[usp_hash_number(flow) % FLOW_SLOTS];
    uint32_t behind = slot->next_sequence - segment->sequence;
    bool is_behind = slot->flow == flow && !segment->opens && behind && behind <= LARGEST_WINDOW;
    if (!is_behind || segment->length > behind)
        *slot = (flow_progress){flow, segment->sequence + segment->length};
    return is_behind;
}

static unspool_status take_event(matcher *m, const unspool_event *event)
{
    const usp_segment_class *bound = &m->classes[event->class_index];
    usp_text device = bound->device ? usp_read_text(event, bound->device) : (usp_text){"", 0};
    usp_tcp_segment segment;
    if (event->time < -USP_FURTHEST_MATCH || event->time > USP_FURTHEST_MATCH ||
        (device.size == 2 && memcmp(device.bytes, "lo", 2) == 0) ||
        !usp_segment_read(event, bound, &segment))
        return UNSPOOL_OK;
    size_t source = event->packet->stream->info.source->index;
    size_t host = m->clocks->by_source[source];
    if (bound->is_sent && is_retransmission(m, host, &segment))
        return UNSPOOL_OK;
    sighting seen = {.identity = segment.identity,
                     .time = event->time,
                     .flow = (uint32_t)segment.flow,
                     .host = (uint32_t)host,
                     .device = (uint32_t)(usp_hash_bytes(device.bytes, device.size) + source),
                     .is_sent = bound->is_sent};
    return usp_sorter_add(&m->sorter, &seen, m->error);
}

static unspool_status take_events(matcher *m, unspool_cursor *cursor)
{
    const unspool_batch *batch;
    unspool_status status;
    while ((status = unspool_cursor_next(cursor, -1, &batch, m->error)) == UNSPOOL_OK)
        for (size_t i = 0; i < batch->count; i++)
            USP_TRY(take_event(m, batch->events[i]));
    return status == UNSPOOL_END ? UNSPOOL_OK : status;
}

/* ---- Pairing ---- */

/* Gives the end of the sightings by the host of the first. That first one stands for them all,
 * since the others are the packet's way through bridges, bonds and routing. It does not if the
 * same device saw the segment again: then nothing tells which copy is which. Past a hop
 * inside the host, names of devices say nothing, as each container may have its own eth0. */
static const sighting *skip_host(const sighting *first, const sighting *end, bool *is_repeated)
{
    const sighting *next = first + 1;
    for (bool has_passed_on = false; next < end && next->host == first->host; next++) {
        has_passed_on |= next->is_sent != first->is_sent;
        *is_repeated |= !has_passed_on && next->device == first->device;
    }
    return next;
}

/* The sighting that began the segment's way, or NULL if there is no single one. */
static const sighting *find_origin(const sighting *begin, const sighting *end)
{
    const sighting *origin = NULL;
    bool is_unclear = false;
    for (const sighting *first = begin; first < end; first = skip_host(first, end, &is_unclear)) {
        is_unclear |= first->is_sent && origin;
        if (first->is_sent)
            origin = first;
    }
    return is_unclear ? NULL : origin;
}

static void note_match(matcher *m, const sighting *seen)
{
    usp_host_clock *host = &m->clocks->hosts[seen->host];
    host->matches++;
    host->first_match = USP_MIN(host->first_match, seen->time);
    host->last_match = USP_MAX(host->last_match, seen->time);
}

/* Gives UNSPOOL_END if the sightings are not those of one segment. */
static unspool_status pair_up(matcher *m, const sighting *begin, const sighting *end)
{
    const sighting *origin = find_origin(begin, end);
    if (!origin)
        return UNSPOOL_END;
    bool is_matched = false;
    for (const sighting *seen = begin; seen < end; seen++) {
        if (seen == origin || (seen > begin && seen[-1].host == seen->host))
            continue;
        if (!usp_host_routes_add(m->routes, origin->host, seen->host,
                                 (usp_transit){origin->time, seen->time}))
            return usp_fail_memory(m->error);
        note_match(m, seen);
        is_matched = true;
    }
    if (is_matched)
        note_match(m, origin);
    return UNSPOOL_OK;
}

/* Addresses are looked at only where the identity is not enough, as they may be translated. */
static unspool_status end_group(matcher *m)
{
    size_t size = m->group_size;
    m->group_size = 0;
    if (size < 2 || size > MOST_SIGHTINGS)
        return UNSPOOL_OK;
    unspool_status status = pair_up(m, m->group, m->group + size);
    if (status != UNSPOOL_END)
        return status;
    usp_sort(m->group, size, sizeof *m->group, compare_by_flow);
    for (size_t begin = 0, end = 0; begin < size; begin = end) {
        while (end < size && m->group[end].flow == m->group[begin].flow)
            end++;
        USP_TRY(pair_up(m, m->group + begin, m->group + end));
    }
    return UNSPOOL_OK;
}

static unspool_status take_sighting(void *context, const void *item)
{
    matcher *m = context;
    const sighting *seen = item;
    if (atomic_load(&m->trace->cancelled))
        return UNSPOOL_CANCELLED;
    if (m->group_size && seen->identity != m->group[0].identity)
        USP_TRY(end_group(m));
    if (m->group_size < MOST_SIGHTINGS)
        m->group[m->group_size] = *seen;
    m->group_size++;
    return UNSPOOL_OK;
}

static unspool_status match(matcher *m)
{
    usp_cursor_extras extras = {.takes = takes_class, .context = m};
    unspool_cursor *cursor;
    USP_TRY(usp_cursor_open(m->trace, NULL, &extras, &cursor, m->error));
    unspool_status status = take_events(m, cursor);
    unspool_cursor_close(cursor);
    if (status == UNSPOOL_OK)
        status = usp_sorter_drain(&m->sorter, take_sighting, m, m->error);
    if (status != UNSPOOL_OK)
        return status;
    USP_TRY(end_group(m));
    usp_host_routes_trim(m->routes);
    return UNSPOOL_OK;
}

unspool_status usp_match_segments(unspool_trace *trace, usp_host_clocks *clocks,
                                  usp_host_routes *routes, unspool_error *error)
{
    matcher m = {.trace = trace,
                 .clocks = clocks,
                 .routes = routes,
                 .error = error,
                 .classes = calloc(unspool_class_count(trace) + 1, sizeof *m.classes),
                 .flows = calloc(FLOW_SLOTS, sizeof *m.flows),
                 .sorter = {.item_size = sizeof(sighting),
                            .capacity = SIGHTINGS_IN_MEMORY,
                            .compare = compare_by_host}};
    unspool_status status = m.classes && m.flows ? match(&m) : usp_fail_memory(error);
    usp_sorter_free(&m.sorter);
    free(m.classes);
    free(m.flows);
    return status;
}
