/* Goes through the records of a perf.data file in the order in which they were written. It unpacks
 * compressed ones, and finds the next sound record after damage. */
#ifndef USP_FORMATS_PERF_WALK_H
#define USP_FORMATS_PERF_WALK_H

#include "formats/perf/file.h"

/* Compressed records may unpack to this many times the file's size, and 64 MiB more. */
#define PERF_MAX_EXPANSION 1000

typedef struct perf_walk {
    perf_file *file;
    int descriptor;
    const char *path;
    uint64_t begin, end;
    /* Gives UNSPOOL_AGAIN for a record that is damaged, and UNSPOOL_END to stop the walk. */
    unspool_status (*visit)(void *context, const perf_record *record);
    /* Optional. May take records that start at `*offset` by other means, and move that past them.
     * Sets `*next` to the offset from which it wants to be called again. */
    unspool_status (*skip)(void *context, uint64_t *offset, uint64_t *next);
    void *context;
    usp_listener listener; /* gets the faults */
    unspool_error *error;
} perf_walk;

/* Gives UNSPOOL_END if the visitor did. */
unspool_status perf_walk_records(const perf_walk *walk);

#endif
