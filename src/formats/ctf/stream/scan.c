#include <errno.h>
#include <stdio.h>
#include <stdlib.h>

#include "formats/ctf/stream/scan.h"
#include "formats/ctf/stream/stint.h"

/* A counting scan reuses its window, but returns now and then to show progress. */
#define MOST_WINDOWS_COUNTED 64
/* Enough to see that an event is past the limit, wherever alignment makes the window start. */
#define LARGEST_WINDOW ((size_t)USP_MAX_EVENT_BYTES + 2 * USP_MAX_ALIGNMENT / 8)

usp_job *ctf_scan_create(const ctf_scan_order *order)
{
    size_t keys = order->decoder->schema->packet_key_count + 1;
    ctf_scan *scan = calloc(1, sizeof *scan + keys * sizeof(uint64_t));
    if (!scan)
        return NULL;
    const usp_clock *clock = order->stream ? order->stream->clock : NULL;
    scan->order = *order;
    scan->span = order->first;
    scan->offset = order->first->offset;
    scan->has_previous = order->previous != NULL;
    if (order->previous)
        scan->previous = *order->previous;
    scan->cycles = order->cycles;
    scan->now = order->cycles ? ctf_time(scan, order->cycles) : UNSPOOL_NO_TIME + (clock != NULL);
    scan->line = ctf_time_line_of(clock);
    return &scan->job;
}

void ctf_scan_close(usp_job *job)
{
    ctf_scan *scan = USP_CONTAINER(job, ctf_scan, job);
    usp_buffer_free(&scan->head);
    free(scan);
}

void ctf_report(ctf_stint *stint, unspool_notice_kind kind, uint64_t offset, const char *format,
                ...)
{
    ctf_scan *scan = stint->scan;
    char message[2 * CTF_CAUSE_SIZE];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    usp_chunk_notice(stint->chunk, kind, scan->now, scan->order.stream,
                     USP_AT_OFFSET(scan->span->file->path, offset), "%s", message);
    scan->packet.facts.damaged |= kind == UNSPOOL_NOTICE_FAULT;
}

void ctf_report_end(ctf_stint *stint, uint64_t offset, const char *inside)
{
    char reason[128];
    stint->chunk->is_doubtful |= stint->system_error != 0;
    if (stint->system_error)
        ctf_report(stint, UNSPOOL_NOTICE_FAULT, offset, "cannot read: %s",
                   strerror_r(stint->system_error, reason, sizeof reason));
    else if (stint->window_is_short)
        ctf_report(stint, UNSPOOL_NOTICE_FAULT, offset,
                   "the file has shrunk while it was read, and now ends before the end of %s",
                   inside);
    else
        ctf_report(stint, UNSPOOL_NOTICE_FAULT, offset, "the file ends inside %s", inside);
}

/* Alignment counts from the packet's start, so a window starts at a multiple of the largest. */
static uint64_t resume_offset(const ctf_scan *scan)
{
    uint64_t align = scan->order.decoder->schema->max_align;
    return scan->offset + (scan->in_packet ? (scan->packet.position & ~(align - 1)) / 8 : 0);
}

/* Returns how far to read. The read covers the adjacent spans that follow, but stops before a long
 * padding. */
static uint64_t useful_end(const ctf_scan *scan, uint64_t start, size_t capacity)
{
    const ctf_span *span = scan->span;
    while (span + 1 < scan->order.end && span[1].file == span->file &&
           span[1].offset == span->offset + span->size && span[1].offset < start + capacity &&
           span->size - span->used < 8192)
        span++;
    uint64_t end = span->offset + span->used;
    if (scan->in_packet)
        end = USP_MAX(end, scan->offset + (scan->packet.limit + 7) / 8);
    return end;
}

static void load_window(ctf_stint *stint, bool all_that_fits)
{
    const ctf_file *file = stint->scan->span->file;
    usp_chunk *chunk = stint->chunk;
    uint64_t start = resume_offset(stint->scan);
    uint64_t end =
        all_that_fits ? file->size : useful_end(stint->scan, start, chunk->byte_capacity);
    size_t size = USP_MIN(end - USP_MIN(start, end), chunk->byte_capacity);
    ctf_reader_use(&stint->reader, file);
    stint->window_start = start;
    stint->window_size = ctf_reader_copy(&stint->reader, start, chunk->bytes, size);
    stint->window_is_short = stint->window_size < size;
    stint->system_error = stint->reader.system_error;
    memset(chunk->bytes + stint->window_size, 0, USP_SLACK);
    stint->piece = NULL;
    if (stint->scan->in_packet)
        ctf_open_piece(stint);
}

static ctf_scan_status scan_window(ctf_stint *stint)
{
    ctf_scan *scan = stint->scan;
    const ctf_file *file = scan->span->file;
    ctf_scan_status status = CTF_GO_ON;
    while (status == CTF_GO_ON && scan->span < scan->order.end && !stint->chunk->arena.failed) {
        if (scan->in_packet) {
            status = ctf_scan_content(stint);
            if (status == CTF_GO_ON)
                ctf_end_packet(stint);
        } else if (scan->offset >= scan->span->offset + scan->span->size) {
            if (++scan->span < scan->order.end)
                scan->offset = scan->span->offset;
        } else if (scan->span->file != file || scan->offset < stint->window_start ||
                   scan->offset > stint->window_start + stint->window_size) {
            status = CTF_NEEDS_BYTES;
        } else {
            status = ctf_begin_packet(stint);
        }
    }
    return status;
}

static void read_previous_packet(ctf_stint *stint)
{
    ctf_scan *scan = stint->scan;
    const ctf_span *before = scan->order.before;
    scan->order.before = NULL;
    ctf_reader_use(&stint->reader, before->file);
    scan->has_previous = ctf_packet_read(scan->order.decoder, scan->order.classes, &stint->reader,
                                         before->last_offset, &scan->previous);
    if (scan->has_previous && before->share && before->share->is_renumbered) {
        scan->previous.sequence.value = before->sequence;
        scan->previous.sequence = ctf_counter_add(scan->previous.sequence, before->packets - 1);
    }
}

static void report_progress(ctf_scan *scan, usp_chunk *chunk)
{
    uint64_t done = scan->span < scan->order.end ? resume_offset(scan) - scan->span->offset : 0;
    for (const ctf_span *span = scan->order.first; span < scan->span; span++)
        done += span->size;
    chunk->input_bytes = done - scan->bytes_reported;
    scan->bytes_reported = done;
}

static unspool_status fill_chunk(ctf_stint *stint)
{
    ctf_scan *scan = stint->scan;
    usp_chunk *chunk = stint->chunk;
    bool is_stuck = false;
    for (size_t windows = 0; windows < MOST_WINDOWS_COUNTED; windows += !is_stuck) {
        const ctf_span *span = scan->span;
        uint64_t offset = scan->offset, position = scan->in_packet ? scan->packet.position : 0;
        bool in_packet = scan->in_packet;
        load_window(stint, is_stuck);
        int trouble = stint->system_error;
        if (trouble == ENOMEM || trouble == EMFILE || trouble == ENFILE)
            return usp_fail_system(stint->fill->error, trouble, span->file->path, "read");
        ctf_scan_status status = scan_window(stint);
        if (chunk->arena.failed || stint->reader.window.failed || scan->head.failed)
            return usp_fail_memory(stint->fill->error);
        if (scan->span == scan->order.end)
            return UNSPOOL_END;
        is_stuck = status == CTF_NEEDS_BYTES && scan->span == span && scan->offset == offset &&
                   scan->in_packet == in_packet &&
                   (!in_packet || scan->packet.position == position);
        if (!is_stuck && (!stint->fill->counts || chunk->count))
            break;
        /* One event or head is larger than the window. No record points into the window yet, so it
         * can be replaced. */
        if (is_stuck && stint->window_size == chunk->byte_capacity &&
            !usp_chunk_grow_bytes(chunk, USP_MIN(2 * chunk->byte_capacity, LARGEST_WINDOW)))
            return usp_fail_memory(stint->fill->error);
    }
    return UNSPOOL_OK;
}

unspool_status ctf_scan_fill(usp_job *job, usp_fill *fill)
{
    ctf_stint stint;
    stint.scan = USP_CONTAINER(job, ctf_scan, job);
    stint.fill = fill;
    stint.chunk = fill->chunk;
    stint.reader = (ctf_reader){0};
    fill->counted.stream = stint.scan->order.stream;
    if (stint.scan->order.before)
        read_previous_packet(&stint);
    unspool_status status = fill_chunk(&stint);
    report_progress(stint.scan, fill->chunk);
    ctf_reader_close(&stint.reader);
    return status;
}
