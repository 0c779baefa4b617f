#include "formats/ctf/stream/interleave.h"

#include <stdlib.h>

/* A file with more keys is read as one stream. */
#define MOST_SHARES 4096

/* ---- Whether a file holds several streams ----
 *
 * Packets with different keys can still be one stream: an ID may be damaged, and a tracer with one
 * buffer may note whichever CPU opened each packet. So a file is split only if its times or its
 * counters do not run on where the key changes. */

typedef struct census {
    ctf_share rule; /* only `by_cpu` is set */
    usp_arena arena;
    usp_map numbers; /* by key: the ctf_counter of its last packet */
    USP_VECTOR(uint64_t) keys;
    ctf_packet previous;
    /* Where the key changes, how often a packet's number follows on from the last one with the
     * same key, and how often from the last one in the file. */
    uint64_t follows_key, follows_file;
    bool has_break, has_too_many, out_of_memory;
} census;

static bool may_overlap(const ctf_packet *before, const ctf_packet *after)
{
    if (!before->stream->stream_class->clock)
        return false;
    if (ctf_packet_has_range(before))
        return after->begin < before->end;
    /* Short times with no begin time to build on can only be read in the file's order. */
    return ctf_packet_has(before, USP_ROLE_CLOCK) || !ctf_short_time_mask(before->stream);
}

static void weigh_change(census *count, const ctf_packet *packet, const ctf_counter *last_of_key)
{
    const ctf_packet *previous = &count->previous;
    count->has_break |=
        may_overlap(previous, packet) || packet->discarded.value < previous->discarded.value;
    count->follows_file += ctf_counter_step(previous->sequence, packet->sequence) == 1;
    count->follows_key += last_of_key ? ctf_counter_step(*last_of_key, packet->sequence) == 1
                                      : packet->sequence.value <= previous->sequence.value;
}

static bool count_packet(void *context, ctf_span span, const ctf_packet *packet)
{
    (void)span;
    census *count = context;
    if (!packet)
        return true;
    uint64_t key = ctf_share_key(&count->rule, packet);
    ctf_counter *number = usp_map_get(&count->numbers, key);
    if (count->keys.count && key != ctf_share_key(&count->rule, &count->previous))
        weigh_change(count, packet, number);
    if (!number) {
        number = USP_NEW(&count->arena, ctf_counter);
        count->out_of_memory =
            !number || !usp_map_put(&count->numbers, key, number) || !USP_PUSH(&count->keys, key);
        count->has_too_many = count->keys.count > MOST_SHARES;
        if (count->out_of_memory || count->has_too_many)
            return false;
    }
    *number = packet->sequence;
    count->previous = *packet;
    return true;
}

/* ---- Giving each packet to its share ---- */

typedef struct dealer {
    ctf_data_file *shares; /* by ascending key */
    size_t count;
    uint64_t grain;
    uint64_t damage_end; /* no span that starts before this offset is extended */
    uint64_t key;        /* of the last packet */
    ctf_counter number;  /* likewise; it has no bits after bytes that are no packet */
} dealer;

static int compare_key_to_share(const void *key, const void *share)
{
    return USP_COMPARE(*(const uint64_t *)key, ((const ctf_data_file *)share)->share.key);
}

/* Bytes that are no packet go to the share of the packet before them. */
static bool deal_packet(void *context, ctf_span span, const ctf_packet *packet)
{
    dealer *deal = context;
    uint64_t step =
        packet && deal->number.bits ? ctf_counter_step(deal->number, packet->sequence) : 0;
    deal->number = packet ? packet->sequence : (ctf_counter){0};
    if (packet)
        deal->key = ctf_share_key(&deal->shares->share, packet);
    if (!ctf_span_is_regular(&span, packet))
        deal->damage_end = span.offset + span.size;
    ctf_data_file *data =
        bsearch(&deal->key, deal->shares, deal->count, sizeof *data, compare_key_to_share);
    if (!data)
        return true;
    span.file = &data->file;
    span.share = &data->share;
    uint64_t skipped = data->share.is_renumbered && step ? step - 1 : 0;
    if (data->share.is_renumbered) {
        span.has_sequence = false;
        span.sequence = skipped;
    }
    ctf_span *last = data->spans.count ? &data->spans.items[data->spans.count - 1] : NULL;
    if (last && !skipped && last->offset >= deal->damage_end && last->packets < UINT32_MAX &&
        span.offset - last->offset < deal->grain)
        ctf_span_extend(last, &span);
    else
        data->out_of_memory |= !USP_PUSH(&data->spans, span);
    return !data->out_of_memory;
}

static int compare_keys(const void *a, const void *b)
{
    return USP_COMPARE(*(const uint64_t *)a, *(const uint64_t *)b);
}

static bool make_shares(ctf_data_file *data, census *count, bool is_renumbered)
{
    data->shares = calloc(count->keys.count, sizeof *data->shares);
    if (!data->shares)
        return false;
    data->share_count = count->keys.count;
    ctf_share share = {.by_cpu = count->rule.by_cpu,
                       .is_renumbered = is_renumbered,
                       .first_key = count->keys.items[0]};
    usp_sort(count->keys.items, count->keys.count, sizeof(uint64_t), compare_keys);
    for (size_t i = 0; i < data->share_count; i++) {
        share.key = count->keys.items[i];
        data->shares[i] = (ctf_data_file){.file = data->file,
                                          .folder = data->folder,
                                          .stream = data->stream,
                                          .has_stream_id = !share.by_cpu,
                                          .stream_id = share.key,
                                          .is_share = true,
                                          .share = share};
    }
    free(data->spans.items);
    data->spans = (ctf_spans){0};
    return true;
}

static bool deal_packets(const ctf_decoder *decoder, ctf_data_file *shares, size_t count,
                         uint64_t grain)
{
    dealer deal = {
        .shares = shares, .count = count, .grain = grain, .key = shares->share.first_key};
    return ctf_walk_packets(decoder, shares, deal_packet, &deal);
}

void ctf_split_interleaved(const ctf_decoder *decoder, ctf_data_file *data, uint64_t grain)
{
    if (!data->ids_vary && !data->cpus_vary)
        return;
    census count = {.rule.by_cpu = !data->ids_vary};
    bool has_memory = ctf_walk_packets(decoder, data, count_packet, &count) && !count.out_of_memory;
    bool is_numbered = ctf_packet_has(&count.previous, USP_ROLE_SEQUENCE_NUMBER);
    bool numbers_each = is_numbered && count.follows_key >= count.follows_file;
    if (has_memory && count.keys.count > 1 && !count.has_too_many &&
        (count.has_break || numbers_each)) {
        /* Each share's spans may cover the whole file, so they must be that much larger. */
        has_memory = make_shares(data, &count, is_numbered && !numbers_each) &&
                     deal_packets(decoder, data->shares, data->share_count,
                                  usp_multiply_saturating(grain, data->share_count));
    }
    data->out_of_memory |= !has_memory;
    free(count.keys.items);
    usp_map_free(&count.numbers);
    usp_arena_free(&count.arena);
}

void ctf_share_rebuild(const ctf_decoder *decoder, ctf_data_file *share)
{
    share->spans.count = 0;
    bool has_memory = deal_packets(decoder, share, 1, 0);
    share->out_of_memory |= !has_memory;
}

void ctf_renumber_shares(ctf_spans *spans)
{
    uint64_t next = 0;
    for (size_t i = 0; i < spans->count; i++) {
        ctf_span *span = &spans->items[i];
        if (span->share && span->share->is_renumbered)
            span->sequence += next;
        next = span->sequence + span->packets;
    }
}
