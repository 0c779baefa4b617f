#include <string.h>
#include <unspool/write.h>

#include "analysis/parameters.h"
#include "targets.h"

#define TARGETS "ctf1|ctf2|perfetto|chrome"

static int target = -1; /* a cli_target */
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
        .version = target == CLI_TO_CTF2 ? UNSPOOL_CTF_2 : UNSPOOL_CTF_1_8,
        .keep_state = keep_state,
    };
    return unspool_convert(job->trace, &job->selection, &convert, folder, &job->error);
}

static int run(cli_list operands)
{
    if (span_end && (target < 0 || !cli_has_argument("from")))
        cli_parse_choice(options, TARGETS, span_end);
    if (span_end)
        cli_set_argument("to", span_end);
    bool is_ctf = target == CLI_TO_CTF1 || target == CLI_TO_CTF2;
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
    return cli_finish(&job, is_ctf ? cli_write_ctf(&job, output)
                                   : cli_convert_for_viewer(&job, (cli_target)target, output));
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
