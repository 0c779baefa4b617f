/* CTF 2 metadata. An input without a preamble is given one. */
#include "schema_check.h"

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
    usp_buffer text = {0};
    if (!memmem(bytes, size, "preamble", strlen("preamble")))
        usp_append_string(&text, "\x1E{\"type\":\"preamble\",\"version\":2}\n");
    usp_append(&text, bytes, size);
    check_metadata(text.data, text.size);
    usp_buffer_free(&text);
    return 0;
}
