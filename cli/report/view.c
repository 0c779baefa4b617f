/* unspool view */
#include <errno.h>
#include <fcntl.h>
#include <spawn.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#include <unspool/serve.h>

#include "analysis/parameters.h"
#include "page.h"

static uint64_t port;
static bool no_open;

static void set_port(const cli_option *option, const char *text)
{
    port = cli_parse_count(option, text, 0, UINT16_MAX);
}

static const cli_option options[] = {
    {"port", 0, "N", "listen on this port of the loopback address; the default, 0, is any free one",
     set_port, NULL},
    {"no-open", 0, NULL, "only print the page's address, and start no browser", cli_set_flag,
     &no_open},
    {0},
};
static const cli_group group = {.title = "Viewer", .options = options};

static bool is_set(const char *variable)
{
    const char *value = getenv(variable);
    return value && *value;
}

/* In a session of its own, so that Ctrl-C leaves it running. Gives an errno value. */
static int start_browser(const char *program, const char *url)
{
    posix_spawn_file_actions_t actions;
    posix_spawnattr_t attributes;
    if (posix_spawn_file_actions_init(&actions) || posix_spawnattr_init(&attributes))
        return ENOMEM;
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSID);
    for (int descriptor = STDIN_FILENO; descriptor <= STDERR_FILENO; descriptor++)
        posix_spawn_file_actions_addopen(&actions, descriptor, "/dev/null", O_RDWR, 0);
    char *const words[] = {(char *)program, (char *)url, NULL};
    int problem = posix_spawnp(&(pid_t){0}, program, &actions, &attributes, words, environ);
    posix_spawn_file_actions_destroy(&actions);
    posix_spawnattr_destroy(&attributes);
    return problem;
}

static void on_listening(void *trace, const char *url)
{
    const char *line = cli_format("%s\n", url);
    if (cli_write(NULL, line, strlen(line)))
        unspool_cancel(trace);
    if (no_open || !(is_set("BROWSER") || is_set("DISPLAY") || is_set("WAYLAND_DISPLAY")))
        return;
    const char *program = is_set("BROWSER") ? getenv("BROWSER") : "xdg-open";
    int problem = start_browser(program, url);
    if (problem)
        cli_warn("cannot start %s: %s; open the address in a browser", program, strerror(problem));
}

static int run(cli_list operands)
{
    cli_job job;
    cli_open(&job, operands);
    cli_report_losses(NULL);
    job.selection.on_progress = NULL; /* the page shows it */
    unspool_report_options page = cli_page_options(&job, operands);
    unspool_serve_options serving = {sizeof serving, &page,          on_listening,
                                     job.trace,      (uint32_t)port, job.options.on_unpack};
    return cli_finish(&job, unspool_serve(job.trace, &job.selection, &serving, &job.error));
}

const cli_command cli_view_command = {
    .name = "view",
    .summary = "explore a trace of any size in the browser",
    .operands = "TRACE...",
    .description =
        "Serves a page on the loopback address until it is interrupted, prints the page's address, "
        "and opens it in $BROWSER or the desktop's browser. The address holds a token, without "
        "which the server answers nothing.\n\n"
        "For a trace on another machine:\n\n"
        "  ssh -t -L 8800:127.0.0.1:8800 HOST unspool view --port 8800 --no-open TRACE",
    .groups = {&group, &cli_page_group, &cli_parameter_group, CLI_TRACE_GROUPS},
    .run = run,
};
