#include <errno.h>
#include <netdb.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <time.h>
#include <unistd.h>

#include "formats/ctf/live/link.h"

#define RECEIVE_BYTES ((size_t)256 << 10)

typedef struct tcp_link {
    ctf_link link;
    int descriptor;
} tcp_link;

static void turn_on(int descriptor, int option)
{
    int on = 1;
    setsockopt(descriptor, IPPROTO_TCP, option, &on, sizeof on);
}

/* A failure is left for recv() to report, after the replies that came before it. */
static void send_some(int descriptor, usp_buffer *out)
{
    ssize_t sent = out->size ? send(descriptor, out->data, out->size, MSG_NOSIGNAL) : 0;
    if (sent > 0) {
        out->size -= (size_t)sent;
        memmove(out->data, out->data + sent, out->size);
    }
}

static int exchange(ctf_link *link, usp_buffer *out, usp_buffer *in, int timeout_ms)
{
    int descriptor = USP_CONTAINER(link, tcp_link, link)->descriptor;
    send_some(descriptor, out);
    /* The relay holds a small reply back until the one before it is acknowledged. */
    if (timeout_ms)
        turn_on(descriptor, TCP_QUICKACK);
    struct pollfd wanted = {.fd = descriptor, .events = out->size ? POLLIN | POLLOUT : POLLIN};
    if (poll(&wanted, 1, timeout_ms) <= 0)
        return 0;
    char *room = usp_buffer_reserve(in, RECEIVE_BYTES);
    if (!room)
        return ENOMEM;
    ssize_t size = recv(descriptor, room, in->capacity - in->size - 1, 0);
    if (size < 0)
        return errno == EAGAIN || errno == EINTR ? 0 : errno;
    in->size += (size_t)size;
    turn_on(descriptor, TCP_QUICKACK);
    return size ? 0 : EPIPE;
}

static int64_t now_ms(const ctf_link *link)
{
    (void)link;
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (int64_t)now.tv_sec * 1000 + now.tv_nsec / 1000000;
}

static void close_link(ctf_link *link)
{
    tcp_link *tcp = USP_CONTAINER(link, tcp_link, link);
    close(tcp->descriptor);
    free(tcp);
}

/* Gives 0 or an errno value. */
static int connect_to(int descriptor, const struct addrinfo *address)
{
    if (connect(descriptor, address->ai_addr, address->ai_addrlen) == 0)
        return 0;
    if (errno != EINPROGRESS)
        return errno;
    int64_t deadline = now_ms(NULL) + CTF_RELAY_PATIENCE_MS;
    struct pollfd wanted = {.fd = descriptor, .events = POLLOUT};
    int ready;
    do
        ready = poll(&wanted, 1, (int)USP_MAX(deadline - now_ms(NULL), 0));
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

unspool_status ctf_link_connect(const ctf_url *url, ctf_link **link, unspool_error *error)
{
    struct addrinfo *addresses, hints = {.ai_family = url->family, .ai_socktype = SOCK_STREAM};
    int failure = getaddrinfo(url->host, url->port, &hints, &addresses);
    if (failure)
        return usp_fail(error, UNSPOOL_ERROR_IO, USP_IN_FILE(url->relay),
                        "cannot find the host: %s", gai_strerror(failure));
    int descriptor = -1, trouble = connect_to_any(addresses, &descriptor);
    freeaddrinfo(addresses);
    if (trouble)
        return usp_fail_system(error, trouble, url->relay, "connect to the relay daemon");
    tcp_link *tcp = malloc(sizeof *tcp);
    if (!tcp) {
        close(descriptor);
        return usp_fail_memory(error);
    }
    turn_on(descriptor, TCP_NODELAY);
    *tcp = (tcp_link){{exchange, now_ms, close_link}, descriptor};
    *link = &tcp->link;
    return UNSPOOL_OK;
}
