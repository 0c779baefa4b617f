#include "base/zeros.h"

#include <sys/mman.h>

#include "base/compiler.h"

/* Linux aligns a mapping for huge pages if its size is a multiple of theirs. */
#define HUGE_PAGE ((size_t)2 << 20)

void *usp_reserve_zeros(size_t size)
{
    size = usp_align_up(size, HUGE_PAGE);
    void *zeros = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (zeros == MAP_FAILED)
        return NULL;
    madvise(zeros, size, MADV_HUGEPAGE);
    return zeros;
}

void usp_release_zeros(void *zeros, size_t size)
{
    if (zeros)
        munmap(zeros, usp_align_up(size, HUGE_PAGE));
}
