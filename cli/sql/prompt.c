/* The prompt: line editing, history and the completion of table names come from libedit. */
#include "prompt.h"

#include <ctype.h>
#include <editline/readline.h>
#include <locale.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

/* The greeting stays on one screen, though a kernel trace declares a thousand events. */
#define GREETING_TABLES 120
#define GREETING_WIDTH 80
#define HELP                                                                                       \
    "End a statement with ;  .tables lists the tables, .schema TABLE its columns, .quit leaves.\n"

static _Atomic(unspool_sql *) session;
static volatile sig_atomic_t interrupted;

static void interrupt(int signal_number)
{
    (void)signal_number;
    interrupted = true;
    unspool_sql_interrupt(session);
}

static void greet(void)
{
    size_t column = 0, count = 0;
    fputs("Tables:\n", stderr);
    for (const char *name; (name = unspool_sql_table_at(session, count)); count++) {
        if (count >= GREETING_TABLES)
            continue;
        if (column && column + 2 + strlen(name) > GREETING_WIDTH) {
            fputc('\n', stderr);
            column = 0;
        }
        column += 2 + strlen(name);
        fputs("  ", stderr);
        for (; *name; name++)
            fputc(*name >= ' ' && *name <= '~' ? *name : '?', stderr);
    }
    if (count > GREETING_TABLES)
        fprintf(stderr, "\n  and %zu more", count - GREETING_TABLES);
    fputs("\n" HELP, stderr);
}

static char *complete_table(const char *start, int state)
{
    static size_t next;
    next = state ? next : 0;
    for (const char *name; (name = unspool_sql_table_at(session, next++));) {
        const char *end = name;
        while (*end >= ' ' && *end <= '~')
            end++;
        if (!*end && strncasecmp(name, start, strlen(start)) == 0)
            return strdup(name);
    }
    return NULL;
}

static bool is_blank(const char *text)
{
    while (isspace((unsigned char)*text))
        text++;
    return !*text;
}

/* Gives lines up to a statement's end, "" after Ctrl-C, or NULL at the end of the input. */
static char *read_statement(void)
{
    char *text = NULL;
    size_t size = 0;
    do {
        interrupted = false;
        char *line = readline(size ? "   ...> " : "unspool> ");
        if (!line) {
            fputc('\n', stderr);
            free(text);
            return interrupted ? strdup("") : NULL;
        }
        text = cli_resize(text, size + strlen(line) + 2, 1);
        size += (size_t)sprintf(text + size, size ? "\n%s" : "%s", line);
        free(line);
    } while (text[0] != '.' && !is_blank(text) && !unspool_sql_is_complete(text));
    return text;
}

static void run_statement(cli_sql *sql, const char *text)
{
    if (strcmp(text, ".help") == 0) {
        fputs(HELP, stderr);
        return;
    }
    unspool_status status = cli_sql_run(sql, text);
    char message[sizeof sql->job.error];
    if (status < 0)
        cli_error("%s", unspool_error_text(&sql->job.error, message, sizeof message));
    else if (status == UNSPOOL_CANCELLED)
        cli_warn("interrupted");
}

unspool_status cli_sql_prompt(cli_sql *sql)
{
    session = sql->session;
    setlocale(LC_CTYPE, "");
    rl_outstream = stderr;
    rl_completion_entry_function = complete_table;
    /* Ctrl-C ends a statement and not the session. SIGTERM has no results to wait for. */
    struct sigaction action = {.sa_handler = interrupt}, before;
    cli_die_on_interrupt();
    sigaction(SIGINT, &action, &before);
    greet();
    char *text;
    while ((text = read_statement()) && strcmp(text, ".quit") != 0 && strcmp(text, ".exit") != 0) {
        if (!is_blank(text)) {
            add_history(text);
            run_statement(sql, text);
        }
        free(text);
    }
    free(text);
    sigaction(SIGINT, &before, NULL);
    return UNSPOOL_OK;
}
