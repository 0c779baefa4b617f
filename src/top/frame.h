/* One period as text. */
#ifndef USP_TOP_FRAME_H
#define USP_TOP_FRAME_H

#include "top/ranking.h"

typedef struct usp_losses {
    uint64_t gaps, events, packets, faults;
} usp_losses;

typedef struct usp_period {
    int64_t begin, end;            /* in the trace's time, or UNSPOOL_NO_TIME */
    uint64_t events;               /* that are selected */
    usp_losses losses, all_losses; /* the second since the start */
    bool is_stored;
    bool is_silent; /* no event came, of any kind */
    bool has_heard; /* some event came, in it or before */
    int64_t silence_ms;
    bool has_hosts; /* more than one */
} usp_period;

/* The limits are those of unspool_top_write(). */
unspool_status usp_append_frame(usp_buffer *text, const usp_period *period,
                                const usp_ranking *rankings, size_t ranking_count, size_t rows,
                                size_t lines, unspool_error *error);

#endif
