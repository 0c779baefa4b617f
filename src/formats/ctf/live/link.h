/* The connection to a relay daemon, and the clock for its timeouts. */
#ifndef USP_FORMATS_CTF_LIVE_LINK_H
#define USP_FORMATS_CTF_LIVE_LINK_H

#include "base/buffer.h"
#include "formats/ctf/live/url.h"

/* How long a relay daemon may take to go on with a reply. */
#define CTF_RELAY_PATIENCE_MS 20000

typedef struct ctf_link ctf_link;

struct ctf_link {
    /* Takes what it can send from the front of `out`, and appends what arrives within the timeout
     * to `in`. Gives 0, or an errno value: EPIPE once the other side has closed. */
    int (*exchange)(ctf_link *link, usp_buffer *out, usp_buffer *in, int timeout_ms);
    int64_t (*now_ms)(const ctf_link *link);
    void (*close)(ctf_link *link);
};

/* A link over TCP. */
unspool_status ctf_link_connect(const ctf_url *url, ctf_link **link, unspool_error *error);

#endif
