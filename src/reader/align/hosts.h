/* The hosts of a trace, and what is known of each one's clock. */
#ifndef USP_READER_ALIGN_HOSTS_H
#define USP_READER_ALIGN_HOSTS_H

#include "model/feed.h"

#define USP_NO_HOST SIZE_MAX

typedef struct usp_host_clock {
    const char *name;
    const unspool_source *source; /* its kernel trace, if it has one */
    int64_t begin, end;           /* of all its traces; an empty range if they do not tell */

    uint64_t matches;
    int64_t first_match, last_match;

    /* The rest is set only if its place on the reference's clock was found. */
    bool is_placed;
    usp_correction correction;
    int64_t offset_ns, drift_ppb;
    int64_t error_ns;       /* from its first match to its last */
    int64_t trace_error_ns; /* from `begin` to `end` */
    int64_t drift_error_ppb;
} usp_host_clock;

typedef struct usp_host_clocks {
    usp_host_clock *hosts;
    size_t count;
    size_t reference;
    size_t *by_source; /* a host's index, or USP_NO_HOST for a source without a clock */
} usp_host_clocks;

/* Groups the sources, and picks the reference. Fails if the trace names one that it lacks. */
unspool_status usp_find_hosts(const unspool_trace *trace, usp_arena *arena, usp_host_clocks *clocks,
                              unspool_error *error);

#endif
