/* CTF streams that come through pipes, devices and sockets, with their metadata from a file. */
#ifndef USP_FORMATS_CTF_LIVE_BARE_H
#define USP_FORMATS_CTF_LIVE_BARE_H

#include "model/feed.h"

/* Adds one source whose streams are these paths, as the options' `metadata` describes them. It is
 * live unless all of them are files. */
unspool_status ctf_open_bare(const usp_opening *opening, const char *const *paths, size_t count);

#endif
