/* What `report` and `view` share. */
#ifndef CLI_REPORT_PAGE_H
#define CLI_REPORT_PAGE_H

#include <unspool/report.h>

#include "cli.h"

/* --title. It also keeps the notices of opening, for the page. */
extern const cli_group cli_page_group;

/* For an open job. What they point to lives as long as the process. */
unspool_report_options cli_page_options(const cli_job *job, cli_list paths);

#endif
