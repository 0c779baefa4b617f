/* Sums up the plain stretches of a file on several threads, ahead of the survey's walk.
 *
 * A worker must guess where a record starts, and may be wrong. That does no harm, since a run is
 * taken only when the walk arrives at its very first byte. */
#ifndef USP_FORMATS_PERF_RUNS_H
#define USP_FORMATS_PERF_RUNS_H

#include "formats/perf/records.h"

#define PERF_RUN_ATTRIBUTES 64

/* Neighbouring sound events of one CPU, in order of time. */
typedef struct perf_run {
    uint64_t offset, first, last;
    uint32_t size, count, cpu;
    uint64_t occurring; /* a bit for each of `attributes` that it has samples of */
    const perf_attribute *const *attributes;
} perf_run;

/* Set the members up to `longest` and zero the rest. The file's attributes must not change. */
typedef struct perf_runs {
    const perf_file *file;
    int descriptor;
    uint64_t end;
    size_t jobs;
    uint32_t longest; /* a run ends once it has so many bytes */
    struct perf_portion *portions;
    size_t portion_count, next_portion, next_run;
    uint64_t searched_to;
} perf_runs;

/* The next run that starts at or after `offset`, which never goes back. It lasts until the next
 * call. Gives NULL if there is none before runs->searched_to. */
const perf_run *perf_next_run(perf_runs *runs, uint64_t offset);
void perf_runs_free(perf_runs *runs);

#endif
