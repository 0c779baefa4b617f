/* A packet's two counters, of discarded events and of packets. Each wraps at its own width. */
#ifndef USP_FORMATS_CTF_STREAM_COUNTERS_H
#define USP_FORMATS_CTF_STREAM_COUNTERS_H

#include <stdbool.h>
#include <stdint.h>

typedef struct ctf_counter {
    uint64_t value;
    unsigned bits; /* 64 for one that never wraps, and 0 if the packet has none */
} ctf_counter;

/* The number of values that a counter has, or 0 if it never wraps. */
static inline uint64_t ctf_counter_period(ctf_counter counter)
{
    return counter.bits && counter.bits < 64 ? (uint64_t)1 << counter.bits : 0;
}

/* A counter of 32 bits or more that falls only a little has been reset or damaged: a wrap would
 * mean billions of losses in one packet. */
static inline bool ctf_counter_wraps(ctf_counter before, ctf_counter after)
{
    uint64_t period = ctf_counter_period(after);
    if (!period || after.value >= before.value || before.value >= period)
        return false;
    return after.bits < 32 || before.value - after.value > period / 16;
}

/* How far the counter has advanced. Gives 0 if it fell without wrapping. */
static inline uint64_t ctf_counter_step(ctf_counter before, ctf_counter after)
{
    if (ctf_counter_wraps(before, after))
        return ctf_counter_period(after) - before.value + after.value;
    return after.value > before.value ? after.value - before.value : 0;
}

/* The counter after `step` more. */
static inline ctf_counter ctf_counter_add(ctf_counter counter, uint64_t step)
{
    counter.value = (counter.value + step) & (ctf_counter_period(counter) - 1);
    return counter;
}

#endif
