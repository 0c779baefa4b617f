#include "io/socket.h"

#include <errno.h>
#include <netdb.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#include "base/now.h"

const char *usp_take_endpoint(const char **text, usp_arena *arena, usp_endpoint *endpoint)
{
    bool bracketed = **text == '[';
    const char *at = *text + bracketed;
    size_t size = strcspn(at, bracketed ? "]/" : ":/");
    if (!size || (bracketed && at[size] != ']'))
        return "the host is missing";
    endpoint->host = usp_arena_text(arena, at, size);
    at += size + bracketed;
    if (*at == ':') {
        size = strcspn(++at, "/");
        unsigned long port = strspn(at, "0123456789") == size ? strtoul(at, NULL, 10) : 0;
        if (!port || port > UINT16_MAX)
            return "the port is no number from 1 to 65535";
        endpoint->port = usp_arena_text(arena, at, size);
        at += size;
    }
    *text = at;
    return NULL;
}

/* Gives 0 or an errno value. */
static int connect_to(int descriptor, const struct addrinfo *address)
{
    if (connect(descriptor, address->ai_addr, address->ai_addrlen) == 0)
        return 0;
    if (errno != EINPROGRESS)
        return errno;
    int64_t deadline = usp_now_ms() + USP_CONNECT_PATIENCE_MS;
    struct pollfd wanted = {.fd = descriptor, .events = POLLOUT};
    int ready;
    do
        ready = poll(&wanted, 1, (int)USP_MAX(deadline - usp_now_ms(), 0));
    while (ready < 0 && errno == EINTR);
    int trouble = ETIMEDOUT;
    socklen_t size = sizeof trouble;
    if (ready < 0 || (ready && getsockopt(descriptor, SOL_SOCKET, SO_ERROR, &trouble, &size)))
        return errno;
    return trouble;
}

/* Tries one address after the other. Gives 0 or the last errno value. */
static int connect_to_any(const struct addrinfo *address, int *descriptor)
{
    int trouble = EHOSTUNREACH;
    for (; address && trouble; address = address->ai_next) {
        *descriptor = socket(address->ai_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
        trouble = *descriptor < 0 ? errno : connect_to(*descriptor, address);
        if (trouble && *descriptor >= 0)
            close(*descriptor);
    }
    return trouble;
}

unspool_status usp_connect(const usp_endpoint *endpoint, const char *shown, const char *action,
                           int *descriptor, unspool_error *error)
{
    struct addrinfo *addresses, hints = {.ai_family = endpoint->family, .ai_socktype = SOCK_STREAM};
    *descriptor = -1;
    int failure = getaddrinfo(endpoint->host, endpoint->port, &hints, &addresses);
    if (failure)
        return usp_fail(error, UNSPOOL_ERROR_IO, USP_IN_FILE(shown), "cannot find the host: %s",
                        gai_strerror(failure));
    int connected = -1, trouble = connect_to_any(addresses, &connected);
    freeaddrinfo(addresses);
    if (trouble)
        return usp_fail_system(error, trouble, shown, action);
    *descriptor = connected;
    return UNSPOOL_OK;
}
