/* The part that times block requests, from their issue to the device to their completion. */
#ifndef USP_ANALYSES_IO_BLOCK_H
#define USP_ANALYSES_IO_BLOCK_H

#include "state/fields.h"

extern const usp_analysis usp_block_part;
extern const unspool_table_info usp_block_devices_table, usp_block_requests_table,
    usp_block_histogram_table;

/* `tables` are those three, in that order. */
void usp_add_block_tables(void *state, unspool_table *tables);

#endif
