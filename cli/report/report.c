/* unspool report */
#include "analysis/parameters.h"
#include "page.h"

static const char *output;

static const cli_option options[] = {
    {"output", 'o', "FILE", "the page to write; - is standard output", cli_set_text, &output},
    {0},
};
static const cli_group group = {.title = "Report", .options = options};

static int run(cli_list operands)
{
    if (!output)
        cli_fail_usage("report needs -o FILE.html");
    cli_job job;
    cli_open(&job, operands);
    cli_redirect_whole_output(&job, output);
    cli_report_losses(NULL);
    unspool_report_options asked = cli_page_options(&job, operands);
    return cli_finish(
        &job, unspool_report(job.trace, &job.selection, &asked, cli_write, NULL, &job.error));
}

const cli_command cli_report_command = {
    .name = "report",
    .summary = "write one HTML page that shows the trace at a glance",
    .operands = "-o FILE.html TRACE...",
    .description = "The page has findings, a timeline, a flame graph, histograms and the tables of "
                   "every analysis that applies. It needs no server and no network. It summarises "
                   "a large trace, and says where; --begin and --end give the full detail.",
    .groups = {&group, &cli_page_group, &cli_parameter_group, CLI_TRACE_GROUPS},
    .run = run,
};
