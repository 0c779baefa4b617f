/* unspool report */
#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unspool/report.h>
#include <unspool/write.h>

#include "cli.h"

static const char *output, *title;
static cli_list binaries;
static unspool_notice *open_notices;
static size_t open_notice_count;

/* A binary may belong to a traced program or to a raw CoreSight buffer, so both are given it. */
static void add_binary(const cli_option *option, const char *text)
{
    cli_list_add(&binaries, text);
    for (const cli_option *other = cli_coresight_group.options; other->name; other++)
        if (strcmp(other->name, option->name) == 0)
            other->set(other, text);
}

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
    {"elf", 0, "FILE[@ADDRESS]",
     "take code and symbols from FILE, loaded at ADDRESS, where the trace does not name its "
     "binaries; repeatable",
     add_binary, NULL},
    {0},
};
static const cli_group group = {"Report", options, listen_to_opening};

CLI_PRINTF(1) static const char *formatted(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    char *text;
    int size = vasprintf(&text, format, arguments);
    va_end(arguments);
    if (size < 0)
        cli_fail("out of memory");
    const char *kept = keep(text);
    free(text);
    return kept;
}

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
    return formatted("%s=%s%" PRIu64 ".%09" PRIu64, shift->path, shift->ns < 0 ? "-" : "",
                     size / CLI_NS_PER_SECOND, size % CLI_NS_PER_SECOND);
}

/* What another command needs, besides a time range, to see the same events at the same times. */
static void list_arguments(const cli_job *job, cli_list paths, cli_list *words)
{
    const unspool_open_options *reading = &job->options;
    if (reading->clock_offset_ns)
        add_option(words, "--clock-offset-ns", formatted("%" PRId64, reading->clock_offset_ns));
    for (size_t i = 0; i < reading->shift_count; i++)
        add_option(words, "--clock-shift", shift_text(&reading->shifts[i]));
    if (reading->force_correlate)
        cli_list_add(words, "--clock-force-correlate");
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
        cli_list_add(words, path[0] == '-' && path[1] ? formatted("./%s", path) : path);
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

static unspool_status write_file(cli_job *job, const unspool_report_options *asked)
{
    unspool_file_options guard = {.size = sizeof guard,
                                  .trace = job->trace,
                                  .inputs = binaries.items,
                                  .input_count = binaries.count};
    unspool_file *file;
    unspool_status status = unspool_file_create(output, &guard, &file, &job->error);
    if (status < 0)
        return status;
    status =
        unspool_report(job->trace, &job->selection, asked, unspool_file_write, file, &job->error);
    if (status >= 0) {
        unspool_status committed = unspool_file_commit(file, &job->error);
        status = committed < 0 ? committed : status;
    }
    unspool_file_close(file);
    return status;
}

static int run(cli_list operands)
{
    if (!output)
        cli_fail_usage("report needs -o FILE.html");
    cli_job job;
    cli_open(&job, operands);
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
        strcmp(output, "-") == 0
            ? unspool_report(job.trace, &job.selection, &asked, cli_write, NULL, &job.error)
            : write_file(&job, &asked);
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
