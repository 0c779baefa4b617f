/* Where results go: standard output or one file. */
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "framework.h"

static struct {
    int descriptor;
    const char *path;     /* as the user wrote it; NULL for standard output */
    char draft[PATH_MAX]; /* where a whole file is written until it is complete, or "" */
    char place[PATH_MAX]; /* and where it goes then */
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

static int open_draft(mode_t mode)
{
    int size =
        snprintf(output.draft, sizeof output.draft, "%s.%ld.part", output.place, (long)getpid());
    errno = ENAMETOOLONG;
    int descriptor = (size_t)size < sizeof output.draft
                         ? open(output.draft, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode)
                         : -1;
    if (descriptor < 0)
        output.draft[0] = '\0';
    return descriptor;
}

void cli_redirect_output(const cli_job *job, const char *path, bool whole)
{
    if (!path || !strcmp(path, "-"))
        return;
    struct stat old;
    bool exists = !stat(path, &old);
    bool is_file = exists && S_ISREG(old.st_mode) && realpath(path, output.place);
    if (is_file && belongs_to_input(job, output.place))
        cli_fail("%s: will not overwrite a file of the input", path);
    if (!exists)
        snprintf(output.place, sizeof output.place, "%s", path);
    int descriptor = whole && (is_file || !exists)
                         ? open_draft(is_file ? old.st_mode & 0777 : 0666)
                         : open(path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0666);
    if (descriptor < 0)
        cli_fail("%s: cannot write: %s", path, strerror(errno));
    output.descriptor = descriptor;
    output.path = path;
}

bool cli_close_output(bool keep)
{
    if (output.closed)
        return !output.error;
    output.closed = true;
    if (fflush(stdout) || ferror(stdout))
        note_failure(errno ? errno : EIO);
    if (output.path && close(output.descriptor))
        note_failure(errno);
    if (*output.draft && keep && !output.error && rename(output.draft, output.place))
        note_failure(errno);
    if (*output.draft && (!keep || output.error))
        unlink(output.draft);
    if (output.error)
        cli_error("%s: cannot write: %s", output.path ? output.path : "standard output",
                  strerror(output.error));
    return !output.error;
}
