/* What a report tells of the trace itself: its sources, streams, events and notices. They are
 * tables like those of an analysis, called "trace". */
#ifndef USP_EXPORT_REPORT_FACTS_H
#define USP_EXPORT_REPORT_FACTS_H

#include "model/chunk.h"
#include "reader/tally.h"
#include "table/table.h"

typedef struct usp_facts {
    usp_tally tally; /* of `total`, only the losses and the faults */
    unspool_results *results;
    size_t warnings;
    bool failed; /* out of memory */
} usp_facts;

/* Gives false when out of memory. Free them whatever the result. */
bool usp_facts_start(usp_facts *facts);
/* `time` is that of the event before it, or UNSPOOL_NO_TIME. */
void usp_facts_add_notice(usp_facts *facts, const unspool_notice *notice, int64_t time);
/* Fills the tables of `results`. */
void usp_facts_finish(usp_facts *facts, const unspool_trace *trace);
/* Gives the faults and warnings that the facts list, but for those that `known` lists too. */
void usp_facts_repeat_notices(const usp_facts *facts, const usp_facts *known,
                              const usp_listener *listener);
void usp_facts_free(usp_facts *facts);

#endif
