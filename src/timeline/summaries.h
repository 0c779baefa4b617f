/* The pieces of a timeline that is too large for memory, in a file and at several resolutions.
 *
 * Whenever the timeline is full, each lane's new pieces become a summary, and the timeline keeps
 * them only coarsely. A summary is a chain of levels, from the coarsest to the finest. A level is
 * kept only if it is much smaller than the next finer one, so a sparse lane has just one, and a
 * reader never goes through many more pieces than it draws. */
#ifndef USP_TIMELINE_SUMMARIES_H
#define USP_TIMELINE_SUMMARIES_H

#include <pthread.h>

#include "base/varint.h"
#include "io/cache.h"
#include "timeline/timeline.h"

typedef struct usp_summary {
    int64_t begin, end;    /* of its pieces */
    usp_cache_block level; /* the coarsest */
} usp_summary;

typedef struct usp_lane_summaries {
    USP_VECTOR(usp_summary) list; /* in the order of their writing */
} usp_lane_summaries;

/* A zeroed one is empty. Its pieces have the labels of the timeline that they were written from. */
typedef struct usp_summaries {
    USP_VECTOR(usp_lane_summaries) lanes; /* by the lanes' indexes */
    size_t count;                         /* of all their summaries */
    uint64_t size, room;                  /* of the file, and what it may grow to */
    usp_cache_entry *entry;               /* holds them in place of `file`; or NULL */
    const char *folder;                   /* of `file`; NULL until that is open */
    int file;
    _Atomic bool is_damaged; /* a reader has found so, and none reads them again */
} usp_summaries;

void usp_summaries_free(usp_summaries *summaries);

/* ---- Writing ---- */

/* Call it whenever a timeline with `is_summarising` is past its limit, and with `is_last` once it
 * is complete; one that was never past it gets no summaries. It takes `lock`, which may be NULL,
 * for each change that readers see. After a failure the summaries are empty. That, and the last
 * call, clear `is_summarising`. */
unspool_status usp_summarise(usp_summaries *summaries, usp_timeline *timeline, bool is_last,
                             pthread_mutex_t *lock, unspool_error *error);

/* Copies the file to the start of an empty draft. Gives false if that has no room, or once
 * `*cancelled` is set. */
bool usp_summaries_store(const usp_summaries *summaries, usp_cache_draft *draft,
                         const _Atomic bool *cancelled);
/* Where each summary lies. The second fills summaries that have only their `entry`. */
void usp_summaries_encode(usp_buffer *bytes, const usp_summaries *summaries);
void usp_summaries_decode(usp_varint_reader *reader, usp_summaries *summaries);

/* ---- Reading ---- */

/* The head of some successive pieces of one row. A level is a list of such runs. */
#define USP_RUN_PIECES 512
typedef struct usp_run {
    uint32_t track, depth, category;
    size_t count;
    int64_t begin, end;
    usp_varint_reader packed; /* the pieces */
} usp_run;

/* Reads into `bytes` the coarsest level whose merged pieces are no longer than `resolution`, or
 * else the finest, and gives its runs. The reader has failed if the file is damaged. */
usp_varint_reader usp_read_level(const usp_summaries *summaries, const usp_summary *summary,
                                 uint64_t resolution, usp_buffer *bytes);
/* Gives false after the last, or once the reader has failed. */
bool usp_take_run(usp_varint_reader *level, const usp_timeline *timeline, usp_run *run);

#endif
