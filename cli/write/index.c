#include <stdio.h>
#include <unspool/write.h>

#include "cli.h"

typedef struct tally {
    size_t written, sound;
} tally;

static void count(void *context, const char *stream_file, bool written)
{
    (void)stream_file;
    tally *indexes = context;
    indexes->written += written;
    indexes->sound += !written;
}

static int run(cli_list operands)
{
    cli_job job;
    cli_open(&job, operands);
    tally indexes = {0};
    unspool_index_options options = {.size = sizeof options,
                                     .on_notice = cli_notice,
                                     .on_progress = job.selection.on_progress,
                                     .on_index = count,
                                     .context = &indexes};
    unspool_status status = unspool_index(job.trace, &options, &job.error);
    if (status >= 0 || indexes.written)
        printf("%zu %s written, %zu already sound\n", indexes.written,
               indexes.written == 1 ? "index" : "indexes", indexes.sound);
    return cli_finish(&job, status);
}

const cli_command cli_index_command = {
    .name = "index",
    .summary = "write the missing packet indexes of CTF traces",
    .operands = "TRACE...",
    .description = "Writes index/NAME.idx, in LTTng's format, beside each stream file that lacks a "
                   "sound one. Readers then find a time without walking the packets.",
    .groups = {&cli_input_group},
    .run = run,
};
