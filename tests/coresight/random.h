/* A seeded generator, so that a failure can be repeated. */
#ifndef TESTS_CORESIGHT_RANDOM_H
#define TESTS_CORESIGHT_RANDOM_H

#include <stdint.h>

static inline uint32_t random_below(uint64_t *seed, uint32_t bound)
{
    *seed = *seed * 6364136223846793005u + 1442695040888963407u;
    return (uint32_t)((*seed >> 32) * bound >> 32);
}

#endif
