/* The reader of trace.dat, with the kernel's tracing data. */
#include "linux_drain.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    drain_recording(data, size);
    return 0;
}
