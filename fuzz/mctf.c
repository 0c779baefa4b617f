/* Any text is assembled, or refused with its place. */
#include <stdlib.h>

#include "formats/ctf/mctf/mctf.h"
#include "io/staging.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    const mctf_limits limits = {.bytes = 1 << 16, .steps = 20000, .memory = 1 << 20};
    mctf_document document = {0};
    unspool_error error;
    unspool_status status =
        mctf_assemble((const char *)data, size, "fuzz.mctf", limits, &document, &error);
    if (status < 0 && (error.code != status || !error.line || !error.column || !*error.message))
        abort();
    for (size_t i = 0; i < document.parts.count; i++) {
        const mctf_part *part = &document.parts.items[i];
        if (!usp_name_is_inside(part->name) || mctf_file_line(part, 2) < part->first_line)
            abort();
    }
    mctf_free(&document);
    return 0;
}
