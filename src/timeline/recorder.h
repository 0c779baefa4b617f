/* Fills a timeline from a pass. */
#ifndef USP_TIMELINE_RECORDER_H
#define USP_TIMELINE_RECORDER_H

#include <pthread.h>

#include "reader/tally.h"
#include "timeline/summaries.h"

#define USP_QUEUED_PIECES 128

typedef struct usp_queued_piece {
    usp_timeline_row *row;
    usp_piece piece;
} usp_queued_piece;

/* Set the first members, and zero the rest. */
typedef struct usp_recorder {
    usp_timeline *timeline;
    int64_t begin, end;       /* intervals are cut to these, which hold the pass's own range */
    usp_tally *tally;         /* counts the events by class and by stream; or NULL */
    pthread_mutex_t *lock;    /* held while the timeline changes, if others read it; or NULL */
    bool only_late;           /* it draws only the late tracks */
    usp_summaries *summaries; /* empty ones, which it writes if the timeline fills up; or NULL */
    usp_listener listener;    /* is warned if they cannot be written */
    /* Sees each interval, with the owner of its lane; may be NULL. */
    void (*watch)(struct usp_recorder *recorder, const usp_interval *interval,
                  const usp_timeline_owner *owner);
    /* Asked after each step with the time that the pass has come to. Once it gives true, the pass
     * ends soon. May be NULL. */
    bool (*has_enough)(struct usp_recorder *recorder, int64_t now);

    usp_engine *engine;
    int64_t
        edge; /* if it ended so, it has just the intervals that end before this; else INT64_MAX */
    int64_t now; /* of the latest event that counted, or UNSPOOL_NO_TIME */

    usp_interval_sink sink;
    usp_pass *pass;
    int64_t first_time; /* of any event, also one before the time range */
    bool holds_lock, closing;
    usp_slot slots[USP_HOLDER_COUNT];
    usp_timeline_row *rate;
    usp_buffer id;
    usp_recent_label labels[USP_RECENT_LABELS];
    /* While it summarises. */
    usp_queued_piece queue[USP_QUEUED_PIECES];
    size_t queued;
    size_t taken; /* intervals and events */
} usp_recorder;

/* Opens the engine for `question`, whose sink it sets. Close it whatever the result. */
unspool_status usp_recorder_open(usp_recorder *recorder, unspool_trace *trace,
                                 usp_question *question, unspool_error *error);
/* The same for these analyses, with no tables. */
unspool_status usp_recorder_open_drawn(usp_recorder *recorder, unspool_trace *trace,
                                       const usp_drawn *drawn, const unspool_selection *selection,
                                       unspool_error *error);
/* As usp_engine_step(). After the last one, the owners have their final names. */
unspool_status usp_recorder_step(usp_recorder *recorder);
void usp_recorder_close(usp_recorder *recorder);

/* The owner that stands for a thread of the pass; NULL when out of memory. */
usp_timeline_owner *usp_recorder_thread(usp_recorder *recorder, usp_thread *thread);

/* Which of a track's values its pieces keep, or value_count if none. */
size_t usp_kept_value(const usp_track *track);

#endif
