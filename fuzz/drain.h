/* What the fuzzers of whole recordings share: files in memory, and reading all that one gives. */
#ifndef FUZZ_DRAIN_H
#define FUZZ_DRAIN_H

#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>
#include <unspool/analysis.h>
#include <unspool/coresight.h>

#include "reader/tally.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

typedef struct memory_file {
    int descriptor;
    char path[32];
} memory_file;

static inline memory_file make_file(const uint8_t *data, size_t size)
{
    memory_file file = {.descriptor = memfd_create("unspool-fuzz", MFD_CLOEXEC)};
    if (write(file.descriptor, data, size) != (ssize_t)size)
        abort();
    snprintf(file.path, sizeof file.path, "/proc/self/fd/%d", file.descriptor);
    return file;
}

static inline void ignore_value(void *context, const char *name, const unspool_value *value)
{
    (void)context;
    (void)name;
    (void)value;
}

static inline void follow_calls(unspool_trace *trace, const char *table)
{
    unspool_analysis_options options = {.size = sizeof options, .table = table};
    unspool_results *results = NULL;
    unspool_analyze(trace, "calls", NULL, &options, &results, NULL);
    unspool_results_free(results);
}

/* Reads every field of every event, and checks that counting finds as many. Then it follows the
 * call stacks. */
static inline void drain(const char *path, const unspool_coresight_options *coresight)
{
    /* No file that the input names is under this root. */
    unspool_open_options options = {
        .size = sizeof options, .jobs = 1, .sysroot = "/dev/null", .coresight = coresight};
    unspool_visitor visitor = {.size = sizeof visitor, .value = ignore_value};
    unspool_trace *trace;
    unspool_cursor *cursor;
    if (unspool_open(&path, 1, &options, &trace, NULL) != UNSPOOL_OK)
        return;
    if (unspool_cursor_open(trace, NULL, &cursor, NULL) != UNSPOOL_OK)
        abort();
    uint64_t events = 0;
    const unspool_batch *batch;
    unspool_status status;
    while ((status = unspool_cursor_next(cursor, -1, &batch, NULL)) == UNSPOOL_OK)
        for (size_t i = 0; i < batch->count; i++, events++)
            unspool_visit_scope(batch->events[i], UNSPOOL_SCOPE_PAYLOAD, &visitor);
    unspool_cursor_close(cursor);
    usp_tally tally;
    if (usp_tally_events(trace, NULL, &tally, NULL) == UNSPOOL_OK && status == UNSPOOL_END &&
        tally.total.events != events)
        abort();
    usp_tally_free(&tally);
    follow_calls(trace, NULL);
    follow_calls(trace, "intervals");
    unspool_close(trace);
}

#endif
