/* Printing each LTTng-UST event with the binary, function and source line that it came from.
 * The events need the vpid and ip contexts, and the trace needs the state dump. */
#ifndef UNSPOOL_DEBUG_INFO_H
#define UNSPOOL_DEBUG_INFO_H

#include <unspool/unspool.h>

/* For the `debug_info` member of unspool_print_options. */
typedef struct unspool_debug_info_options {
    size_t size;
    const char *target_prefix; /* holds the traced machine's binaries; NULL is the sysroot */
    const char *debug_folder;  /* holds separate debug files; NULL is /usr/lib/debug */
    bool full_path;            /* whole paths in place of file names */
} unspool_debug_info_options;

#endif
