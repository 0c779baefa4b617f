/* A command for each analysis of the library, made from what that declares. */
#ifndef CLI_ANALYSIS_ANALYSES_H
#define CLI_ANALYSIS_ANALYSES_H

#include "cli.h"

/* Call it once. The commands last as long as the process. */
const cli_command *cli_declare_analyses(size_t *count);

#endif
