/* How a source hands its events to the reader. docs/glossary.md defines the words.
 *
 * A feed is one input of the merge: a CTF stream, or a CoreSight buffer with all its streams. Each
 * cursor opens its own iterator over a feed. The iterator cuts the input into jobs, cheaply and in
 * order. Worker threads fill chunks from many jobs at once, and the reader takes the chunks in
 * order. */
#ifndef USP_MODEL_FEED_H
#define USP_MODEL_FEED_H

#include "model/chunk.h"

/* What a cursor wants. A source may use it to save work; the reader selects again anyway. */
typedef struct usp_request {
    int64_t begin, end;              /* inclusive */
    uint64_t first_part, part_count; /* must be obeyed; a count of 0 is the whole feed */
    size_t byte_capacity;            /* of the chunks that will be passed */
    size_t jobs;
    bool has_limit;   /* it may stop at any event, so no notice may come before its place */
    bool takes_reels; /* see model/reels.h */
} usp_request;

/* What one call of fill() or join() works with. */
typedef struct usp_fill {
    usp_chunk *chunk;    /* empty, for fill() */
    void *const *wanted; /* by class index: NULL if no event of the class is selected */
    /* If not NULL, the consumer only counts. The source may then add an event to
     * counts[class index] and `counted`, in place of making a record. */
    uint64_t *counts;
    struct usp_counted counted;
    size_t worker; /* below the request's `jobs`; no two calls at once share it */
    unspool_error *error;
} usp_fill;

/* A format embeds these three in its own structs. */
typedef struct usp_job {
    struct usp_iterator *iterator;
} usp_job;

typedef struct usp_iterator {
    const struct usp_feed *feed;
} usp_iterator;

typedef struct usp_feed {
    const struct usp_feed_ops *ops;
    const unspool_source *source;
    size_t index;
    /* Its only stream, whose class ID and ID break ties in time; or NULL if it has several. */
    const unspool_stream *stream;
    bool timed;     /* feeds without time are read first, one after the other */
    int64_t start;  /* if timed, none of its records is merged before this time */
    uint64_t bytes; /* the sum of its chunks' input_bytes, or 0 if unknown */
} usp_feed;

/* All but fill() are called on the cursor's thread. An iterator is closed after its jobs. */
typedef struct usp_feed_ops {
    unspool_status (*open)(const usp_feed *feed, const usp_request *request,
                           usp_iterator **iterator, unspool_error *error);
    /* Gives UNSPOOL_OK and a job, UNSPOOL_END, or UNSPOOL_AGAIN for "not yet". A failure reaches
     * the consumer after the events of the jobs before it. */
    unspool_status (*next_job)(usp_iterator *iterator, usp_job **job, unspool_error *error);
    /* Runs on any thread. Gives UNSPOOL_OK if the job has more for another chunk, else
     * UNSPOOL_END. Damage is a notice in the chunk; a failure ends the cursor after the chunk. */
    unspool_status (*fill)(usp_job *job, usp_fill *fill);
    /* Optional. Is called for every chunk in order, before the selection. It may rewrite the chunk,
     * using what earlier chunks have shown. `counted` is as fill() left it. */
    unspool_status (*join)(usp_job *job, usp_fill *fill);
    void (*close_job)(usp_job *job);
    void (*close)(usp_iterator *iterator);
} usp_feed_ops;

/* The source keeps the class alive. Sets its source, index, alignment and skip plan. */
unspool_status usp_trace_add_class(unspool_source *source, unspool_class *event_class,
                                   unspool_error *error);
/* The source keeps the feed alive. Sets its source and index. */
unspool_status usp_trace_add_feed(unspool_source *source, usp_feed *feed, unspool_error *error);

/* The arguments with which a format opens one of the user's paths. Only the trace may be used after
 * the call. */
typedef struct usp_opening {
    unspool_trace *trace;
    const unspool_open_options *options;
    usp_listener listener;
    unspool_error *error;
} usp_opening;

/* Adds a source for `path`, or gives UNSPOOL_END if the path is not of this kind. */
typedef unspool_status usp_open_fn(const usp_opening *opening, const char *path);

/* The user's correction, in nanoseconds, for the clocks of the trace at `path`. */
int64_t usp_opening_shift(const usp_opening *opening, const char *path);

#endif
