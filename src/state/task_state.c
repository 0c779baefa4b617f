#include "state/task_state.h"

#include <stdlib.h>

enum {
    UNINTERRUPTIBLE = 2,
    EXITED = 16 | 32,
    RAW_DEAD = 128, /* from Linux 4.14 on; as one bit, the same value means idle */
    ONE_BIT_PREEMPTED = 256,
    RAW_NO_LOAD = 1024 /* with UNINTERRUPTIBLE: a kernel thread that has nothing to do */
};

/* 0 if it is not known. */
static uint64_t kernel_version(const unspool_source *source)
{
    const char *at = usp_source_fact_text(source, USP_FACT_KERNEL_RELEASE);
    uint64_t version = 0;
    for (int part = 0; part < 3; part++) {
        char *end = NULL;
        version = version << 16 | (at ? strtoul(at, &end, 10) & 0xFFFF : 0);
        at = end && *end == '.' ? end + 1 : NULL;
    }
    return version;
}

usp_state_decoder usp_state_decoder_for(const usp_meaning *meaning)
{
    const unspool_source *source = meaning->event_class->info.source;
    const usp_dialect *tracer = usp_tracer_of(source);
    if (!tracer->task_states)
        tracer = meaning->dialect;
    uint64_t kernel = kernel_version(source);
    if (!kernel || !tracer->task_states)
        return (usp_state_decoder){.encoding = USP_STATES_GUESSED};
    if (kernel < USP_RELEASE(4, 14, 0))
        return (usp_state_decoder){.encoding = USP_STATES_RAW,
                                   .preempted = kernel < USP_RELEASE(3, 9, 0) ? 512 : 0,
                                   .dead = EXITED | 64};
    usp_state_encoding encoding = tracer->task_states(source, kernel);
    return (usp_state_decoder){
        .encoding = encoding,
        .dead = EXITED | RAW_DEAD,
        .may_shift = encoding == USP_STATES_SHIFTED,
        .raw_or_one_bit =
            encoding == USP_STATES_LIKELY_RAW || encoding == USP_STATES_LIKELY_ONE_BIT,
    };
}

static usp_thread_state decode_one_bit(uint64_t state)
{
    return !state || state >= ONE_BIT_PREEMPTED ? USP_STATE_RUNNABLE
           : state & EXITED                     ? USP_STATE_DEAD
           : state & UNINTERRUPTIBLE            ? USP_STATE_BLOCKED
                                                : USP_STATE_ASLEEP;
}

/* Preemption is marked by the bit after the kernel's last flag, so it differs between kernels. No
 * flag from 1024 up is ever set alone, so a lone bit there is always that mark. */
static usp_thread_state decode_raw(uint64_t state, uint64_t preempted, uint64_t dead)
{
    bool alone = !(state & (state - 1));
    if (!state || (alone && (state >= RAW_NO_LOAD || state & preempted)))
        return USP_STATE_RUNNABLE;
    if (alone && state & dead)
        return USP_STATE_DEAD;
    return state & UNINTERRUPTIBLE && !(state & RAW_NO_LOAD) ? USP_STATE_BLOCKED : USP_STATE_ASLEEP;
}

/* Some encodings give an idle kernel thread the same value as another state. These threads are
 * nearly always idle when they leave a CPU. */
static bool waits_for_work(const usp_thread *thread)
{
    const char *name = thread->name ? thread->name : "";
    return strncmp(name, "kworker/", 8) == 0 || strncmp(name, "rcu_", 4) == 0;
}

usp_thread_state usp_decode_state(usp_state_decoder *decoder, const usp_thread *thread,
                                  uint64_t state)
{
    /* A distribution's kernel may have the fix for shifted states under an older version number.
     * A shifted state is never 0, and only a shifted state is 1 for the idle thread. */
    if (decoder->may_shift && (!state || (thread->idle && state == 1)))
        decoder->encoding = state ? USP_STATES_SHIFTED : USP_STATES_ONE_BIT;
    /* One bit is never more than ONE_BIT_PREEMPTED, and raw flags are never exactly that. */
    if (decoder->raw_or_one_bit && state >= ONE_BIT_PREEMPTED)
        decoder->encoding = state == ONE_BIT_PREEMPTED ? USP_STATES_ONE_BIT : USP_STATES_RAW;
    if (decoder->raw_or_one_bit && state == RAW_DEAD && (thread->exiting || waits_for_work(thread)))
        return thread->exiting ? USP_STATE_DEAD : USP_STATE_ASLEEP;
    switch (decoder->encoding) {
    case USP_STATES_ONE_BIT:
    case USP_STATES_LIKELY_ONE_BIT:
        return decode_one_bit(state);
    case USP_STATES_NUMBERED:
        return decode_one_bit(state && state <= 8 ? 1u << (state - 1) : state);
    case USP_STATES_SHIFTED:
        return decode_one_bit(state < ONE_BIT_PREEMPTED || waits_for_work(thread) ? state >> 1
                                                                                  : state);
    case USP_STATES_RAW:
    case USP_STATES_LIKELY_RAW:
        return decode_raw(state, decoder->preempted, decoder->dead);
    default:
        return decode_raw(state, 256 | 512, thread->exiting ? EXITED | 64 | 128 : EXITED);
    }
}
