/* The tables that say where a program branched. */
#ifndef USP_ANALYSES_COVERAGE_BRANCHES_H
#define USP_ANALYSES_COVERAGE_BRANCHES_H

#include "analyses/coverage/hits.h"

extern const unspool_table_info usp_branch_table, usp_condition_table;

/* These come after usp_hits_finish(). */
void usp_add_branches(usp_hits *hits, unspool_table *table);
unspool_status usp_add_conditions(usp_hits *hits, const usp_hit_binary *binary,
                                  unspool_table *table);

#endif
