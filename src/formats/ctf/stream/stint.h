/* The state of a scan, shared by the files that implement it: scan.c reads windows, bounds.c
 * packets and content.c events, and times.c judges doubtful times. */
#ifndef USP_FORMATS_CTF_STREAM_STINT_H
#define USP_FORMATS_CTF_STREAM_STINT_H

#include "formats/ctf/stream/event.h"
#include "formats/ctf/stream/scan_order.h"
#include "formats/ctf/stream/sprint.h"
#include "model/feed.h"

/* What a scan knows of the packet that it is in. Positions are bits from the packet's start. */
typedef struct ctf_progress {
    ctf_piece facts;
    uint64_t position, limit;
    bool is_cut; /* `limit` is short of the content's end */
    unsigned order;
    /* The plausible times, in cycles. `bound` is UINT64_MAX if there is no telling. */
    uint64_t floor, bound;
    uint64_t last_cycles; /* of the last event, if there was one */
    uint64_t wild_end;    /* of the last event that was left out for its time, or 0 */
    bool has_event, has_gone_back;
    uint64_t nonzero_at; /* where the last search for a nonzero byte ended */
} ctf_progress;

typedef struct ctf_scan {
    usp_job job;
    ctf_scan_order order;
    const ctf_span *span;
    uint64_t offset; /* of the present packet in the span's file */
    uint64_t bytes_reported;
    ctf_packet previous;
    bool has_previous, in_packet;
    ctf_progress packet;
    uint64_t cycles;
    int64_t now; /* the time for a mark or a notice that has none of its own */
    ctf_time_line line;
    usp_buffer head;
    uint64_t keys[];
} ctf_scan;

/* The part of a scan that fills one chunk. */
typedef struct ctf_stint {
    ctf_scan *scan;
    usp_fill *fill;
    usp_chunk *chunk;
    ctf_reader reader;
    uint64_t window_start; /* of the chunk's bytes in the file */
    size_t window_size;
    bool window_is_short; /* the file gave fewer bytes than it had when it was opened */
    int system_error;
    usp_packet *piece; /* NULL if the scan only counts */
    usp_walk walk;
} ctf_stint;

typedef enum ctf_scan_status {
    CTF_GO_ON,
    CTF_NEEDS_BYTES,
    CTF_CHUNK_IS_FULL
} ctf_scan_status;

ctf_scan_status ctf_begin_packet(ctf_stint *stint);
/* Gives CTF_GO_ON at the end of the content, or after a fault. */
ctf_scan_status ctf_scan_content(ctf_stint *stint);
void ctf_end_packet(ctf_stint *stint);

/* Sets the clock, the floor and the bound for the packet just entered. May correct its begin. */
void ctf_start_clock(ctf_stint *stint);
/* For an event outside the plausible times. Gives false for garbage, and may correct the event's
 * time and the walk's clock. */
bool ctf_settle_time(ctf_stint *stint, ctf_event *event);
/* The same for a packet with no bound, where only a large leap makes a time doubtful. Returns false
 * if this one event is garbage. */
bool ctf_settle_leap(ctf_stint *stint, ctf_event *event);

/* Makes the piece for the part of the present packet that the window holds. */
void ctf_open_piece(ctf_stint *stint);
void ctf_report(ctf_stint *stint, unspool_notice_kind kind, uint64_t offset, const char *format,
                ...) USP_PRINTF(4, 5);
/* Reports that the file has ended inside something, such as "an event". */
void ctf_report_end(ctf_stint *stint, uint64_t offset, const char *inside);

/* Where the window's part of the present packet starts, in bytes from the packet's start. */
static inline uint64_t ctf_data_offset(const ctf_stint *stint)
{
    return stint->window_start - USP_MIN(stint->window_start, stint->scan->offset);
}

static inline const uint8_t *ctf_data(const ctf_stint *stint)
{
    return stint->chunk->bytes +
           (stint->scan->offset + ctf_data_offset(stint) - stint->window_start);
}

static inline int64_t ctf_time(const ctf_scan *scan, uint64_t cycles)
{
    const unspool_stream *stream = scan->order.stream;
    return stream && stream->clock ? usp_clock_time(stream->clock, cycles) : UNSPOOL_NO_TIME;
}

#endif
