/* unspool report */
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <unspool/report.h>

#include "cli.h"

static const char *output, *title;
static cli_list binaries;
static unspool_notice *open_notices;
static size_t open_notice_count;

static const char *keep(const char *text)
{
    return text ? cli_keep_text(text, strlen(text)) : NULL;
}

static void keep_notice(void *context, const unspool_notice *notice)
{
    cli_notice(context, notice);
    open_notices = cli_resize(open_notices, open_notice_count + 1, sizeof *open_notices);
    unspool_notice *kept = &open_notices[open_notice_count++];
    *kept = *notice;
    kept->message = keep(notice->message);
    kept->file = keep(notice->file);
}

static void listen_to_opening(cli_job *job)
{
    job->options.on_notice = keep_notice;
}

static const cli_option options[] = {
    {"output", 'o', "FILE", "the page to write; - is standard output", cli_set_text, &output},
    {"title", 0, "TEXT", "the page's heading; the default is the name of the trace", cli_set_text,
     &title},
    CLI_ELF_OPTION(&binaries),
    {0},
};
static const cli_group group = {"Report", options, listen_to_opening};

static void add_option(cli_list *words, const char *option, const char *value)
{
    if (!value)
        return;
    cli_list_add(words, option);
    cli_list_add(words, value);
}

static const char *shift_text(const unspool_clock_shift *shift)
{
    uint64_t size = shift->ns < 0 ? -(uint64_t)shift->ns : (uint64_t)shift->ns;
    return cli_format("%s=%s%" PRIu64 ".%09" PRIu64, shift->path, shift->ns < 0 ? "-" : "",
                      size / CLI_NS_PER_SECOND, size % CLI_NS_PER_SECOND);
}

/* What another command needs, besides a time range, to see the same events at the same times. */
static void list_arguments(const cli_job *job, cli_list paths, cli_list *words)
{
    const unspool_open_options *reading = &job->options;
    if (reading->clock_offset_ns)
        add_option(words, "--clock-offset-ns", cli_format("%" PRId64, reading->clock_offset_ns));
    for (size_t i = 0; i < reading->shift_count; i++)
        add_option(words, "--clock-shift", shift_text(&reading->shifts[i]));
    if (reading->force_correlate)
        cli_list_add(words, "--clock-force-correlate");
    if (reading->align == UNSPOOL_ALIGN_NETWORK)
        add_option(words, "--align", "network");
    add_option(words, "--reference", reading->reference_host);
    add_option(words, "--sysroot", reading->sysroot);
    for (size_t i = 0; i < binaries.count; i++)
        add_option(words, "--elf", binaries.items[i]);
    for (size_t i = 0; i < job->selection.event_count; i++)
        add_option(words, "--event", job->selection.events[i]);
    add_option(words, "--where", job->selection.where);
    if (job->selection.stream_intersection)
        cli_list_add(words, "--stream-intersection");
    for (size_t i = 0; i < paths.count; i++) {
        const char *path = paths.items[i];
        cli_list_add(words, path[0] == '-' && path[1] ? cli_format("./%s", path) : path);
    }
}

/* The last part of the path, which for "." is the name of the current folder. */
static const char *name_of(const char *path)
{
    char *resolved = realpath(path, NULL);
    const char *name = keep(basename(resolved ? resolved : path));
    free(resolved);
    return *name ? name : NULL;
}

static int run(cli_list operands)
{
    if (!output)
        cli_fail_usage("report needs -o FILE.html");
    cli_job job;
    cli_open(&job, operands);
    cli_redirect_whole_output(&job, output);
    cli_report_losses(NULL);
    cli_list words = {0};
    list_arguments(&job, operands, &words);
    unspool_report_options asked = {.size = sizeof asked,
                                    .title = title ? title : name_of(operands.items[0]),
                                    .arguments = words.items,
                                    .argument_count = words.count,
                                    .elf = binaries.items,
                                    .elf_count = binaries.count,
                                    .open_notices = open_notices,
                                    .open_notice_count = open_notice_count};
    unspool_status status =
        unspool_report(job.trace, &job.selection, &asked, cli_write, NULL, &job.error);
    free(words.items);
    return cli_finish(&job, status);
}

const cli_command cli_report_command = {
    .name = "report",
    .summary = "write one HTML page that shows the trace at a glance",
    .operands = "-o FILE.html TRACE...",
    .description = "The page has findings, a timeline, a flame graph, histograms and the tables of "
                   "every analysis that applies. It needs no server and no network. It summarises "
                   "a large trace, and says where; --begin and --end give the full detail.",
    .groups = {&group, CLI_TRACE_GROUPS},
    .run = run,
};
