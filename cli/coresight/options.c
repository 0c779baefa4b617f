/* The options that say how to read CoreSight trace. */
#include <string.h>
#include <unistd.h>
#include <unspool/arguments.h>
#include <unspool/coresight.h>

#include "cli.h"

#define PROTOCOLS "ptm|etm3|etm4|ete|stm|itm"
#define LAST_ID 111

static unspool_coresight_options given = {.size = sizeof given};
static unspool_coresight_protocol *protocols;
static unspool_coresight_register *registers;
static unspool_coresight_image *images;

/* Takes an ID and its separator off the front of `*text`, if they are there. */
static int take_id(const cli_option *option, const char **text, char separator)
{
    const char *end = strchr(*text, separator);
    if (!end)
        return UNSPOOL_EVERY_ID;
    const char *id = cli_keep_text(*text, (size_t)(end - *text));
    *text = end + 1;
    return (int)cli_parse_count(option, id, 0, LAST_ID);
}

static void set_framing(const cli_option *option, const char *text)
{
    given.framing = UNSPOOL_FRAMING_ALIGNED + cli_parse_choice(option, option->value, text);
}

static void set_profile(const cli_option *option, const char *text)
{
    given.profile = UNSPOOL_PROFILE_A + cli_parse_choice(option, option->value, text);
}

static void add_protocol(const cli_option *option, const char *text)
{
    int id = take_id(option, &text, '=');
    unspool_protocol protocol = UNSPOOL_PROTOCOL_PTM + cli_parse_choice(option, PROTOCOLS, text);
    given.protocols = protocols =
        cli_resize(protocols, given.protocol_count + 1, sizeof *protocols);
    protocols[given.protocol_count++] = (unspool_coresight_protocol){id, protocol};
}

static void add_register(const cli_option *option, const char *text)
{
    int id = take_id(option, &text, ':');
    const char *equals = strchr(text, '=');
    if (!equals)
        cli_fail_usage("--%s takes %s, and '%s' has no value", option->name, option->value, text);
    given.registers = registers =
        cli_resize(registers, given.register_count + 1, sizeof *registers);
    registers[given.register_count++] =
        (unspool_coresight_register){id, cli_keep_text(text, (size_t)(equals - text)),
                                     cli_parse_count(option, equals + 1, 0, UINT64_MAX)};
}

static void add_image(const cli_option *option, const char *text)
{
    unspool_coresight_image image = {.path = text, .is_elf = strcmp(option->name, "elf") == 0};
    size_t length = unspool_split_address(text, &image.address);
    image.has_address = text[length];
    image.path = cli_keep_text(text, length);
    /* An @ that is no part of a file's name was meant to start an address. */
    if (!image.has_address &&
        (!image.is_elf || (strchr(basename(text), '@') && access(text, F_OK))))
        cli_fail_usage(
            "--%s takes %s, and '%s' has no address, which is a decimal or 0x hexadecimal number",
            option->name, option->value, text);
    given.images = images = cli_resize(images, given.image_count + 1, sizeof *images);
    images[given.image_count++] = image;
}

static void set_positive(const cli_option *option, const char *text)
{
    *(uint64_t *)option->target = cli_parse_count(option, text, 1, UINT64_MAX);
}

static void pass_options(cli_job *job)
{
    job->options.coresight = &given;
}

// clang-format off
#define FRAMING_OPTIONS \
    {"framing", 0, "aligned|tpiu|dstream|none", \
     "how a buffer holds its sources: frames from its first byte, frames from a trace port, " \
     "those in a DSTREAM probe's blocks, or one source without frames (default: found from a " \
     "raw buffer's bytes)", \
     set_framing, NULL}, \
    {"skip", 0, "BYTES", "pass over the start of a buffer, whose frames begin later", \
     cli_set_count, &given.skip}, \
    {"write-pointer", 0, "BYTES", "where a raw buffer that has wrapped has its oldest byte", \
     cli_set_count, &given.write_pointer}
// clang-format on

static const cli_option options[] = {
    {"protocol", 0, "[ID=]" PROTOCOLS,
     "read files, pipes, devices, tcp://HOST:PORT or - as raw buffers whose sources, or the one "
     "with this ID, "
     "speak this protocol; repeatable",
     add_protocol, NULL},
    FRAMING_OPTIONS,
    {"reg", 0, "[ID:]NAME=VALUE",
     "a register of the trace sources, such as TRCCONFIGR or ETMCR; repeatable", add_register,
     NULL},
    {"profile", 0, "a|r|m", "the traced cores' architecture profile (default: a)", set_profile,
     NULL},
    {"elf", 0, "FILE[@ADDRESS]",
     "code, functions and source lines, where they were linked or from this address on; repeatable",
     add_image, NULL},
    {"image", 0, "FILE@ADDRESS", "code as raw bytes; repeatable", add_image, NULL},
    {"packets", 0, NULL, "take the packets as the events, which needs no code", cli_set_flag,
     &given.packets},
    {"timestamp-hz", 0, "HZ",
     "give each event the time of its source's last timestamp, which is not its exact time, and "
     "merge the sources by it",
     set_positive, &given.timestamp_hz},
    {"cpu-hz", 0, "HZ",
     "take time from cycle counts and ITM's local timestamps instead, from 0 at each source's "
     "start",
     set_positive, &given.cpu_hz},
    {"itm-prescale", 0, "N", "the cycles in a tick of ITM's local timestamps: 1, 4, 16 or 64",
     set_positive, &given.itm_prescale},
    {0},
};

const cli_group cli_coresight_group = {
    .title = "CoreSight", .options = options, .before_open = pass_options};

static const char *folder;

static const cli_option deformat_options[] = {
    {"output", 'o', "DIR", "the folder to make", cli_set_text, &folder},
    FRAMING_OPTIONS,
    {0},
};

static const cli_group deformat_group = {
    .title = "Deformatting", .options = deformat_options, .before_open = pass_options};

static int deformat(cli_list operands)
{
    if (!folder)
        cli_fail_usage("deformat needs -o DIR");
    cli_job job;
    cli_prepare(&job);
    return cli_finish(&job, unspool_deformat(operands.items, operands.count, &job.options, folder,
                                             job.selection.on_progress, &job.error));
}

const cli_command cli_deformat_command = {
    .name = "deformat",
    .summary = "split CoreSight frames into one file for each trace source",
    .operands = "-o DIR TRACE...",
    .description = "Writes DIR/BUFFER-ID.bin for each ID from 1 to 111 that has bytes in a "
                   "snapshot, a perf.data file or a raw buffer. The ID is decimal.",
    .groups = {&deformat_group},
    .run = deformat,
};
