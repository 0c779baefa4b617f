/* From the user's paths to the folders and files that are traces. Archives are unpacked, and
 * folders are searched. The paths that it gives and reports are stored ones: see unpacked.h. */
#ifndef USP_IO_SEARCH_H
#define USP_IO_SEARCH_H

#include "base/map.h"
#include "io/unpacked.h"

typedef struct usp_input {
    const char *path;
    const char *relative_path; /* from the user's argument down; may be empty */
    bool is_ctf;               /* a folder with metadata; else a snapshot, a file or a URL */
} usp_input;

/* Zero it, and set the first four. */
typedef struct usp_search {
    const unspool_open_options *options;
    usp_unpacked *unpacked;
    const usp_listener *listener;
    unspool_error *error;
    USP_VECTOR(usp_input) inputs;
    usp_name_map seen; /* folders and archives, since arguments and links may lead to one twice */
    usp_arena arena;
} usp_search;

/* Adds the inputs at or below `path`. What is neither a folder nor an archive is added as it is. */
unspool_status usp_search_path(usp_search *search, const char *path);
void usp_search_free(usp_search *search);

#endif
