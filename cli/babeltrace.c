/* babeltrace2's options for its logging and its plugins, which unspool does not have. Those that
 * cannot change what is printed get a warning; the others are refused. */
#include "framework.h"

static void pass_over(const cli_option *option, const char *text)
{
    (void)text;
    cli_warn("babeltrace2's --%s has no effect in unspool", option->name);
}

static void refuse(const cli_option *option, const char *text)
{
    (void)text;
    cli_fail_usage("babeltrace2's --%s is for its graph of plugins, which unspool does not have; "
                   "the nearest thing is %s",
                   option->name, (const char *)option->target);
}

static const cli_option options[] = {
    {"verbose", 'v', NULL, NULL, pass_over, NULL},
    {"debug", 'd', NULL, NULL, pass_over, NULL},
    {"log-level", 'l', "LEVEL", NULL, pass_over, NULL},
    {"retry-duration", 0, "US", NULL, pass_over, NULL},
    {"allowed-mip-versions", 'm', "VERSION", NULL, pass_over, NULL},
    {"omit-home-plugin-path", 0, NULL, NULL, pass_over, NULL},
    {"omit-system-plugin-path", 0, NULL, NULL, pass_over, NULL},
    {"plugin-path", 0, "PATH", NULL, refuse, "the C API or the Python package"},
    {"component", 'c', "CLASS", NULL, refuse,
     "--format jsonl for sink.text.details, 'unspool check' for sink.utils.counter, 'unspool "
     "convert' for sink.ctf.fs, or --begin and --end for filter.utils.trimmer"},
    {"params", 'p', "PARAMS", NULL, refuse,
     "an option of its own, such as --clock-shift for one trace's clock-class-offset-s, or --wait "
     "for session-not-found-action"},
    {"run-args", 0, NULL, NULL, refuse, "'unspool info'"},
    {"run-args-0", 0, NULL, NULL, refuse, "'unspool info'"},
    {0},
};

const cli_group cli_babeltrace_group = {.title = "Babeltrace", .options = options};
