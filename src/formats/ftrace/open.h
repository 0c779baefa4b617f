#ifndef USP_FORMATS_FTRACE_OPEN_H
#define USP_FORMATS_FTRACE_OPEN_H

#include "model/feed.h"

/* Opens a trace.dat, or ftrace's text in a file or a pipe. */
usp_open_fn ft_open;

#endif
