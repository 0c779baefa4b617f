/* One binary's counts as the optimizers take them: stretches that ran straight, and branches. */
#ifndef USP_ANALYSES_COVERAGE_PROFILE_H
#define USP_ANALYSES_COVERAGE_PROFILE_H

#include "analyses/coverage/hits.h"

extern const unspool_table_info usp_profile_table;
extern const unspool_parameter_info usp_profile_parameter;
/* They fail if the table is empty. */
extern const usp_format usp_autofdo_format, usp_bolt_format;

/* After usp_hits_finish(). It warns of the binaries that it leaves out if the table `is_alone`. */
unspool_status usp_add_profile(usp_hits *hits, unspool_table *table, bool is_alone);

#endif
