/* unspool ptm2human, which is also the command under that name. */
#include <stdio.h>
#include <unspool/coresight_text.h>

#include "cli.h"

static unspool_ptm2human_options given = {.size = sizeof given};
static const char *input;
static uint32_t unused_register;
static bool logs;

static void set_protocol(const cli_option *option, const char *text)
{
    (void)text;
    unspool_protocol protocol = option->letter == 'p'   ? UNSPOOL_PROTOCOL_PTM
                                : option->letter == 'e' ? UNSPOOL_PROTOCOL_ETM4
                                                        : UNSPOOL_PROTOCOL_ETM3;
    if (given.protocol && given.protocol != protocol)
        cli_fail_usage("give only one of --decode-ptm, --decode-etmv3 and --decode-etmv4");
    given.protocol = protocol;
}

static void set_context_size(const cli_option *option, const char *text)
{
    given.context_id_bytes = (unsigned)cli_parse_count(option, text, 0, 4);
}

static void set_register(const cli_option *option, const char *text)
{
    *(uint32_t *)option->target = (uint32_t)cli_parse_count(option, text, 0, UINT32_MAX);
}

static int write_log(void *context, const void *bytes, size_t size)
{
    (void)context;
    return fwrite(bytes, 1, size, stderr) != size;
}

static int run(cli_list operands)
{
    if (operands.count + (input != NULL) != 1)
        cli_fail_usage("ptm2human reads one file: -i FILE");
    cli_job job;
    cli_prepare(&job);
    given.log = logs ? write_log : NULL;
    given.on_notice = job.selection.on_notice;
    given.on_progress = job.selection.on_progress;
    return cli_finish(&job, unspool_ptm2human(input ? input : operands.items[0], &given, cli_write,
                                              NULL, &job.error));
}

static const cli_option options[] = {
    {"input", 'i', "FILE", "a buffer of 16-byte frames", cli_set_text, &input},
    {"unaligned", 'u', NULL, "the frames come from a trace port, and start at its first sync",
     cli_set_flag, &given.unaligned},
    {"decode-ptm", 'p', NULL, "the sources speak PTM (the default)", set_protocol, NULL},
    {"decode-etmv3", 0, NULL, "the sources speak ETMv3", set_protocol, NULL},
    {"context", 'c', "N", "PTM and ETMv3: a context ID has 0, 1, 2 or 4 bytes", set_context_size,
     NULL},
    {"cycle-accurate", 'C', NULL, "PTM and ETMv3: the trace has cycle counts", cli_set_flag,
     &given.cycle_accurate},
    {"decode-etmv4", 'e', NULL, "the sources speak ETMv4", set_protocol, NULL},
    {"trcidr0", '0', "N", "TRCIDR0, which says whether cycle counts commit", set_register,
     &given.trcidr0},
    {"trcidr2", 0, "N", "TRCIDR2, for a VMID of more than one byte", set_register, &given.trcidr2},
    {"trcidr8", '8', "N", "TRCIDR8, the depth of speculation", set_register, &given.trcidr8},
    {"trcidr9", '9', "N", "accepted; the listing has no keys", set_register, &unused_register},
    {"trcidr12", '2', "N", "likewise", set_register, &unused_register},
    {"trcidr13", '3', "N", "likewise", set_register, &unused_register},
    {"debuglog", 'd', NULL, "log each packet's offset and kind on standard error", cli_set_flag,
     &logs},
    {0},
};

static const cli_group group = {.title = "Listing", .options = options};

const cli_command cli_ptm2human_command = {
    .name = "ptm2human",
    .summary = "list PTM or ETMv4 packets with ptm2human's flags and layout",
    .operands = "-i FILE",
    .description = "Lists each source's packets, and reads no code. For the instructions that ran, "
                   "use print with --protocol and --elf.",
    .groups = {&group},
    .run = run,
};
