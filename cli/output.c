/* Where results go: standard output or one file. */
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>
#include <unspool/coresight.h>
#include <unspool/write.h>

#include "framework.h"

static struct {
    int descriptor; /* -1 for a file that is written as a draft */
    unspool_file *draft;
    const char *path; /* as the user wrote it; NULL for standard output */
    int error;
    bool begun, closed;
} output = {.descriptor = STDOUT_FILENO};

/* Nobody reads on, as after `| head`: end as other filters do. */
static _Noreturn void end_quietly(void)
{
    cli_clear_progress();
    cli_die_of(SIGPIPE);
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
    output.begun = true;
    if (output.draft)
        return note_failure(unspool_file_write(output.draft, bytes, size));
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

bool cli_output_has_begun(void)
{
    return output.begun;
}

bool cli_output_failed(void)
{
    return output.error;
}

void cli_discard_output(void)
{
    unspool_file_close(output.draft);
    output.draft = NULL;
}

const char *cli_spare_old_output(void)
{
    if (!output.draft || access(output.path, F_OK) != 0)
        return NULL;
    cli_discard_output();
    return output.path;
}

static void begin_draft(const cli_job *job, const char *path)
{
    const unspool_coresight_options *coresight = job->options.coresight;
    size_t count = coresight ? coresight->image_count : 0;
    const char **images = cli_resize(NULL, count + 1, sizeof *images);
    for (size_t i = 0; i < count; i++)
        images[i] = coresight->images[i].path;
    unspool_file_options guard = {
        .size = sizeof guard, .trace = job->trace, .inputs = images, .input_count = count};
    unspool_error error;
    unspool_status status = unspool_file_create(path, &guard, &output.draft, &error);
    free(images);
    char text[sizeof error];
    if (status < 0)
        cli_fail("%s", unspool_error_text(&error, text, sizeof text));
    atexit(cli_discard_output);
}

static void redirect(const cli_job *job, const char *path, bool as_it_grows)
{
    if (!path || !strcmp(path, "-"))
        return;
    struct stat named, standard;
    bool exists = stat(path, &named) == 0;
    if (exists && fstat(STDOUT_FILENO, &standard) == 0 && named.st_dev == standard.st_dev &&
        named.st_ino == standard.st_ino)
        return;
    if (!exists || S_ISREG(named.st_mode))
        begin_draft(job, path);
    /* Then the draft only served to check the name. */
    if (as_it_grows)
        cli_discard_output();
    output.path = path;
    output.descriptor =
        output.draft ? -1 : open(path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0666);
    if (!output.draft && output.descriptor < 0)
        cli_fail("%s: cannot write: %s", path, strerror(errno));
}

void cli_redirect_output(const cli_job *job, const char *path)
{
    redirect(job, path, job->trace && unspool_is_live(job->trace));
}

void cli_redirect_whole_output(const cli_job *job, const char *path)
{
    redirect(job, path, false);
}

void cli_check_output(const cli_job *job, const char *path)
{
    struct stat named;
    if (!path || !strcmp(path, "-") || (stat(path, &named) == 0 && !S_ISREG(named.st_mode)))
        return;
    begin_draft(job, path);
    cli_discard_output();
}

static void commit_draft(void)
{
    unspool_error error;
    if (!output.error && unspool_file_commit(output.draft, &error) < 0)
        note_failure(error.system_error ? error.system_error : ENOMEM);
    cli_discard_output();
}

bool cli_close_output(void)
{
    if (output.closed)
        return !output.error;
    output.closed = true;
    if (fflush(stdout) || ferror(stdout))
        note_failure(errno ? errno : EIO);
    if (output.draft)
        commit_draft();
    if (output.path && output.descriptor >= 0 && close(output.descriptor))
        note_failure(errno);
    if (output.error)
        cli_error("%s: cannot write: %s", output.path ? output.path : "standard output",
                  strerror(output.error));
    return !output.error;
}
