/* One stall of one thread, and the stalls on its critical path that stand for most of it. */
#ifndef USP_ANALYSES_SCHED_CHAIN_H
#define USP_ANALYSES_SCHED_CHAIN_H

#include "state/pass.h"

typedef struct usp_chain usp_chain;

/* Its state is a usp_chain. It reads the arguments "chain" and "at". */
extern const usp_part usp_chain_part;
extern const unspool_table_info usp_chain_table;

/* Whom a wait is owed to. */
#define USP_BLAME_COLUMNS                                                                          \
    USP_ID_COLUMN("waker_tid", 0), USP_TEXT_COLUMN("waker", 0), USP_ID_COLUMN("cpu", 0),           \
        USP_ID_COLUMN("holder_tid", 0), USP_TEXT_COLUMN("holder", 0), USP_HOST_COLUMN

/* For fill(). It warns if the thread has no such stall. */
unspool_status usp_add_chain(usp_chain *chain, unspool_table *table);

#endif
