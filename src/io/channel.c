#include "io/channel.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <termios.h>
#include <unistd.h>

#include "io/socket.h"

#define TCP_SCHEME "tcp://"

struct usp_channel {
    int descriptor;
    bool is_raw; /* then `settings` are those to restore */
    struct termios settings;
    char name[];
};

static bool is_url(const char *path)
{
    return strncmp(path, TCP_SCHEME, strlen(TCP_SCHEME)) == 0;
}

bool usp_needs_channel(const char *path)
{
    struct stat about;
    return strcmp(path, "-") == 0 || is_url(path) ||
           (stat(path, &about) == 0 && !S_ISREG(about.st_mode) && !S_ISDIR(about.st_mode));
}

static unspool_status open_url(usp_channel *channel, unspool_error *error)
{
    usp_arena arena = {0};
    usp_endpoint endpoint = {0};
    const char *rest = channel->name + strlen(TCP_SCHEME);
    const char *cause = usp_take_endpoint(&rest, &arena, &endpoint);
    if (!cause && (!endpoint.port || rest[strspn(rest, "/")]))
        cause = endpoint.port ? "something follows the port" : "the port is missing";
    unspool_status status;
    if (arena.failed)
        status = usp_fail_memory(error);
    else if (cause)
        status = usp_fail(error, UNSPOOL_ERROR_USAGE, USP_IN_FILE(channel->name),
                          "%s; the form is " TCP_SCHEME "HOST:PORT", cause);
    else
        status = usp_connect(&endpoint, channel->name, "connect", &channel->descriptor, error);
    usp_arena_free(&arena);
    return status;
}

/* The process's own terminal is left as it is, so that Ctrl-C keeps working. */
static unspool_status make_raw(usp_channel *channel, unspool_error *error)
{
    if (tcgetattr(channel->descriptor, &channel->settings) != 0 ||
        tcgetsid(channel->descriptor) == getsid(0))
        return UNSPOOL_OK;
    struct termios raw = channel->settings;
    cfmakeraw(&raw);
    raw.c_iflag &= ~(tcflag_t)IXOFF;
    raw.c_cflag |= CLOCAL | CREAD;
    if (tcsetattr(channel->descriptor, TCSANOW, &raw) != 0)
        return usp_fail_system(error, errno, channel->name, "set raw mode");
    channel->is_raw = true;
    return UNSPOOL_OK;
}

static unspool_status open_path(usp_channel *channel, const char *path, unspool_error *error)
{
    if (is_url(path))
        return open_url(channel, error);
    bool is_input = strcmp(path, "-") == 0;
    channel->descriptor = is_input ? fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0)
                                   : open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
    if (channel->descriptor < 0)
        return usp_fail_system(error, errno, channel->name, is_input ? "read" : "open");
    return make_raw(channel, error);
}

unspool_status usp_channel_open(const char *path, usp_channel **channel, unspool_error *error)
{
    const char *name = strcmp(path, "-") == 0 ? "standard input" : path;
    size_t size = strlen(name) + 1;
    usp_channel *made = *channel = calloc(1, sizeof *made + size);
    if (!made)
        return usp_fail_memory(error);
    made->descriptor = -1;
    memcpy(made->name, name, size);
    unspool_status status = open_path(made, path, error);
    if (status < 0) {
        usp_channel_close(made);
        *channel = NULL;
    }
    return status;
}

void usp_channel_restore(const usp_channel *channel)
{
    if (channel->is_raw)
        tcsetattr(channel->descriptor, TCSANOW, &channel->settings);
}

void usp_channel_close(usp_channel *channel)
{
    if (channel && channel->descriptor >= 0) {
        usp_channel_restore(channel);
        close(channel->descriptor);
    }
    free(channel);
}

const char *usp_channel_name(const usp_channel *channel)
{
    return channel->name;
}

bool usp_channel_wait(const usp_channel *channel, int timeout_ms)
{
    struct pollfd watched = {.fd = channel->descriptor, .events = POLLIN};
    return poll(&watched, 1, timeout_ms) > 0;
}

unspool_status usp_channel_read(usp_channel *channel, void *bytes, size_t size, size_t *got,
                                unspool_error *error)
{
    *got = 0;
    if (!usp_channel_wait(channel, 0))
        return UNSPOOL_AGAIN;
    ssize_t count = read(channel->descriptor, bytes, size);
    if (count >= 0) {
        *got = (size_t)count;
        return count ? UNSPOOL_OK : UNSPOOL_END;
    }
    if (errno == EINTR || errno == EAGAIN)
        return UNSPOOL_AGAIN;
    /* This is how a terminal says that its other side has gone. */
    if (errno == EIO && channel->is_raw)
        return UNSPOOL_END;
    return usp_fail_system(error, errno, channel->name, "read");
}
