/* Aligning the clocks of hosts by the TCP segments that they sent each other. */
#ifndef USP_READER_ALIGN_ALIGN_H
#define USP_READER_ALIGN_ALIGN_H

#include "reader/align/hosts.h"

/* Measures the clocks as they were recorded, over the whole trace, and warns of each host that
 * cannot be aligned. The result lives in `arena` or in the trace. */
unspool_status usp_measure_clocks(unspool_trace *trace, usp_arena *arena,
                                  const usp_listener *listener, const usp_host_clocks **clocks,
                                  unspool_error *error);

/* Carries out the options `reference_host` and `align`, once all the sources are open. */
unspool_status usp_align_clocks(const usp_opening *opening);

#endif
