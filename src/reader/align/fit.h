/* From matched segments to a line for each host's clock. */
#ifndef USP_READER_ALIGN_FIT_H
#define USP_READER_ALIGN_FIT_H

#include "reader/align/hosts.h"
#include "reader/align/route.h"

/* The work can grow with the fourth power of their number. */
#define USP_MAX_ALIGNED_HOSTS 64

/* Places every host that the routes tie closely enough to the reference. If no lines can satisfy
 * the routes it places none, and sets `*conflict` to one that is at fault; else to NULL. */
unspool_status usp_fit_clocks(usp_host_clocks *clocks, const usp_host_routes *routes,
                              const usp_host_route **conflict, unspool_error *error);

#endif
