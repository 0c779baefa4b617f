/* From the user's paths to a trace's sources. */
#ifndef USP_READER_OPEN_H
#define USP_READER_OPEN_H

#include <unspool/unspool.h>

/* unspool_open(), but for what src/state/open.c adds. */
unspool_status usp_open_sources(const char *const *paths, size_t path_count,
                                const unspool_open_options *options, unspool_trace **trace,
                                unspool_error *error);

#endif
