/* perf's output on standard input or another pipe. */
#ifndef USP_FORMATS_PERF_PIPE_H
#define USP_FORMATS_PERF_PIPE_H

#include "base/error.h"

/* Whether the path is "-", or a pipe without a name, such as a shell gives for <(command). */
bool perf_is_pipe(const char *path);
/* Copies the pipe, up to its end, into a temporary file. Gives UNSPOOL_END, with nothing taken from
 * the pipe, if it does not begin as perf's output does. */
unspool_status perf_copy_pipe(const char *path, int *copy, unspool_error *error);

#endif
