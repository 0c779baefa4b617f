/* The reader of ftrace's text. */
#include "linux_drain.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    drain_recording(data, size);
    return 0;
}
