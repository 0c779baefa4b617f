#include "page.h"

#include <stdlib.h>
#include <string.h>

#include "analysis/parameters.h"

static const char *title;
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
    {"title", 0, "TEXT", "the page's heading; the default is the name of the trace", cli_set_text,
     &title},
    {0},
};
const cli_group cli_page_group = {"The page", options, listen_to_opening};

/* What another command needs, besides a time range, to see the same events at the same times. */
static void list_arguments(cli_list paths, cli_list *words)
{
    cli_repeat_options(&cli_input_group, "jobs wait no-cache", words);
    cli_repeat_options(&cli_coresight_group, "", words);
    cli_repeat_options(&cli_selection_group, "begin end timerange clock-gmt limit", words);
    for (size_t i = 0; i < paths.count; i++) {
        const char *path = paths.items[i];
        cli_list_add(words, path[0] == '-' && path[1] ? cli_format("./%s", path) : path);
    }
}

/* The last part of the path, which for "." is the name of the current folder. */
static const char *name_of(const char *path)
{
    if (strcmp(path, "-") == 0)
        return "standard input";
    char *resolved = realpath(path, NULL);
    const char *name = keep(basename(resolved ? resolved : path));
    free(resolved);
    return *name ? name : NULL;
}

unspool_report_options cli_page_options(const cli_job *job, cli_list paths)
{
    static cli_list words;
    list_arguments(paths, &words);
    unspool_analysis_options given = {0};
    cli_pass_arguments(job, &given);
    return (unspool_report_options){.size = sizeof(unspool_report_options),
                                    .title = title ? title : name_of(paths.items[0]),
                                    .arguments = words.items,
                                    .argument_count = words.count,
                                    .open_notices = open_notices,
                                    .open_notice_count = open_notice_count,
                                    .parameters = given.arguments,
                                    .parameter_count = given.argument_count};
}
