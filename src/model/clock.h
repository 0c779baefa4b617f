/* Clocks: from a counter's cycles to nanoseconds, exactly. */
#ifndef USP_MODEL_CLOCK_H
#define USP_MODEL_CLOCK_H

#include <unspool/unspool.h>

#include "base/bytes.h"

#define USP_NS_PER_SECOND 1000000000

/* Each part may be NULL. */
typedef struct usp_identity {
    const char *name_space, *name, *uid;
} usp_identity;

#define USP_RATE_BITS 60

/* A line that moves times onto another host's clock. A time t becomes
 * t + offset + (t - anchor) * rate / 2^USP_RATE_BITS, rounded down. Zeroed, it changes nothing. */
typedef struct usp_correction {
    int64_t anchor, offset;
    int64_t rate; /* a fraction of at most a half, so that times keep their order */
} usp_correction;

typedef struct usp_clock {
    const char *id; /* what the metadata refers to it by */
    usp_identity identity;
    const char *description; /* or NULL */
    uint64_t frequency;      /* in Hz; not 0 */
    int64_t offset_seconds;
    uint64_t offset_cycles; /* below the frequency */
    uint64_t precision, accuracy;
    bool has_precision, has_accuracy;
    bool from_epoch;
    /* A kernel recording's cycles are CLOCK_MONOTONIC; or it does not say which clock they are. */
    bool is_monotonic, is_unnamed;
    usp_identity origin;       /* another known origin, if it has a name */
    int64_t shift_ns;          /* the user's correction */
    bool is_aligned;           /* it is a reference's clock, or `correction` puts it on one */
    usp_correction correction; /* applies after the shift */
} usp_clock;

USP_INLINE bool usp_clock_is_corrected(const usp_clock *clock)
{
    return clock && (clock->correction.offset || clock->correction.rate);
}

/* The corrected time before it is rounded, times 2^USP_RATE_BITS. */
__extension__ __int128 usp_corrected_exactly(const usp_correction *correction, int64_t time);

/* Saturates, and never gives UNSPOOL_NO_TIME. */
int64_t usp_clock_time(const usp_clock *clock, uint64_t cycles);
/* Whether times on the two clocks can be compared. */
bool usp_clocks_correlate(const usp_clock *a, const usp_clock *b);
/* Orders strings bytewise, with NULL last. */
int usp_compare_optional(const char *a, const char *b);

/* The clock after a field that holds its low `bits`, which wrap at most once between fields. */
USP_INLINE uint64_t usp_clock_update(uint64_t cycles, uint64_t field, unsigned bits)
{
    return cycles + ((field - cycles) & usp_low_mask(bits));
}

#endif
