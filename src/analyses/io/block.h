/* The part that times block requests, from their issue to the device to their completion. */
#ifndef USP_ANALYSES_IO_BLOCK_H
#define USP_ANALYSES_IO_BLOCK_H

#include "engine/analysis.h"

extern const usp_part usp_block_part;
extern const unspool_table_info usp_block_devices_table, usp_block_requests_table,
    usp_block_histogram_table, usp_block_interval_table;
extern const usp_track usp_block_track;

/* `tables` are the first three of those, in that order. */
void usp_add_block_tables(void *state, unspool_table *tables);

#endif
