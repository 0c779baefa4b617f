/* The perf.data reader. */
#include "drain.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    memory_file file = make_file(data, size);
    drain(file.path, NULL);
    close(file.descriptor);
    return 0;
}
