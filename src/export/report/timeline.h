/* The intervals and events of a pass, kept in bounded memory for drawing.
 *
 * A lane, such as a thread, has tracks, and a track has pieces. Each piece is one interval until
 * there are too many. Then the kind of track with the most pieces gets a coarser resolution, and
 * neighbours that together are shorter than that become one piece. */
#ifndef USP_EXPORT_REPORT_TIMELINE_H
#define USP_EXPORT_REPORT_TIMELINE_H

#include "export/observer.h"

typedef enum usp_lane_kind {
    USP_LANE_TRACE, /* its owner is NULL */
    USP_LANE_CPU,
    USP_LANE_THREAD,
    USP_LANE_PROCESS,
    USP_LANE_DISK,  /* its owner is an interned name */
    USP_LANE_EVENT, /* likewise */
    USP_LANE_KINDS
} usp_lane_kind;

typedef enum usp_track_kind {
    USP_TRACK_RATE,
    USP_TRACK_EVENT,
    USP_TRACK_MEMORY,
    USP_TRACK_GAP,
    USP_TRACK_RUN,
    USP_TRACK_IRQ,   /* level 0 is soft, and 1 hard */
    USP_TRACK_STATE, /* the level is the usp_thread_state */
    USP_TRACK_SYSCALL,
    USP_TRACK_CALL, /* the level is the depth */
    USP_TRACK_BLOCK,
    USP_TRACK_KINDS
} usp_track_kind;

#define USP_TRACK_LEVELS 64

typedef struct usp_piece {
    int64_t begin, end;
    uint64_t count;    /* of intervals */
    uint64_t busy;     /* the sum of their durations */
    uint64_t greatest; /* of those durations, or of the amounts of memory */
    const void *label; /* of that greatest one: a thread for a run, and else a name or NULL */
    int64_t value;     /* of the last one */
} usp_piece;

typedef struct usp_report_track {
    usp_track_kind kind;
    unsigned level;
    usp_piece *pieces;
    size_t count, capacity;
    bool unsorted;
    struct usp_report_track *next; /* in its lane */
} usp_report_track;

typedef struct usp_timeline_lane {
    usp_lane_kind kind;
    const void *owner;
    size_t order; /* of appearance */
    usp_report_track *tracks;
    uint64_t weight; /* how much it has to show, to rank it among its kind */
    bool pinned;     /* shown whatever its rank */
} usp_timeline_lane;

/* A zeroed one is empty. */
typedef struct usp_timeline {
    USP_VECTOR(usp_timeline_lane *) lanes;
    usp_map lanes_by_owner, tracks;
    usp_arena arena;
    uint64_t resolution[USP_TRACK_KINDS]; /* 0 while nothing is merged */
    /* Pieces after the first of their track: those that merging can save. */
    size_t spare[USP_TRACK_KINDS], all_spare;
    size_t hidden_lanes[USP_LANE_KINDS];
    bool too_deep; /* calls past USP_TRACK_LEVELS were left out */
    bool failed;   /* out of memory */
} usp_timeline;

/* Events that follow each other closely, on their way to becoming one piece. */
typedef struct usp_burst {
    const char *name; /* interned, of its lane; NULL for the rate of all events */
    int64_t begin, end;
    uint64_t count;
    usp_report_track *track;
} usp_burst;

void usp_timeline_add_interval(usp_timeline *timeline, const usp_observed *interval);
/* A level of memory from before `begin` stands at `begin`, in place of the one before it. */
void usp_timeline_add_level(usp_timeline *timeline, const usp_observed *level, int64_t begin);
/* Adds what the burst holds, and empties it. Call it for each after its last event. */
void usp_timeline_end_burst(usp_timeline *timeline, usp_burst *burst);

USP_INLINE void usp_timeline_add_event(usp_timeline *timeline, usp_burst *burst, int64_t time)
{
    uint64_t resolution = timeline->resolution[burst->name ? USP_TRACK_EVENT : USP_TRACK_RATE];
    if (!burst->count || time < burst->end ||
        (uint64_t)time - (uint64_t)burst->begin >= resolution) {
        usp_timeline_end_burst(timeline, burst);
        burst->begin = time;
    }
    burst->end = time;
    burst->count++;
}

/* Has the lane shown, if there is one. */
void usp_timeline_pin(usp_timeline *timeline, usp_lane_kind kind, const void *owner);
/* After the last piece: sorts the pieces and the lanes, and drops the least busy of many lanes. */
void usp_timeline_finish(usp_timeline *timeline);
/* Merges pieces until `spare` or fewer could still be saved. */
void usp_timeline_reduce(usp_timeline *timeline, size_t spare);
void usp_timeline_free(usp_timeline *timeline);

#endif
