/* What a trace is busy with, period by period, in bounded memory. See docs/top.md. */
#ifndef UNSPOOL_TOP_H
#define UNSPOOL_TOP_H

#include <unspool/unspool.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef struct unspool_top unspool_top;

typedef struct unspool_top_options {
    size_t size;
    const char *const *elf; /* as in unspool_analysis_options */
    size_t elf_count;
} unspool_top_options;

/* The trace, and what the selection points to, must outlive it. */
UNSPOOL_API unspool_status unspool_top_open(unspool_trace *trace,
                                            const unspool_selection *selection,
                                            const unspool_top_options *options, unspool_top **top,
                                            unspool_error *error);
UNSPOOL_API void unspool_top_close(unspool_top *top);

/* Reads for about `duration_ms`, and gives UNSPOOL_AGAIN unless the input has ended: then it gives
 * UNSPOOL_END, UNSPOOL_CANCELLED or a failure. */
UNSPOOL_API unspool_status unspool_top_read(unspool_top *top, int duration_ms,
                                            unspool_error *error);
/* Makes what was read since the last call the period to show. Once the input has ended, a period
 * with nothing new is not taken, and that gives UNSPOOL_END. */
UNSPOOL_API unspool_status unspool_top_end_period(unspool_top *top, unspool_error *error);
/* Writes that period as text for people, whose layout may change. It has no control character but
 * the line ends. `rows` limits each list and `lines` the whole; 0 is no limit. */
UNSPOOL_API unspool_status unspool_top_write(const unspool_top *top, size_t rows, size_t lines,
                                             unspool_write_fn *write, void *context,
                                             unspool_error *error);

#ifdef __cplusplus
}
#endif

#endif
