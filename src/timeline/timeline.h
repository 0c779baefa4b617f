/* The intervals and events of a pass, kept in bounded memory for drawing. It points to nothing of
 * the pass, so it outlives it.
 *
 * An owner, such as a thread, has a lane in each group of tracks. A lane has a row for each track,
 * depth and category, and a row has pieces. Each piece is one interval until there are too many.
 * Then the track with the most pieces gets a coarser resolution, and neighbours that together are
 * shorter than that become one piece. */
#ifndef USP_TIMELINE_TIMELINE_H
#define USP_TIMELINE_TIMELINE_H

#include "timeline/drawn.h"

#define USP_NO_VALUE INT64_MIN
#define USP_LABEL_BITS 24

typedef struct usp_piece {
    int64_t begin, end;
    uint64_t busy;     /* the sum of its intervals' durations */
    uint64_t greatest; /* of those durations; of a counter's values, as an int64_t */
    /* Of the longest interval, or of a counter the last, or USP_NO_VALUE. Of an arrow, the label of
     * where it leads. */
    int64_t value;
    __extension__ uint64_t count : 63 - USP_LABEL_BITS;
    __extension__ uint64_t is_summarised : 1;      /* see summaries.h */
    __extension__ uint64_t label : USP_LABEL_BITS; /* of the longest; an index into the labels */
} usp_piece;

typedef struct usp_timeline_group {
    const char *name, *heading;
    int order;
} usp_timeline_group;

typedef struct usp_timeline_track {
    const usp_track *declared;
    const usp_analysis *analysis; /* or NULL */
    size_t group;
    bool is_late; /* a second pass fills it, and no pass over a part of the trace does */
    size_t rows;
    uint64_t resolution; /* 0 while nothing is merged */
    uint64_t joining;    /* at most that; the resolution at which a new piece joins the last */
    size_t spare;        /* pieces after the first of their row: those that merging can save */
} usp_timeline_track;

typedef struct usp_timeline_row {
    uint32_t track, depth, category;
    bool unsorted, of_counter;
    uint64_t longest; /* no piece is longer */
    usp_piece *pieces;
    size_t count, capacity;
    struct usp_timeline_lane *lane;
    struct usp_timeline_row *next; /* in its lane */
} usp_timeline_row;

typedef struct usp_timeline_owner {
    const char *id; /* the same in every pass over the trace */
    usp_whose_kind kind;
    uint32_t index;
    uint32_t label;                    /* that stands for it, or 0 until one is needed */
    bool is_gone;                      /* a thread that has exited */
    const char *name, *host, *process; /* each may be NULL */
    int64_t number, pid;               /* or USP_NO_VALUE */
    struct usp_timeline_lane *lanes;
} usp_timeline_owner;

typedef struct usp_timeline_lane {
    usp_timeline_owner *owner;
    uint32_t group, index;
    bool pinned;     /* drawn whatever its rank */
    bool dropped;    /* its rows were given up, and it takes no more */
    uint64_t weight; /* how much it has to show, to rank it in its group */
    usp_timeline_row *rows;
    struct usp_timeline_lane *next; /* of its owner */
} usp_timeline_lane;

/* What a piece is called: a text, an owner's name, or for the first label nothing. */
typedef struct usp_timeline_label {
    const char *text;
    const usp_timeline_owner *owner;
} usp_timeline_label;

typedef struct usp_timeline_limits {
    size_t pieces;     /* besides the first of each row */
    size_t gone_lanes; /* of threads that have exited; the least busy are dropped */
    uint32_t depth;    /* at most 4,096 */
} usp_timeline_limits;

typedef struct usp_timeline {
    usp_timeline_limits limits;
    USP_VECTOR(usp_timeline_track) tracks;
    USP_VECTOR(usp_timeline_group) groups; /* in drawing order */
    USP_VECTOR(usp_timeline_owner *) owners;
    USP_VECTOR(usp_timeline_lane *) lanes; /* in order of appearance, with the dropped ones */
    USP_VECTOR(usp_timeline_label) labels;
    int64_t origin;      /* what drawings count from; UNSPOOL_NO_TIME until something has a time */
    int64_t begin, end;  /* of all the pieces */
    uint64_t revision;   /* grows as a recorder changes it */
    bool is_closed;      /* it takes no more lanes */
    bool is_summarising; /* new pieces stay apart, and only usp_summarise() keeps to the limit */
    bool too_deep;       /* intervals past the limit were left out */
    bool failed;         /* out of memory */

    usp_name_map owners_by_id, labels_by_text;
    usp_map rows;
    size_t spare, gone_lanes;
    usp_arena arena;
} usp_timeline;

/* Every timeline has these tracks first. The first two hold events, and not intervals. */
enum {
    USP_TRACK_OF_ALL_EVENTS,
    USP_TRACK_OF_EVENTS, /* with a lane for each name */
    USP_TRACK_OF_GAPS,
    USP_TRACK_OF_PAIRS
};

/* It gets the tracks of the analyses. Gives false when out of memory; free it whatever the result.
 */
bool usp_timeline_start(usp_timeline *timeline, const usp_drawn *drawn, usp_timeline_limits limits);
void usp_timeline_free(usp_timeline *timeline);

/* ---- Adding. When out of memory these set `failed`, and give NULL or 0. ---- */

/* The index of the label with this text, of which it keeps a copy. NULL gives 0. */
uint32_t usp_timeline_label_of(usp_timeline *timeline, const char *text);
uint32_t usp_timeline_owner_label(usp_timeline *timeline, usp_timeline_owner *owner);
/* A copy that lasts as long as the timeline. Takes NULL. */
const char *usp_timeline_text(usp_timeline *timeline, const char *text);

/* These find or add. The caller fills in what a new owner is called. */
usp_timeline_owner *usp_timeline_owner_of(usp_timeline *timeline, usp_whose_kind kind,
                                          const char *id);
usp_timeline_lane *usp_timeline_lane_of(usp_timeline *timeline, usp_timeline_owner *owner,
                                        size_t group);
/* Also NULL if the row is too deep, or its lane was dropped or is not taken. */
usp_timeline_row *usp_timeline_row_of(usp_timeline *timeline, usp_timeline_owner *owner,
                                      size_t track, uint32_t depth, uint32_t category);

/* Makes room for `count` more pieces, and plenty: for a timeline that is soon freed. */
void usp_timeline_reserve(usp_timeline *timeline, usp_timeline_row *row, size_t count);
void usp_timeline_add(usp_timeline *timeline, usp_timeline_row *row, const usp_piece *piece);
/* The owner's thread has exited. Rows of such owners may be freed by this call. */
void usp_timeline_note_gone(usp_timeline *timeline, usp_timeline_owner *owner);

/* The quick way to add an event to a row of one of the first two tracks. */
USP_INLINE void usp_timeline_add_event(usp_timeline *timeline, usp_timeline_row *row, int64_t time)
{
    usp_piece *last = row->count ? &row->pieces[row->count - 1] : NULL;
    if (last && time >= last->end && !last->is_summarised &&
        (uint64_t)time - (uint64_t)last->begin < timeline->tracks.items[row->track].joining) {
        last->end = time;
        last->count++;
        row->lane->weight++;
        timeline->end = USP_MAX(timeline->end, time);
    } else {
        usp_timeline_add(timeline, row, &(usp_piece){time, time, .count = 1});
    }
}

/* ---- Summarising ---- */

/* Makes `into` stand for `piece` too. Gives false, and changes nothing, unless the two together are
 * shorter than `resolution`. */
bool usp_piece_absorb(usp_piece *into, const usp_piece *piece, uint64_t resolution,
                      bool of_counter);
/* The same for all neighbours among one or more sorted pieces. Gives how many are left. */
size_t usp_merge_pieces(usp_piece *pieces, size_t count, uint64_t resolution, bool of_counter);
/* At its track's resolution. */
void usp_timeline_merge_row(usp_timeline *timeline, usp_timeline_row *row);
/* Merges pieces until `spare` or fewer could still be saved. */
void usp_timeline_reduce(usp_timeline *timeline, size_t spare);
/* Gives back the row's room for more pieces, if that is much. */
void usp_timeline_trim_row(usp_timeline_row *row);
/* Gives back all the room that the rows keep for more pieces, and sorts them. Until the next piece
 * is added, reading then changes nothing. */
void usp_timeline_settle(usp_timeline *timeline);
/* Frees the lane's rows. */
void usp_timeline_drop(usp_timeline *timeline, usp_timeline_lane *lane);

/* ---- Reading ---- */

/* The lowest is on top. */
int usp_track_order(const usp_track *track);
/* By "GROUP/OWNER"; NULL if there is none. */
usp_timeline_lane *usp_timeline_find_lane(const usp_timeline *timeline, const char *id);
/* The row of USP_TRACK_OF_ALL_EVENTS; NULL if there is none. */
usp_timeline_row *usp_timeline_all_events(const usp_timeline *timeline);
/* For usp_sort() of pointers to lanes: by group, and then CPUs by number and the rest by weight. */
int usp_timeline_by_rank(const void *a, const void *b);
void usp_timeline_sort_row(usp_timeline_row *row);
/* Sorts the row, and gives an index before which no piece reaches `time`, or for a counter holds
 * its value then. */
size_t usp_timeline_seek(const usp_timeline *timeline, usp_timeline_row *row, int64_t time);

#endif
