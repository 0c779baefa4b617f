#include "coresight/input/survey.h"

#include <inttypes.h>

#include "coresight/input/scan.h"

#define LISTED_IDS 8
#define MANY_IDS 24 /* other bytes, taken as frames, seem to have dozens */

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
    /* Only two of the reserved IDs have a use. */
    bool has_strays = found->reserved_ids > 2 || (found->reserved_ids && found->ids >= MANY_IDS);
    if (buffer->capture->is_raw && (!found->ids || has_strays))
        return "it does not look like frames from its first byte; try --framing none for SWO or "
               "TRBE, or --skip BYTES if the frames start late";
    return NULL;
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
    buffer->feed.bytes = found.size;
    if (!found.size) {
        if (buffer->capture->buffers.count == 1)
            usp_notify(listener, UNSPOOL_NOTICE_WARNING, place, "it holds no trace");
        return UNSPOOL_OK;
    }
    const char *advice = framing_advice(buffer, &found);
    if (advice)
        usp_notify(listener, UNSPOOL_NOTICE_WARNING, place, "%s", advice);
    else if (!found.ids)
        usp_notify(listener, UNSPOOL_NOTICE_WARNING, place, "its frames hold no source's bytes");
    warn_of_unclaimed(loading, buffer, &found);
    /* An idle core in a snapshot is nothing to speak of; a source that the user named is. */
    for (size_t i = 0; buffer->capture->is_raw && found.ids && i < buffer->units.count; i++)
        if (!buffer->units.items[i]->stream.info.bytes)
            usp_notify(listener, UNSPOOL_NOTICE_WARNING, place,
                       "source %u gave nothing: no frame has its ID, which is decimal here",
                       buffer->units.items[i]->id);
    return UNSPOOL_OK;
}
