/* The sums of one listed track's intervals, for the period that is running and for the last one. */
#ifndef USP_TOP_RANKING_H
#define USP_TOP_RANKING_H

#include "engine/track.h"

/* When a period has so many rows, the lighter half of them are added up as one. */
#define USP_MAX_RANKING_ROWS 16384

typedef struct usp_load {
    uint64_t time, work, count;
} usp_load;

typedef struct usp_ranking_row {
    const char *name; /* or NULL */
    unspool_cell id;
    const usp_host *host; /* or NULL */
    usp_load load;
    bool is_open; /* one of its intervals was, at the period's end */
} usp_ranking_row;

typedef struct usp_ranking {
    const usp_track *track;
    size_t id_value, time_value, work_value; /* indexes, or else the track's value_count */
    bool has_time, has_work;                 /* some interval had */

    USP_VECTOR(struct usp_ranking_entry *) entries;
    usp_map by_key;
    usp_load folded;

    /* Of the last period. */
    USP_VECTOR(usp_ranking_row) rows; /* the heaviest first */
    usp_load total;                   /* with what has no row */
    bool has_folded;
    usp_arena names;
} usp_ranking;

usp_ranking usp_ranking_for(const usp_track *track);
void usp_ranking_free(usp_ranking *ranking);

/* These give false when out of memory. The period began at `since`, in the trace's time. */
bool usp_ranking_add(usp_ranking *ranking, const usp_interval *interval, int64_t since);
/* Call it when the open intervals were added. */
bool usp_ranking_end_period(usp_ranking *ranking);

#endif
