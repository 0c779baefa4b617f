/* The start and the end that all commands share. */
#include <stdlib.h>

#include "framework.h"

void cli_prepare(cli_job *job)
{
    *job = (cli_job){
        .options = {.size = sizeof job->options,
                    .on_notice = cli_notice,
                    .on_unpack = cli_remove_at_end},
        .selection = {.size = sizeof job->selection,
                      .on_notice = cli_notice,
                      .on_progress = cli_progress},
    };
    const cli_group *group;
    for (size_t i = 0; (group = cli_group_at(cli_current_command(), i)); i++)
        if (group->before_open)
            group->before_open(job);
    cli_cancel_on_interrupt(NULL);
    cli_start_progress();
}

void cli_open(cli_job *job, cli_list paths)
{
    if (!paths.count)
        cli_fail_usage("name a trace");
    cli_prepare(job);
    cli_die_on_interrupt(); /* there are no results yet, and nothing to cancel */
    unspool_status status =
        unspool_open(paths.items, paths.count, &job->options, &job->trace, &job->error);
    if (status != UNSPOOL_OK) {
        job->trace = NULL;
        exit(cli_finish(job, status));
    }
    if (cli_is_strict() && cli_fault_count())
        cli_fail("stopped at the first fault, as --strict asks");
    cli_warn_unused_by_input(job);
    cli_select_times(job);
    cli_cancel_on_interrupt(job->trace);
}

/* The library completes the output of a live session that breaks off, if anything came of it. */
static bool broke_off(const cli_job *job, unspool_status status)
{
    return job->trace && unspool_is_live(job->trace) && cli_output_has_begun() &&
           status != UNSPOOL_ERROR_MEMORY && status != UNSPOOL_ERROR_DAMAGE;
}

int cli_finish(cli_job *job, unspool_status status)
{
    cli_clear_progress();
    /* Ctrl-C is the usual way to end a live session, but it cuts a stored trace short. */
    bool cut_short = status == UNSPOOL_CANCELLED && !(job->trace && unspool_is_live(job->trace));
    bool explained = cli_output_failed();
    if (status < 0 && !broke_off(job, status))
        cli_discard_output();
    const char *spared = cut_short ? cli_spare_old_output() : NULL;
    bool written = cli_close_output();
    cli_sum_up_notices();
    cli_cancel_on_interrupt(NULL);
    unspool_close(job->trace);
    job->trace = NULL;

    if (status < 0 && !explained) {
        char text[sizeof job->error.file + sizeof job->error.message];
        unspool_error_text(&job->error, text, sizeof text);
        if (status == UNSPOOL_ERROR_USAGE)
            cli_fail_usage("%s", text);
        cli_error("%s", text);
    }
    if (status < 0 || !written)
        return CLI_FAILURE;
    if (cut_short) {
        if (spared)
            cli_warn("interrupted; %s is left as it was", spared);
        else
            cli_warn("interrupted; the results cover only what was read so far");
        cli_die_on_interrupt();
    }
    return cli_fault_count() ? CLI_DAMAGE : CLI_SUCCESS;
}
