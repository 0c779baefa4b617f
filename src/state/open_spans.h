/* Spans that have begun and not yet ended, by their key. */
#ifndef USP_STATE_OPEN_SPANS_H
#define USP_STATE_OPEN_SPANS_H

#include "state/pass.h"

/* With one key. When there are more, the older half is given up. */
#define USP_MAX_OPEN_SPANS 1024

/* The spans that events of one name begin. */
typedef struct usp_span_kind {
    const char *name;
    size_t index;        /* from 0, in order of appearance */
    uint64_t unfinished; /* selected ones that were given up */
    uint64_t untimed;    /* selected ones that reach into a gap */
} usp_span_kind;

/* One more value stands for all the later ones. A longer text is cut. */
#define USP_MAX_SPAN_VALUES 1000
#define USP_MAX_SPAN_VALUE_SIZE 4096

/* A value of the field that spans are summed up by. */
typedef struct usp_span_value {
    const char *name;
    size_t index; /* from 0, in order of appearance */
} usp_span_value;

typedef struct usp_open_span {
    int64_t begin;
    usp_thread *thread; /* or NULL */
    const usp_lane *lane;
    usp_span_kind *kind;
    bool selected;
    const usp_span_value *value; /* or NULL */
} usp_open_span;

/* The member that is not used is zero. */
typedef struct usp_span_key {
    bool is_text;
    uint64_t number;
    usp_text text;
} usp_span_key;

/* A zeroed one is empty. */
typedef struct usp_open_spans {
    usp_map by_hash;
    struct usp_span_group *spare;
} usp_open_spans;

/* Gives false when out of memory. */
bool usp_add_open_span(usp_open_spans *open, const usp_span_key *key, const usp_open_span *span);
/* Takes the latest span with the key: one that `thread` began if there is any, else one that its
 * process began, else any. Gives false if there is none. */
bool usp_take_open_span(usp_open_spans *open, const usp_span_key *key, const usp_thread *thread,
                        usp_open_span *span);
/* Counts all as unfinished, and frees them. */
void usp_give_up_open_spans(usp_open_spans *open);
/* The kinds must have their numbers. */
usp_keep_fn usp_keep_open_spans;

#endif
