#include "analyses.h"

#include <string.h>

#include "parameters.h"

#define PLAIN_FORMATS "text|csv|json"
/* A table of the worst cases keeps at least so many, to say what the rows shown are the first of.
 */
#define LEAST_WORST 100

static unspool_table_options writing = {.size = sizeof writing};
static unspool_analysis_options asking = {.size = sizeof asking};
static const char *output_path;

static void set_format(const cli_option *option, const char *text)
{
    int choice = cli_parse_choice(option, option->value, text);
    bool is_plain = choice <= UNSPOOL_TABLE_JSON;
    writing.format = is_plain ? (unspool_table_format)choice : UNSPOOL_TABLE_TEXT;
    writing.format_name = is_plain ? NULL : text;
}

static void set_format_and_file(const cli_option *option, const char *text)
{
    writing.format_name = option->name;
    output_path = text;
}

/* The table that one of the given parameters is for, or NULL. */
static const unspool_table_info *implied_table(const unspool_analysis_info *analysis)
{
    for (size_t i = 0; i < analysis->table_count; i++)
        if (analysis->tables[i]->parameter && cli_has_argument(analysis->tables[i]->parameter))
            return analysis->tables[i];
    return NULL;
}

static const char *table_of_format(const unspool_analysis_info *analysis)
{
    const unspool_format_info *const *format = analysis->formats;
    while (strcmp((*format)->name, writing.format_name) != 0)
        format++;
    if (writing.table)
        cli_fail_usage("--table goes with text, csv and json");
    const unspool_table_info *implied = implied_table(analysis);
    if (implied)
        cli_fail_usage(
            "the format %s takes --begin and --end, not --%s, which is for the table '%s'",
            writing.format_name, implied->parameter, implied->name);
    return (*format)->table;
}

/* Settles which table is written, so that the analysis can leave the others out. */
static void choose_table(const unspool_analysis_info *analysis)
{
    if (writing.format_name) {
        asking.table = table_of_format(analysis);
        return;
    }
    if (!writing.table && implied_table(analysis))
        writing.table = implied_table(analysis)->name;
    asking.table = writing.table;
    if (writing.format == UNSPOOL_TABLE_CSV && !asking.table)
        asking.table = analysis->tables[0]->name;
    asking.brief = writing.format == UNSPOOL_TABLE_TEXT;
}

static bool is_streamed(const unspool_analysis_info *analysis)
{
    for (size_t i = 0; writing.table && i < analysis->table_count; i++)
        if (strcmp(analysis->tables[i]->name, writing.table) == 0)
            return analysis->tables[i]->streamed;
    return false;
}

static unspool_status write_rows(cli_job *job, const char *name)
{
    unspool_rows *rows;
    unspool_status status =
        unspool_rows_open(job->trace, name, &job->selection, &asking, &rows, &job->error);
    if (status == UNSPOOL_OK)
        status = unspool_rows_write(rows, &writing, cli_write, NULL, &job->error);
    unspool_rows_close(rows);
    return status;
}

static unspool_status write_results(cli_job *job, const char *name)
{
    unspool_results *results;
    unspool_status status =
        unspool_analyze(job->trace, name, &job->selection, &asking, &results, &job->error);
    if (results) {
        unspool_status written =
            unspool_results_write(results, &writing, cli_write, NULL, &job->error);
        status = written < 0 ? written : status;
    }
    unspool_results_free(results);
    return status;
}

static int run(cli_list operands)
{
    const char *name = cli_current_command()->name;
    const unspool_analysis_info *analysis = unspool_analysis_find(name);
    choose_table(analysis);
    if (writing.top)
        asking.worst = writing.top > LEAST_WORST ? writing.top : LEAST_WORST;
    cli_job job;
    cli_pass_arguments(NULL, &asking);
    if (unspool_analysis_check(name, &asking, &job.error) < 0)
        cli_fail_usage("%s", job.error.message);

    cli_open(&job, operands);
    cli_redirect_output(&job, output_path);
    cli_report_losses(NULL);
    cli_pass_arguments(&job, &asking);
    return cli_finish(&job, (is_streamed(analysis) ? write_rows : write_results)(&job, name));
}

/* ---- The commands ---- */

static void add_formats(cli_option_list *list, const unspool_analysis_info *analysis)
{
    const char *names = PLAIN_FORMATS, *help = "text is for people, and the default";
    for (size_t i = 0; i < analysis->format_count; i++) {
        const unspool_format_info *format = analysis->formats[i];
        names = cli_format("%s|%s", names, format->name);
        help = cli_format("%s; %s is %s", help, format->name, format->help);
    }
    cli_add_option(list, (cli_option){"format", 0, names, help, set_format, NULL});
    for (size_t i = 0; i < analysis->format_count; i++) {
        const char *name = analysis->formats[i]->name;
        if (analysis->formats[i]->is_option)
            cli_add_option(list, (cli_option){name, 0, "FILE",
                                              cli_format("the same as --format %s -o FILE", name),
                                              set_format_and_file, NULL});
    }
}

static const char *table_help(const unspool_analysis_info *analysis)
{
    const char *names = analysis->tables[0]->name;
    for (size_t i = 1; i < analysis->table_count; i++)
        names = cli_format("%s, %s", names, analysis->tables[i]->name);
    return cli_format("write this table alone, with all its rows and columns: %s; without it, CSV "
                      "has the first table, and text and JSON have several",
                      names);
}

static cli_group group_for(const unspool_analysis_info *analysis)
{
    cli_option_list list = {0};
    cli_add_parameters(&list, analysis);
    add_formats(&list, analysis);
    cli_add_option(&list, (cli_option){"table", 0, "NAME", table_help(analysis), cli_set_text,
                                       &writing.table});
    cli_add_option(
        &list,
        (cli_option){"top", 0, "N",
                     "write the first N rows of each table; 0 is all; a side table that would "
                     "mislead if it were cut, such as a histogram, is cut only with --table",
                     cli_set_top, &writing.top});
    cli_add_option(&list, (cli_option)CLI_OUTPUT_OPTION(&output_path));
    return (cli_group){.title = "Analysis", .options = list.items};
}

const cli_command *cli_declare_analyses(size_t *count)
{
    static cli_command *commands;
    static cli_group *groups;
    for (*count = 0; unspool_analysis_at(*count);)
        ++*count;
    commands = cli_resize(NULL, *count, sizeof *commands);
    groups = cli_resize(NULL, *count, sizeof *groups);
    for (size_t i = 0; i < *count; i++) {
        const unspool_analysis_info *analysis = unspool_analysis_at(i);
        groups[i] = group_for(analysis);
        commands[i] = (cli_command){.name = analysis->name,
                                    .summary = analysis->purpose,
                                    .operands = "TRACE...",
                                    .description = analysis->description,
                                    .groups = {&groups[i], CLI_TRACE_GROUPS},
                                    .run = run};
    }
    return commands;
}
