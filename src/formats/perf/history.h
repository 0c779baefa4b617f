/* What a recording tells of its threads' names and its processes' code over time. These records are
 * no events, so a source offers them as its `history`. Their times are the events' cycles. */
#ifndef USP_FORMATS_PERF_HISTORY_H
#define USP_FORMATS_PERF_HISTORY_H

#include "formats/perf/records.h"

/* A thread's name and process from `begin` up to `end`. */
typedef struct perf_naming {
    uint64_t begin, end;
    uint32_t thread, process;
    char name[TP_COMM_BYTES]; /* filled up with zeros; empty if it is unknown */
} perf_naming;

/* Starts zeroed. */
typedef struct perf_history {
    USP_VECTOR(perf_change) changes;     /* in order of time */
    USP_VECTOR(perf_naming) namings;     /* by thread, and then by time */
    const char *kernel_symbols;          /* the path of the copy that --kcore made, or NULL */
    const usp_build_id *kernel_build_id; /* or NULL */
    const char *hostname, *release;      /* each may be NULL */
    bool has_stack_copies; /* samples hold the user's stack in place of its call chain */
    usp_name_map texts;
    usp_arena arena;
} perf_history;

/* These give false when out of memory. The first copies what the change points to. */
bool perf_history_add(perf_history *history, perf_change change);
bool perf_history_finish(perf_history *history, const perf_file *file);
void perf_history_free(perf_history *history);

perf_naming perf_naming_at(const perf_history *history, uint32_t thread, uint64_t time);

#endif
