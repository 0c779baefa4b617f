/* All the analyses that apply, as a rule in one pass. It gives a page its facts, tables and
 * timeline. */
#ifndef USP_EXPORT_REPORT_OVERVIEW_H
#define USP_EXPORT_REPORT_OVERVIEW_H

#include <unspool/report.h>

#include "export/report/facts.h"
#include "timeline/recorder.h"

/* A zeroed one is empty. What its options and its selection point to outlives it. */
typedef struct usp_overview {
    unspool_trace *trace;
    unspool_report_options options; /* of this version's size */
    unspool_selection selection;    /* likewise */
    usp_drawn drawn;
    usp_timeline timeline;
    usp_facts facts;
    usp_recorder recorder;
    usp_batch_tap *tap;  /* for the caller to set; or NULL */
    usp_name_map warned; /* by the passes for one analysis each */

    /* After usp_overview_read(). */
    USP_VECTOR(unspool_results *) results; /* of each analysis, if `has_results` */
    usp_buffer files; /* that they depend on, besides the trace's; each terminated */
    bool has_results;
    bool interrupted;
} usp_overview;

/* Chooses the analyses, and starts an empty timeline. Free it whatever the result. */
unspool_status usp_overview_open(usp_overview *overview, unspool_trace *trace,
                                 const unspool_selection *selection,
                                 const unspool_report_options *options, usp_timeline_limits limits,
                                 unspool_error *error);
/* Reads the trace. Tables keep their first `row_limit` rows, and `lock` is as the recorder's. Gives
 * UNSPOOL_OK or UNSPOOL_CANCELLED; after a failure, see `has_results`. `error` is not NULL. */
unspool_status usp_overview_read(usp_overview *overview, size_t row_limit, pthread_mutex_t *lock,
                                 unspool_error *error);
void usp_overview_free(usp_overview *overview);

/* Fails if the library was built without the page. */
unspool_status usp_check_page(unspool_error *error);

#endif
