/* unspool sql */
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "analysis/parameters.h"
#include "prompt.h"

static unspool_table_format format;
static const char *output_path, *before_path;
static unspool_analysis_options asking = {.size = sizeof asking};

static void refuse_limit(const cli_option *option, const char *text)
{
    cli_fail_usage("sql does not take --%s; put LIMIT %s in the query", option->name, text);
}

static const cli_option options[] = {
    {"format", 0, "text|csv|json", "text is for people, and the default", cli_set_choice, &format},
    CLI_OUTPUT_OPTION(&output_path),
    {"limit", 0, "N", NULL, refuse_limit, NULL},
    {0},
};
static const cli_option comparing_options[] = {
    {"before", 0, "PATH", "an earlier run, which the tables COMMAND_TABLE_changes compare with",
     cli_set_text, &before_path},
    {0},
};
static const cli_group comparing_group = {.title = "Comparing", .options = comparing_options};
static const cli_group group = {.title = "Output", .options = options};

/* Text that was `quoted` has its double quotes doubled. */
static void put_literal(FILE *query, const char *text, size_t size, bool quoted)
{
    fputc('\'', query);
    for (size_t i = 0; i < size; i++) {
        i += quoted && text[i] == '"' && i + 1 < size && text[i + 1] == '"';
        fprintf(query, text[i] == '\'' ? "'%c" : "%c", text[i]);
    }
    fputc('\'', query);
}

static void put_tables_query(FILE *query, const unspool_sql *session)
{
    fputs("SELECT column1 AS name FROM (VALUES ", query);
    const char *name;
    for (size_t i = 0; (name = unspool_sql_table_at(session, i)); i++) {
        fputs(i ? ", (" : "(", query);
        put_literal(query, name, strlen(name), false);
        fputc(')', query);
    }
    fputc(')', query);
}

/* The first statement makes no rows; it is there to refuse a wrong name. */
static void put_schema_query(FILE *query, const char *name, size_t size)
{
    bool quoted = size > 1 && name[0] == '"' && name[size - 1] == '"';
    if (quoted) {
        name++;
        size -= 2;
    }
    fputs("CREATE TEMP TABLE \".schema\" AS SELECT 1 FROM ", query);
    put_literal(query, name, size, quoted);
    fputs(" LIMIT 0; DROP TABLE \".schema\"; SELECT name, type FROM pragma_table_info(", query);
    put_literal(query, name, size, quoted);
    fputc(')', query);
}

/* The dot commands are queries too, so that they come in every format. */
static bool put_command(FILE *query, const unspool_sql *session, const char *line, size_t size)
{
    while (size && strchr(" \t;", line[size - 1]))
        size--;
    size_t word = strcspn(line, " \t;\r\n"), operand = word + strspn(line + word, " \t");
    if (word == size && word == strlen(".tables") && strncmp(line, ".tables", word) == 0)
        put_tables_query(query, session);
    else if (operand < size && word == strlen(".schema") && strncmp(line, ".schema", word) == 0)
        put_schema_query(query, line + operand, size - operand);
    else
        return false;
    fputc(';', query);
    return true;
}

/* Whether no statement, quotation or comment that began at `start` is still open at `end`. */
static bool is_between_statements(const char *start, const char *end)
{
    char *text = cli_resize(NULL, (size_t)(end - start) + 2, 1);
    text[0] = ';';
    *(char *)mempcpy(text + 1, start, (size_t)(end - start)) = '\0';
    bool is_complete = unspool_sql_is_complete(text);
    free(text);
    return is_complete;
}

/* Puts a query in the place of each dot command, so that the lines keep their numbers. NULL if a
 * command is wrong. */
static char *expand(const unspool_sql *session, const char *text)
{
    char *expanded = NULL;
    size_t expanded_size;
    FILE *query = open_memstream(&expanded, &expanded_size);
    if (!query)
        cli_fail("out of memory");
    text += strncmp(text, "\uFEFF", strlen("\uFEFF")) == 0 ? strlen("\uFEFF") : 0;
    bool is_right = true;
    for (const char *line = text; *line && is_right;) {
        line += strspn(line, " \t\r\n");
        size_t size = strcspn(line, "\r\n");
        if (*line == '.' && is_between_statements(text, line)) {
            fwrite(text, 1, (size_t)(line - text), query);
            is_right = put_command(query, session, line, size);
            text = line + size;
        }
        line += size;
    }
    fputs(text, query);
    if (fclose(query) != 0 || !expanded)
        cli_fail("out of memory");
    if (is_right)
        return expanded;
    free(expanded);
    return NULL;
}

unspool_status cli_sql_run(cli_sql *sql, const char *text)
{
    char *expanded = expand(sql->session, text);
    if (!expanded) {
        sql->job.error = (unspool_error){
            .code = UNSPOOL_ERROR_USAGE,
            .offset = -1,
            .message = "the commands are `.tables` and `.schema TABLE`, each on a line of its own"};
        return UNSPOOL_ERROR_USAGE;
    }
    unspool_status status =
        unspool_sql_run(sql->session, expanded, &sql->table, cli_write, NULL, &sql->job.error);
    free(expanded);
    return status;
}

static char *read_script(void)
{
    char *text = NULL;
    size_t capacity = 0;
    ssize_t size = getdelim(&text, &capacity, '\0', stdin);
    if (ferror(stdin))
        cli_fail("cannot read standard input: %s", strerror(errno));
    if (size <= 0)
        cli_fail_usage("give a query, as an argument or on standard input");
    if (strlen(text) < (size_t)size)
        cli_fail_usage("the query on standard input holds a zero byte; save it as UTF-8");
    char *kept = cli_keep_text(text, (size_t)size);
    free(text);
    return kept;
}

static bool names_a_table_of(const char *query, const unspool_analysis_info *analysis)
{
    for (size_t i = 0; i < analysis->table_count; i++)
        if (strcasestr(query, cli_format("%s_%s", analysis->name, analysis->tables[i]->name)))
            return true;
    return false;
}

static bool may_use(const char *query, const char *parameter)
{
    const unspool_analysis_info *analysis;
    for (size_t i = 0; (analysis = unspool_analysis_at(i)); i++)
        for (size_t k = 0; k < analysis->parameter_count; k++)
            if (strcmp(analysis->parameters[k]->name, parameter) == 0 &&
                names_a_table_of(query, analysis))
                return true;
    return false;
}

static void warn_of_unused_options(const cli_job *job, const char *query)
{
    const char *reason = "on the tables that the query names";
    for (const cli_option *option = cli_parameter_group.options; option->name; option++) {
        if (may_use(query, option->name))
            continue;
        if (strcmp(option->name, "elf") != 0)
            cli_warn_unused(option->name, reason);
        else if (!cli_reads_coresight(job))
            cli_warn_unused("elf sysroot", reason);
    }
    if (job->options.align == UNSPOOL_ALIGN_NONE &&
        !names_a_table_of(query, unspool_analysis_find("clocks")))
        cli_warn_unused("reference", "without --align network");
    if (!strcasestr(query, "_changes"))
        cli_warn_unused("before", reason);
}

/* A lone word that names no file is more likely a mistyped trace than a query. */
static bool starts_with_query(cli_list operands)
{
    if (!operands.count || access(operands.items[0], F_OK) == 0)
        return false;
    return operands.count > 1 || strchr(operands.items[0], ' ');
}

static int run(cli_list operands)
{
    const char *query = NULL;
    if (starts_with_query(operands)) {
        query = *operands.items++;
        operands.count--;
    } else if (operands.count && !isatty(STDIN_FILENO)) {
        query = read_script();
    }
    cli_sql sql = {.table = {.size = sizeof sql.table, .format = format}};
    static cli_job earlier;
    unspool_analysis_options asking_earlier = {.size = sizeof asking_earlier};
    if (before_path) {
        cli_open(&earlier, (cli_list){&before_path, 1});
        cli_check_output(&earlier, output_path);
        cli_pass_arguments(&earlier, &asking_earlier);
    }
    unspool_run_options before = {sizeof before, earlier.trace, &earlier.selection,
                                  &asking_earlier};
    cli_open(&sql.job, operands);
    cli_redirect_output(&sql.job, output_path);
    cli_pass_arguments(&sql.job, &asking);
    if (query)
        warn_of_unused_options(&sql.job, query);
    unspool_status status =
        unspool_sql_open(sql.job.trace, &sql.job.selection, &asking, &sql.session, &sql.job.error);
    if (status == UNSPOOL_OK && before_path)
        status = unspool_sql_compare_with(sql.session, &before, &sql.job.error);
    if (status == UNSPOOL_OK)
        status = query ? cli_sql_run(&sql, query) : cli_sql_prompt(&sql);
    unspool_sql_close(sql.session);
    unspool_close(earlier.trace);
    return cli_finish(&sql.job, status);
}

const cli_command cli_sql_command = {
    .name = "sql",
    .summary = "query events and analyses with SQL",
    .operands = "[QUERY] TRACE...",
    .description = "Each event name is a table, `events` holds all events, and each table of an "
                   "analysis is named COMMAND_TABLE. The query `.tables` lists them, and "
                   "`.schema TABLE` the columns of one. Without a query, statements come from "
                   "standard input, with a prompt if that is a terminal.\n\n"
                   "  unspool sql 'SELECT name, count(*) FROM events GROUP BY 1' TRACE",
    .groups = {&group, &comparing_group, &cli_parameter_group, CLI_TRACE_GROUPS},
    .run = run,
};
