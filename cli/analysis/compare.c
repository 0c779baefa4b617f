/* unspool compare */
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <unspool/compare.h>

#include "parameters.h"

static unspool_compare_options comparing = {.size = sizeof comparing};
static unspool_table_options writing = {.size = sizeof writing, .table = "changes"};
static cli_list measures;
static const char *output_path;

static void set_percent(const cli_option *option, const char *text)
{
    size_t size = strspn(text, "0123456789.");
    char *end;
    comparing.fail_over = strtod(text, &end);
    comparing.has_fail_over = true;
    if (!size || end != text + size || (*end && strcmp(end, "%") != 0))
        cli_fail_usage("--%s takes a percentage such as 20 or 2.5, not '%s'", option->name, text);
}

static const cli_option options[] = {
    {"table", 0, "NAME", "compare this table of the analysis; by default its first", cli_set_text,
     &comparing.table},
    {"measure", 0, "COLUMN",
     "compare this column; repeatable; by default all counts, times and sizes", cli_add_text,
     &measures},
    {"fail-over", 0, "PERCENT",
     "exit with status 4 if a measure grew by more than this, and name those that did; a total "
     "that is new has grown by more than any",
     set_percent, NULL},
    {"ignore-under", 0, "NS",
     "leave smaller changes out of that verdict; for a count or a size it is in that unit",
     cli_set_count, &comparing.ignore_under},
    {"format", 0, "text|csv|json", "text is for people, and the default", cli_set_choice,
     &writing.format},
    {"top", 0, "N", "write the N largest changes; 0 is all", cli_set_top, &writing.top},
    CLI_OUTPUT_OPTION(&output_path),
    {0},
};
static const cli_group group = {.title = "Comparing", .options = options};

typedef struct side {
    cli_job job;
    unspool_analysis_options asking;
    unspool_run_options run;
} side;

static bool takes_binaries(const char *name)
{
    const unspool_analysis_info *analysis = unspool_analysis_find(name);
    for (size_t i = 0; analysis && i < analysis->parameter_count; i++)
        if (analysis->parameters[i]->kind == UNSPOOL_PARAMETER_BINARY)
            return true;
    return false;
}

/* A CoreSight buffer takes --elf itself, also for an analysis that has no such parameter. */
static void pass_arguments(const cli_job *job, const char *name, unspool_analysis_options *asking)
{
    *asking = (unspool_analysis_options){.size = sizeof *asking};
    cli_pass_arguments(job, asking);
    if (takes_binaries(name))
        return;
    unspool_argument *arguments = (unspool_argument *)asking->arguments;
    size_t count = 0;
    for (size_t i = 0; i < asking->argument_count; i++)
        if (strcmp(arguments[i].name, "elf") != 0)
            arguments[count++] = arguments[i];
    asking->argument_count = count;
}

static void open_side(side *each, const char *analysis, const char **path)
{
    cli_open(&each->job, (cli_list){path, 1});
    cli_check_output(&each->job, output_path);
    if (!takes_binaries(analysis))
        cli_warn_unused_binaries(&each->job);
    pass_arguments(&each->job, analysis, &each->asking);
    each->run = (unspool_run_options){sizeof each->run, each->job.trace, &each->job.selection,
                                      &each->asking};
}

/* Gives whether there was any. */
static bool name_failures(const unspool_table *changes)
{
    bool found = false;
    const unspool_cell *row;
    for (size_t i = 0; (row = unspool_table_row(changes, i)); i++) {
        if (row[UNSPOOL_CHANGE_FAILS].kind == UNSPOOL_CELL_NULL || !row[UNSPOOL_CHANGE_FAILS].as.i)
            continue;
        const char *name = row[UNSPOOL_CHANGE_NAME].as.text;
        const char *measure = row[UNSPOOL_CHANGE_MEASURE].as.text;
        int64_t after = row[UNSPOOL_CHANGE_AFTER].as.i;
        if (row[UNSPOOL_CHANGE_PERCENT].kind == UNSPOOL_CELL_NULL)
            cli_report_regression("%s: %s grew from nothing to %" PRId64, name, measure, after);
        else
            cli_report_regression("%s: %s grew by %.2f%%, from %" PRId64 " to %" PRId64, name,
                                  measure, row[UNSPOOL_CHANGE_PERCENT].as.f,
                                  row[UNSPOOL_CHANGE_BEFORE].as.i, after);
        found = true;
    }
    return found;
}

static void check_usage(cli_list operands)
{
    if (operands.count != 3)
        cli_fail_usage("name an analysis and two traces, as in 'unspool compare cpu BEFORE AFTER'");
    comparing.measures = measures.items;
    comparing.measure_count = measures.count;
    unspool_analysis_options asking;
    unspool_error error;
    pass_arguments(NULL, operands.items[0], &asking);
    if (unspool_compare_check(operands.items[0], &asking, &comparing, &error) < 0)
        cli_fail_usage("%s", error.message);
}

static int run(cli_list operands)
{
    check_usage(operands);
    static side before, after;
    open_side(&before, operands.items[0], &operands.items[1]);
    open_side(&after, operands.items[0], &operands.items[2]);
    cli_report_losses(NULL);
    cli_job *job = &after.job;
    unspool_results *results;
    unspool_status status = unspool_compare(operands.items[0], &before.run, &after.run, &comparing,
                                            &results, &job->error);
    unspool_close(before.job.trace);
    if (status == UNSPOOL_CANCELLED)
        cli_die_on_interrupt(); /* half a comparison is of no use */
    if (!results)
        return cli_finish(job, status);
    cli_redirect_whole_output(job, output_path);
    int exit_status =
        cli_finish(job, unspool_results_write(results, &writing, cli_write, NULL, &job->error));
    if (exit_status != CLI_FAILURE && name_failures(unspool_results_table(results, NULL)))
        exit_status = CLI_REGRESSION;
    unspool_results_free(results);
    return exit_status;
}

const cli_command cli_compare_command = {
    .name = "compare",
    .summary = "show what changed between two runs, by any analysis",
    .operands = "ANALYSIS BEFORE AFTER",
    .description =
        "Runs the analysis, with its own options, on both traces, and lists the largest changes "
        "first. Rows are matched by name and never by ID, and the rows of one name are combined. "
        "The selecting options apply to each trace.\n\n"
        "  unspool compare cpu BEFORE AFTER\n"
        "  unspool compare syscalls --measure total_ns --fail-over 20 BEFORE AFTER",
    .groups = {&group, &cli_parameter_group, CLI_TRACE_GROUPS},
    .run = run,
};
