/* Merges sequences of records by time, with a loser tree. Only the next record of each input is
 * compared, so an input's own order never changes, even where its time goes back. */
#ifndef USP_READER_MERGE_H
#define USP_READER_MERGE_H

#include "model/chunk.h"

typedef struct usp_merge_input {
    const unspool_event *at, *end; /* not empty; NULL once the input has ended */
    uint64_t order;                /* set by the merge, to break ties */
} usp_merge_input;

__extension__ typedef __int128 usp_merge_key;

typedef struct usp_merge {
    usp_merge_input *inputs; /* the earlier one wins a tie */
    size_t count;
    usp_merge_key *losers, winner;
    /* Only if some inputs share a rank; see usp_feed_rank(). */
    uint32_t *class_ranks;
    size_t class_count;
    bool gives_marks;
} usp_merge;

typedef enum usp_merge_stop {
    USP_MERGE_FULL,
    USP_MERGE_NOTICE,  /* the last record given is a notice */
    USP_MERGE_STARVED, /* the winner's input is used up; set it, and call usp_merge_resume() */
    USP_MERGE_END
} usp_merge_stop;

/* Makes room for `count` inputs, which the caller then sets. */
bool usp_merge_reset(usp_merge *merge, size_t count);
void usp_merge_set(usp_merge *merge, size_t index, size_t rank, const unspool_event *at,
                   const unspool_event *end);
void usp_merge_start(usp_merge *merge);
void usp_merge_free(usp_merge *merge);

/* Appends records at `*out`, up to `end`. */
usp_merge_stop usp_merge_run(usp_merge *merge, const unspool_event ***out,
                             const unspool_event **end);
size_t usp_merge_winner(const usp_merge *merge);
void usp_merge_resume(usp_merge *merge, const unspool_event *at, const unspool_event *end);

#endif
