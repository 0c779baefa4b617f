/* The tables of calls that tell how instruction flow came to a fault, or to its end. */
#ifndef USP_ANALYSES_CALLS_CRASH_H
#define USP_ANALYSES_CALLS_CRASH_H

#include "engine/analysis.h"
#include "state/flow/core.h"

extern const unspool_table_info usp_last_table, usp_faults_table, usp_history_table;
extern const unspool_parameter_info usp_history_parameter;

/* For start(): has the flow keep what the wanted tables need. */
unspool_status usp_prepare_crash_tables(usp_flow *flow);
/* `tables` are those three, in that order. */
unspool_status usp_fill_crash_tables(usp_flow *flow, unspool_table *tables);
/* For fill(): says what the figures from instruction flow lack. */
void usp_advise_on_flow(const usp_flow *flow);

unspool_cell usp_source_id_cell(const usp_core *core);

#endif
