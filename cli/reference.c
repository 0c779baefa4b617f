/* The manual's reference in Markdown, from the declarations of the commands and the analyses. */
#include <stdio.h>
#include <string.h>
#include <unspool/analysis.h>

#include "framework.h"

/* A group of options that so many commands take is listed once, at the end. */
#define SHARED_FROM 4

static void put_escaped(const char *text, size_t size, const char *special)
{
    for (size_t i = 0; i < size; i++) {
        if (strchr(special, text[i]))
            putchar('\\');
        putchar(text[i]);
    }
}

static void put_prose(const char *text)
{
    put_escaped(text, strlen(text), "|*<[\\");
}

static void put_description(const char *text)
{
    while (*text) {
        size_t size = strcspn(text, "\n");
        if (*text == ' ')
            printf("  %.*s", (int)size, text);
        else
            put_escaped(text, size, "*<[\\");
        putchar('\n');
        text += size + (text[size] == '\n');
    }
}

static void put_link(const char *title)
{
    printf("[%s](#", title);
    for (; *title; title++)
        putchar(*title == ' ' ? '-' : *title >= 'A' && *title <= 'Z' ? *title - 'A' + 'a' : *title);
    putchar(')');
}

/* ---- Options ---- */

static bool takes(const cli_command *command, const cli_group *wanted)
{
    const cli_group *group;
    for (size_t i = 0; (group = cli_group_at(command, i)); i++)
        if (group == wanted)
            return true;
    return false;
}

static bool is_shared(const cli_group *group)
{
    size_t takers = 0;
    for (size_t i = 0; cli_command_at(i); i++)
        takers += takes(cli_command_at(i), group);
    return takers >= SHARED_FROM;
}

static void put_option(const cli_option *option, bool is_first)
{
    fputs(is_first ? "\n| Option | Effect |\n|---|---|\n| " : "| ", stdout);
    if (option->letter)
        printf("`-%c`, ", option->letter);
    printf("`--%s", option->name);
    if (option->value) {
        putchar(' ');
        put_escaped(option->value, strlen(option->value), "|");
    }
    fputs("` | ", stdout);
    put_prose(option->help);
    puts(" |");
}

static void put_own_options(const cli_command *command)
{
    size_t count = 0;
    for (cli_shown_option at = {0}; cli_next_shown(command, &at);)
        if (!is_shared(at.group))
            put_option(at.option, !count++);
}

static void name_shared_groups(const cli_command *command)
{
    const cli_group *group;
    const char *joint = "\nShared options: ";
    for (size_t i = 0; (group = cli_group_at(command, i)); i++) {
        if (!is_shared(group))
            continue;
        fputs(joint, stdout);
        joint = "; ";
        put_link(group->title);
        for (const cli_option *option = group->options; option->name; option++)
            if (option->help && !cli_find_option(command, option->name)->help)
                printf(", without `--%s`", option->name);
    }
    puts(".");
}

static bool is_first_taker(size_t index, const cli_group *group)
{
    while (index--)
        if (takes(cli_command_at(index), group))
            return false;
    return true;
}

static void put_shared_groups(void)
{
    puts("\n## Shared options");
    const cli_group *group;
    for (size_t i = 0; cli_command_at(i); i++)
        for (size_t k = 0; (group = cli_group_at(cli_command_at(i), k)); k++) {
            if (!is_shared(group) || !is_first_taker(i, group))
                continue;
            printf("\n### %s\n", group->title);
            size_t count = 0;
            for (const cli_option *option = group->options; option->name; option++)
                if (option->help)
                    put_option(option, !count++);
        }
}

/* ---- Tables ---- */

static void put_table(const unspool_table_info *table)
{
    printf("| `%s` | ", table->name);
    put_prose(table->title);
    putchar('.');
    if (table->order && *table->order == '-')
        printf(" The largest `%s` comes first.", table->order + 1);
    if (table->parameter)
        printf(" Needs `--%s`.", table->parameter);
    if (table->streamed)
        fputs(" Streamed, and only with `--table`.", stdout);
    else if (table->show & UNSPOOL_SHOW_ON_REQUEST)
        fputs(" In text only with `--table`.", stdout);
    fputs(" |", stdout);
    for (size_t i = 0; i < table->column_count; i++)
        printf(" `%s`", table->columns[i].name);
    puts(" |");
}

static void put_tables(const unspool_analysis_info *analysis)
{
    puts("\n| Table | Holds | Columns |\n|---|---|---|");
    for (size_t i = 0; i < analysis->table_count; i++)
        put_table(analysis->tables[i]);
}

/* ---- The page ---- */

static void put_command(const cli_command *command)
{
    printf("\n## %s\n\n    unspool %s [OPTIONS] %s\n", command->name, command->name,
           command->operands);
    if (command->description) {
        putchar('\n');
        put_description(command->description);
    }
    put_own_options(command);
    name_shared_groups(command);
    const unspool_analysis_info *analysis = unspool_analysis_find(command->name);
    if (analysis)
        put_tables(analysis);
}

static void put_contents(void)
{
    for (cli_listed_command at = {0}; cli_next_listed(&at);) {
        if (at.heading)
            printf("\n**%s**\n\n", at.heading);
        fputs("- ", stdout);
        put_link(at.command->name);
        fputs(": ", stdout);
        put_prose(at.command->summary);
        putchar('\n');
    }
}

void cli_write_reference(const cli_command *command)
{
    if (command) {
        put_command(command);
        return;
    }
    puts("# Reference\n\n"
         "This page lists every command with its options, and every analysis with its tables and "
         "columns.\n`unspool help --format markdown` writes it from their declarations, so do not "
         "edit it by hand.");
    put_contents();
    for (cli_listed_command at = {0}; cli_next_listed(&at);)
        put_command(at.command);
    put_shared_groups();
}
