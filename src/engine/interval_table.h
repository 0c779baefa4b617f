/* Turns the intervals of an analysis into the rows of its streamed table. */
#ifndef USP_ENGINE_INTERVAL_TABLE_H
#define USP_ENGINE_INTERVAL_TABLE_H

#include "engine/analysis.h"

/* The sink lasts as long as the pass; NULL when out of memory. */
usp_interval_sink *usp_interval_table_sink(usp_pass *pass, const usp_analysis *analysis,
                                           unspool_table *table);

#endif
