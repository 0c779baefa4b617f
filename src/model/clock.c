#include "model/clock.h"

__extension__ typedef __int128 int128;
__extension__ typedef unsigned __int128 uint128;

static int64_t saturate(int128 time)
{
    return (int64_t)USP_CLAMP(time, UNSPOOL_NO_TIME + 1, INT64_MAX);
}

int128 usp_corrected_exactly(const usp_correction *correction, int64_t time)
{
    return ((int128)time + correction->offset) * ((int64_t)1 << USP_RATE_BITS) +
           ((int128)time - correction->anchor) * correction->rate;
}

int64_t usp_clock_time(const usp_clock *clock, uint64_t cycles)
{
    uint128 ticks = (uint128)clock->offset_cycles + cycles;
    if (clock->frequency != USP_NS_PER_SECOND)
        ticks = ticks * USP_NS_PER_SECOND / clock->frequency;
    int128 time = (int128)ticks + (int128)clock->offset_seconds * USP_NS_PER_SECOND;
    time += clock->shift_ns;
    if (USP_UNLIKELY(usp_clock_is_corrected(clock)))
        time = usp_corrected_exactly(&clock->correction, saturate(time)) >> USP_RATE_BITS;
    return saturate(time);
}

int usp_compare_optional(const char *a, const char *b)
{
    return a && b ? strcmp(a, b) : !a - !b;
}

static bool same_identity(const usp_identity *a, const usp_identity *b)
{
    return a->name && a->uid && usp_compare_optional(a->name_space, b->name_space) == 0 &&
           usp_compare_optional(a->name, b->name) == 0 && usp_compare_optional(a->uid, b->uid) == 0;
}

bool usp_clocks_correlate(const usp_clock *a, const usp_clock *b)
{
    if (a == b || !a || !b)
        return a == b;
    if (a->is_aligned && b->is_aligned)
        return true;
    if (a->from_epoch || b->from_epoch)
        return a->from_epoch == b->from_epoch;
    if (a->origin.name || b->origin.name)
        return same_identity(&a->origin, &b->origin);
    return same_identity(&a->identity, &b->identity);
}
