/* Connecting over TCP. */
#ifndef USP_IO_SOCKET_H
#define USP_IO_SOCKET_H

#include "base/arena.h"
#include "base/error.h"

/* How long each of a host's addresses may take to accept a connection. */
#define USP_CONNECT_PATIENCE_MS 20000

typedef struct usp_endpoint {
    const char *host, *port;
    int family; /* AF_UNSPEC for any */
} usp_endpoint;

/* Takes HOST[:PORT] or [ADDRESS][:PORT] off the front of `*text`, up to any slash. Without a port
 * the endpoint keeps its own. Gives what is wrong, or NULL; the caller checks the arena. */
const char *usp_take_endpoint(const char **text, usp_arena *arena, usp_endpoint *endpoint);
/* The descriptor does not block. An error names `shown`, and says that it cannot `action`. */
unspool_status usp_connect(const usp_endpoint *endpoint, const char *shown, const char *action,
                           int *descriptor, unspool_error *error);

#endif
