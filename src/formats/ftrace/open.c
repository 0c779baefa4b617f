#include "formats/ftrace/open.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/magic.h>
#include <sys/stat.h>
#include <sys/statfs.h>
#include <unistd.h>
#include <unspool/coresight.h>

#include "formats/ftrace/dat/dat.h"
#include "formats/ftrace/text/text.h"
#include "io/file.h"

/* Reading takes the bytes out of a FIFO or of tracefs, so one cannot look first. */
static bool is_pipe(const char *path, const struct stat *status)
{
    struct statfs system;
    return S_ISFIFO(status->st_mode) ||
           (S_ISREG(status->st_mode) && statfs(path, &system) == 0 &&
            (system.f_type == TRACEFS_MAGIC || system.f_type == DEBUGFS_MAGIC));
}

static unspool_status open_file(const usp_opening *opening, const char *path, uint64_t size)
{
    char head[FT_HEAD_BYTES];
    size_t got;
    int descriptor;
    USP_TRY(usp_file_open(path, &descriptor, opening->error));
    unspool_status status =
        usp_file_read(descriptor, path, 0, head, sizeof head, &got, opening->error);
    if (status >= 0 && usp_has_tracing_signature(head, got))
        return ft_dat_open(opening, path, descriptor, size);
    if (status >= 0)
        status = ft_text_recognize(head, got, path, opening->error);
    if (status == UNSPOOL_OK)
        return ft_text_open_file(opening, path, descriptor, size);
    close(descriptor);
    return status;
}

unspool_status ft_open(const usp_opening *opening, const char *path)
{
    unspool_coresight_options raw;
    USP_TRY(usp_copy_options(&raw, sizeof raw, opening->options->coresight, opening->error));
    struct stat status;
    bool is_input = strcmp(path, "-") == 0;
    if (!is_input && stat(path, &status) != 0)
        return UNSPOOL_END;
    if (!is_input && !is_pipe(path, &status))
        return S_ISREG(status.st_mode) ? open_file(opening, path, (uint64_t)status.st_size)
                                       : UNSPOOL_END;
    if (raw.protocol_count || raw.framing || raw.profile || raw.register_count || raw.image_count ||
        raw.skip || raw.packets)
        return UNSPOOL_END;
    int descriptor =
        is_input ? fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0) : open(path, O_RDONLY | O_CLOEXEC);
    if (descriptor < 0)
        return usp_fail_system(opening->error, errno, path, "open");
    return ft_text_open_pipe(opening, path, descriptor);
}
