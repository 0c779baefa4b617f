/* The limits on a .mctf file. */
#ifndef USP_FORMATS_CTF_MCTF_BOUNDS_H
#define USP_FORMATS_CTF_MCTF_BOUNDS_H

#include <stdint.h>

#define MCTF_MAX_TEXT_BYTES (16u << 20)
#define MCTF_MAX_PARTS 4096

/* Over the whole file. */
typedef struct mctf_limits {
    uint64_t bytes;  /* generated */
    uint64_t steps;  /* items handled, operators applied, and every 16 bytes of their strings */
    uint64_t memory; /* for the parsed items, strings, and numbers that wait for a label */
} mctf_limits;

#define MCTF_LIMITS ((mctf_limits){.bytes = 64u << 20, .steps = 50000000, .memory = 256u << 20})

#endif
