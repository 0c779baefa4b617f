/* Follows one session of a relay daemon. */
#ifndef USP_FORMATS_CTF_LIVE_VIEWER_H
#define USP_FORMATS_CTF_LIVE_VIEWER_H

#include "formats/ctf/live/link.h"
#include "model/feed.h"

/* Attaches to the session that `url` names, and adds a watcher to the trace. It takes the link, and
 * the URL must last as long as the trace. */
unspool_status ctf_viewer_add(const usp_opening *opening, const ctf_url *url, ctf_link *link);

#endif
