/* Which machine each source and stream belongs to. These find or add, and give NULL when out of
 * memory. */
#ifndef USP_STATE_HOSTS_H
#define USP_STATE_HOSTS_H

#include "state/pass.h"

bool usp_is_kernel_source(const unspool_source *source);

usp_origin *usp_origin_of(usp_pass *pass, const unspool_source *source);
usp_lane *usp_lane_of(usp_pass *pass, const unspool_stream *stream);
/* The IDs inside a container name other threads than the same IDs outside it, so a PID namespace
 * counts as a host. */
usp_host *usp_host_in_name_space(usp_pass *pass, usp_host *host, uint64_t name_space);

void usp_free_hosts(usp_tracker *tracker);

#endif
