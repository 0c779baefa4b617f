/* A trace as a timeline for Perfetto and for Chrome's trace viewer. */
#ifndef UNSPOOL_VIEWER_H
#define UNSPOOL_VIEWER_H

#include <unspool/analysis.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef enum unspool_viewer_format {
    UNSPOOL_VIEWER_PERFETTO, /* its native protobuf */
    UNSPOOL_VIEWER_CHROME    /* Trace Event JSON */
} unspool_viewer_format;

typedef struct unspool_viewer_options {
    size_t size;
    unspool_viewer_format format;
    const char *const *elf; /* "FILE[@ADDRESS]": symbols for traces with no mappings */
    size_t elf_count;
    /* For analyses that draw something only when they are told what, such as spans. */
    const unspool_argument *parameters;
    size_t parameter_count;
} unspool_viewer_options;

/* Writes the selection as it is read: the intervals, counters and arrows of every analysis that
 * applies, and the other events as instants. UNSPOOL_CANCELLED leaves a valid output too, as does
 * the error of a live session that breaks off. */
UNSPOOL_API unspool_status unspool_write_for_viewer(unspool_trace *trace,
                                                    const unspool_selection *selection,
                                                    const unspool_viewer_options *options,
                                                    unspool_write_fn *write, void *context,
                                                    unspool_error *error);

#ifdef __cplusplus
}
#endif

#endif
