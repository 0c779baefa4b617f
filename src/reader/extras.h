/* What the library's own consumers may ask of a cursor, beyond a selection. */
#ifndef USP_READER_EXTRAS_H
#define USP_READER_EXTRAS_H

#include <unspool/unspool.h>

typedef struct usp_cursor_extras {
    /* Batches also hold notices and the marks for packets and gaps, each in its place. Notices
     * still reach the selection's callback. Marks come whatever classes are selected. */
    bool marks;
    /* Each event comes with its thread, whatever the selection; see reader/attribution.h. */
    bool threads;
    /* A record may stand for many events, where the selection allows; see model/reels.h. */
    bool reels;
    /* Says, once for each class, whether the consumer has any use for it. NULL takes all. */
    bool (*takes)(void *context, const unspool_class *event_class);
    /* Names more state classes than the selection's globs do. May be NULL. */
    bool (*is_state)(void *context, const unspool_class *event_class);
    void *context;
    /* State from before the streams' intersection is left out too. */
    bool intersects_state;
    /* Each feed starts at its first record, be it state or a mark, that is not before `resume_at`.
     */
    bool resumes;
    int64_t resume_at;
    struct usp_disorder *disorder; /* to be filled in as the feeds are read; or NULL */
    /* Or NULL. The consumer must take one batch at a time, with marks and with no limit. */
    struct usp_bundler *bundler;
} usp_cursor_extras;

#endif
