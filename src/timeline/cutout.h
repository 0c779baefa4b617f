/* A few lanes of a timeline over a range, as finely as its summaries have them. */
#ifndef USP_TIMELINE_CUTOUT_H
#define USP_TIMELINE_CUTOUT_H

#include "timeline/summaries.h"

typedef struct usp_cutout {
    usp_timeline_lane *const *lanes;
    size_t lane_count;
    int64_t begin, end;
    uint64_t pixel; /* pieces that together are shorter than this may be merged */
} usp_cutout;

/* Fills `to`, which is empty and has the analyses of `from`. The summaries may be empty. Gives
 * false, and marks them, if they turn out damaged; when out of memory it sets `to`'s `failed`. */
bool usp_take_cutout(usp_timeline *to, const usp_timeline *from, usp_summaries *summaries,
                     const usp_cutout *wanted);

#endif
