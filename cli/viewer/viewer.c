/* unspool convert --to perfetto and --to chrome */
#include <unspool/viewer.h>

#include "analysis/parameters.h"
#include "write/targets.h"

unspool_status cli_convert_for_viewer(cli_job *job, cli_target target, const char *path)
{
    unspool_analysis_options given = {0};
    cli_pass_arguments(job, &given);
    unspool_viewer_options viewing = {
        .size = sizeof viewing,
        .format = target == CLI_TO_CHROME ? UNSPOOL_VIEWER_CHROME : UNSPOOL_VIEWER_PERFETTO,
        .parameters = given.arguments,
        .parameter_count = given.argument_count,
    };
    cli_redirect_whole_output(job, path);
    cli_report_losses(NULL);
    if (target == CLI_TO_PERFETTO && cli_output_is_terminal())
        cli_fail_usage("a Perfetto trace is binary; give -o a file, or use a pipe");
    return unspool_write_for_viewer(job->trace, &job->selection, &viewing, cli_write, NULL,
                                    &job->error);
}
