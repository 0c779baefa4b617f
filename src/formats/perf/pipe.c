#include "formats/perf/pipe.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/magic.h>
#include <poll.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <sys/statfs.h>
#include <unistd.h>

#include "formats/perf/file.h"
#include "io/file.h"

#define COPY_BYTES ((size_t)256 << 10)
#define LEAST_PEEK 4

bool perf_is_pipe(const char *path)
{
    struct statfs system;
    return strcmp(path, "-") == 0 || (statfs(path, &system) == 0 && system.f_type == PIPEFS_MAGIC);
}

static bool await_input(int input)
{
    return poll(&(struct pollfd){.fd = input, .events = POLLIN}, 1, -1) > 0;
}

/* Reads the first bytes of a file, a socket or a pipe, and leaves them there. */
static ssize_t peek(int input, char *bytes, size_t size)
{
    off_t place = lseek(input, 0, SEEK_CUR);
    struct statfs system;
    if (fstatfs(input, &system) != 0 || system.f_type == TRACEFS_MAGIC ||
        system.f_type == DEBUGFS_MAGIC || isatty(input))
        return -1;
    if (place >= 0)
        return pread(input, bytes, size, place);
    int ends[2];
    if (!await_input(input) || pipe2(ends, O_CLOEXEC) != 0)
        return -1;
    ssize_t got = tee(input, ends[1], size, 0);
    got = got > 0 ? read(ends[0], bytes, size) : recv(input, bytes, size, MSG_PEEK);
    close(ends[0]);
    close(ends[1]);
    return got;
}

static unspool_status copy_all(int input, const char *path, int copy, unspool_error *error)
{
    char *bytes = malloc(COPY_BYTES);
    unspool_status status = bytes ? UNSPOOL_OK : usp_fail_memory(error);
    for (ssize_t got; status == UNSPOOL_OK && (got = read(input, bytes, COPY_BYTES));) {
        if (got > 0)
            status = usp_temporary_write(copy, bytes, (size_t)got, error);
        else if (errno == EAGAIN)
            await_input(input);
        else if (errno != EINTR)
            status = usp_fail_system(error, errno, path, "read");
    }
    free(bytes);
    return status;
}

unspool_status perf_copy_pipe(const char *path, int *copy, unspool_error *error)
{
    int input = STDIN_FILENO;
    bool is_named = strcmp(path, "-") != 0;
    if (is_named)
        USP_TRY(usp_file_open(path, &input, error));
    char head[USP_PERF_SIGNATURE_BYTES];
    ssize_t got = peek(input, head, sizeof head);
    unspool_status status = got >= LEAST_PEEK && usp_starts_like_perf(head, (size_t)got)
                                ? usp_temporary_open(copy, error)
                                : UNSPOOL_END;
    if (status == UNSPOOL_OK)
        status = copy_all(input, path, *copy, error);
    if (is_named)
        close(input);
    return status;
}
