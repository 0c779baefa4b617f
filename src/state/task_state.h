/* What prev_state in Linux's sched_switch means, which depends on the kernel and the tracer. */
#ifndef USP_STATE_TASK_STATE_H
#define USP_STATE_TASK_STATE_H

#include "state/tracker.h"

typedef enum usp_state_encoding {
    USP_STATES_GUESSED,  /* the trace does not name its kernel */
    USP_STATES_RAW,      /* the task's own flags */
    USP_STATES_ONE_BIT,  /* from Linux 4.14 on */
    USP_STATES_NUMBERED, /* perf on early 4.14: the number of that bit, from 1 */
    USP_STATES_SHIFTED   /* perf from 4.15 to 4.19: 1 for running, and each bit one higher */
} usp_state_encoding;

typedef struct usp_state_decoder {
    usp_state_encoding encoding;
    uint64_t preempted, dead; /* of the raw flags */
    bool may_shift;
    bool raw_or_one_bit; /* the version only suggests one of these, and the values decide */
} usp_state_decoder;

usp_state_decoder usp_state_decoder_for(const unspool_source *source);
/* Gives the state that the thread is left in: runnable, asleep, blocked or dead. */
usp_thread_state usp_decode_state(usp_state_decoder *decoder, const usp_thread *thread,
                                  uint64_t prev_state);

#endif
