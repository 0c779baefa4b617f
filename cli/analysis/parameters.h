/* The parameters that analyses declare, as options. */
#ifndef CLI_ANALYSIS_PARAMETERS_H
#define CLI_ANALYSIS_PARAMETERS_H

#include <unspool/analysis.h>

#include "cli.h"

/* Options that end with one without a name. A zeroed one is empty. */
typedef struct cli_option_list {
    cli_option *items;
    size_t count;
} cli_option_list;

void cli_add_option(cli_option_list *list, cli_option option);
void cli_add_parameters(cli_option_list *list, const unspool_analysis_info *analysis);

/* Those of all analyses, for a command that runs any of them. Call the function before the options
 * are read. */
extern cli_group cli_parameter_group;
void cli_declare_parameter_group(void);

/* Warns that those given have no effect, but for binaries, which a decoder may use. */
void cli_warn_unused_parameters(const char *reason);
/* For a parameter of the group whose option the command has another use for. */
void cli_set_argument(const char *name, const char *text);
bool cli_has_argument(const char *name);
/* Puts the values that were given into the options. Before there is a job, every time is 0. */
void cli_pass_arguments(const cli_job *job, unspool_analysis_options *options);

#endif
