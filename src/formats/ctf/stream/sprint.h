/* The sprint is the hot loop of a scan. It decodes ordinary events, and stops at any that needs
 * more checks. */
#ifndef USP_FORMATS_CTF_STREAM_SPRINT_H
#define USP_FORMATS_CTF_STREAM_SPRINT_H

#include "formats/ctf/stream/decoder.h"
#include "model/feed.h"

/* A clock as one multiplication and one addition, where that is exact. */
typedef struct ctf_time_line {
    uint64_t scale; /* 0 if each time has to be converted on its own, or there is no clock */
    int64_t origin;
    uint64_t most_cycles; /* past which a time overflows */
} ctf_time_line;

ctf_time_line ctf_time_line_of(const usp_clock *clock);

typedef struct ctf_sprint {
    const ctf_stream_decoder *stream;
    const usp_packet *piece; /* NULL if it only counts */
    ctf_time_line line;
    uint64_t bound;     /* the latest time to accept, in cycles */
    bool stops_at_zero; /* eight zero bytes may be a zero fill */
} ctf_sprint;

/* Moves the walk and its clock past the events that it takes, and gives their number. It stops at a
 * full chunk, a long header, a time out of order and any failure, and never reports one. */
uint64_t ctf_sprint_run(const ctf_sprint *sprint, usp_walk *walk, usp_fill *fill);

#endif
