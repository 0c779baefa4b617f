#include "parameters.h"

#include <inttypes.h>
#include <string.h>

static struct given {
    const unspool_parameter_info *parameter;
    const char *text;
} * given;
static size_t given_count;

static void set_argument(const cli_option *option, const char *text)
{
    static cli_list binaries;
    const unspool_parameter_info *parameter = option->target;
    if (parameter->kind == UNSPOOL_PARAMETER_NUMBER)
        cli_parse_count(option, text, 1, INT64_MAX);
    else if (parameter->kind == UNSPOOL_PARAMETER_TIME)
        cli_set_time(&(cli_option){.name = option->name, .target = &text}, text);
    else if (parameter->kind == UNSPOOL_PARAMETER_BINARY)
        cli_add_binary(&(cli_option){.name = option->name, .target = &binaries}, text);
    given = cli_resize(given, given_count + 1, sizeof *given);
    given[given_count++] = (struct given){parameter, text};
}

void cli_warn_unused_parameters(const char *reason)
{
    for (size_t i = 0; i < given_count; i++)
        if (given[i].parameter->kind != UNSPOOL_PARAMETER_BINARY)
            cli_warn_unused(given[i].parameter->name, reason);
}

bool cli_has_argument(const char *name)
{
    for (size_t i = 0; i < given_count; i++)
        if (strcmp(given[i].parameter->name, name) == 0)
            return true;
    return false;
}

void cli_pass_arguments(const cli_job *job, unspool_analysis_options *options)
{
    static cli_list kept; /* each job has its own, as long as the process */
    unspool_argument *arguments = cli_resize(NULL, given_count, sizeof *arguments);
    cli_list_add(&kept, (const char *)arguments);
    for (size_t i = 0; i < given_count; i++) {
        const char *text = given[i].text;
        if (given[i].parameter->kind == UNSPOOL_PARAMETER_TIME)
            text = cli_format("%" PRId64, job ? cli_time(job, text) : 0);
        arguments[i] = (unspool_argument){given[i].parameter->name, text};
    }
    options->arguments = arguments;
    options->argument_count = given_count;
}

void cli_add_option(cli_option_list *list, cli_option option)
{
    list->items = cli_resize(list->items, list->count + 2, sizeof *list->items);
    list->items[list->count++] = option;
    list->items[list->count] = (cli_option){0};
}

static cli_option option_for(const unspool_parameter_info *parameter)
{
    const char *help =
        parameter->repeats ? cli_format("%s; repeatable", parameter->help) : parameter->help;
    return (cli_option){parameter->name,  0, parameter->value, help, set_argument,
                        (void *)parameter};
}

void cli_add_parameters(cli_option_list *list, const unspool_analysis_info *analysis)
{
    for (size_t i = 0; i < analysis->parameter_count; i++)
        cli_add_option(list, option_for(analysis->parameters[i]));
}

cli_group cli_parameter_group = {.title = "The parameters of analyses"};

/* Analyses that share a name share the option, and its help says what each makes of it. */
static void add_to_group(cli_option_list *list, const char *analysis,
                         const unspool_parameter_info *parameter)
{
    cli_option option = option_for(parameter);
    for (size_t i = 0; i < list->count; i++) {
        cli_option *other = &list->items[i];
        if (strcmp(other->name, option.name) != 0)
            continue;
        const char *same = strstr(other->help, cli_format(": %s", option.help));
        other->help =
            same ? cli_format("%.*s, %s%s", (int)(same - other->help), other->help, analysis, same)
                 : cli_format("%s; %s: %s", other->help, analysis, option.help);
        return;
    }
    option.help = cli_format("%s: %s", analysis, option.help);
    cli_add_option(list, option);
}

void cli_set_argument(const char *name, const char *text)
{
    const cli_option *option = cli_group_option(&cli_parameter_group, name);
    option->set(option, text);
}

void cli_declare_parameter_group(void)
{
    static cli_option_list list;
    const unspool_analysis_info *analysis;
    for (size_t i = 0; (analysis = unspool_analysis_at(i)); i++)
        for (size_t k = 0; k < analysis->parameter_count; k++)
            add_to_group(&list, analysis->name, analysis->parameters[k]);
    cli_parameter_group.options = list.items;
}
