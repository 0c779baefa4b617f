/* The soft interrupts that wait on one CPU, each from the first time that it was raised. */
#ifndef USP_STATE_RAISINGS_H
#define USP_STATE_RAISINGS_H

#include <unspool/unspool.h>

#include "base/compiler.h"

#define USP_SOFTIRQ_COUNT 10

typedef struct usp_raisings {
    uint32_t waiting; /* a bit for each vector */
    int64_t times[USP_SOFTIRQ_COUNT];
} usp_raisings;

/* Gives false if that changes nothing. */
USP_INLINE bool usp_raise(usp_raisings *raisings, uint64_t vector, int64_t time)
{
    if (vector >= USP_SOFTIRQ_COUNT || raisings->waiting >> vector & 1)
        return false;
    raisings->waiting |= 1u << vector;
    raisings->times[vector] = time;
    return true;
}

/* Ends the vector's wait, and gives when that began; or UNSPOOL_NO_TIME. */
USP_INLINE int64_t usp_take_raising(usp_raisings *raisings, uint64_t vector)
{
    if (vector >= USP_SOFTIRQ_COUNT || !(raisings->waiting >> vector & 1))
        return UNSPOOL_NO_TIME;
    raisings->waiting &= ~(1u << vector);
    return raisings->times[vector];
}

#endif
