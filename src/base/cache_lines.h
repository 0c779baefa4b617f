/* Asks for memory that another core has used last. Where the cores share no cache, each line that
 * is fetched only when it is needed costs some hundred nanoseconds. */
#ifndef USP_BASE_CACHE_LINES_H
#define USP_BASE_CACHE_LINES_H

#include "base/compiler.h"

#define USP_LINE_BYTES 64

/* Neither faults, whatever the addresses are. */
USP_INLINE void usp_fetch_to_read(const void *base, ptrdiff_t offset, size_t size)
{
    for (size_t at = 0; at < size; at += USP_LINE_BYTES)
        __builtin_prefetch((const char *)base + offset + at);
}

USP_INLINE void usp_fetch_to_write(void *base, ptrdiff_t offset, size_t size)
{
    for (size_t at = 0; at < size; at += USP_LINE_BYTES) {
#ifdef __x86_64__
        /* All these processors take the instruction, but compilers use it only if told to. */
        __asm__ volatile("prefetchw (%0)" : : "r"((char *)base + offset + at));
#else
        __builtin_prefetch((char *)base + offset + at, 1);
#endif
    }
}

#endif
