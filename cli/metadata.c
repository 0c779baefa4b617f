/* unspool metadata */
#include <string.h>

#include "framework.h"

unspool_status cli_write_metadata(cli_job *job)
{
    size_t count = unspool_source_count(job->trace), written = 0;
    for (size_t i = 0; i < count; i++) {
        const char *text = unspool_source_describe(unspool_source_at(job->trace, i))->metadata;
        if (!text)
            continue;
        /* babeltrace2 adds a line end too. */
        if (cli_write(NULL, text, strlen(text)) || cli_write(NULL, "\n", 1))
            return UNSPOOL_ERROR_IO;
        written++;
    }
    if (!written)
        cli_fail("the input has no CTF metadata; 'unspool info' describes it");
    if (written > 1)
        cli_warn("this is the metadata of %zu traces, in the order that 'unspool info' lists them",
                 written);
    return UNSPOOL_OK;
}

static int run(cli_list operands)
{
    cli_job job;
    cli_open(&job, operands);
    return cli_finish(&job, cli_write_metadata(&job));
}

const cli_command cli_metadata_command = {
    .name = "metadata",
    .summary = "print a CTF trace's metadata as text",
    .operands = "TRACE...",
    .groups = {&cli_input_group},
    .run = run,
};
