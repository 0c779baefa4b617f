/* The help that the terminal shows. */
#include <stdio.h>
#include <string.h>

#include "framework.h"

#define WIDTH 80
#define HELP_COLUMN 30

/* Writes one line of text, from `column` on, wrapped to start again at `indent`. Gives its end. */
static const char *wrap(const char *text, int column, int indent)
{
    for (bool first = true; *text && *text != '\n'; first = false) {
        int length = (int)strcspn(text, " \n");
        if (!first && column + 1 + length > WIDTH)
            column = printf("\n%*s", indent, "") - 1;
        else if (!first)
            column += printf(" ");
        column += printf("%.*s", length, text);
        text += length + strspn(text + length, " ");
    }
    putchar('\n');
    return text;
}

static void show_paragraphs(const char *text)
{
    while (*text) {
        if (*text == ' ')
            text += printf("%.*s\n", (int)strcspn(text, "\n"), text) - 1;
        else
            text = wrap(text, 0, 0);
        text += *text == '\n';
    }
}

static void show_option(const cli_option *option)
{
    int column = option->letter ? printf("  -%c, ", option->letter) : printf("      ");
    column += printf("--%s", option->name);
    if (option->value)
        column += printf(" %s", option->value);
    if (column + 2 > HELP_COLUMN)
        column = printf("\n") - 1;
    printf("%*s", HELP_COLUMN - column, "");
    wrap(option->help, HELP_COLUMN, HELP_COLUMN);
}

void cli_show_help(const cli_command *command)
{
    printf("unspool %s: %s\n\nUsage: unspool %s [OPTIONS] %s\n", command->name, command->summary,
           command->name, command->operands);
    if (command->description) {
        putchar('\n');
        show_paragraphs(command->description);
    }
    const cli_group *last = NULL;
    for (cli_shown_option at = {0}; cli_next_shown(command, &at); last = at.group) {
        if (at.group != last)
            printf("\n%s:\n", at.group->title);
        show_option(at.option);
    }
}

const char cli_overview[] =
    "A TRACE is a folder that is searched for CTF traces and CoreSight snapshots, a tar or zip "
    "file of one, a raw CoreSight buffer, a perf.data file, ftrace's trace.dat or text ("
    "'-' reads trace_pipe), a .mctf file, or the net:// URL of a "
    "live LTTng session. With no command, unspool prints the events. Options may stand anywhere.\n"
    "\n"
    "The exit status is 0 if everything was read, 1 after a failure, 2 for wrong usage, 3 if "
    "the input is damaged and all that could be read was delivered, and 4 if `compare --fail-over` "
    "found a regression.\n";

void cli_show_overview(void)
{
    printf("unspool: %s\n\nUsage: unspool [COMMAND] [OPTIONS] TRACE...\n\nCommands:\n",
           CLI_SUMMARY);
    /* Scripts take the indented words up to the first empty line for the commands. */
    for (cli_listed_command at = {0}; cli_next_listed(&at);) {
        if (at.heading)
            puts(at.heading);
        int column = printf("  %-11s", at.command->name);
        wrap(at.command->summary, column, column);
    }
    putchar('\n');
    show_paragraphs(cli_overview);
    puts("\nStart with 'unspool info TRACE'. 'unspool help COMMAND' lists its options.");
}

static enum {
    AS_TEXT,
    AS_MAN_PAGE,
    FOR_BASH,
    FOR_ZSH,
    FOR_FISH,
    AS_MARKDOWN
} format;

static const cli_command *require_command(const char *name)
{
    const cli_command *command = cli_find_command(name);
    if (!command && cli_nearest_command(name))
        cli_fail_usage("unknown command '%s'; did you mean '%s'?", name, cli_nearest_command(name));
    if (!command)
        cli_fail_usage("unknown command '%s'", name);
    return command;
}

static int run(cli_list operands)
{
    if (operands.count > 1)
        cli_fail_usage("name one command at most");
    const cli_command *command = operands.count ? require_command(operands.items[0]) : NULL;
    if (format == FOR_BASH)
        cli_write_bash_completion();
    else if (format == FOR_ZSH)
        cli_write_zsh_completion();
    else if (format == FOR_FISH)
        cli_write_fish_completion();
    else if (format == AS_MAN_PAGE)
        cli_write_man_page(command);
    else if (format == AS_MARKDOWN)
        cli_write_reference(command);
    else if (command)
        cli_show_help(command);
    else
        cli_show_overview();
    return CLI_SUCCESS;
}

static const cli_option options[] = {
    {"format", 0, "text|man|bash|zsh|fish|markdown",
     "write the help, a man page, a shell's completions, or the manual's reference", cli_set_choice,
     &format},
    {0},
};

static const cli_group group = {.title = "Output", .options = options};

const cli_command cli_help_command = {
    .name = "help",
    .summary = "show the commands, or one command's options",
    .operands = "[COMMAND]",
    .groups = {&group},
    .run = run,
};
