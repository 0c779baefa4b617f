/* From matched segments to a line for each host's clock. */
#ifndef USP_READER_ALIGN_FIT_H
#define USP_READER_ALIGN_FIT_H

#include "reader/align/hosts.h"
#include "reader/align/route.h"

#define USP_MAX_ALIGNED_HOSTS 256

/* Places every host that the routes tie closely enough to the reference. If no lines can satisfy
 * the routes it places none, and sets `*conflict` to one that is at fault; else to NULL. */
unspool_status usp_fit_clocks(usp_host_clocks *clocks, const usp_routes *routes,
                              const usp_route **conflict, unspool_error *error);

#endif
