/* The list of commands. */
#include <string.h>

#include "analysis/analyses.h"
#include "analysis/parameters.h"
#include "framework.h"

/* The analyses stand between these two. */
static const cli_command *const first_commands[] = {
    &cli_print_command,
    &cli_info_command,
    &cli_check_command,
    &cli_metadata_command,
};
static const cli_command *const last_commands[] = {
    &cli_top_command,      &cli_compare_command,   &cli_sql_command,   &cli_view_command,
    &cli_report_command,   &cli_convert_command,   &cli_index_command, &cli_assemble_command,
    &cli_deformat_command, &cli_ptm2human_command, &cli_help_command,
};

static const cli_command *current;

const cli_command *cli_current_command(void)
{
    return current;
}

void cli_set_current_command(const cli_command *command)
{
    current = command;
}

const cli_command *cli_command_at(size_t index)
{
    static const cli_command *analyses;
    static size_t analysis_count;
    if (!analyses) {
        analyses = cli_declare_analyses(&analysis_count);
        cli_declare_parameter_group();
    }
    if (index < CLI_COUNT(first_commands))
        return first_commands[index];
    index -= CLI_COUNT(first_commands);
    if (index < analysis_count)
        return &analyses[index];
    index -= analysis_count;
    return index < CLI_COUNT(last_commands) ? last_commands[index] : NULL;
}

const cli_command *cli_find_command(const char *name)
{
    const cli_command *command;
    for (size_t i = 0; (command = cli_command_at(i)); i++)
        if (!strcmp(command->name, name))
            break;
    return command;
}

const char *cli_nearest_command(const char *word)
{
    cli_nearest nearest = {.wrong = word};
    for (size_t i = 0; cli_command_at(i); i++)
        cli_offer_name(&nearest, cli_command_at(i)->name);
    return nearest.name;
}
