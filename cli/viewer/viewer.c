/* unspool convert --to perfetto and --to chrome */
#include <unspool/viewer.h>

#include "write/targets.h"

static cli_list binaries;

static const cli_option options[] = {
    CLI_ELF_OPTION(&binaries),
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
    cli_redirect_whole_output(job, path);
    cli_report_losses(NULL);
    if (target == CLI_TO_PERFETTO && cli_output_is_terminal())
        cli_fail_usage("a Perfetto trace is binary; give -o a file, or use a pipe");
    return unspool_write_for_viewer(job->trace, &job->selection, &viewing, cli_write, NULL,
                                    &job->error);
}
