/* Finding each TCP segment at both of its ends. */
#ifndef USP_READER_ALIGN_MATCH_H
#define USP_READER_ALIGN_MATCH_H

#include "reader/align/hosts.h"
#include "reader/align/route.h"

/* Reads the trace once, fills the routes, and notes each host's matches. */
unspool_status usp_match_segments(unspool_trace *trace, usp_host_clocks *clocks,
                                  usp_host_routes *routes, unspool_error *error);

#endif
