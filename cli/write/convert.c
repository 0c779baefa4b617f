#include <string.h>
#include <unspool/viewer.h>
#include <unspool/write.h>

#include "analysis/parameters.h"

#define TARGETS "ctf1|ctf2|perfetto|chrome"

/* In the order of those words. */
static enum {
    NO_TARGET = -1,
    TO_CTF1,
    TO_CTF2,
    TO_PERFETTO,
    TO_CHROME
} target = NO_TARGET;
static const char *span_end;
static const char *output;
static bool keep_state;

/* The analyses have a parameter of this name too. */
static void set_target(const cli_option *option, const char *text)
{
    if (!strchr(text, '|') && strstr("|" TARGETS "|", cli_format("|%s|", text)))
        target = cli_parse_choice(option, option->value, text);
    else
        span_end = text;
}

static const cli_option options[] = {
    {"to", 0, TARGETS,
     "the format to write; with --from, a second --to names the event that ends a span", set_target,
     NULL},
    {"output", 'o', "OUT", "a new or empty folder for CTF, and else a file", cli_set_text, &output},
    {"keep-state", 0, NULL,
     "for CTF, also write the earlier state dump, mapping, fork and exec events, so that a cut "
     "keeps its names and symbols",
     cli_set_flag, &keep_state},
    {0},
};
static const cli_group group = {.title = "Output", .options = options};

unspool_status cli_write_ctf(cli_job *job, const char *folder)
{
    unspool_convert_options convert = {
        .size = sizeof convert,
        .version = target == TO_CTF2 ? UNSPOOL_CTF_2 : UNSPOOL_CTF_1_8,
        .keep_state = keep_state,
    };
    return unspool_convert(job->trace, &job->selection, &convert, folder, &job->error);
}

static unspool_status write_for_viewer(cli_job *job)
{
    unspool_analysis_options given = {0};
    cli_pass_arguments(job, &given);
    unspool_viewer_options viewing = {
        .size = sizeof viewing,
        .format = target == TO_CHROME ? UNSPOOL_VIEWER_CHROME : UNSPOOL_VIEWER_PERFETTO,
        .parameters = given.arguments,
        .parameter_count = given.argument_count,
    };
    cli_redirect_whole_output(job, output);
    cli_report_losses(NULL);
    if (target == TO_PERFETTO && cli_output_is_terminal())
        cli_fail_usage("a Perfetto trace is binary; give -o a file, or use a pipe");
    return unspool_write_for_viewer(job->trace, &job->selection, &viewing, cli_write, NULL,
                                    &job->error);
}

static int run(cli_list operands)
{
    if (span_end && (target == NO_TARGET || !cli_has_argument("from")))
        cli_parse_choice(options, TARGETS, span_end);
    if (span_end)
        cli_set_argument("to", span_end);
    bool is_ctf = target == TO_CTF1 || target == TO_CTF2;
    if (!output)
        cli_fail_usage("convert --to needs -o OUT");
    if (is_ctf && strcmp(output, "-") == 0)
        cli_fail_usage("a CTF trace is a folder, and cannot go to standard output");
    if (!is_ctf && keep_state)
        cli_fail_usage("--keep-state is for --to ctf1 and --to ctf2");
    cli_job job;
    cli_open(&job, operands);
    if (is_ctf && !cli_reads_coresight(&job))
        cli_warn_unused("elf sysroot", "when CTF is written as CTF");
    if (is_ctf)
        cli_warn_unused_parameters("when CTF is written");
    return cli_finish(&job, is_ctf ? cli_write_ctf(&job, output) : write_for_viewer(&job));
}

const cli_command cli_convert_command = {
    .name = "convert",
    .summary = "write the selected events as another trace",
    .operands = "--to FORMAT -o OUT TRACE...",
    .description =
        "The output appears whole or not at all, and never replaces an input or a folder "
        "that holds something. Without --to, this is `print`, as in babeltrace2.",
    .groups = {&group, &cli_parameter_group, CLI_TRACE_GROUPS},
    .run = run,
};
