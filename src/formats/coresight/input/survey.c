#include "formats/coresight/input/survey.h"

#include <inttypes.h>

#define LISTED_IDS 8
#define MANY_IDS 24   /* other bytes, taken as frames, seem to have dozens */
#define NOISE_SHARE 8 /* an ID with this part of the unclaimed bytes is more than noise */
#define NOISE_ADVICE                                                                               \
    "some or all of it does not look like frames; try --framing none for SWO or TRBE, or --skip "  \
    "BYTES if the frames start late. A buffer that never filled ends like this too"

typedef struct findings {
    uint64_t unclaimed[CS_ID_COUNT]; /* bytes, by ID */
    uint64_t size, full_syncs;
    size_t ids, reserved_ids; /* that have bytes */
} findings;

static unspool_status credit_span(cs_buffer *buffer, cs_scan *scan, findings *found,
                                  unspool_error *error)
{
    const cs_span *span = scan->span;
    for (int id = 0; id < CS_ID_COUNT; id++) {
        uint64_t bytes = scan->splitter.lanes[id].total;
        scan->splitter.lanes[id].total = 0;
        if (!bytes || (!id && span->framing != UNSPOOL_FRAMING_NONE))
            continue;
        bool is_source = span->framing == UNSPOOL_FRAMING_NONE || id <= CS_LAST_ID;
        cs_unit *unit = is_source ? span->units->by_id[id] : NULL;
        unspool_protocol given = cs_given_protocol(buffer->capture, id);
        if (!unit && is_source && given) {
            unit = cs_add_unit(buffer, span->units, (uint8_t)id, given);
            if (!unit)
                return usp_fail_memory(error);
        }
        uint64_t *sum = unit ? &unit->stream.info.bytes : &found->unclaimed[id];
        *(is_source ? &found->ids : &found->reserved_ids) += !*sum;
        *sum += bytes;
    }
    return UNSPOOL_OK;
}

static unspool_status count_bytes(cs_buffer *buffer, findings *found, unspool_error *error)
{
    cs_scan *scan;
    USP_TRY(cs_scan_open(buffer, CS_KEEP_NONE, &scan, error));
    unspool_status status;
    do {
        status = cs_scan_next(scan, error);
        if (status == UNSPOOL_OK && scan->ends_span)
            status = credit_span(buffer, scan, found, error);
    } while (status == UNSPOOL_OK);
    found->size = scan->bytes;
    found->full_syncs = scan->splitter.full_syncs;
    cs_scan_close(scan);
    return status < 0 ? status : UNSPOOL_OK;
}

/* Real frames use at most two of the reserved IDs, so more of them mean random bytes. */
static bool has_noise(const findings *found)
{
    return found->reserved_ids > 2 || (found->reserved_ids && found->ids >= MANY_IDS);
}

/* What is wrong with the framing and what to try, or NULL. */
static const char *framing_advice(const cs_buffer *buffer, const findings *found)
{
    unspool_framing framing = buffer->spans.items[0].framing;
    if (framing == UNSPOOL_FRAMING_NONE)
        return NULL;
    if (framing != UNSPOOL_FRAMING_ALIGNED)
        return found->full_syncs ? NULL
                                 : "no full sync (FF FF FF 7F) shows where its frames start; try "
                                   "--framing aligned with --skip BYTES, or --framing none";
    if (found->full_syncs)
        return CS_PORT_ADVICE;
    return buffer->capture->is_raw && (!found->ids || has_noise(found)) ? NOISE_ADVICE : NULL;
}

const char *cs_survey_pipe(const cs_scan *scan)
{
    const cs_splitter *splitter = &scan->splitter;
    findings found = {.full_syncs = splitter->full_syncs};
    for (int id = 1; id < CS_ID_COUNT; id++)
        *(id <= CS_LAST_ID ? &found.ids : &found.reserved_ids) += splitter->lanes[id].total > 0;
    /* Until the pipe ends, a sync or a source that is missing may still arrive. */
    bool is_certain = scan->ends_span ? scan->bytes > 0
                                      : splitter->framing == UNSPOOL_FRAMING_ALIGNED &&
                                            (found.full_syncs || has_noise(&found));
    return is_certain ? framing_advice(scan->buffer, &found) : NULL;
}

/* Takes the IDs that have only noise off the unclaimed ones, and gives how many bytes that was. */
static uint64_t drop_noise(findings *found)
{
    uint64_t all = 0, dropped = 0;
    for (int id = 0; id < CS_ID_COUNT; id++)
        all += found->unclaimed[id];
    for (int id = 0; id < CS_ID_COUNT; id++) {
        if (found->unclaimed[id] < all / NOISE_SHARE || id > CS_LAST_ID) {
            dropped += found->unclaimed[id];
            found->unclaimed[id] = 0;
        }
    }
    return dropped;
}

static void warn_of_unclaimed(const cs_loading *loading, const cs_buffer *buffer,
                              const findings *found)
{
    usp_buffer list = {0};
    size_t count = 0;
    for (int id = 0; id <= CS_LAST_ID; id++)
        if (found->unclaimed[id] && count++ < LISTED_IDS)
            usp_append_format(&list, "%s%d (%" PRIu64 " bytes)", count > 1 ? ", " : "", id,
                              found->unclaimed[id]);
    if (count > LISTED_IDS)
        usp_append_format(&list, " and %zu more", count - LISTED_IDS);
    if (count)
        usp_notify(&loading->listener, UNSPOOL_NOTICE_WARNING, USP_IN_FILE(buffer->path),
                   "no protocol is known for source%s %s; --protocol ID=NAME gives one",
                   count > 1 ? "s" : "", usp_buffer_string(&list));
    usp_buffer_free(&list);
}

unspool_status cs_survey_buffer(const cs_loading *loading, cs_buffer *buffer)
{
    const usp_listener *listener = &loading->listener;
    usp_place place = USP_IN_FILE(buffer->path);
    findings found = {0};
    USP_TRY(count_bytes(buffer, &found, loading->error));
    buffer->bytes = found.size;
    if (!found.size) {
        if (buffer->capture->buffers.count == 1)
            usp_notify(listener, UNSPOOL_NOTICE_WARNING, place, "it holds no trace");
        return UNSPOOL_OK;
    }
    const char *advice = framing_advice(buffer, &found);
    buffer->has_noise = has_noise(&found);
    uint64_t noise = buffer->has_noise ? drop_noise(&found) : 0;
    if (advice)
        usp_notify(listener, UNSPOOL_NOTICE_WARNING, place, "%s", advice);
    else if (noise)
        usp_notify(listener, UNSPOOL_NOTICE_WARNING, place,
                   "%" PRIu64 " bytes have IDs at random, and are left out; a buffer that never "
                   "filled ends in such stale memory",
                   noise);
    else if (!found.ids)
        usp_notify(listener, UNSPOOL_NOTICE_WARNING, place, "its frames hold no source's bytes");
    warn_of_unclaimed(loading, buffer, &found);
    /* An idle core in a snapshot is normal, so only sources that the user named get a warning. */
    for (size_t i = 0; buffer->capture->is_raw && found.ids && i < buffer->units.count; i++)
        if (!buffer->units.items[i]->stream.info.bytes)
            usp_notify(listener, UNSPOOL_NOTICE_WARNING, place,
                       "source %u gave nothing: no frame has its ID, which is decimal here",
                       buffer->units.items[i]->id);
    return UNSPOOL_OK;
}
