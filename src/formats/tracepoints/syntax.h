/* libtraceevent trusts its input, and crashes or leaks on formats that no kernel writes. */
#ifndef USP_FORMATS_TRACEPOINTS_SYNTAX_H
#define USP_FORMATS_TRACEPOINTS_SYNTAX_H

#include <stdbool.h>

/* Whether a format, up to its `print fmt`, is laid out as the kernel does it. First it blanks out
 * the attributes that some compilers leave in the fields' types. */
bool tp_clean_format(char *text);

#endif
