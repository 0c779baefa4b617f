/* Babeltrace's `debug_info` context: the binary, function and source line of an event's `ip`. */
#ifndef USP_EXPORT_TEXT_DEBUG_INFO_H
#define USP_EXPORT_TEXT_DEBUG_INFO_H

#include <unspool/debug_info.h>

#include "export/text/annotator.h"

/* The listener is copied. The options' texts outlive the annotator. */
unspool_status usp_debug_info_open(unspool_trace *trace,
                                   const struct unspool_debug_info_options *given,
                                   const usp_listener *listener, usp_annotator **annotator,
                                   unspool_error *error);

#endif
