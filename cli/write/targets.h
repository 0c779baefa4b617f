/* What `convert` hands to the exporter for trace viewers. */
#ifndef CLI_WRITE_TARGETS_H
#define CLI_WRITE_TARGETS_H

#include "cli.h"

/* In the order of the words that --to takes. */
typedef enum cli_target {
    CLI_TO_CTF1,
    CLI_TO_CTF2,
    CLI_TO_PERFETTO,
    CLI_TO_CHROME
} cli_target;

/* Writes the open job's selection to the file `path`. */
unspool_status cli_convert_for_viewer(cli_job *job, cli_target target, const char *path);

#endif
