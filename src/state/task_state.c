#include "state/task_state.h"

#include <stdlib.h>

#define VERSION(major, minor, patch)                                                               \
    ((uint64_t)(major) << 32 | (uint64_t)(minor) << 16 | (uint64_t)(patch))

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
    const char *at = usp_source_text(source, "kernel_release");
    if (!at)
        at = usp_source_text(source, "release");
    uint64_t version = 0;
    for (int part = 0; part < 3; part++) {
        char *end = NULL;
        version = version << 16 | (at ? strtoul(at, &end, 10) & 0xFFFF : 0);
        at = end && *end == '.' ? end + 1 : NULL;
    }
    return version;
}

static bool lttng_writes_raw_states(const unspool_source *source)
{
    uint64_t version = VERSION(usp_source_number(source, "tracer_major", 2) & 0xFFFF,
                               usp_source_number(source, "tracer_minor", 11) & 0xFFFF,
                               usp_source_number(source, "tracer_patchlevel", 0) & 0xFFFF);
    return version < VERSION(2, 9, 15) ||
           (version >= VERSION(2, 10, 0) && version < VERSION(2, 10, 12));
}

usp_state_decoder usp_state_decoder_for(const unspool_source *source)
{
    uint64_t kernel = kernel_version(source);
    const char *tracer = usp_source_text(source, "tracer_name");
    bool perf = tracer && strcmp(tracer, "perf") == 0;
    if (!kernel)
        return (usp_state_decoder){.encoding = USP_STATES_GUESSED};
    if (kernel < VERSION(4, 14, 0))
        return (usp_state_decoder){.encoding = USP_STATES_RAW,
                                   .preempted = kernel < VERSION(3, 9, 0) ? 512 : 0,
                                   .dead = EXITED | 64};
    if (!perf)
        return (usp_state_decoder){.encoding = lttng_writes_raw_states(source) ? USP_STATES_RAW
                                                                               : USP_STATES_ONE_BIT,
                                   .dead = EXITED | RAW_DEAD,
                                   .raw_or_one_bit = true};
    if (kernel < VERSION(4, 14, 64))
        return (usp_state_decoder){.encoding = USP_STATES_NUMBERED};
    bool shifted = (kernel < VERSION(4, 14, 102) ||
                    (kernel >= VERSION(4, 15, 0) && kernel < VERSION(4, 19, 9)));
    return (usp_state_decoder){.encoding = shifted ? USP_STATES_SHIFTED : USP_STATES_ONE_BIT,
                               .may_shift = shifted};
}

static usp_thread_state decode_one_bit(uint64_t state)
{
    return !state || state >= ONE_BIT_PREEMPTED ? USP_STATE_RUNNABLE
           : state & EXITED                     ? USP_STATE_DEAD
           : state & UNINTERRUPTIBLE            ? USP_STATE_BLOCKED
                                                : USP_STATE_ASLEEP;
}

/* Preemption is the bit past the last flag. From 1024 on no flag stands alone, so any lone bit
 * there is that one, also in a kernel that has gained flags from a later version. */
static usp_thread_state decode_raw(uint64_t state, uint64_t preempted, uint64_t dead)
{
    bool alone = !(state & (state - 1));
    if (!state || (alone && (state >= RAW_NO_LOAD || state & preempted)))
        return USP_STATE_RUNNABLE;
    if (alone && state & dead)
        return USP_STATE_DEAD;
    return state & UNINTERRUPTIBLE && !(state & RAW_NO_LOAD) ? USP_STATE_BLOCKED : USP_STATE_ASLEEP;
}

/* Shifted, the state of a kernel thread with nothing to do falls on the bit for preemption. These
 * threads are nearly always in that state when they leave a CPU. */
static bool waits_for_work(const usp_thread *thread)
{
    const char *name = thread->name ? thread->name : "";
    return strncmp(name, "kworker/", 8) == 0 || strncmp(name, "rcu_", 4) == 0;
}

usp_thread_state usp_decode_state(usp_state_decoder *decoder, const usp_thread *thread,
                                  uint64_t state)
{
    /* Distributions took the fix without its version number. Shifted states are never 0, and the
     * idle thread never sleeps. */
    if (decoder->may_shift && (!state || (thread->idle && state == 1)))
        decoder->encoding = state ? USP_STATES_SHIFTED : USP_STATES_ONE_BIT;
    /* One bit is never more than ONE_BIT_PREEMPTED, and raw flags are never exactly that. */
    if (decoder->raw_or_one_bit && state >= ONE_BIT_PREEMPTED)
        decoder->encoding = state == ONE_BIT_PREEMPTED ? USP_STATES_ONE_BIT : USP_STATES_RAW;
    if (decoder->raw_or_one_bit && state == RAW_DEAD && (thread->exiting || waits_for_work(thread)))
        return thread->exiting ? USP_STATE_DEAD : USP_STATE_ASLEEP;
    switch (decoder->encoding) {
    case USP_STATES_ONE_BIT:
        return decode_one_bit(state);
    case USP_STATES_NUMBERED:
        return decode_one_bit(state && state <= 8 ? 1u << (state - 1) : state);
    case USP_STATES_SHIFTED:
        return decode_one_bit(state < ONE_BIT_PREEMPTED || waits_for_work(thread) ? state >> 1
                                                                                  : state);
    case USP_STATES_RAW:
        return decode_raw(state, decoder->preempted, decoder->dead);
    default:
        return decode_raw(state, 256 | 512, thread->exiting ? EXITED | 64 | 128 : EXITED);
    }
}
