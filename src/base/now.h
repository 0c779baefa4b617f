/* A clock for deadlines. It never goes back, and its origin means nothing. */
#ifndef USP_BASE_NOW_H
#define USP_BASE_NOW_H

#include <stdint.h>
#include <time.h>

static inline int64_t usp_now_ns(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (int64_t)now.tv_sec * 1000000000 + now.tv_nsec;
}

static inline int64_t usp_now_ms(void)
{
    return usp_now_ns() / 1000000;
}

#endif
