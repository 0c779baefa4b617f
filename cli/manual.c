/* Man pages, from the same tables as the help. */
#include <stdio.h>
#include <string.h>

#include "framework.h"

static void put_roff(const char *text, size_t size)
{
    for (size_t i = 0; i < size; i++)
        switch (text[i]) {
        case '-':
            fputs("\\-", stdout);
            break;
        case '\\':
            fputs("\\e", stdout);
            break;
        case '\'':
            fputs("\\(aq", stdout);
            break;
        case '~':
            fputs("\\(ti", stdout);
            break;
        default:
            putchar(text[i]);
        }
}

static void put(const char *before, const char *text, const char *after)
{
    fputs(before, stdout);
    put_roff(text, strlen(text));
    fputs(after, stdout);
}

static void put_paragraphs(const char *text)
{
    while (*text) {
        size_t size = strcspn(text, "\n");
        bool verbatim = *text == ' ';
        fputs(!size ? ".PP" : verbatim ? ".nf\n\\&" : "\\&", stdout);
        put_roff(text, size);
        fputs(verbatim ? "\n.fi\n" : "\n", stdout);
        text += size + (text[size] == '\n');
    }
}

static void put_head(const char *command, const char *summary)
{
    const char *joint = *command ? "\\-" : "";
    printf(".TH \"unspool%s%s\" 1 \"\" \"unspool %s\" \"User Commands\"\n.nh\n.ad l\n", joint,
           command, unspool_version());
    printf(".SH NAME\nunspool%s%s \\- ", joint, command);
    put("", summary, "\n.SH SYNOPSIS\n");
}

static void put_option(const cli_option *option)
{
    fputs(".TP\n", stdout);
    if (option->letter)
        printf("\\fB\\-%c\\fR, ", option->letter);
    put("\\fB\\-\\-", option->name, "\\fR");
    if (option->value)
        put(" \\fI", option->value, "\\fR");
    put("\n\\&", option->help, "\n");
}

static void write_overview(void)
{
    put_head("", CLI_SUMMARY);
    fputs("\\fBunspool\\fR [\\fICOMMAND\\fR] [\\fIOPTIONS\\fR] \\fITRACE\\fR...\n.SH DESCRIPTION\n",
          stdout);
    put_paragraphs(cli_overview);
    fputs(".SH COMMANDS\n", stdout);
    for (cli_listed_command at = {0}; cli_next_listed(&at);) {
        if (at.heading)
            put(".SS ", at.heading, "\n");
        put(".TP\n\\fBunspool\\-", at.command->name, "\\fR(1)\n");
        put("\\&", at.command->summary, "\n");
    }
    fputs(
        ".SH ENVIRONMENT\n.TP\nUNSPOOL_CACHE\nThe most that the cache may hold, such as 200M, or "
        "\\fBoff\\fR. It is 1G if unset. The cache lets an analysis of a large trace start near "
        "its "
        "time range. It is in \\fI$XDG_CACHE_HOME/unspool\\fR, or else \\fI~/.cache/unspool\\fR.\n"
        ".SH SEE ALSO\nThe manual in \\fIshare/doc/unspool/docs\\fR, below the prefix that unspool "
        "is installed in, has the times, the expressions and the tables.\n",
        stdout);
}

void cli_write_man_page(const cli_command *command)
{
    if (!command) {
        write_overview();
        return;
    }
    put_head(command->name, command->summary);
    put("\\fBunspool ", command->name, "\\fR [\\fIOPTIONS\\fR] ");
    put("\\fI", command->operands, "\\fR\n");
    if (command->description) {
        fputs(".SH DESCRIPTION\n", stdout);
        put_paragraphs(command->description);
    }
    fputs(".SH OPTIONS\n", stdout);
    const cli_group *last = NULL;
    for (cli_shown_option at = {0}; cli_next_shown(command, &at); last = at.group) {
        if (at.group != last)
            put(".SS ", at.group->title, "\n");
        put_option(at.option);
    }
    fputs(".SH SEE ALSO\n\\fBunspool\\fR(1)\n", stdout);
}
