/* Finds the command among the arguments, and runs it. */
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "framework.h"

static bool has_option(int count, char **arguments, const char *option)
{
    size_t length = strlen(option);
    for (int i = 1; i < count && strcmp(arguments[i], "--") != 0; i++)
        if (!strncmp(arguments[i], option, length) && strchr("=", arguments[i][length]))
            return true;
    return false;
}

/* Options may stand before the command's name, and only the command knows which of them take a
 * value. So each command in turn is asked whether its name is the first operand. */
static const cli_command *take_command(int *count, char **arguments)
{
    const cli_command *command;
    for (size_t i = 0; (command = cli_command_at(i)); i++) {
        int at = cli_first_operand(command, *count, arguments);
        if (at < *count && !strcmp(arguments[at], command->name)) {
            memmove(&arguments[at], &arguments[at + 1], (size_t)(*count - at) * sizeof *arguments);
            --*count;
            break;
        }
    }
    return command;
}

/* A first operand that is no file is more likely a command, mistyped or Babeltrace's own. */
static void refuse_unknown_command(int count, char **arguments)
{
    static const char *const graph_commands[] = {"run", "query", "list-plugins"};
    int at = cli_first_operand(&cli_print_command, count, arguments);
    if (at == count || strpbrk(arguments[at], "/.") || !access(arguments[at], F_OK))
        return;
    const char *word = arguments[at];
    for (size_t i = 0; i < CLI_COUNT(graph_commands); i++)
        if (!strcmp(word, graph_commands[i]))
            cli_fail_usage("babeltrace2's '%s' works on plugins, which unspool does not have; the "
                           "nearest commands are 'print', 'convert' and 'info'",
                           word);
    const char *nearest = cli_nearest_command(word);
    if (nearest)
        cli_fail_usage("'%s' is neither a command nor a file; did you mean '%s'?", word, nearest);
}

int main(int count, char **arguments)
{
    cli_set_heap_up();
    /* Both become failed writes, which the output knows how to handle. */
    signal(SIGPIPE, SIG_IGN);
    signal(SIGXFSZ, SIG_IGN);

    bool as_ptm2human = count && !strcmp(basename(arguments[0]), "ptm2human");
    const cli_command *command =
        as_ptm2human ? cli_find_command("ptm2human") : take_command(&count, arguments);
    bool asks_help = has_option(count, arguments, "--help") || has_option(count, arguments, "-h");
    if (!command && (count < 2 || asks_help)) {
        cli_show_overview();
        if (!cli_close_output())
            return CLI_FAILURE;
        if (!asks_help)
            cli_fail_usage("name a command or a trace");
        return CLI_SUCCESS;
    }
    if (!command)
        refuse_unknown_command(count, arguments);
    if (!command ||
        (command == &cli_convert_command && !asks_help && !has_option(count, arguments, "--to")))
        command = &cli_print_command;

    cli_set_current_command(command);
    static cli_list operands;
    operands = cli_parse_options(command, count, arguments);
    int status = command->run(operands);
    return cli_close_output() ? status : CLI_FAILURE;
}
