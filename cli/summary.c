/* unspool check and unspool info, which differ only in how much they say. */
#include <unspool/summary.h>

#include "framework.h"

static unspool_summary_options style = {.size = sizeof style};
static const char *output_path;

static int run(cli_list operands)
{
    cli_job job;
    cli_report_losses(NULL);
    if (style.format == UNSPOOL_SUMMARY_JSON)
        cli_warn_unused("top", "on JSON, which has every row");
    cli_open(&job, operands);
    cli_redirect_output(&job, output_path);
    style.clock_gmt = cli_times_are_utc();
    style.open_faults = cli_fault_count();
    unspool_status status =
        (cli_current_command() == &cli_info_command ? unspool_info : unspool_check)(
            job.trace, &job.selection, &style, cli_write, NULL, &job.error);
    return cli_finish(&job, status);
}

static const cli_option options[] = {
    {"format", 0, "text|json", "text is for people, and the default; json is one object",
     cli_set_choice, &style.format},
    {"top", 0, "N", "show N rows of each list in the text; 0 is all, and the default is 20",
     cli_set_top, &style.top},
    CLI_OUTPUT_OPTION(&output_path),
    {0},
};

static const cli_option info_options[] = {
    {"fields", 0, NULL, "list each event's fields", cli_set_flag, &style.field_names},
    {0},
};

static const cli_group group = {.title = "Output", .options = options};
static const cli_group info_group = {.title = "Events", .options = info_options};

const cli_command cli_check_command = {
    .name = "check",
    .summary = "validate every event, and count the events, losses and faults",
    .operands = "TRACE...",
    .description = "The first line is 'N events'. Each fault is named on standard error with its "
                   "file and offset, and makes the exit status 3.\n",
    .groups = {&group, CLI_TRACE_GROUPS},
    .run = run,
};

const cli_command cli_info_command = {
    .name = "info",
    .summary = "say what a trace holds, and which analyses apply",
    .operands = "TRACE...",
    .description = "Shows the traces and their tracers, the time range, the CPUs, the losses, the "
                   "events by name, and the streams. It reads every event to count them.\n",
    .groups = {&group, &info_group, CLI_TRACE_GROUPS},
    .run = run,
};
