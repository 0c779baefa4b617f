/* Reads the arguments by a command's option tables. */
#include <getopt.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "framework.h"

#define MOST_NAMED_COMMANDS 8 /* in a message */

static void show_help(const cli_option *option, const char *text)
{
    (void)option, (void)text;
    cli_show_help(cli_current_command());
    exit(cli_close_output() ? CLI_SUCCESS : CLI_FAILURE);
}

static void show_version(const cli_option *option, const char *text)
{
    (void)option, (void)text;
    printf("unspool %s\n", unspool_version());
    exit(cli_close_output() ? CLI_SUCCESS : CLI_FAILURE);
}

static const cli_option general_options[] = {
    {"help", 'h', NULL, "show the command's help", show_help, NULL},
    {"version", 'V', NULL, "show the version", show_version, NULL},
    {0},
};

static const cli_group general_group = {.title = "General", .options = general_options};

const cli_group *cli_group_at(const cli_command *command, size_t index)
{
    for (size_t i = 0; i < CLI_MAX_GROUPS; i++)
        if (command->groups[i] && !index--)
            return command->groups[i];
    return index ? NULL : &general_group;
}

const cli_option *cli_group_option(const cli_group *group, const char *name)
{
    const cli_option *option = group->options;
    while (option->name && strcmp(option->name, name) != 0)
        option++;
    return option->name ? option : NULL;
}

/* Goes through all the options of a command. Gives NULL past the last. */
static const cli_option *option_at(const cli_command *command, size_t index)
{
    const cli_group *group;
    for (size_t i = 0; (group = cli_group_at(command, i)); i++)
        for (const cli_option *option = group->options; option->name; option++)
            if (!index--)
                return option;
    return NULL;
}

const cli_option *cli_find_option(const cli_command *command, const char *name)
{
    const cli_option *option = NULL;
    const cli_group *group;
    for (size_t i = 0; !option && (group = cli_group_at(command, i)); i++)
        option = cli_group_option(group, name);
    return option;
}

bool cli_next_shown(const cli_command *command, cli_shown_option *at)
{
    for (;;) {
        if (at->option && at->option->name)
            at->option++;
        else if ((at->group = cli_group_at(command, at->next_group++)))
            at->option = at->group->options;
        else
            return false;
        if (at->option->help && cli_find_option(command, at->option->name) == at->option)
            return true;
    }
}

static const cli_option *find_letter(const cli_command *command, int letter)
{
    const cli_option *option;
    for (size_t i = 0; (option = option_at(command, i)); i++)
        if (option->letter == letter)
            break;
    return option;
}

/* getopt_long() gives these besides letters. A long option is LONG_OPTION plus its index. */
enum {
    OPERAND = 1,
    LONG_OPTION = 256
};

typedef struct getopt_tables {
    struct option *names;
    char *letters;
} getopt_tables;

static getopt_tables start_getopt(const cli_command *command)
{
    size_t count = 0;
    while (option_at(command, count))
        count++;
    getopt_tables tables = {cli_resize(NULL, count + 1, sizeof *tables.names),
                            cli_resize(NULL, count + 2, 2)};
    /* Operands come in their place, and the messages are ours. */
    char *letter = stpcpy(tables.letters, "-:");
    for (size_t i = 0; i < count; i++) {
        const cli_option *option = option_at(command, i);
        tables.names[i] =
            (struct option){option->name, option->value ? required_argument : no_argument, NULL,
                            LONG_OPTION + (int)i};
        if (option->letter) {
            *letter++ = option->letter;
            letter = stpcpy(letter, option->value ? ":" : "");
        }
    }
    tables.names[count] = (struct option){0};
    optind = 0;
    return tables;
}

static void end_getopt(getopt_tables tables)
{
    free(tables.names);
    free(tables.letters);
}

int cli_first_operand(const cli_command *command, int count, char **arguments)
{
    getopt_tables tables = start_getopt(command);
    int found;
    do
        found = getopt_long(count, arguments, tables.letters, tables.names, NULL);
    while (found != OPERAND && found != -1);
    end_getopt(tables);
    return found == OPERAND ? optind - 1 : count;
}

static _Noreturn void refuse_name(const cli_command *command, const char *name)
{
    cli_nearest nearest = {.wrong = name};
    const cli_option *option;
    for (size_t i = 0; (option = option_at(command, i)); i++)
        if (option->help)
            cli_offer_name(&nearest, option->name);
    const cli_command *other;
    const char *owners = "";
    size_t count = 0;
    for (size_t i = 0; (other = cli_command_at(i)); i++)
        if ((option = cli_find_option(other, name)) && option->help)
            owners = cli_format("%s%s'%s'", owners, count++ ? ", " : "", other->name);
    if (count)
        cli_fail_usage("--%s is an option of %s, and not of '%s'", name,
                       count > MOST_NAMED_COMMANDS ? "many commands" : owners, command->name);
    if (nearest.name)
        cli_fail_usage("unknown option --%s; did you mean --%s?", name, nearest.name);
    cli_fail_usage("unknown option --%s", name);
}

/* Abbreviations are refused, since a later option could change what they mean. */
static const cli_option *long_option(const cli_command *command, const char *argument)
{
    const char *name = cli_keep_text(argument + 2, strcspn(argument + 2, "="));
    const cli_option *option = cli_find_option(command, name);
    if (!option)
        refuse_name(command, name);
    return option;
}

static const cli_option *short_option(const cli_command *command, int letter, const char *argument)
{
    const cli_option *option = find_letter(command, letter);
    if (option)
        return option;
    if (cli_find_option(command, argument + 1))
        cli_fail_usage("unknown option %s; did you mean -%s?", argument, argument);
    cli_fail_usage("unknown option -%c", letter);
}

cli_list cli_parse_options(const cli_command *command, int count, char **arguments)
{
    static cli_list operands;
    static getopt_tables tables; /* a setter may exit */
    tables = start_getopt(command);
    for (;;) {
        const char *argument = arguments[optind ? optind : 1];
        int found = getopt_long(count, arguments, tables.letters, tables.names, NULL);
        if (found == -1)
            break;
        if (found == OPERAND) {
            cli_list_add(&operands, optarg);
            continue;
        }
        bool refused = found == '?' || found == ':';
        const cli_option *option = argument[1] == '-'
                                       ? long_option(command, argument)
                                       : short_option(command, refused ? optopt : found, argument);
        if (refused && option->value)
            cli_fail_usage("--%s needs a value: %s", option->name, option->value);
        if (refused)
            cli_fail_usage("--%s takes no value", option->name);
        cli_note_given(option, option->value ? optarg : NULL);
        option->set(option, option->value ? optarg : NULL);
    }
    while (optind < count)
        cli_list_add(&operands, arguments[optind++]);
    end_getopt(tables);
    return operands;
}
