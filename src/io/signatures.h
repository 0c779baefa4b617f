/* The first bytes of the recordings that are single files. */
#ifndef USP_IO_SIGNATURES_H
#define USP_IO_SIGNATURES_H

#include <string.h>

#include "base/compiler.h"

#define USP_TRACING_SIGNATURE_BYTES 10
#define USP_PERF_SIGNATURE_BYTES 8

/* Of trace.dat, and of the tracing data in perf.data. */
static inline bool usp_has_tracing_signature(const void *bytes, size_t size)
{
    return size >= USP_TRACING_SIGNATURE_BYTES &&
           memcmp(bytes, "\x17\x08\x44tracing", USP_TRACING_SIGNATURE_BYTES) == 0;
}

/* Whether the bytes start as perf.data does in either byte order, as far as there are any. */
static inline bool usp_starts_like_perf(const void *bytes, size_t size)
{
    size = USP_MIN(size, USP_PERF_SIGNATURE_BYTES);
    return memcmp(bytes, "PERFILE2", size) == 0 || memcmp(bytes, "2ELIFREP", size) == 0;
}

#endif
