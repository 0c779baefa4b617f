#include <unspool/write.h>

#include "cli.h"

static const char *folder;

static const cli_option options[] = {
    {"output", 'o', "DIR", "the new or empty folder to write to", cli_set_text, &folder},
    {0},
};
static const cli_group group = {.title = "Output", .options = options};

static int run(cli_list operands)
{
    if (operands.count != 1)
        cli_fail_usage("assemble takes one .mctf file");
    if (!folder)
        cli_fail_usage("assemble needs -o DIR");
    cli_job job;
    cli_prepare(&job);
    return cli_finish(&job, unspool_assemble(operands.items[0], folder, &job.error));
}

const cli_command cli_assemble_command = {
    .name = "assemble",
    .summary = "build a trace from its text description",
    .operands = "FILE.mctf -o DIR",
    .description =
        "A .mctf file holds each file of a trace after a `--- NAME` line: the metadata as "
        "text, and the others in the Normand notation. The other commands read it as a "
        "TRACE without this step.",
    .groups = {&group},
    .run = run,
};
