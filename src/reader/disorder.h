/* The times over which some feed's records step back. At any other time each feed has all its
 * earlier records before all its later ones, and so has the merge: a reading can be cut there. */
#ifndef USP_READER_DISORDER_H
#define USP_READER_DISORDER_H

#include "model/chunk.h"

#define USP_MOST_STEPS_BACK 256

/* A zeroed one is empty. */
typedef struct usp_disorder {
    struct usp_step_back steps[USP_MOST_STEPS_BACK]; /* the last takes in all further ones */
    size_t count;
} usp_disorder;

/* Sets chunk->order. Runs on any thread, before the selection. */
void usp_find_order(usp_chunk *chunk);
/* Takes a feed's chunks one after the other. `*last_time` is the feed's, and INT64_MIN at first. */
void usp_note_order(usp_disorder *disorder, const usp_chunk *chunk, int64_t *last_time);
/* Whether a record before `time` came after one that was not. */
bool usp_disorder_spans(const usp_disorder *disorder, int64_t time);

#endif
