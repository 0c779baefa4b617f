/* The state in which Linux's switch leaves a thread. Its encoding varies by kernel and tracer. */
#ifndef USP_STATE_TASK_STATE_H
#define USP_STATE_TASK_STATE_H

#include "state/dialects/dialect.h"
#include "state/entities.h"

typedef struct usp_state_decoder {
    usp_state_encoding encoding;
    uint64_t preempted, dead; /* of the raw flags */
    bool may_shift;
    bool raw_or_one_bit; /* the version only suggests one of these, and the values decide */
} usp_state_decoder;

usp_state_decoder usp_state_decoder_for(const usp_meaning *meaning);
/* Gives the state that the thread is left in: runnable, asleep, blocked or dead. */
usp_thread_state usp_decode_state(usp_state_decoder *decoder, const usp_thread *thread,
                                  uint64_t prev_state);

#endif
