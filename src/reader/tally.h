/* Walks and validates the selected events, only to count them. */
#ifndef USP_READER_TALLY_H
#define USP_READER_TALLY_H

#include "base/buffer.h"
#include "model/trace.h"

typedef struct usp_stream_tally {
    uint64_t events;
    int64_t first, last; /* the least and the greatest event time, or UNSPOOL_NO_TIME */
    uint64_t lost_events, lost_packets, overflows, faults;
} usp_stream_tally;

typedef struct usp_tally {
    usp_stream_tally total;
    USP_VECTOR(uint64_t) classes;         /* events, by class index */
    USP_VECTOR(usp_stream_tally) streams; /* by stream index */
} usp_tally;

/* Notices reach the selection's callback stream by stream. Gives UNSPOOL_OK or UNSPOOL_CANCELLED.
 * Free the tally whatever the result. */
unspool_status usp_tally_events(unspool_trace *trace, const unspool_selection *selection,
                                usp_tally *tally, unspool_error *error);
void usp_tally_free(usp_tally *tally);

#endif
