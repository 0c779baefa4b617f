/* What the readers of perf and of ftrace share in filling chunks. */
#ifndef USP_FORMATS_TRACEPOINTS_CHUNKS_H
#define USP_FORMATS_TRACEPOINTS_CHUNKS_H

#include "base/cache_lines.h"
#include "base/error.h"
#include "model/chunk.h"

/* Times at or past this, some 146 years, are damage. */
#define TP_TIME_LIMIT ((uint64_t)1 << 62)
/* In place of the class index of what the survey did not meet. */
#define TP_NO_CLASS UINT32_MAX
#define TP_COMM_BYTES 16

/* Whether each time below the limit is just its cycles plus `*origin`. The clock counts
 * nanoseconds. */
static inline bool tp_is_plain_clock(const usp_clock *clock, int64_t *origin)
{
    *origin = usp_clock_time(clock, 0);
    return *origin > -(int64_t)TP_TIME_LIMIT && *origin < (int64_t)TP_TIME_LIMIT &&
           !usp_clock_is_corrected(clock);
}

/* Asks for a chunk's room some way ahead of the record and the bytes that are being written. The
 * chunk's last reader may have been another core, and then each store would wait for its line. */
USP_INLINE void tp_fetch_room(unspool_event *record, uint8_t *bytes)
{
    usp_fetch_to_write(record, 48 * sizeof *record, USP_LINE_BYTES);
    usp_fetch_to_write(bytes, 48 * USP_LINE_BYTES, 2 * USP_LINE_BYTES);
}

/* `head` is the stream's packet context. Gives NULL when out of memory. */
usp_packet *tp_new_piece(usp_chunk *chunk, const unspool_stream *stream, const uint8_t *head,
                         int64_t time);

typedef struct tp_loss {
    const unspool_stream *stream;
    usp_place place;
    uint64_t count;     /* 0 if it is unknown */
    int64_t begin, end; /* the times of the stream's events on either side */
} tp_loss;

/* Adds the notice at the time `now`, but no mark for the gap. */
void tp_notify_loss(usp_chunk *chunk, const tp_loss *loss, int64_t now);

#endif
