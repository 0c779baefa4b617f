/* Sets the C library's heap up for a short run. A page fault costs as much as reading several
 * hundred events, and even a small answer takes thousands of them, unless the pages are huge. */
#include <malloc.h>
#include <stdint.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "framework.h"

/* Only the heap's start gets huge pages, which bounds what they add to the memory in use. */
#define HUGE_BYTES (24 << 20)
/* Larger blocks are mapped on their own, so that they go back to the system when freed. */
#define LARGEST_BLOCK (2 << 20)

/* Each call is only advice, so a failure is no error. */
void cli_set_heap_up(void)
{
#ifdef __GLIBC__
    mallopt(M_ARENA_MAX, 1); /* the workers allocate little, and reuse each other's blocks */
    mallopt(M_MMAP_THRESHOLD, LARGEST_BLOCK);
    mallopt(M_TOP_PAD, HUGE_BYTES);
    char *start = sbrk(0);
    start += -(uintptr_t)start % (uintptr_t)sysconf(_SC_PAGESIZE);
    void *volatile grows_the_heap = malloc(LARGEST_BLOCK / 8);
    madvise(start, HUGE_BYTES, MADV_HUGEPAGE);
    free(grows_the_heap);
#endif
}
