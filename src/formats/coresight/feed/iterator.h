/* A buffer as a feed.
 *
 * The iterator splits a window of the buffer by source, and cuts each source's bytes into jobs a
 * little way after syncs. A worker decodes from the sync, at first without output, to guess the
 * state in which its job begins. join() compares the guess with the state in which the chunk before
 * ended, and if they differ decodes the chunk again. So the events are always those of one decoder
 * that reads from the start; where there is no sync to guess from, join() does all the work. */
#ifndef CS_FEED_ITERATOR_H
#define CS_FEED_ITERATOR_H

#include "formats/coresight/input/scan.h"

typedef enum cs_job_start {
    CS_STARTS_SPAN,
    CS_STARTS_AFTER_GAP,
    CS_CONTINUES
} cs_job_start;

/* A job holds some of one unit's bytes. A job without a unit only has something to report. */
typedef struct cs_job {
    usp_job base;
    const cs_unit *unit;
    cs_setup setup;
    cs_bytes bytes; /* from before `from`, for the guess and for a packet that lies across it */
    uint64_t from;  /* the rest is yet to be put in chunks */
    cs_job_start start;
    bool ends;           /* no later job continues it */
    cs_state *guess;     /* NULL if join() must decode it */
    bool filled, joined; /* fill(), or join(), has had a chunk of it */
    uint64_t input_bytes;

    cs_trouble trouble;
    bool is_last; /* of the buffer */
} cs_job;

/* How far the bytes of one ID have been cut into jobs, as positions in that source's bytes. */
typedef struct cs_track {
    uint64_t lane_start, next;
    uint64_t sync; /* to guess the next job's state from, if `has_sync` */
    bool has_sync;
    cs_job_start start; /* of the next job */
} cs_track;

typedef struct cs_iterator {
    usp_iterator base;
    cs_buffer *buffer;

    cs_scan *scan;
    cs_track tracks[CS_ID_COUNT];
    size_t lane_use[CS_ID_COUNT]; /* the memory that each lane needed for the present window */
    size_t next_id;               /* whose bytes of the present window are cut next */
    uint64_t bytes_given;
    bool ended;
    bool advised; /* a warning has said that the pipe's framing is wrong */

    cs_blocks **blocks; /* by worker */
    size_t workers;
    bool has_limit, makes_reels;

    /* For join(). */
    cs_state *states[CS_ID_COUNT];
    cs_counter counters[CS_ID_COUNT];
    USP_VECTOR(cs_tally) tallies; /* by the unit's index */
} cs_iterator;

extern const usp_feed_ops cs_feed_ops;

unspool_status cs_fill(usp_job *base, usp_fill *fill);
unspool_status cs_join(usp_job *base, usp_fill *fill);

/* Warns of each source that gave nothing or looks misread. Call it at the end of the buffer. */
void cs_explain_silence(const cs_iterator *iterator, usp_chunk *chunk);

#endif
