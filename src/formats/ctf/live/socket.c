#include <errno.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <unistd.h>

#include "base/now.h"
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
    return usp_now_ms();
}

static void close_link(ctf_link *link)
{
    tcp_link *tcp = USP_CONTAINER(link, tcp_link, link);
    close(tcp->descriptor);
    free(tcp);
}

unspool_status ctf_link_connect(const ctf_url *url, ctf_link **link, unspool_error *error)
{
    int descriptor;
    USP_TRY(
        usp_connect(&url->endpoint, url->relay, "connect to the relay daemon", &descriptor, error));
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
