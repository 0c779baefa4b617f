/* Opening a trace: the reader finds its sources, and this adds what only the dialects know. */
#include "reader/open.h"

#include "state/hosts.h"
#include "state/thread_finder.h"

unspool_status unspool_open(const char *const *paths, size_t path_count,
                            const unspool_open_options *options, unspool_trace **trace,
                            unspool_error *error)
{
    USP_TRY(usp_open_sources(paths, path_count, options, trace, error));
    (*trace)->thread_finder = &usp_pass_thread_finder;
    for (size_t i = 0; i < unspool_source_count(*trace); i++)
        (*trace)->has_kernel |= usp_is_kernel_source(unspool_source_at(*trace, i));
    return UNSPOOL_OK;
}
