/* Shell completions, from the same tables as the help. */
#include <ctype.h>
#include <stdio.h>
#include <string.h>
#include <unspool/compare.h>

#include "framework.h"

/* The values that an option takes, between bars; or NULL. */
static const char *choices_of(const cli_command *command, const cli_option *option)
{
    const unspool_analysis_info *analysis = unspool_analysis_find(command->name);
    if (analysis && strcmp(option->name, "table") == 0) {
        const char *names = analysis->tables[0]->name;
        for (size_t i = 1; i < analysis->table_count; i++)
            names = cli_format("%s|%s", names, analysis->tables[i]->name);
        return names;
    }
    const char *words = option->value ? option->value : "";
    if (*words == '[') /* an optional prefix */
        words = strchr(words, ']') + 1;
    /* Placeholders such as FILE are in upper case, and words to choose from are not. */
    bool are_words = strchr(words, '|') && islower((unsigned char)*words) && !strpbrk(words, "[=");
    return are_words ? words : NULL;
}

static bool takes_path(const cli_option *option)
{
    static const char *const words[] = {"FILE", "DIR", "PATH", "OUT"};
    for (size_t i = 0; option->value && i < CLI_COUNT(words); i++)
        if (strstr(option->value, words[i]))
            return true;
    return false;
}

static void put_choices(const char *before, const char *choices, const char *after)
{
    if (!choices)
        return;
    fputs(before, stdout);
    for (const char *at = choices; *at; at++)
        putchar(*at == '|' ? ' ' : *at);
    fputs(after, stdout);
}

/* The first clause of a help text, inside single quotes, less what a shell would interpret. */
static void put_gist(const char *help)
{
    for (const char *at = help; *at && *at != ';' && *at != ':'; at++)
        if (*at == '\'')
            fputs("'\\''", stdout);
        else if (!strchr("\"[]\\$`", *at))
            putchar(*at);
}

static void put_command_names(const char *separator)
{
    for (size_t i = 0; cli_command_at(i); i++)
        printf("%s%s", i ? separator : "", cli_command_at(i)->name);
}

/* Those that `compare` takes as its first operand. */
static void put_comparable_analyses(const char *before, const char *after)
{
    const char *names = NULL;
    const unspool_analysis_info *analysis;
    for (size_t i = 0; (analysis = unspool_analysis_at(i)); i++) {
        bool can_compare = false;
        for (size_t k = 0; k < analysis->table_count; k++)
            can_compare |= unspool_table_can_compare(analysis->tables[k]);
        if (can_compare)
            names = names ? cli_format("%s|%s", names, analysis->name) : analysis->name;
    }
    put_choices(before, names, after);
}

static void put_bash_command(const cli_command *command)
{
    printf("    %s)\n        options='", command->name);
    for (cli_shown_option at = {0}; cli_next_shown(command, &at);)
        printf("--%s ", at.option->name);
    printf("'\n        case $previous in\n");
    for (cli_shown_option at = {0}; cli_next_shown(command, &at);) {
        const cli_option *option = at.option;
        if (!option->value || takes_path(option))
            continue;
        printf("        --%s", option->name);
        if (option->letter)
            printf("|-%c", option->letter);
        printf(") wants_value=1 words='");
        put_choices("", choices_of(command, option), "");
        printf("' ;;\n");
    }
    printf("        esac ;;\n");
}

void cli_write_bash_completion(void)
{
    printf("_unspool()\n{\n"
           "    local current=${COMP_WORDS[COMP_CWORD]} previous=${COMP_WORDS[COMP_CWORD-1]}\n"
           "    local word command= options= words= wants_value=\n"
           "    [[ $previous == = ]] && previous=${COMP_WORDS[COMP_CWORD-2]}\n"
           "    [[ $current == = ]] && current=\n"
           "    for word in \"${COMP_WORDS[@]:1:COMP_CWORD-1}\"; do\n"
           "        case $word in ");
    put_command_names("|");
    printf(") command=$word; break ;; esac\n    done\n    case ${command:-print} in\n");
    for (size_t i = 0; cli_command_at(i); i++)
        put_bash_command(cli_command_at(i));
    printf("    esac\n"
           "    if [[ $wants_value ]]; then\n"
           "        compopt +o default 2>/dev/null\n"
           "    elif [[ $current == -* ]]; then\n"
           "        words=$options\n");
    put_comparable_analyses("    elif [[ $previous == compare ]]; then\n        words='", "'\n");
    printf("    elif [[ ! $command || $command == help ]]; then\n"
           "        words='");
    put_command_names(" ");
    printf("'\n    fi\n"
           "    mapfile -t COMPREPLY < <(compgen -W \"$words\" -- \"$current\")\n"
           "}\ncomplete -o default -F _unspool unspool\n");
}

static void put_zsh_option(const cli_command *command, const cli_option *option)
{
    printf("    '*--%s%s[", option->name, option->value ? "=" : "");
    put_gist(option->help);
    printf("]%s%s", option->value ? ":value:" : "", takes_path(option) ? "_files" : "");
    put_choices("(", choices_of(command, option), ")");
    printf("' \\\n");
}

void cli_write_zsh_completion(void)
{
    const cli_command *command;
    printf("#compdef unspool\nlocal -a subcommands=(\n");
    for (size_t i = 0; (command = cli_command_at(i)); i++) {
        printf("    '%s:", command->name);
        put_gist(command->summary);
        printf("'\n");
    }
    printf(")\nlocal chosen=${${words[2,CURRENT-1]}[(r)(");
    put_command_names("|");
    printf(")]}\n[[ -z $chosen && $PREFIX != -* ]] && _describe command subcommands\n"
           "case ${chosen:-print} in\n");
    for (size_t i = 0; (command = cli_command_at(i)); i++) {
        printf("%s) _arguments \\\n", command->name);
        for (cli_shown_option at = {0}; cli_next_shown(command, &at);)
            put_zsh_option(command, at.option);
        if (command == &cli_compare_command)
            put_comparable_analyses("    '2:analysis:(", ")' \\\n");
        printf("    '*:trace:_files' ;;\n");
    }
    printf("esac\n");
}

static void put_fish_option(const cli_command *command, const cli_option *option)
{
    printf("complete -c unspool -n '__unspool_runs %s' -l %s", command->name, option->name);
    if (option->letter)
        printf(" -s %c", option->letter);
    if (option->value)
        printf(takes_path(option) ? " -r" : " -x");
    put_choices(" -a '", choices_of(command, option), "'");
    printf(" -d '");
    put_gist(option->help);
    printf("'\n");
}

void cli_write_fish_completion(void)
{
    printf("function __unspool_undecided\n    not __fish_seen_subcommand_from ");
    put_command_names(" ");
    printf("\nend\nfunction __unspool_runs\n"
           "    __fish_seen_subcommand_from $argv\n"
           "    or begin; test $argv = print; and __unspool_undecided; end\nend\n");
    put_comparable_analyses("complete -c unspool -n '__fish_prev_arg_in compare' -x -a '", "'\n");
    const cli_command *command;
    for (size_t i = 0; (command = cli_command_at(i)); i++) {
        printf("complete -c unspool -n __unspool_undecided -a %s -d '", command->name);
        put_gist(command->summary);
        printf("'\n");
        for (cli_shown_option at = {0}; cli_next_shown(command, &at);)
            put_fish_option(command, at.option);
    }
}
