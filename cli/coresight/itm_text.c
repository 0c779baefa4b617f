/* print --itm-text */
#include <unspool/coresight_text.h>

#include "cli.h"

#define LAST_PORT 255

static unsigned *ports;
static unspool_itm_text_options given = {.size = sizeof given};

static void add_port(const cli_option *option, const char *text)
{
    given.ports = ports = cli_resize(ports, given.port_count + 1, sizeof *ports);
    ports[given.port_count++] = (unsigned)cli_parse_count(option, text, 0, LAST_PORT);
}

static const cli_option options[] = {
    {"itm-text", 0, "PORT",
     "in place of the events, print the text that was written to this ITM stimulus port; "
     "repeatable",
     add_port, NULL},
    {0},
};

const cli_group cli_coresight_print_group = {.title = "Firmware's output", .options = options};

bool cli_print_coresight(cli_job *job, unspool_print_format format, unspool_status *status)
{
    if (!given.port_count)
        return false;
    if (format != UNSPOOL_PRINT_TEXT || job->options.coresight->packets)
        cli_fail_usage("--itm-text goes with neither --packets nor --format jsonl");
    given.for_terminal = cli_output_is_terminal();
    *status =
        unspool_print_itm_text(job->trace, &job->selection, &given, cli_write, NULL, &job->error);
    return true;
}
