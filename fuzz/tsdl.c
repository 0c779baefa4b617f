/* CTF 1.8 metadata, plain or in packets. */
#include "schema_check.h"

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
    check_metadata(bytes, size);
    return 0;
}
