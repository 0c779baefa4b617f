#include "formats/coresight/input/scan.h"

#include <stdlib.h>
#include <unistd.h>

#include "base/now.h"
#include "formats/coresight/input/detect.h"
#include "io/file.h"
#include "io/socket.h"

/* A channel's framing is found from what comes within this time of its first byte. */
#define SAMPLING_MS 250
#define ENOUGH_SAMPLE_BYTES 8192

unspool_status cs_scan_open(const cs_buffer *buffer, cs_keep keep, cs_scan **scan,
                            unspool_error *error)
{
    *scan = calloc(1, sizeof **scan);
    if (!*scan)
        return usp_fail_memory(error);
    (*scan)->buffer = buffer;
    (*scan)->keep = keep;
    if (buffer->channel)
        return UNSPOOL_OK;
    const char *path = buffer->stored_path ? buffer->stored_path : buffer->path;
    unspool_status status = usp_file_open(path, &(*scan)->descriptor, error);
    if (status < 0) {
        free(*scan);
        *scan = NULL;
    }
    return status;
}

void cs_scan_close(cs_scan *scan)
{
    if (!scan)
        return;
    if (!scan->buffer->channel)
        close(scan->descriptor);
    cs_splitter_free(&scan->splitter);
    free(scan);
}

static bool keeps(const cs_scan *scan, int id)
{
    const cs_span *span = scan->span;
    bool is_source =
        span->framing == UNSPOOL_FRAMING_NONE ? id == span->id : id && id <= CS_LAST_ID;
    if (!is_source || scan->keep != CS_KEEP_DECODED)
        return is_source && scan->keep == CS_KEEP_ALL;
    if (scan->only)
        return span->units->by_id[id] == scan->only;
    return span->units->by_id[id] ||
           (scan->buffer->channel && cs_given_protocol(scan->buffer->capture, id));
}

static void start_span(cs_scan *scan)
{
    const cs_span *span = scan->span = &scan->buffer->spans.items[scan->next_span++];
    scan->offset = scan->buffer->channel ? 0 : span->offset;
    scan->in_span = true;
    if (span->continues) {
        scan->splitter.offset = span->offset;
        return;
    }
    scan->frames_at_gap = scan->splitter.frames;
    unspool_framing framing = scan->aligned_with_syncs ? UNSPOOL_FRAMING_TPIU : span->framing;
    cs_splitter_start(&scan->splitter, framing, span->offset, span->id);
    scan->splitter.searching &= !scan->aligned_with_syncs;
    for (int id = 0; id < CS_ID_COUNT; id++)
        scan->splitter.lanes[id].keep = keeps(scan, id);
}

/* The first unit's scan reads every span, since it reports the trouble of the whole buffer. */
static bool passes_over_span(const cs_scan *scan)
{
    const cs_unit *unit = scan->only;
    return unit && unit->index && (!unit->stream.info.bytes || !keeps(scan, unit->id));
}

static void note_trouble(cs_scan *scan, unspool_notice_kind kind, uint64_t offset, const char *text)
{
    scan->trouble = (cs_trouble){text, kind, (int64_t)offset, NULL};
}

static void end_span(cs_scan *scan)
{
    const cs_buffer *buffer = scan->buffer;
    scan->in_span = false;
    if (scan->next_span < buffer->spans.count && buffer->spans.items[scan->next_span].continues)
        return;
    scan->ends_span = scan->has_gap = true;
    if (!buffer->channel && scan->offset < scan->span->offset + scan->span->size)
        note_trouble(scan, UNSPOOL_NOTICE_FAULT, scan->offset, "the file has become shorter");
    else if (scan->splitter.gathered)
        note_trouble(scan, UNSPOOL_NOTICE_WARNING, scan->splitter.frame_offsets[0],
                     "the last frame is not whole, and is left out");
}

/* A gap at the start, or with no frame since the last gap, interrupts nothing and is ignored. */
static void note_gap(cs_scan *scan, cs_split_stop stop)
{
    if (scan->frames_at_gap == scan->splitter.frames)
        return;
    scan->frames_at_gap = scan->splitter.frames;
    scan->has_gap = true;
    if (stop == CS_SPLIT_BARRIER)
        note_trouble(scan, UNSPOOL_NOTICE_LOST_EVENTS, scan->splitter.stop_offset,
                     "the recorder lost trace here; each source goes on at its next sync");
    else
        note_trouble(scan, UNSPOOL_NOTICE_FAULT, scan->splitter.stop_offset,
                     "a frame is broken here; each source goes on at its next sync");
}

/* Gives UNSPOOL_END at the end of the span. */
static unspool_status read_block(cs_scan *scan, unspool_error *error)
{
    const cs_buffer *buffer = scan->buffer;
    const cs_span *span = scan->span;
    scan->at = scan->size = 0;
    if (!buffer->channel) {
        size_t wanted = USP_MIN(span->offset + span->size - scan->offset, CS_READ_BYTES);
        USP_TRY(usp_file_read(scan->descriptor, buffer->path, scan->offset, scan->block, wanted,
                              &scan->size, error));
    } else {
        unspool_status status =
            usp_channel_read(buffer->channel, scan->block, CS_READ_BYTES, &scan->size, error);
        if (status != UNSPOOL_OK)
            return status;
        if (scan->offset < span->offset) /* the user skips these */
            scan->at = USP_MIN(span->offset - scan->offset, scan->size);
    }
    scan->offset += scan->size;
    return scan->size ? UNSPOOL_OK : UNSPOOL_END;
}

/* The block has a channel's first bytes. Any end or failure is met again by the next read. */
static unspool_status detect_framing(cs_scan *scan, unspool_error *error)
{
    usp_channel *channel = scan->buffer->channel;
    int64_t deadline = usp_now_ms() + SAMPLING_MS;
    for (size_t got; scan->size < ENOUGH_SAMPLE_BYTES; scan->size += got) {
        int64_t left = deadline - usp_now_ms();
        if (left <= 0 || !usp_channel_wait(channel, (int)left) ||
            usp_channel_read(channel, scan->block + scan->size, CS_READ_BYTES - scan->size, &got,
                             NULL) != UNSPOOL_OK)
            break;
    }
    const char *warning;
    USP_TRY(cs_detect_framing(scan->buffer, (cs_sample){scan->block, scan->size}, &warning, error));
    if (warning) {
        scan->next_span = 0;
        start_span(scan);
        scan->at = scan->span->offset;
        scan->trouble = (cs_trouble){warning, UNSPOOL_NOTICE_WARNING, -1, NULL};
    }
    scan->offset = scan->size;
    return UNSPOOL_OK;
}

static bool take_recorded_loss(cs_scan *scan)
{
    const cs_buffer *buffer = scan->buffer;
    if (scan->in_span || scan->next_loss == buffer->losses.count ||
        buffer->losses.items[scan->next_loss].spans_before > scan->next_span)
        return false;
    scan->trouble = buffer->losses.items[scan->next_loss++].trouble;
    return true;
}

void cs_report_trouble(const cs_scan *scan, const usp_listener *listener)
{
    const cs_trouble *trouble = &scan->trouble;
    if (trouble->text)
        usp_notify(listener, trouble->kind, USP_AT_OFFSET(scan->buffer->path, trouble->offset),
                   "%s", trouble->text);
}

unspool_status cs_scan_next(cs_scan *scan, unspool_error *error)
{
    scan->ends_span = scan->has_gap = false;
    scan->trouble.text = NULL;
    if (take_recorded_loss(scan))
        return UNSPOOL_OK;
    if (!scan->in_span && scan->next_span == scan->buffer->spans.count)
        return UNSPOOL_END;
    if (!scan->in_span)
        start_span(scan);
    if (passes_over_span(scan)) {
        scan->bytes += scan->span->size;
        scan->in_span = false;
        return UNSPOOL_OK;
    }
    for (size_t taken = 0; taken < CS_WINDOW_BYTES && !scan->has_gap;) {
        bool is_first = scan->buffer->channel && !scan->offset;
        unspool_status status = scan->at < scan->size ? UNSPOOL_OK : read_block(scan, error);
        if (status < 0 || (status == UNSPOOL_AGAIN && !taken))
            return status;
        if (status == UNSPOOL_END)
            end_span(scan);
        if (status != UNSPOOL_OK)
            break;
        if (is_first && cs_seeks_framing(scan->buffer->capture))
            return detect_framing(scan, error);
        cs_split_stop stop;
        size_t size =
            cs_split(&scan->splitter, scan->block + scan->at, scan->size - scan->at, &stop);
        scan->at += size;
        scan->bytes += size;
        taken += size;
        if (stop != CS_SPLIT_DONE)
            note_gap(scan, stop);
    }
    return scan->splitter.failed ? usp_fail_memory(error) : UNSPOOL_OK;
}
