/* print's --debug-info, and its kin. */
#include <unspool/debug_info.h>

#include "cli.h"

static bool wanted;
static unspool_debug_info_options settings = {.size = sizeof settings};

static const cli_option options[] = {
    {"debug-info", 0, NULL,
     "add the binary, function and source line to events that have the vpid and ip contexts",
     cli_set_flag, &wanted},
    {"debug-info-dir", 0, "DIR", "look for separate debug files in DIR, not in /usr/lib/debug",
     cli_set_text, &settings.debug_folder},
    {"debug-info-full-path", 0, NULL, "show whole paths, not only file names", cli_set_flag,
     &settings.full_path},
    {"debug-info-target-prefix", 0, "DIR", "look for binaries under DIR (default: --sysroot)",
     cli_set_text, &settings.target_prefix},
    {0},
};

const cli_group cli_debug_info_group = {.title = "Debug information", .options = options};

/* As with babeltrace2, each of the other options implies --debug-info. */
const struct unspool_debug_info_options *cli_debug_info(void)
{
    bool implied = settings.debug_folder || settings.full_path || settings.target_prefix;
    return wanted || implied ? &settings : NULL;
}
