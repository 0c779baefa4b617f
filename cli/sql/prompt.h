/* What the sql command and its prompt share. */
#ifndef CLI_SQL_PROMPT_H
#define CLI_SQL_PROMPT_H

#include <unspool/sql.h>

#include "cli.h"

typedef struct cli_sql {
    cli_job job;
    unspool_sql *session;
    unspool_table_options table;
} cli_sql;

/* Runs statements, or one of the commands that start with a dot. */
unspool_status cli_sql_run(cli_sql *sql, const char *text);

/* Reads and runs statements from the terminal until the user leaves. */
unspool_status cli_sql_prompt(cli_sql *sql);

#endif
