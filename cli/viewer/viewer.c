#include <string.h>
#include <unspool/viewer.h>
#include <unspool/write.h>

#include "write/targets.h"

static cli_list binaries;

static const cli_option options[] = {
    {"elf", 0, "FILE[@ADDRESS]",
     "take symbols from FILE, loaded at ADDRESS, where the trace has no mappings; repeatable",
     cli_add_text, &binaries},
    {0},
};
const cli_group cli_viewer_group = {.title = "For perfetto and chrome", .options = options};

unspool_status cli_convert_for_viewer(cli_job *job, cli_target target, const char *path)
{
    unspool_viewer_options viewing = {
        .size = sizeof viewing,
        .format = target == CLI_TO_CHROME ? UNSPOOL_VIEWER_CHROME : UNSPOOL_VIEWER_PERFETTO,
        .elf = binaries.items,
        .elf_count = binaries.count,
    };
    if (strcmp(path, "-") == 0) {
        if (target == CLI_TO_PERFETTO && cli_output_is_terminal())
            cli_fail_usage("a Perfetto trace is binary; give -o a file, or use a pipe");
        return unspool_write_for_viewer(job->trace, &job->selection, &viewing, cli_write, NULL,
                                        &job->error);
    }

    unspool_file_options guarded = {.size = sizeof guarded,
                                    .trace = job->trace,
                                    .inputs = binaries.items,
                                    .input_count = binaries.count};
    unspool_file *file;
    unspool_status status = unspool_file_create(path, &guarded, &file, &job->error);
    if (status < 0)
        return status;
    status = unspool_write_for_viewer(job->trace, &job->selection, &viewing, unspool_file_write,
                                      file, &job->error);
    /* After a failed write, committing only gives the same error with the file's name. */
    if (status >= 0 || unspool_file_write(file, "", 0)) {
        unspool_status committed = unspool_file_commit(file, &job->error);
        status = committed < 0 ? committed : status;
    }
    unspool_file_close(file);
    return status;
}
