/* Packs a block's events into a chunk, with their fields as classes.c lays them out. */
#ifndef USP_FORMATS_PERF_PACK_H
#define USP_FORMATS_PERF_PACK_H

#include "formats/perf/block.h"

/* Takes the blocks from loaded->block up to `end`, or as much of them as fits. The result is that
 * of a feed's fill(). */
unspool_status perf_pack_blocks(perf_loaded *loaded, const perf_block *end, usp_fill *fill);

#endif
