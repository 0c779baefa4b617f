/* The facts that `check` and `info` show. */
#ifndef USP_EXPORT_SUMMARY_CENSUS_H
#define USP_EXPORT_SUMMARY_CENSUS_H

#include <unspool/summary.h>

#include "reader/tally.h"

/* The figures of one stream, one source or the whole trace. */
typedef struct usp_figures {
    usp_stream_tally tally;
    uint64_t streams, packets, bytes;
} usp_figures;

typedef struct usp_counted_stream {
    const unspool_stream_info *info;
    usp_figures figures;
    bool has_cpu;
    uint64_t cpu;
} usp_counted_stream;

/* All the classes of one name. */
typedef struct usp_counted_name {
    const unspool_class *event_class; /* the first */
    uint64_t events;
} usp_counted_name;

typedef struct usp_census {
    const unspool_trace *trace;
    unspool_summary_options options;
    usp_figures total;
    USP_VECTOR(usp_counted_stream) streams; /* by index */

    /* The rest is for `info` alone. */
    bool detailed;
    bool from_epoch;                    /* so times are dates */
    USP_VECTOR(usp_figures) sources;    /* by index */
    USP_VECTOR(usp_counted_name) names; /* the most frequent first */
    USP_VECTOR(uint64_t) cpus;          /* those with events, in order */
    USP_VECTOR(const char *) analyses;
} usp_census;

/* Appends the tracer's name and version, as "lttng-ust 2.13", or nothing if they are unknown. */
void usp_append_tracer(usp_buffer *text, const unspool_source *source);

/* Running out of memory fails the buffer. */
void usp_census_as_text(const usp_census *census, usp_buffer *text);
void usp_census_as_json(const usp_census *census, usp_buffer *out);

#endif
