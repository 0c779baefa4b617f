/* Compiler hints and small arithmetic that every layer uses. */
#ifndef USP_BASE_COMPILER_H
#define USP_BASE_COMPILER_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define USP_LIKELY(condition) __builtin_expect(!!(condition), 1)
#define USP_UNLIKELY(condition) __builtin_expect(!!(condition), 0)
#define USP_INLINE static inline __attribute__((always_inline))
#define USP_NOINLINE __attribute__((noinline))
#define USP_PRINTF(format_index, first) __attribute__((format(printf, format_index, first)))

/* Compiles a hot function a second time for processors with AVX2 and BMI2, and lets the loader pick
 * one. ThreadSanitizer is not ready when the loader does that, so it gets only the plain
 * version. */
#if defined(__x86_64__) && __GNUC__ >= 12 && !defined(__clang__) && !defined(__SANITIZE_THREAD__)
#define USP_HOT __attribute__((target_clones("arch=x86-64-v3", "default")))
#else
#define USP_HOT
#endif

#define USP_COUNT(array) (sizeof(array) / sizeof((array)[0]))
#define USP_MIN(a, b) ((a) < (b) ? (a) : (b))
#define USP_MAX(a, b) ((a) > (b) ? (a) : (b))
#define USP_CLAMP(value, low, high) USP_MIN(USP_MAX(value, low), high)
/* Orders two values for qsort(). */
#define USP_COMPARE(a, b) (((a) > (b)) - ((a) < (b)))
#define USP_CONTAINER(pointer, type, member)                                                       \
    ((type *)(void *)((char *)(pointer)-offsetof(type, member)))

/* `alignment` is a power of two. */
USP_INLINE uint64_t usp_align_up(uint64_t value, uint64_t alignment)
{
    return (value + alignment - 1) & ~(alignment - 1);
}

USP_INLINE uint64_t usp_add_saturating(uint64_t a, uint64_t b)
{
    uint64_t sum;
    return __builtin_add_overflow(a, b, &sum) ? UINT64_MAX : sum;
}

USP_INLINE uint64_t usp_multiply_saturating(uint64_t a, uint64_t b)
{
    uint64_t product;
    return __builtin_mul_overflow(a, b, &product) ? UINT64_MAX : product;
}

#endif
