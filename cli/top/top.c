/* unspool top */
#include <unspool/top.h>

#include "framework.h"
#include "screen.h"

#define NS_PER_MS 1000000
#define LEAST_DELAY_MS 10
#define GLANCE_MS 50 /* between two looks at the keys and the signals */
#define PLAIN_ROWS 10

static int64_t delay_ms = 2000;
static size_t rows; /* 0 if not given */
static cli_list binaries;

static void set_delay(const cli_option *option, const char *text)
{
    delay_ms = cli_parse_seconds(option, text) / NS_PER_MS;
    if (delay_ms < LEAST_DELAY_MS)
        cli_fail_usage("--%s takes 0.01 seconds or more, not '%s'", option->name, text);
}

static const cli_option options[] = {
    {"delay", 'd', "SECONDS", "the length of a period; the default is 2", set_delay, NULL},
    {"top", 0, "N",
     "show N rows of each list; 0 is all, and the default is what fits the terminal, or else 10",
     cli_set_top, &rows},
    {"elf", 0, "FILE[@ADDRESS]",
     "take code and symbols from FILE, loaded at ADDRESS, where the trace does not name its "
     "binaries; repeatable",
     cli_add_binary, &binaries},
    {0},
};
static const cli_group group = {.title = "The view", .options = options};

static int draw_frame(void *context, const void *bytes, size_t size)
{
    (void)context;
    cli_draw_screen(bytes, size);
    return 0;
}

static unspool_status print_frame(const unspool_top *top, unspool_error *error)
{
    if (cli_output_has_begun())
        cli_write(NULL, "\n", 1);
    return unspool_top_write(top, rows ? rows : PLAIN_ROWS, 0, cli_write, NULL, error);
}

/* Shows all periods but the last, and gives what ended the reading. */
static unspool_status follow(unspool_top *top, bool is_live, bool on_screen, unspool_error *error)
{
    int64_t due = is_live ? cli_milliseconds() + delay_ms : INT64_MAX;
    for (bool is_new = false;;) {
        unspool_status status = UNSPOOL_OK;
        if (on_screen && (cli_screen_is_stale() || is_new))
            status = unspool_top_write(top, rows, cli_screen_lines(), draw_frame, NULL, error);
        else if (is_new)
            status = print_frame(top, error);
        if (status < 0)
            return status;
        if (cli_output_failed() || (on_screen && cli_screen_was_quit()))
            return UNSPOOL_CANCELLED;
        int64_t left = due - cli_milliseconds();
        status = unspool_top_read(top,
                                  left < 0           ? 0
                                  : left < GLANCE_MS ? (int)left
                                                     : GLANCE_MS,
                                  error);
        if (status != UNSPOOL_AGAIN)
            return status;
        is_new = cli_milliseconds() >= due;
        if (is_new && (status = unspool_top_end_period(top, error)) < 0)
            return status;
        due = is_new ? cli_milliseconds() + delay_ms : due;
    }
}

static unspool_status show(cli_job *job, unspool_top *top)
{
    bool is_live = unspool_is_live(job->trace), on_screen = is_live && cli_has_screen();
    if (!is_live)
        cli_warn_unused("delay", "on a stored trace, which is shown as one period");
    if (on_screen)
        cli_open_screen();
    unspool_status status = follow(top, is_live, on_screen, &job->error);
    if (on_screen)
        cli_close_screen();
    if (status < 0 && (!is_live || status == UNSPOOL_ERROR_USAGE))
        return status;

    /* The last period stays on the terminal, also if the input broke off. */
    unspool_error *error = status < 0 ? NULL : &job->error;
    unspool_status last = unspool_top_end_period(top, error);
    if (last == UNSPOOL_OK || (last == UNSPOOL_END && on_screen))
        last = print_frame(top, error);
    return status < 0 || last >= 0 ? status : last;
}

static int run(cli_list operands)
{
    cli_job job;
    cli_open(&job, operands);
    unspool_top_options asked = {sizeof asked, binaries.items, binaries.count};
    unspool_top *top;
    unspool_status status = unspool_top_open(job.trace, &job.selection, &asked, &top, &job.error);
    if (status == UNSPOOL_OK)
        status = show(&job, top);
    unspool_top_close(top);
    return cli_finish(&job, status);
}

const cli_command cli_top_command = {
    .name = "top",
    .summary = "watch the threads, interrupts and functions of a live trace",
    .operands = "TRACE...",
    .description =
        "Shows what took the time in the last period, and what was lost. On a terminal the "
        "picture refreshes until q or Ctrl-C; elsewhere the periods are printed one after "
        "the other. A stored trace is summed up as one period.",
    .groups = {&group, CLI_TRACE_GROUPS},
    .run = run,
};
