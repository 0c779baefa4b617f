/* The part of a pass that follows the blocks that processes allocate and free, from the events of
 * LTTng-UST's libc wrapper. */
#ifndef USP_ANALYSES_MEMORY_HEAPS_H
#define USP_ANALYSES_MEMORY_HEAPS_H

#include "analyses/memory/history.h"
#include "engine/analysis.h"
#include "state/stacks.h"

/* Its state is a usp_heaps. */
extern const usp_part usp_heaps_part;
/* The bytes that a process holds. */
extern const usp_track usp_heap_track;

/* What is live counts from the start of the trace; the rest, from the selected events. */
typedef struct usp_heap_usage {
    uint64_t live_bytes, live_blocks, peak_bytes;
    uint64_t allocations, allocated_bytes;
    bool selected; /* it has had a selected event */
} usp_heap_usage;

/* Of one process, or of all a host's threads whose process is unknown. */
typedef struct usp_heap {
    usp_host *host;
    usp_process *process;
    usp_image *image;
    const usp_origin *origin; /* of its first event */
    usp_map blocks;           /* by address */
    usp_heap_usage usage;
    uint64_t unknown_frees;
    struct usp_owner *nobody; /* for the events that name no thread */
    usp_history history;      /* from usp_heaps.first_time on */
} usp_heap;

typedef struct usp_owner {
    usp_thread *thread; /* or NULL */
    usp_heap *heap;
    usp_heap_usage usage;
} usp_owner;

typedef struct usp_holding {
    const usp_heap *heap;
    uint64_t bytes;
} usp_holding;

/* A call instruction reached by one call stack. */
typedef struct usp_allocator {
    const usp_call_site *site;  /* NULL without the ip context */
    const usp_call_node *frame; /* the innermost; NULL if there is none */
    const usp_symbol *function; /* NULL if neither says */
    uint64_t allocations, allocated_bytes;
    /* Set by the part's finish(). An uncertain block's free() may have been lost. */
    uint64_t leaked_blocks, leaked_bytes, uncertain_blocks;
    usp_holding largest, latest; /* of the leaked bytes in one heap */
} usp_allocator;

typedef struct usp_heap_block {
    /* Where the process is unknown, threads of different ones may hold the same address. The
     * latest comes first. This also links the blocks that are not in use. */
    struct usp_heap_block *next;
    usp_owner *owner;
    usp_allocator *allocator; /* NULL if its event was not selected */
    uint64_t size;
    int64_t time;
} usp_heap_block;

typedef struct usp_heaps {
    usp_pass *pass;
    usp_stacks *stacks;
    USP_VECTOR(usp_heap *) heaps;
    USP_VECTOR(usp_owner *) owners;
    usp_slot owner_slot, heap_slot; /* of a thread, and of a process */
    USP_VECTOR(usp_allocator *) allocators;
    usp_map shared_heaps; /* by host index */
    usp_map allocators_by_key;
    usp_heap_block *spare_blocks;
    int64_t first_time; /* of an allocation or a free in the time range */
    bool has_frees;     /* the trace declares the event */
} usp_heaps;

bool usp_is_allocation(const unspool_class *event_class);

#endif
