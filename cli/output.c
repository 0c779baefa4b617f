/* Where results go: standard output or one file. */
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "framework.h"

static struct {
    int descriptor;
    const char *path; /* as the user wrote it; NULL for standard output */
    int error;
    bool closed;
} output = {.descriptor = STDOUT_FILENO};

/* Nobody reads on, as after `| head`: end as other filters do. */
static _Noreturn void end_quietly(void)
{
    cli_clear_progress();
    signal(SIGPIPE, SIG_DFL);
    raise(SIGPIPE);
    _exit(CLI_SUCCESS);
}

static int note_failure(int error)
{
    if (error == EPIPE)
        end_quietly();
    if (!output.error)
        output.error = error;
    return error;
}

int cli_write(void *context, const void *bytes, size_t size)
{
    (void)context;
    if (fflush(stdout))
        return note_failure(errno);
    for (const char *rest = bytes; size;) {
        ssize_t written = write(output.descriptor, rest, size);
        if (written >= 0) {
            rest += written;
            size -= (size_t)written;
        } else if (errno == EAGAIN) {
            poll(&(struct pollfd){.fd = output.descriptor, .events = POLLOUT}, 1, -1);
        } else if (errno != EINTR) {
            return note_failure(errno);
        }
    }
    return 0;
}

bool cli_output_is_terminal(void)
{
    return isatty(output.descriptor);
}

bool cli_output_failed(void)
{
    return output.error;
}

static bool is_at_or_below(const char *file, const char *path)
{
    char real[PATH_MAX];
    if (!path || !realpath(path, real))
        return false;
    size_t length = strlen(real);
    return !strncmp(file, real, length) && (!file[length] || file[length] == '/');
}

/* `file` is a real path. */
static bool belongs_to_input(const cli_job *job, const char *file)
{
    for (size_t i = 0; job->trace && i < unspool_source_count(job->trace); i++)
        if (is_at_or_below(file, unspool_source_describe(unspool_source_at(job->trace, i))->path))
            return true;
    for (size_t i = 0; job->trace && i < unspool_stream_count(job->trace); i++)
        if (is_at_or_below(file, unspool_stream_describe(unspool_stream_at(job->trace, i))->name))
            return true;
    return false;
}

void cli_redirect_output(const cli_job *job, const char *path)
{
    if (!path || !strcmp(path, "-"))
        return;
    char real[PATH_MAX];
    if (realpath(path, real) && belongs_to_input(job, real))
        cli_fail("%s: the output would overwrite a file of the input", path);
    int descriptor = open(path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0666);
    if (descriptor < 0)
        cli_fail("%s: cannot write: %s", path, strerror(errno));
    output.descriptor = descriptor;
    output.path = path;
}

bool cli_close_output(void)
{
    if (output.closed)
        return !output.error;
    output.closed = true;
    if (fflush(stdout) || ferror(stdout))
        note_failure(errno ? errno : EIO);
    if (output.path && close(output.descriptor))
        note_failure(errno);
    if (output.error)
        cli_error("%s: cannot write: %s", output.path ? output.path : "standard output",
                  strerror(output.error));
    return !output.error;
}
