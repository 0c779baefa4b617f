/* What the fuzzers of ftrace and perf share: reading a recording, and then analysing it. */
#ifndef FUZZ_LINUX_DRAIN_H
#define FUZZ_LINUX_DRAIN_H

#include <unspool/analysis.h>

#include "drain.h"

static inline void drain_recording(const uint8_t *data, size_t size)
{
    static const char *const analyses[] = {"calls", "markers", "sched"};
    memory_file file = make_file(data, size);
    const char *path = file.path;
    drain(path, NULL);
    unspool_open_options options = {.size = sizeof options, .jobs = 1, .sysroot = "/dev/null"};
    unspool_trace *trace;
    if (unspool_open(&path, 1, &options, &trace, NULL) == UNSPOOL_OK) {
        unspool_results *results;
        for (size_t i = 0; i < USP_COUNT(analyses); i++)
            if (unspool_analyze(trace, analyses[i], NULL, NULL, &results, NULL) == UNSPOOL_OK)
                unspool_results_free(results);
        unspool_close(trace);
    }
    close(file.descriptor);
}

#endif
