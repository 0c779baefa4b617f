#include <errno.h>
#include <stdio.h>
#include <stdlib.h>

#include "formats/ctf/stream/pass.h"
#include "formats/ctf/stream/scan.h"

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

void ctf_report(ctf_pass *pass, unspool_notice_kind kind, uint64_t offset, const char *format, ...)
{
    ctf_scan *scan = pass->scan;
    char message[2 * CTF_CAUSE_SIZE];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    usp_chunk_notice(pass->chunk, kind, scan->now, scan->order.stream,
                     USP_AT_OFFSET(scan->span->file->path, offset), "%s", message);
    scan->packet.facts.damaged |= kind == UNSPOOL_NOTICE_FAULT;
}

void ctf_report_end(ctf_pass *pass, uint64_t offset, const char *inside)
{
    char reason[128];
    pass->chunk->is_doubtful |= pass->system_error != 0;
    if (pass->system_error)
        ctf_report(pass, UNSPOOL_NOTICE_FAULT, offset, "cannot read: %s",
                   strerror_r(pass->system_error, reason, sizeof reason));
    else if (pass->window_is_short)
        ctf_report(pass, UNSPOOL_NOTICE_FAULT, offset,
                   "the file has shrunk while it was read, and now ends before the end of %s",
                   inside);
    else
        ctf_report(pass, UNSPOOL_NOTICE_FAULT, offset, "the file ends inside %s", inside);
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

static void load_window(ctf_pass *pass, bool all_that_fits)
{
    const ctf_file *file = pass->scan->span->file;
    usp_chunk *chunk = pass->chunk;
    uint64_t start = resume_offset(pass->scan);
    uint64_t end = all_that_fits ? file->size : useful_end(pass->scan, start, chunk->byte_capacity);
    size_t size = USP_MIN(end - USP_MIN(start, end), chunk->byte_capacity);
    ctf_reader_use(&pass->reader, file);
    pass->window_start = start;
    pass->window_size = ctf_reader_copy(&pass->reader, start, chunk->bytes, size);
    pass->window_is_short = pass->window_size < size;
    pass->system_error = pass->reader.system_error;
    memset(chunk->bytes + pass->window_size, 0, USP_SLACK);
    pass->piece = NULL;
    if (pass->scan->in_packet)
        ctf_open_piece(pass);
}

static ctf_step scan_window(ctf_pass *pass)
{
    ctf_scan *scan = pass->scan;
    const ctf_file *file = scan->span->file;
    ctf_step step = CTF_GO_ON;
    while (step == CTF_GO_ON && scan->span < scan->order.end && !pass->chunk->arena.failed) {
        if (scan->in_packet) {
            step = ctf_scan_content(pass);
            if (step == CTF_GO_ON)
                ctf_end_packet(pass);
        } else if (scan->offset >= scan->span->offset + scan->span->size) {
            if (++scan->span < scan->order.end)
                scan->offset = scan->span->offset;
        } else if (scan->span->file != file || scan->offset < pass->window_start ||
                   scan->offset > pass->window_start + pass->window_size) {
            step = CTF_NEEDS_BYTES;
        } else {
            step = ctf_begin_packet(pass);
        }
    }
    return step;
}

static void read_previous_packet(ctf_pass *pass)
{
    ctf_scan *scan = pass->scan;
    const ctf_span *before = scan->order.before;
    scan->order.before = NULL;
    ctf_reader_use(&pass->reader, before->file);
    scan->has_previous = ctf_packet_read(scan->order.decoder, scan->order.classes, &pass->reader,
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

static unspool_status fill_chunk(ctf_pass *pass)
{
    ctf_scan *scan = pass->scan;
    usp_chunk *chunk = pass->chunk;
    bool is_stuck = false;
    for (size_t windows = 0; windows < MOST_WINDOWS_COUNTED; windows += !is_stuck) {
        const ctf_span *span = scan->span;
        uint64_t offset = scan->offset, position = scan->in_packet ? scan->packet.position : 0;
        bool in_packet = scan->in_packet;
        load_window(pass, is_stuck);
        int trouble = pass->system_error;
        if (trouble == ENOMEM || trouble == EMFILE || trouble == ENFILE)
            return usp_fail_system(pass->fill->error, trouble, span->file->path, "read");
        ctf_step step = scan_window(pass);
        if (chunk->arena.failed || pass->reader.window.failed || scan->head.failed)
            return usp_fail_memory(pass->fill->error);
        if (scan->span == scan->order.end)
            return UNSPOOL_END;
        is_stuck = step == CTF_NEEDS_BYTES && scan->span == span && scan->offset == offset &&
                   scan->in_packet == in_packet &&
                   (!in_packet || scan->packet.position == position);
        if (!is_stuck && (!pass->fill->counts || chunk->count))
            break;
        /* One event or head is larger than the window. No record points into the window yet, so it
         * can be replaced. */
        if (is_stuck && pass->window_size == chunk->byte_capacity &&
            !usp_chunk_grow_bytes(chunk, USP_MIN(2 * chunk->byte_capacity, LARGEST_WINDOW)))
            return usp_fail_memory(pass->fill->error);
    }
    return UNSPOOL_OK;
}

unspool_status ctf_scan_fill(usp_job *job, usp_fill *fill)
{
    ctf_pass pass;
    pass.scan = USP_CONTAINER(job, ctf_scan, job);
    pass.fill = fill;
    pass.chunk = fill->chunk;
    pass.reader = (ctf_reader){0};
    fill->counted.stream = pass.scan->order.stream;
    if (pass.scan->order.before)
        read_previous_packet(&pass);
    unspool_status status = fill_chunk(&pass);
    report_progress(pass.scan, fill->chunk);
    ctf_reader_close(&pass.reader);
    return status;
}
