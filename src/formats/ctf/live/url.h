/* net://HOST[:PORT][/host/TARGET/SESSION], also with net4:// or net6:// and [IPV6] as the host. */
#ifndef USP_FORMATS_CTF_LIVE_URL_H
#define USP_FORMATS_CTF_LIVE_URL_H

#include "io/socket.h"

typedef struct ctf_url {
    const char *text;  /* all of it, with no slash at the end */
    const char *relay; /* up to the port */
    usp_endpoint endpoint;
    const char *target, *session; /* NULL if it names only the relay */
} ctf_url;

bool ctf_is_url(const char *text);
/* The parts lie in the arena. */
unspool_status ctf_url_parse(const char *text, usp_arena *arena, ctf_url *url,
                             unspool_error *error);

#endif
