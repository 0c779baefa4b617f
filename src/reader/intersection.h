/* The time in which all the streams of a source are active. */
#ifndef USP_READER_INTERSECTION_H
#define USP_READER_INTERSECTION_H

#include "model/trace.h"

typedef struct usp_time_range {
    int64_t begin, end;
} usp_time_range;

/* Fills one range for each source. Streams whose packets have no times do not narrow it. */
unspool_status usp_intersect_streams(unspool_trace *trace, const usp_listener *listener,
                                     usp_time_range *ranges, unspool_error *error);

#endif
