/* The reader of perf.data's tracepoints and samples, and the naming of their code. */
#include "linux_drain.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    drain_recording(data, size);
    return 0;
}
