/* The part that remembers who had each CPU of late. */
#ifndef USP_STATE_RECENT_RUNS_H
#define USP_STATE_RECENT_RUNS_H

#include "state/pass.h"

typedef struct usp_recent_runs usp_recent_runs;

/* Its state is a usp_recent_runs. */
extern const usp_part usp_recent_runs_part;

/* Who ran longest on the CPU from `since` on, among its last 64 finished runs. It may be the idle
 * thread, and is NULL if no such run is known. */
const usp_thread *usp_longest_runner(const usp_recent_runs *recent, const usp_cpu *cpu,
                                     int64_t since);

/* For the columns holder_tid and holder. They take NULL. */
unspool_cell usp_runner_tid_cell(const usp_thread *runner);
unspool_cell usp_runner_cell(const usp_thread *runner);

#endif
